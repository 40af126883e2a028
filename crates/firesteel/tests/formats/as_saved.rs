//! Text as editors and spreadsheets save it, through each reader of lines.

use std::fs;
use std::path::Path;

use firesteel::Result;
use firesteel::format::{Codec, NLineInput, TextInput, TextOutput};
use tempfile::tempdir;

use crate::{assert_fails, context, saved};

const CLEAN: &str = "café\t1\n\nthé\t2\n";

fn through_each_reader(path: &Path) -> [Result<Vec<String>>; 3] {
    let context = context();
    let pairs = context.read(path, TextInput::default().key_value(b'\t'));
    [
        context.text_file(path).map(|line| line.to_string()).collect(),
        context.read(path, NLineInput::new(1)).map(|line| line.to_string()).collect(),
        pairs.map(|(key, value)| format!("{key}\t{value}").trim_end().to_owned()).collect(),
    ]
}

#[track_caller]
fn assert_reads_as_clean(path: &Path) {
    for lines in through_each_reader(path) {
        assert_eq!(lines.unwrap(), Vec::from_iter(CLEAN.lines()), "{}", path.display());
    }
}

#[test]
fn marks_and_line_ends_change_nothing() {
    let dir = tempdir().unwrap();
    for mark in ["", "\u{feff}"] {
        for end in ["\n", "\r\n", "\r"] {
            let text = format!("{mark}{}", CLEAN.replace('\n', end));
            assert_reads_as_clean(&saved(&dir, "ended", &text));
            assert_reads_as_clean(&saved(&dir, "unended", text.trim_end()));
        }
    }
}

#[test]
fn odd_names_and_upper_case_suffixes_change_nothing() {
    let dir = tempdir().unwrap();
    let folder = dir.path().join("Données [2024] {é} 100%");
    let lines = context().text_file(saved(&dir, "clean", CLEAN)).coalesce(1);
    lines.save(&folder, TextOutput::compressed(Codec::Gzip)).unwrap();
    let file = folder.join("Report [1], (copy).TXT.GZ");
    fs::rename(folder.join("part-00000.gz"), &file).unwrap();
    for path in [file, folder.join("*.GZ"), folder] {
        assert_reads_as_clean(&path);
    }
}

#[test]
fn utf_16_is_refused_by_name() {
    let dir = tempdir().unwrap();
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        let wide = Vec::from_iter(format!("\u{feff}{CLEAN}").encode_utf16().flat_map(order));
        for lines in through_each_reader(&saved(&dir, "wide.txt", wide)) {
            assert_fails(lines, &["wide.txt", "UTF-16"]);
        }
    }
}
