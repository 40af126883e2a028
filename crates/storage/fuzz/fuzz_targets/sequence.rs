//! Any bytes read as a SequenceFile, or fail by name.
#![no_main]

use firesteel_storage::SequenceReader;
use firesteel_storage_fuzz::{MAX_LEN, digest, with_file};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    with_file("fuzzed", bytes, |file| {
        for size in [u64::MAX, file.len / 3] {
            digest(file, size, |split, _| {
                let mut reader = SequenceReader::open(split, MAX_LEN)?;
                while let Some((_, key, value)) = reader.next_writables()? {
                    [key, value].iter().for_each(|field| field.print(&mut Vec::new()));
                }
                Ok(())
            });
        }
    });
});
