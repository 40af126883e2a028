use std::num::NonZero;

use firesteel_base::Result;
use firesteel_storage::{Codec, FixedReader, KeyValueReader, LineOptions, Split, cut_lines};
use tempfile::tempdir;

use crate::{Lines, assert_fails, compressed, fixture, listed, over_splits, saved, split_lines};

fn fixed(split: &Split, len: usize) -> Result<Lines> {
    let (mut reader, mut records) = (FixedReader::open(split, len, 1000)?, Vec::new());
    while let Some((offset, record)) = reader.next_record()? {
        records.push((offset, record.to_vec()));
    }
    Ok(records)
}

#[test]
fn fixed_length_records_come_once_at_any_split_size() {
    let dir = tempdir().unwrap();
    let plain = listed(&fixture("teragen/first-100-rows.bin"));
    let bytes = std::fs::read(&plain.path).unwrap();
    let expected: Lines = (0..).step_by(100).zip(bytes.chunks(100).map(Vec::from)).collect();
    let coded = saved(&dir, "rows.bz2", &compressed(Codec::Bzip2, &bytes));
    for size in [33, 99, 100, 101, 4096, u64::MAX] {
        for file in [&plain, &coded] {
            assert!(over_splits(file, size, |split| fixed(split, 100)).unwrap() == expected);
            let partial = over_splits(file, size, |split| fixed(split, 999));
            assert_fails(partial, &["rows", "partial record at offset 9990", "10 of 999"]);
        }
    }
    assert_fails(fixed(&Split::whole(plain.clone()), 0), &["at least 1"]);
    assert_fails(fixed(&Split::whole(plain), 2000), &["--max-record"]);
}

#[test]
fn a_key_ends_at_the_first_separator() {
    let dir = tempdir().unwrap();
    let split = Split::whole(saved(&dir, "pairs", b"a=b=c\r\nkey\n=v\n\n"));
    let mut reader = KeyValueReader::open(&split, &LineOptions::default(), b'=').unwrap();
    for (offset, key, value) in [(0, "a", "b=c"), (7, "key", ""), (11, "", "v"), (14, "", "")] {
        assert_eq!(reader.next_record().unwrap(), Some((offset, key.as_bytes(), value.as_bytes())));
    }
    assert_eq!(reader.next_record().unwrap(), None);
}

#[test]
fn n_line_splits_hold_n_lines_each() {
    let dir = tempdir().unwrap();
    let mut rng = fastrand::Rng::with_seed(6);
    for round in 0..300 {
        let pieces = ["a", "\n", "\n", "\r", "\u{feff}"];
        let text: String = (0..round % 20).map(|_| rng.choice(pieces).unwrap()).collect();
        let file = match rng.choice([None, None, Some(Codec::Gzip), Some(Codec::Bzip2)]).unwrap() {
            Some(codec) => {
                saved(&dir, &format!("a{}", codec.suffix()), &compressed(codec, text.as_bytes()))
            }
            None => saved(&dir, "a", text.as_bytes()),
        };
        let delimiter = rng.bool().then(|| b"\n\n".to_vec());
        let options = LineOptions { delimiter, ..LineOptions::default() };
        let all = split_lines(&Split::whole(file.clone()), &options).unwrap();
        let count = rng.u64(1..4);
        let splits = cut_lines(file, NonZero::new(count).unwrap(), &options).unwrap();
        let groups: Vec<_> = splits.iter().map(|s| split_lines(s, &options).unwrap()).collect();
        assert_eq!(groups, all.chunks(count as usize).collect::<Vec<_>>(), "{text:?}");
    }
}
