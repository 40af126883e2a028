//! Any bytes decode or fail by name, and bzip2 in splits agrees with the library's own reader.
#![no_main]

use firesteel_storage::{Codec, LineOptions};
use firesteel_storage_fuzz::{MAX_LEN, line_digest, with_file};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let options = LineOptions { max_len: MAX_LEN, delimiter: None };
    for codec in Codec::ALL {
        with_file(&format!("fuzzed{}", codec.suffix()), bytes, |file| {
            let whole = line_digest(file, u64::MAX, &options);
            if codec == Codec::Bzip2 {
                assert_eq!(line_digest(file, file.len / 3, &options), whole);
            }
        });
    }
});
