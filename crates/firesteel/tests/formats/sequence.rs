use std::fmt::Debug;
use std::fs;

use firesteel::format::{Bytes, Codec, SequenceInput, SequenceOutput, VInt, VLong, Writable};
use firesteel::{Data, Result, Text};
use tempfile::tempdir;

use crate::{assert_fails, context, fixture, saved};

fn hadoops<K: Writable + Data, V: Writable + Data>(name: &str) -> Result<Vec<(K, V)>> {
    context().read(fixture(&format!("sequencefile/{name}.seq")), SequenceInput::new()).collect()
}

#[test]
fn hadoops_files_are_read_as_rust_values() -> Result<()> {
    assert_eq!(hadoops::<i32, i64>("int-long-none")?[4], (128, -4294967297));
    assert_eq!(hadoops::<i64, f64>("long-double-record-deflate")?[7], (i64::MIN, -1.25e300));
    assert_eq!(hadoops::<(), String>("null-text-block-deflate")?[2], ((), "only value 2".into()));
    let bytes = hadoops::<Vec<u8>, Bytes>("bytes-bytes-none")?;
    assert_eq!(bytes[3], (vec![0xff, 0x80, 0x7f], Bytes("plain".into())));
    assert_eq!(hadoops::<Text, Text>("empty-text-text")?, []);
    Ok(())
}

#[test]
fn other_classes_are_an_error_that_names_the_right_type() {
    let words = ["int-long-none.seq", "values are", "LongWritable", "read them as i64"];
    assert_fails(hadoops::<i32, i32>("int-long-none"), &words);
    assert_fails(hadoops::<(), Text>("empty-text-text"), &["keys are", "read them as Text"]);

    let dir = tempdir().unwrap();
    let text = saved(&dir, "notes", "SEQUEL\n");
    assert_fails(context().read(text, SequenceInput::<Text, Text>::new()).count(), &["notes"]);
    let out = dir.path().join("out");
    context().parallelize([((), Text::new(b"\xff"))]).save(&out, SequenceOutput::new()).unwrap();
    let strings = context().read(&out, SequenceInput::<(), String>::new());
    assert_fails(strings.count(), &["part-0000", "no valid", "String"]);
}

#[test]
fn every_type_is_read_back() {
    fn check<T: Writable + Data + PartialEq + Debug>(class: &str, value: T) {
        let (dir, pair) = (tempdir().unwrap(), [(value.clone(), value)]);
        let out = dir.path().join("out");
        context().parallelize_in(pair.clone(), 1).save(&out, SequenceOutput::new()).unwrap();
        assert_eq!(context().read(&out, SequenceInput::new()).collect().unwrap(), pair);
        let file = Text::from(fs::read(out.join("part-00000")).unwrap());
        assert!(file.contains(format!("org.apache.hadoop.io.{class}")));
    }
    check("Text", Text::new(b"\xff\n"));
    check("Text", String::from("火"));
    check("BytesWritable", Bytes(Text::new(&[0; 200])));
    check("BytesWritable", vec![1u8, 2]);
    check("BooleanWritable", true);
    check("ByteWritable", i8::MIN);
    check("ShortWritable", i16::MIN);
    check("IntWritable", i32::MIN);
    check("LongWritable", i64::MIN);
    check("VIntWritable", VInt(-113));
    check("VLongWritable", VLong(1 << 40));
    check("FloatWritable", 0.1f32);
    check("DoubleWritable", 0.1f64);
    check("NullWritable", ());
}

#[test]
fn one_large_file_is_shared_by_tasks_under_each_compression() -> Result<()> {
    let (dir, mut rng) = (tempdir()?, fastrand::Rng::with_seed(3));
    let mut value = || Bytes(Vec::from_iter((0..5000).map(|_| rng.u8(..16))).into());
    let pairs: Vec<_> = (0..900).map(|key| (key, value())).collect();
    let formats = [
        ("none", SequenceOutput::new()),
        ("record", SequenceOutput::record_compressed(Codec::Deflate)),
        ("block", SequenceOutput::block_compressed(Codec::Zstd)),
    ];
    for (name, format) in formats {
        let out = dir.path().join(name);
        context().parallelize_in(pairs.clone(), 1).save(&out, format)?;
        assert_eq!(out.join("part-00000").metadata()?.len() < 3_000_000, name != "none");
        let read = context().read(&out, SequenceInput::<i32, Bytes>::new());
        assert_eq!(read.num_partitions()?, 4);
        assert!(read.collect()? == pairs);
    }
    Ok(())
}

#[test]
fn a_users_class_is_written_and_read() -> Result<()> {
    struct Point(u8, u8);

    impl Writable for Point {
        const CLASS: &str = "com.example.Point";

        fn encode(&self, out: &mut Vec<u8>) {
            out.extend([self.0, self.1]);
        }

        fn decode(bytes: &[u8]) -> Option<Self> {
            bytes.try_into().ok().map(|[x, y]: [u8; 2]| Self(x, y))
        }
    }

    let dir = tempdir()?;
    let out = dir.path().join("out");
    context().range(1..3).map(|n| ((), Point(n as u8, 9))).save(&out, SequenceOutput::new())?;
    let points = context().read(&out, SequenceInput::<(), Point>::new());
    assert_eq!(points.map(|((), Point(x, y))| (x, y)).collect()?, [(1, 9), (2, 9)]);
    let texts = context().read(&out, SequenceInput::<(), Text>::new());
    assert_fails(texts.count(), &["com.example.Point", "implement Writable"]);
    Ok(())
}
