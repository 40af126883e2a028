//! Wherever a CSV file is cut, its records stay the same.

use std::path::Path;

use fastrand::Rng;
use firesteel::Config;
use firesteel::format::CsvInput;
use firesteel_base::Site;
use firesteel_engine::Driver;
use firesteel_storage::{ListOptions, cut, list};
use firesteel_table::csv::{Options, TypedReader, align};

use crate::{context, saved};

type Row = Result<Vec<String>, String>;

/// Each row or its error, when the file is cut every `size` bytes.
fn read_in_pieces(driver: &Driver, path: &Path, options: &Options, size: u64) -> Vec<Row> {
    let file = list(path, &ListOptions::default()).unwrap().remove(0);
    let mut tasks = Vec::from_iter(cut(file, size).map(|split| vec![split]));
    align(driver, Site::here("read"), options, &mut tasks).unwrap();
    let mut rows = Vec::new();
    for split in tasks.concat() {
        let mut reader = TypedReader::open(&split, options, None, 1 << 20).unwrap();
        while let Some(row) = reader.next_row().transpose() {
            rows.push(row.map(|(_, row)| row).map_err(|error| error.to_string()));
        }
    }
    rows
}

fn text_of(rng: &mut Rng, pieces: &[&str], most: usize) -> String {
    (0..rng.usize(..=most)).map(|_| *rng.choice(pieces).unwrap()).collect()
}

#[test]
fn random_tables_come_back_from_any_cuts() {
    let (dir, driver) = (tempfile::tempdir().unwrap(), Driver::start(Config::default()).unwrap());
    for seed in 0..60 {
        let rng = &mut Rng::with_seed(seed);
        let escape = rng.bool().then_some(b'\\');
        let (end, count) = (*rng.choice(&["\n", "\r\n", "\r"]).unwrap(), rng.usize(1..40));
        let pieces = ["a", "é", "12345678", ",", "\"", "\n", "\r\n", "\\", " ", "\n1,2,3\n"];
        let rows = Vec::from_iter((0..count).map(|_| [(); 3].map(|()| text_of(rng, &pieces, 3))));
        let mut text = format!("{}\"x\n\",y,z", if rng.bool() { "\u{feff}" } else { "" });
        for row in &rows {
            let fields = row.each_ref().map(|field| match escape {
                _ if !field.contains([',', '"', '\n']) && rng.bool() => field.clone(),
                Some(_) => format!("\"{}\"", field.replace('\\', r"\\").replace('"', "\\\"")),
                None => format!("\"{}\"", field.replace('"', "\"\"")),
            });
            text += &(end.repeat(rng.usize(1..3)) + &fields.join(","));
        }
        let (path, options) = (saved(&dir, "t.csv", &text), Options { escape, ..<_>::default() });
        let expected = Vec::from_iter(rows.iter().map(|row| Ok(row.to_vec())));
        for size in [if count < 6 { 1 } else { 23 }, rng.u64(30..200), u64::MAX] {
            assert_eq!(read_in_pieces(&driver, &path, &options, size), expected, "{size} {text:?}");
        }
    }
}

#[test]
fn random_bytes_give_the_same_rows_and_errors_from_any_cuts() {
    let (dir, driver) = (tempfile::tempdir().unwrap(), Driver::start(Config::default()).unwrap());
    for seed in 0..150 {
        let rng = &mut Rng::with_seed(seed);
        let options = Options {
            escape: rng.bool().then_some(b'\\'),
            comment: rng.bool().then_some(b'#'),
            multi_line: rng.u8(..4) > 0,
            trim_start: rng.u8(..4) == 0,
            ..<_>::default()
        };
        let pieces = ["a", "a,b\n", "\"a\",", ",", "\"", "\n", "\r", "\\", " ", "#"];
        let path = saved(&dir, "t.csv", format!("x,y\n{}", text_of(rng, &pieces, 200)));
        let whole = read_in_pieces(&driver, &path, &options, u64::MAX);
        assert_eq!(read_in_pieces(&driver, &path, &options, rng.u64(5..70)), whole, "{seed}");
    }
}

#[test]
fn a_field_that_looks_like_rows_and_spans_tasks_is_one_field() {
    let dir = tempfile::tempdir().unwrap();
    let lookalike = "1,these are no rows\n".repeat(200_000);
    let path = saved(&dir, "t.csv", format!("id,note\n7,\"{lookalike}\"\n8,last\n"));
    let rows = context().read(&path, CsvInput::<(u8, String)>::new());
    assert!(rows.num_partitions().unwrap() > 2);
    assert!(rows.collect().unwrap() == [(7, lookalike), (8, "last".into())]);
}
