//! Parquet as users' types.

use std::collections::BTreeMap;
use std::fs;
use std::net::Ipv4Addr;

use firesteel::Text;
use firesteel::format::{Codec, ParquetInput, ParquetOutput};
use serde::{Deserialize, Serialize};

use crate::{assert_fails, context, saved};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Grade {
    Fine,
    Coarse,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Sample {
    /// No made-up value would pass for one of these.
    from: Ipv4Addr,
    name: Text,
    id: u64,
    small: (i8, u8, f32, bool),
    grade: Option<Grade>,
    sizes: Vec<Option<i32>>,
    notes: BTreeMap<String, Vec<f64>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    part: Option<Box<Part>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Part {
    id: u64,
    name: String,
}

fn sample(at: u64) -> Sample {
    let full = at % 2 == 1;
    Sample {
        from: (at as u32).into(),
        name: format!("sample {at}").into(),
        id: u64::MAX - at,
        small: (-1, 255, 0.1, full),
        grade: [None, Some(Grade::Fine), Some(Grade::Coarse)][at as usize % 3].clone(),
        sizes: if full { vec![Some(1), None] } else { vec![] },
        notes: full.then(|| ("a".into(), vec![0.5])).into_iter().collect(),
        part: full.then(|| Part { id: at, name: "é".into() }.into()),
    }
}

#[test]
fn nested_records_are_read_back_whole_or_by_column() {
    let (dir, context) = (tempfile::tempdir().unwrap(), context());
    let out = dir.path().join("samples");
    context.range(0..9000).map(sample).coalesce(1).save(&out, ParquetOutput::new()).unwrap();
    let file = out.join("part-00000.parquet");

    let samples = context.read(&file, ParquetInput::<Sample>::new());
    assert_eq!(samples.filter(|it| *it == sample(u64::MAX - it.id)).count().unwrap(), 9000);
    let parts = context.read(&file, ParquetInput::<Part>::new()).take(1).unwrap();
    assert_eq!(parts, [Part { id: u64::MAX, name: "sample 0".into() }]);
    let format = ParquetInput::<(Vec<Option<i64>>, String)>::new().columns(["sizes", "from"]);
    let pairs = context.read(&file, format).take(2).unwrap();
    assert_eq!(pairs[1], (vec![Some(1), None], "0.0.0.1".into()));

    let grades = context.read(&file, ParquetInput::<Grade>::new().columns(["grade"])).count();
    assert_fails(grades, &["part-00000.parquet", "row 1:", "\"grade\"", "null"]);
    let missing = context.read(&file, ParquetInput::<u8>::new().columns(["nope"])).count();
    assert_fails(missing, &["no column \"nope\"", "\"sizes\""]);
}

#[test]
fn each_codec_and_empty_partitions() {
    let (dir, context) = (tempfile::tempdir().unwrap(), context());
    let numbers = context.parallelize_in([5i16, -6], 3);
    for codec in [Codec::Snappy, Codec::Gzip, Codec::Zstd, Codec::Lz4] {
        let out = dir.path().join(codec.name());
        numbers.save(&out, ParquetOutput::compressed(codec)).unwrap();
        assert_eq!(context.read(&out, ParquetInput::<i64>::new()).collect().unwrap(), [5, -6]);
    }
    let saved = numbers.save(dir.path().join("b"), ParquetOutput::compressed(Codec::Bzip2));
    assert_fails(saved, &["no codec bzip2"]);
}

#[test]
fn tasks_share_the_row_groups_of_a_file() {
    let (dir, context) = (tempfile::tempdir().unwrap(), context());
    let (out, count) = (dir.path().join("out"), (1 << 20) + 200_000);
    context.range(0..count).coalesce(1).save(&out, ParquetOutput::uncompressed()).unwrap();
    let numbers = context.read(&out, ParquetInput::<u64>::new());
    let sizes = numbers.map_partitions(|numbers| [numbers.count() as u64]).collect().unwrap();
    assert_eq!(Vec::from_iter(sizes.into_iter().filter(|&size| size > 0)), [1 << 20, 200_000]);
}

#[test]
fn a_file_that_is_cut_short_or_no_parquet_is_named() {
    let (dir, context) = (tempfile::tempdir().unwrap(), context());
    let out = dir.path().join("out");
    context.parallelize_in(0..100, 1).save(&out, ParquetOutput::new()).unwrap();
    let whole = fs::read(out.join("part-00000.parquet")).unwrap();
    for bytes in [&whole[..whole.len() - 1], &whole[100..], b"a,b\n1,2\n", b""] {
        let rows = context.read(saved(&dir, "bad.parquet", bytes), ParquetInput::<i32>::new());
        assert_fails(rows.count(), &["bad.parquet", "Parquet"]);
    }
}
