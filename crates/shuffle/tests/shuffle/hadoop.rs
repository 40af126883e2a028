//! A map output on disk is, byte for byte, the one that Hadoop wrote.

use std::path::Path;

use firesteel_base::vint;
use firesteel_shuffle::{Order, ifile};
use serde_json::Value;

use crate::*;

/// Hadoop's `Text`: a length, and then the bytes that are compared.
#[derive(Clone)]
struct TextKeys;

impl KeyPolicy for TextKeys {
    const ORDER: Order = Order::Bytes;

    fn ordered_bytes<'k>(&self, key: &'k [u8]) -> &'k [u8] {
        &key[vint::len_from_first(key[0])..]
    }
}

fn text(value: &Value) -> Vec<u8> {
    let (text, mut bytes) = (value.as_str().unwrap(), Vec::new());
    vint::write(text.len() as i64, &mut bytes);
    [&bytes, text.as_bytes()].concat()
}

fn recorded(case: &str, file: &str) -> Vec<u8> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    fs::read(root.join("tests/conformance/formats/mapoutput").join(case).join(file)).unwrap()
}

fn partitions(case: &str) -> Vec<Value> {
    let mut json: Value = serde_json::from_slice(&recorded(case, "records.json")).unwrap();
    serde_json::from_value(json["partitions"].take()).unwrap()
}

#[test]
fn both_files_are_hadoops_however_the_task_spills() {
    for case in ["plain", "no-records"] {
        let mut records = Vec::new();
        for (partition, segment) in (0..).zip(partitions(case)) {
            let record =
                |pair: &Value| Record { partition, key: text(&pair[0]), value: text(&pair[1]) };
            records.extend(segment["records"].as_array().unwrap().iter().map(record));
        }
        // Out of order, but equal keys keep theirs.
        records.sort_by_key(|record| crc32fast::hash(&record.key));
        for_seeds(20, |rng| {
            in_any_workspace(rng, |rng, workspace| {
                let options = CollectorOptions {
                    home: Home::Disk,
                    max_runs: 1,
                    buffer_size: pick(rng, [64, 300, 1 << 20]),
                    ..any_options(rng, 3)
                };
                let output = collect_all(Collector::new(TextKeys, options, workspace), &records);
                let [run] = output.unwrap().runs.try_into().ok().unwrap();
                let path = run.path().unwrap();
                assert!(path.to_str().unwrap().ends_with("file.out"));
                assert_eq!(fs::read(path).unwrap(), recorded(case, "file.out"));
                let index = fs::read(path.with_added_extension("index")).unwrap();
                assert_eq!(index, recorded(case, "file.out.index"));
                assert_eq!(scratch_files(workspace), 2, "the spills are deleted");
            });
        });
    }
}

#[test]
fn hadoops_index_is_read_unless_it_is_damaged() {
    let index = recorded("plain", "file.out.index");
    let entry = |segment: &Value| {
        let [start, raw_len, stored_len] =
            ["start_offset", "raw_length", "part_length"].map(|key| segment[key].as_u64().unwrap());
        ifile::IndexEntry { start, raw_len, stored_len }
    };
    assert_eq!(ifile::decode_index(&index), Some(partitions("plain").iter().map(entry).collect()));
    for at in 9..index.len() {
        let mut flipped = index.clone();
        flipped[at] ^= 1;
        assert_eq!(
            (ifile::decode_index(&flipped), ifile::decode_index(&index[..at])),
            (None, None)
        );
    }
}
