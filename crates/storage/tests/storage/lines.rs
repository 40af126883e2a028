use std::fs::{self, File};
use std::time::SystemTime;

use fastrand::Rng;
use firesteel_storage::{LineOptions, LineReader, Split, cut};
use tempfile::tempdir;

use crate::{Lines, assert_fails, file_lines, over_splits, saved, split_lines};

const BOM: &[u8] = b"\xef\xbb\xbf";

/// The lines of `text`, found a byte at a time.
fn model(text: &[u8], delimiter: Option<&[u8]>) -> Lines {
    let delimiters = delimiter.map_or(vec![&b"\r\n"[..], b"\r", b"\n"], |one| vec![one]);
    let mut at = if text.starts_with(BOM) { BOM.len() } else { 0 };
    let (mut lines, mut offset, mut line) = (Vec::new(), 0, Vec::new());
    while at < text.len() {
        if let Some(found) = delimiters.iter().find(|one| text[at..].starts_with(one)) {
            at += found.len();
            lines.push((offset, std::mem::take(&mut line)));
            offset = at as u64;
        } else {
            line.push(text[at]);
            at += 1;
        }
    }
    lines.extend((!line.is_empty()).then_some((offset, line)));
    lines
}

fn random_text(rng: &mut Rng, pieces: &[&[u8]], count: usize) -> Vec<u8> {
    (0..count).flat_map(|_| *rng.choice(pieces).unwrap()).copied().collect()
}

#[track_caller]
fn check(text: &[u8], delimiter: Option<&[u8]>, sizes: impl IntoIterator<Item = u64>) {
    let dir = tempdir().unwrap();
    let (file, expected) = (saved(&dir, "text", text), model(text, delimiter));
    let options = LineOptions { delimiter: delimiter.map(Vec::from), ..LineOptions::default() };
    for size in sizes {
        let lines = over_splits(&file, size, |split| split_lines(split, &options)).unwrap();
        let shown = text[..text.len().min(200)].escape_ascii();
        assert!(lines == expected, "{delimiter:?} in splits of {size} of {shown}");
    }
}

#[test]
fn every_split_size_gives_each_line_once() {
    let mut rng = Rng::with_seed(1);
    for count in (0..200).map(|round| round % 40) {
        let text = random_text(&mut rng, &[b"a", b"\xffbc", b"\n", b"\r", b"\r\n", BOM], count);
        check(&text, None, 1..=text.len() as u64 + 1);
    }
}

#[test]
fn delimiters_give_the_same_records_at_every_split_size() {
    let mut rng = Rng::with_seed(2);
    for delimiter in [&b"a"[..], b"ab", b"aa", b"aaa", b"aba", b"abab", b"aabaa", b"\r\n", BOM] {
        for count in 0..30 {
            let pieces = [&b"a"[..], b"a", b"b", b"\r", b"\n", delimiter, BOM];
            let text = random_text(&mut rng, &pieces, count);
            check(&text, Some(delimiter), 1..=text.len() as u64 + 1);
        }
    }
}

#[test]
fn lines_survive_buffer_refills() {
    let mut rng = Rng::with_seed(3);
    let (long, longer) = (vec![b'x'; 9000], vec![b'y'; 150_000]);
    let cases: [(&[&[u8]], usize); 4] = [
        (&[b"\r", b"\n", b"\r\n", b"a"], 150_000),
        (&[b"\n"], 20_000),
        (&[b"some words", b"\n"], 30_000),
        (&[&long, &longer, b"\r\n", b"\r", b"\n"], 12),
    ];
    for (pieces, count) in cases {
        let text = random_text(&mut rng, pieces, count);
        for delimiter in [None, Some(&b"\n\n"[..]), Some(b"\r\n")] {
            check(&text, delimiter, [4096, rng.u64(5000..70_000), u64::MAX]);
        }
    }
}

