use std::fs;
use std::path::Path;

use firesteel_base::{Pool, Scratch, Workspace};
use firesteel_shuffle::ifile::{IndexEntry, encode_index};
use firesteel_shuffle::{ByBytes, Collector, CollectorOptions};
use firesteel_storage::{Codec, SequenceCompression, SequenceHeader, SequenceWriter, WritableType};
use serde_json::Value;
use tempfile::tempdir;

use crate::{assert_fails, fixture, json, run, succeeds};

fn lines(prefix: &str, records: &Value) -> String {
    let text = |field: &Value| field.as_str().map_or_else(|| field.to_string(), String::from);
    let line = |record: &Value| format!("{prefix}{}\t{}\n", text(&record[0]), text(&record[1]));
    records.as_array().unwrap().iter().map(line).collect()
}

/// Writes new files, since rewriting one in place makes ext4 wait for the disk.
fn save_map_output(dir: impl AsRef<Path>, data: &[u8], index: &[u8]) {
    for (name, bytes) in [("file.out", data), ("file.out.index", index)] {
        let _ = fs::remove_file(dir.as_ref().join(name));
        fs::write(dir.as_ref().join(name), bytes).unwrap();
    }
}

/// A map output of one segment with a right checksum, whatever it holds.
fn save_segment(dir: impl AsRef<Path>, stored: &[u8], raw_len: u64) {
    let data = [stored, &crc32fast::hash(stored).to_be_bytes()].concat();
    let entry = IndexEntry { start: 0, raw_len, stored_len: data.len() as u64 };
    save_map_output(dir, &data, &encode_index([entry]));
}

fn compressed(codec: Option<Codec>, body: &[u8]) -> Vec<u8> {
    let Some(codec) = codec else { return body.into() };
    let mut coded = Vec::new();
    codec.compress(body, &mut coded).unwrap();
    coded
}

fn codecs() -> impl Iterator<Item = Option<Codec>> {
    Codec::ALL.into_iter().map(Some).chain([None])
}

#[test]
fn hadoops_sequence_files_print_as_hadoop_prints_them() {
    let (dir, mut checked) = (fixture("sequencefile"), 0);
    for path in fs::read_dir(&dir).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_name().unwrap().to_str().unwrap();
        if name.ends_with(".seq") {
            let expected = json(&path.with_extension("json"));
            let (records, notes) = succeeds(&dir, &format!("inspect {name}"));
            assert_eq!(records, lines("", expected.get("as_text").unwrap_or(&expected["records"])));
            let metadata = expected["metadata"].as_object().unwrap().values();
            for fact in metadata.chain([&expected["key_class"], &expected["value_class"]]) {
                assert!(notes.contains(fact.as_str().unwrap()), "{notes}");
            }
            checked += 1;
        }
    }
    assert_eq!(checked, 21);
}

#[test]
fn hadoops_map_outputs_print_with_their_partitions() {
    for case in ["plain", "deflate", "snappy", "lz4", "no-records"] {
        let dir = fixture("mapoutput").join(case);
        let recorded = json(&dir.join("records.json"));
        let partitions = recorded["partitions"].as_array().unwrap().iter().enumerate();
        let expected: String =
            partitions.map(|(at, part)| lines(&format!("{at}\t"), &part["records"])).collect();
        for name in ["file.out", "file.out.index", "file.*"] {
            let (records, notes) = succeeds(&dir, &format!("inspect {name}"));
            assert_eq!(records, expected);
            let codec = if recorded["codec"].is_null() { "not compressed" } else { case };
            assert!(notes.contains(codec), "{notes}");
        }
    }
}

#[test]
fn our_own_map_output_prints() {
    let dir = tempdir().unwrap();
    let workspace = Workspace {
        working: Pool::new(1 << 20),
        kept: Pool::new(0),
        scratch: Scratch::new(dir.path().to_owned()),
        cancel: Default::default(),
    };
    let mut collector = Collector::new(ByBytes, CollectorOptions::new(3), &workspace);
    for (partition, key, value) in [(2, "pear", 7), (0, "a\tb", -1), (2, "apple", 300)] {
        collector.collect(partition, key.as_bytes(), &i32::to_be_bytes(value)).unwrap();
    }
    let output = collector.finish().unwrap();
    let path = output.runs[0].path().unwrap();
    let inspect = format!("inspect {}", path.file_name().unwrap().display());
    let folder = path.parent().unwrap();

    let (records, _) = succeeds(folder, &format!("{inspect} --value-class IntWritable"));
    assert_eq!(records, "0\ta\\tb\t-1\n2\tapple\t300\n2\tpear\t7\n");
    assert!(succeeds(folder, &inspect).0.ends_with("2\tpear\t\\x00\\x00\\x00\\x07\n"));
    let wrong_class = run(folder, &format!("{inspect} -q --value-class LongWritable"));
    assert_fails(&wrong_class, &["file.out", "LongWritable"]);
}

