//! How Java sees bytes, where that decides an answer.

use std::borrow::Cow;

/// `bytes` as Java decodes them. Unlike Rust, it replaces an encoded surrogate as a whole.
pub fn string(mut bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.into();
    }
    let mut text = String::new();
    while let Some(chunk) = bytes.utf8_chunks().next() {
        text.push_str(chunk.valid());
        bytes = &bytes[chunk.valid().len()..];
        let malformed = match bytes {
            [] => break,
            [0xed, 0xa0..=0xbf, 0x80..=0xbf, ..] => 3,
            [0xed, 0xa0..=0xbf, ..] => 2,
            _ => chunk.invalid().len(),
        };
        text.push(char::REPLACEMENT_CHARACTER);
        bytes = &bytes[malformed..];
    }
    text.into()
}

/// Goes on from `hash` as `hashCode` does.
#[inline]
pub fn hash(hash: i32, items: impl Iterator<Item = i32>) -> i32 {
    items.fold(hash, |hash, item| hash.wrapping_mul(31).wrapping_add(item))
}

/// The same over bytes, which in Java have a sign.
#[inline]
pub fn hash_bytes(start: i32, bytes: &[u8]) -> i32 {
    hash(start, bytes.iter().map(|&byte| i32::from(byte as i8)))
}