#[test]
fn a_split_owns_the_line_that_starts_at_its_end() {
    let dir = tempdir().unwrap();
    let offsets = |split| -> Vec<u64> {
        split_lines(&split, &LineOptions::default()).unwrap().iter().map(|line| line.0).collect()
    };
    let owned: Vec<_> = cut(saved(&dir, "text", b"abc\ndef\nghi\n"), 4).map(offsets).collect();
    assert_eq!(owned, [vec![0, 4], vec![8], vec![]]);
}

#[test]
fn the_last_split_may_be_a_tenth_longer() {
    let dir = tempdir().unwrap();
    let lens = |name, len| -> Vec<u64> {
        cut(saved(&dir, name, &vec![0; len]), 100).map(|split| split.len).collect()
    };
    assert_eq!(lens("a", 210), [100, 110]);
    assert_eq!(lens("a", 211), [100, 100, 11]);
    assert_eq!(lens("a", 0), [0]);
    assert_eq!(lens("a.GZ", 500), [500]);
}

#[test]
fn a_line_past_the_limit_is_refused() {
    let dir = tempdir().unwrap();
    let read = |text: &[u8], max_len| {
        let options = LineOptions { max_len, ..LineOptions::default() };
        split_lines(&Split::whole(saved(&dir, "wide", text)), &options)
    };
    for len in [5, 8189, 8190, 300_000] {
        for end in ["", "\n", "\r\n"] {
            let text = format!("a\n{}{end}", "x".repeat(len));
            assert_eq!(read(text.as_bytes(), len).unwrap().len(), 2);
            assert_fails(read(text.as_bytes(), len - 1), &["wide", "offset 2", "--max-record"]);
        }
    }
}

#[test]
fn a_huge_file_without_newlines_is_refused_without_reading_it() {
    let dir = tempdir().unwrap();
    File::create(dir.path().join("huge")).unwrap().set_len(1 << 40).unwrap();
    let split = Split::whole(crate::listed(&dir.path().join("huge")));
    let options = LineOptions { max_len: 1 << 20, ..LineOptions::default() };
    assert_fails(split_lines(&split, &options), &["huge", "offset 0"]);
    let middle = Split::new(split.file, 1 << 30, 2 << 20);
    assert_eq!(split_lines(&middle, &options).unwrap(), []);
}

#[test]
fn wide_encodings_are_refused_by_name_in_every_split() {
    let dir = tempdir().unwrap();
    let cases: [(&[u8], _); 4] = [
        (b"\xff\xfea\0\n\0", "iconv -f UTF-16"),
        (b"\xfe\xff\0a\0\n", "iconv -f UTF-16"),
        (b"\xff\xfe\0\0a\0\0\0", "iconv -f UTF-32"),
        (b"\0\0\xfe\xff\0\0\0a", "iconv -f UTF-32"),
    ];
    for (text, advice) in cases {
        for split in cut(saved(&dir, "notes", text), 3) {
            assert_fails(LineReader::open(&split, &LineOptions::default()), &["notes", advice]);
        }
    }
    assert_eq!(file_lines(&saved(&dir, "latin", b"\xff\xfeab\n"), 9).unwrap(), [b"\xff\xfeab"]);
}

#[test]
fn a_file_that_changes_is_an_error() {
    let dir = tempdir().unwrap();
    let path = dir.path().join("moving");
    let open = || File::options().write(true).open(&path).unwrap();
    let changes: [&dyn Fn(); 4] = [
        &|| fs::remove_file(&path).unwrap(),
        &|| open().set_len(10).unwrap(),
        &|| open().set_len(400_000).unwrap(),
        &|| open().set_modified(SystemTime::UNIX_EPOCH).unwrap(),
    ];
    for change in changes {
        let split = Split::whole(saved(&dir, "moving", &b"line\n".repeat(60_000)));
        let mut reader = LineReader::open(&split, &LineOptions::default()).unwrap();
        change();
        let end = std::iter::repeat_with(|| reader.next_line().map(|line| line.is_some()))
            .find(|more| !matches!(more, Ok(true)));
        assert_fails(end.unwrap(), &["moving", "changed"]);
        assert_fails(LineReader::open(&split, &LineOptions::default()), &["moving", "changed"]);
    }
}
