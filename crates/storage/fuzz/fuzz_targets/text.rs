//! Lines and fixed-length records do not depend on how the file is cut.
#![no_main]

use std::hash::Hash;

use firesteel_storage::{FixedReader, LineOptions};
use firesteel_storage_fuzz::{MAX_LEN, digest, line_digest, with_file};

libfuzzer_sys::fuzz_target!(|input: (u8, u8, Option<&[u8]>, &[u8])| {
    let (size, max_len, delimiter, text) = input;
    let (size, max_len) = (u64::from(size) + text.len() as u64 / 16, usize::from(max_len) + 1);
    let delimiter = delimiter.filter(|bytes| !bytes.is_empty()).map(Vec::from);
    let options = LineOptions { max_len, delimiter };
    with_file("fuzzed", text, |file| {
        assert_eq!(line_digest(file, size, &options), line_digest(file, u64::MAX, &options));
        let [whole, cut] = [u64::MAX, size].map(|size| {
            digest(file, size, |split, hasher| {
                let mut reader = FixedReader::open(split, max_len, MAX_LEN)?;
                while let Some(record) = reader.next_record()? {
                    record.hash(hasher);
                }
                Ok(())
            })
        });
        assert_eq!(whole, cut);
    });
});
