//! JSON Lines as users' types.

use std::fs;

use firesteel::format::{Codec, JsonInput, JsonOutput};
use serde::{Deserialize, Serialize};

use crate::{assert_fails, context, saved};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Reading {
    place: String,
    values: Vec<f64>,
}

#[test]
fn what_is_written_is_read_back() {
    let (dir, context) = (tempfile::tempdir().unwrap(), context());
    let rows = [Reading { place: "a\nb".into(), values: vec![0.1 + 0.2, 1e-300] }];
    let rdd = context.parallelize_in(rows.clone(), 1);
    let [plain, packed] = ["plain", "packed"].map(|name| dir.path().join(name));
    rdd.save(&plain, JsonOutput::new()).unwrap();
    rdd.save(&packed, JsonOutput::compressed(Codec::Zstd)).unwrap();
    assert_eq!(
        fs::read_to_string(plain.join("part-00000.jsonl")).unwrap(),
        "{\"place\":\"a\\nb\",\"values\":[0.30000000000000004,1e-300]}\n"
    );
    let packed = packed.join("part-00000.jsonl.zst");
    assert_eq!(context.read(packed, JsonInput::<Reading>::new()).collect().unwrap(), rows);

    let endless = context.parallelize([Reading { place: "".into(), values: vec![f64::INFINITY] }]);
    assert_fails(endless.save(dir.path().join("inf"), JsonOutput::new()), &["the number inf"]);
}

#[test]
fn a_bad_line_is_numbered_in_any_split() {
    let dir = tempfile::tempdir().unwrap();
    let good = "{\"place\":\"somewhere\",\"values\":[]}\r\n \r\n".repeat(60_000);
    let path = saved(&dir, "good.jsonl", format!("\u{feff}{good}"));
    let rows = context().read(path, JsonInput::<Reading>::new());
    assert!(rows.num_partitions().unwrap() > 1);
    assert_eq!(rows.count().unwrap(), 60_000);

    let path = saved(&dir, "bad.jsonl", format!("{good}{{\"place\":3}}\n"));
    let count = context().read(path, JsonInput::<Reading>::new()).count();
    assert_fails(count, &["bad.jsonl", "line 120001:", "expected a string at \"3}\""]);
}
