//! Which names are those of credentials.

/// A name that has one of these, once all but its letters are left out, names a credential.
const WORDS: &str = "secret password passwd passphrase token credential signature authorization \
    accesskey accountkey apikey encryptionkey privatekey";

/// Whether the value of this setting, flag or environment variable must never be shown.
pub fn is_secret(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    let letters = lower.replace(|c: char| !c.is_ascii_alphabetic(), "").replace("tokeniz", "");
    match lower.rsplit(['.', '_', '-']).next().unwrap_or_default() {
        "provider" => false,
        "pass" | "sig" => true,
        _ => name.ends_with("_KEY") || WORDS.split(' ').any(|word| letters.contains(word)),
    }
}