#[test]
fn every_codec_of_a_map_output_is_found() {
    let dir = tempdir().unwrap();
    let body = b"\x02\x03\x01k\x02vv\xff\xff";
    for codec in codecs() {
        save_segment(&dir, &compressed(codec, body), body.len() as u64);
        assert_eq!(succeeds(&dir, "inspect -q file.out"), ("0\tk\tvv\n".into(), String::new()));
    }
}

#[test]
fn a_class_that_is_not_understood_prints_as_bytes() {
    let dir = tempdir().unwrap();
    let mut header =
        SequenceHeader::new(WritableType::Int, WritableType::Null, SequenceCompression::None);
    header.value_class = "com.example.Point".into();
    let mut writer = SequenceWriter::create(Vec::new(), &header).unwrap();
    writer.append_raw(&5i32.to_be_bytes(), b"x\xff\n").unwrap();
    fs::write(dir.path().join("points"), writer.finish().unwrap()).unwrap();
    assert_eq!(succeeds(&dir, "inspect points").0, "5\tx\\xff\\n\n");
}

#[test]
fn a_cut_or_changed_map_output_fails_by_name_and_prints_nothing() {
    let (dir, mut rng) = (tempdir().unwrap(), fastrand::Rng::with_seed(1));
    for case in ["plain", "deflate", "snappy", "lz4"] {
        let read = |name| fs::read(fixture("mapoutput").join(case).join(name)).unwrap();
        for round in 0..24 {
            let mut files = [read("file.out"), read("file.out.index")];
            let damaged = &mut files[round % 2];
            match round % 3 {
                0 => damaged.truncate(rng.usize(..damaged.len())),
                1 => damaged.push(0),
                _ => *rng.choice(damaged).unwrap() ^= 1 << rng.u8(..8),
            }
            save_map_output(&dir, &files[0], &files[1]);
            let output = run(&dir, "inspect file.out");
            assert_fails(&output, &[["\"file.out\"", "\"file.out.index\""][round % 2]]);
            assert_eq!(output.stdout, b"");
        }
    }
}

#[test]
fn damage_under_a_right_checksum_prints_or_fails_by_name() {
    let (dir, mut rng) = (tempdir().unwrap(), fastrand::Rng::with_seed(2));
    let body = [&b"\x02\x03\x01k\x02vv".repeat(6)[..], b"\xff\xff"].concat();
    let mut refused = 0;
    for codec in codecs() {
        for round in 0..20 {
            let mut damage = |mut bytes: Vec<u8>| {
                *rng.choice(&mut bytes).unwrap() = rng.u8(..);
                bytes
            };
            let stored = match round % 2 {
                0 => compressed(codec, &damage(body.clone())),
                _ => damage(compressed(codec, &body)),
            };
            save_segment(&dir, &stored, body.len() as u64);
            let output = run(&dir, "inspect file.out");
            if !output.status.success() {
                assert_fails(&output, &["file.out"]);
                refused += 1;
            }
        }
    }
    assert!(refused > 50, "{refused}");
}

/// With the limit lifted, a buffer of any of these lengths would abort the process.
#[test]
fn forged_lengths_are_refused() {
    let dir = tempdir().unwrap();
    let inspect = || run(&dir, "inspect -q file.out --max-record 1000000G");
    let lengths: [&[u8]; 2] =
        [b"\x88\x7f\xff\xff\xff\xff\xff\xff\xff\0", &b"\x8c\xff\xff\xff\xff".repeat(2)];
    for codec in codecs() {
        for body in [&b"\xff\xff"[..], lengths[0], lengths[1]] {
            save_segment(&dir, &compressed(codec, body), 1 << 60);
            assert_fails(&inspect(), &["file.out"]);
        }
    }
    let entry = IndexEntry { start: 0, raw_len: 2, stored_len: u64::MAX };
    save_map_output(&dir, b"\xff\xff\xff\xff\0\0", &encode_index([entry]));
    assert_fails(&inspect(), &["file.out", "6 bytes"]);
}

#[test]
fn other_files_are_refused_by_name() {
    let dir = tempdir().unwrap();
    let whole = fs::read(fixture("sequencefile/text-text-block-gzip.seq")).unwrap();
    fs::write(dir.path().join("cut.seq"), &whole[..whole.len() - 9]).unwrap();
    assert_fails(&run(&dir, "inspect -q cut.seq"), &["cut.seq", "cut short"]);
    fs::copy(fixture("mapoutput/plain/file.out"), dir.path().join("file.out")).unwrap();
    assert_fails(&run(&dir, "inspect file.out"), &["no SequenceFile", "file.out.index"]);
    assert_fails(&run(&dir, "inspect absent"), &["absent"]);
}
