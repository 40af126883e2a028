//! Files that are cut, corrupt or mislabelled.

use fastrand::Rng;
use firesteel_base::{ErrorKind, Result};
use firesteel_storage::{Codec, SequenceCompression, Split};
use tempfile::tempdir;

use crate::sequence::{compressions, numbered, read_printed, written};
use crate::{assert_fails, compressed, file_lines, over_splits, saved};

fn text(lines: std::ops::Range<u32>) -> Vec<u8> {
    lines.flat_map(|n| format!("line {}\n", n * n).into_bytes()).collect()
}

fn flipped(rng: &mut Rng, bytes: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    *rng.choice(&mut bytes).unwrap() ^= 1 << rng.u8(..8);
    bytes
}

/// The value, or `None` for a one-line error about the file named `damaged`.
#[track_caller]
fn unless_refused<T>(result: Result<T>) -> Option<T> {
    let Err(error) = &result else { return result.ok() };
    assert_eq!(error.kind(), ErrorKind::Input, "{error}");
    assert_fails(result, &["damaged"]);
    None
}

#[test]
fn compressed_text_that_is_cut_or_mislabelled_is_an_error() {
    let dir = tempdir().unwrap();
    for codec in Codec::ALL {
        let name = format!("damaged{}", codec.suffix());
        let first = compressed(codec, &text(0..10));
        let whole = [&first[..], &compressed(codec, &text(10..20))].concat();
        let cuts =
            (1..whole.len()).filter(|&len| len != first.len()).map(|len| whole[..len].into());
        let other = if codec == Codec::Gzip { Codec::Zstd } else { Codec::Gzip };
        let trailed = [&whole[..], b"trailing words"].concat();
        for bytes in cuts.chain([text(0..50), compressed(other, &text(0..50)), trailed]) {
            for size in [40, u64::MAX] {
                assert_fails(file_lines(&saved(&dir, &name, &bytes), size), &[&name, codec.name()]);
            }
        }
    }
}

#[test]
fn a_flipped_bit_never_changes_text_that_has_checksums() {
    let dir = tempdir().unwrap();
    let mut rng = Rng::with_seed(7);
    let expected = file_lines(&saved(&dir, "sound", &text(0..60)), u64::MAX).unwrap();
    for codec in Codec::ALL {
        let whole = [0..20, 20..40, 40..60].map(|lines| compressed(codec, &text(lines))).concat();
        for _ in 0..300 {
            let file =
                saved(&dir, &format!("damaged{}", codec.suffix()), &flipped(&mut rng, &whole));
            if let Some(lines) = unless_refused(file_lines(&file, rng.u64(20..500))) {
                assert!(lines == expected || matches!(codec, Codec::Snappy | Codec::Lz4));
            }
        }
    }
}

#[test]
fn a_cut_sequence_file_is_an_error_unless_it_is_cut_between_records() {
    let dir = tempdir().unwrap();
    let records = numbered(5, 4);
    for compression in compressions() {
        let whole = written(compression, &records, 9);
        let read_cut = |len| {
            unless_refused(over_splits(&saved(&dir, "damaged", &whole[..len]), 150, read_printed))
        };
        let accepted: Vec<_> = (0..whole.len()).filter_map(read_cut).collect();
        let places = if matches!(compression, SequenceCompression::Block(_)) { 1 } else { 5 };
        assert_eq!(accepted, (0..places).map(|count| &records[..count]).collect::<Vec<_>>());
    }
    let plain = Split::whole(saved(&dir, "plain", &text(0..9)));
    assert_fails(read_printed(&plain), &["plain", "not a SequenceFile"]);
}

#[test]
fn a_flipped_bit_in_a_sequence_file_never_loses_a_record() {
    let dir = tempdir().unwrap();
    let mut rng = Rng::with_seed(8);
    for compression in compressions() {
        let whole = written(compression, &numbered(12, 4), 5);
        for _ in 0..200 {
            let file = saved(&dir, "damaged", &flipped(&mut rng, &whole));
            let read = unless_refused(over_splits(&file, rng.u64(50..900), read_printed));
            assert!(read.is_none_or(|records| records.len() == 12), "{compression:?}");
        }
    }
}

#[test]
fn forged_lengths_are_refused() {
    let dir = tempdir().unwrap();
    let huge_vint = b"\x88\x7f\xff\xff\xff\xff\xff\xff\xff";
    let header = |compression| written(compression, &Vec::new(), 1);
    let blocks = header(SequenceCompression::Block(Codec::Gzip));
    let sync = [&[0xff; 4], &blocks[blocks.len() - 16..]].concat();
    for bytes in [
        [&b"SEQ\x06"[..], huge_vint].concat(),
        [&header(SequenceCompression::None)[..], b"\x7f\xff\xff\xff\0\0\0\0"].concat(),
        [&blocks[..], &sync, huge_vint, huge_vint].concat(),
    ] {
        assert_fails(read_printed(&Split::whole(saved(&dir, "forged", &bytes))), &["forged"]);
    }
    for name in ["forged.snappy", "forged.lz4"] {
        for chunk in [&b"\xff\xff\xff\xff"[..], b"\0\0\0\x05\xff\xff\xff\xff\x07"] {
            let file = saved(&dir, name, &[b"\x7f\xff\xff\xff", chunk].concat());
            assert_fails(file_lines(&file, 99), &[name]);
        }
    }
}
