//! Any pattern parses or is refused. The module is used alone, so that no real folder is listed.
#![no_main]

#[path = "../../src/input/glob.rs"]
mod glob;

libfuzzer_sys::fuzz_target!(|input: (&[u8], &[u8])| {
    let (name, pattern) = input;
    for alternative in glob::expand_braces(pattern).into_iter().flatten().take(16) {
        if let Ok(pattern) = glob::NamePattern::parse(&alternative) {
            let matches = pattern.matches(name);
            assert!(!matches || pattern.as_literal().is_none_or(|literal| literal == name));
        }
    }
});
