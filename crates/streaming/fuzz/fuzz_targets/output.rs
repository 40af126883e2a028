//! Whatever a command writes is read and printed, or refused.
#![no_main]

#[allow(dead_code, unused_imports)]
#[path = "../../src/record/mod.rs"]
mod record;

use record::{Decoder, Protocol};

libfuzzer_sys::fuzz_target!(|input: (u8, u16, &[u8])| {
    let (choice, cut, bytes) = input;
    let protocol = [Protocol::Text, Protocol::RawBytes, Protocol::TypedBytes][choice as usize % 3];
    let decoder = Decoder { protocol, separator: b"::".into(), key_fields: 2 };
    let [keys, values] = decoder.kinds();
    let mut read = decoder.reader(1 << 16, |key: &[u8], value: &[u8]| {
        drop((keys.string(key), values.string(value)));
        Ok(())
    });
    if let Ok(used) = read(&bytes[..bytes.len().min(cut.into())], false)
        && let Ok(rest) = read(&bytes[used..], true)
    {
        assert_eq!(used + rest, bytes.len());
    }
});
