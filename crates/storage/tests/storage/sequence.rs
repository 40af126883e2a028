use std::fs;

use firesteel_base::Result;
use firesteel_storage::{
    Codec, DEFAULT_MAX_RECORD, SequenceCompression, SequenceHeader, SequenceReader, SequenceWriter,
    Split, Writable, WritableType, cut,
};
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::{assert_fails, assert_splits, fixture, listed, over_splits, saved};

pub type Records = Vec<[Vec<u8>; 2]>;

pub fn compressions() -> impl Iterator<Item = SequenceCompression> {
    let both = |codec| [SequenceCompression::Record(codec), SequenceCompression::Block(codec)];
    Codec::ALL.into_iter().flat_map(both).chain([SequenceCompression::None])
}

/// A file of text records with a sync after every `group`.
pub fn written(compression: SequenceCompression, records: &Records, group: usize) -> Vec<u8> {
    let header = SequenceHeader::new(WritableType::Text, WritableType::Text, compression);
    let mut writer = SequenceWriter::create(Vec::new(), &header).unwrap();
    for (index, [key, value]) in records.iter().enumerate() {
        writer.append(Writable::Text(key), Writable::Text(value)).unwrap();
        if (index + 1) % group == 0 {
            writer.sync().unwrap();
        }
    }
    writer.finish().unwrap()
}

pub fn numbered(count: usize, repeat: usize) -> Records {
    (0..count).map(|n| [n.to_string().into(), n.to_string().repeat(n % repeat).into()]).collect()
}

fn read<T>(split: &Split, max_len: usize, show: fn(Writable) -> T) -> Result<Vec<[T; 2]>> {
    let (mut reader, mut records) = (SequenceReader::open(split, max_len)?, Vec::new());
    while let Some((_, key, value)) = reader.next_writables()? {
        records.push([show(key), show(value)]);
    }
    Ok(records)
}

pub fn read_printed(split: &Split) -> Result<Records> {
    read(split, DEFAULT_MAX_RECORD, printed)
}

fn printed(value: Writable) -> Vec<u8> {
    let mut text = Vec::new();
    value.print(&mut text);
    text
}

fn as_text(value: Writable) -> Value {
    String::from_utf8(printed(value)).unwrap().into()
}

fn as_recorded(value: Writable) -> Value {
    match value {
        Writable::Bytes(bytes) => {
            bytes.iter().map(|b| format!("{b:02x}")).collect::<String>().into()
        }
        Writable::Int(number) => number.into(),
        Writable::Long(number) => number.into(),
        Writable::Double(number) => number.into(),
        Writable::Null => Value::Null,
        text => as_text(text),
    }
}

#[test]
fn files_that_hadoop_wrote_are_read() {
    let files = firesteel_storage::list(&fixture("sequencefile/*.seq"), &Default::default());
    let files = files.unwrap();
    assert_eq!(files.len(), 21);
    for file in files {
        let (expected, whole) =
            (crate::json(&file.path.with_extension("json")), Split::whole(file.clone()));
        let header = SequenceReader::open(&whole, DEFAULT_MAX_RECORD).unwrap().header().clone();
        let records = read(&whole, DEFAULT_MAX_RECORD, as_recorded).unwrap();
        let found = json!({
            "key_class": header.key_class,
            "value_class": header.value_class,
            "compression": match header.compression {
                SequenceCompression::None => "NONE",
                SequenceCompression::Record(_) => "RECORD",
                SequenceCompression::Block(_) => "BLOCK",
            },
            "codec": header.compression.codec().map(Codec::class_name),
            "metadata": header.metadata,
            "records": records,
            "as_text": read(&whole, DEFAULT_MAX_RECORD, as_text).unwrap(),
        });
        for (field, value) in expected.as_object().unwrap() {
            match field.as_str() {
                "splits" => assert_splits(&file, value, &records, |split| {
                    read(split, DEFAULT_MAX_RECORD, as_recorded).unwrap()
                }),
                _ => assert_eq!(&found[field], value, "{field} of {:?}", file.name),
            }
        }
    }
}

#[test]
fn uncompressed_files_are_written_as_hadoop_writes_them() {
    for name in ["text-text-metadata", "int-long-none", "bytes-bytes-none", "syncs-natural-none"] {
        let file = listed(&fixture(&format!("sequencefile/{name}.seq")));
        let mut reader = SequenceReader::open(&Split::whole(file.clone()), 9999).unwrap();
        let mut writer = SequenceWriter::create(Vec::new(), reader.header()).unwrap();
        let mut header_len = None;
        while let Some((offset, key, value)) = reader.next_writables().unwrap() {
            header_len.get_or_insert(offset as usize);
            writer.append(key, value).unwrap();
        }
        let (mut ours, theirs) = (writer.finish().unwrap(), fs::read(&file.path).unwrap());
        let marker = header_len.unwrap() - 16..header_len.unwrap();
        let our_marker = ours[marker.clone()].to_vec();
        while let Some(at) = memchr::memmem::find(&ours, &our_marker) {
            ours[at..at + 16].copy_from_slice(&theirs[marker.clone()]);
        }
        assert!(ours == theirs, "{name}");
    }
}

#[test]
fn each_record_comes_once_at_any_split_size() {
    let dir = tempdir().unwrap();
    for compression in compressions() {
        for records in [numbered(0, 1), numbered(20, 4), numbered(21, 4)] {
            let file = saved(&dir, "a.seq", &written(compression, &records, 3));
            for size in [1, 19, 20, 77, 78, 79, 300, u64::MAX] {
                let found = over_splits(&file, size, read_printed).unwrap();
                assert_eq!(found, records, "{compression:?} in {size}");
            }
        }
    }
}

#[test]
fn large_files_can_be_split_without_forced_syncs() {
    let dir = tempdir().unwrap();
    let records = numbered(5000, 300);
    for compression in [SequenceCompression::None, SequenceCompression::Block(Codec::Lz4)] {
        let file = saved(&dir, "a", &written(compression, &records, usize::MAX));
        let size = file.len / 7;
        let parts: Vec<_> = cut(file, size).map(|split| read_printed(&split).unwrap()).collect();
        assert!(parts.iter().filter(|part| !part.is_empty()).count() >= 3);
        assert!(parts.concat() == records);
    }
}

#[test]
fn a_record_past_the_limit_is_refused_however_well_it_compresses() {
    let dir = tempdir().unwrap();
    for compression in compressions() {
        let bytes = written(compression, &vec![[vec![], vec![0; 5000]]], 9);
        let split = Split::whole(saved(&dir, "wide.gz", &bytes));
        assert_eq!(read(&split, 5004, printed).unwrap().len(), 1);
        assert_fails(read(&split, 5003, printed), &["wide.gz", "--max-record"]);
    }
}

#[test]
fn other_classes_pass_as_bytes_only() {
    let dir = tempdir().unwrap();
    let mut header =
        SequenceHeader::new(WritableType::Int, WritableType::Int, SequenceCompression::None);
    header.value_class = "com.example.Point".into();
    let mut writer = SequenceWriter::create(Vec::new(), &header).unwrap();
    assert_fails(writer.append(Writable::Int(1), Writable::Int(2)), &["IntWritable", "classes"]);
    writer.append_raw(&[0; 4], b"xy").unwrap();
    let split = Split::whole(saved(&dir, "points", &writer.finish().unwrap()));
    assert_eq!(SequenceReader::open(&split, 99).unwrap().next_record().unwrap().unwrap().2, b"xy");
    assert_fails(read_printed(&split), &["points", "com.example.Point"]);
}

#[test]
fn writables_have_javas_bytes_and_text() {
    use Writable::*;
    let cases: [(Writable, &[u8], &str); 12] = [
        (Text(b"hi"), b"\x02hi", "hi"),
        (Bytes(b"\x00\xff"), b"\0\0\0\x02\x00\xff", "00 ff"),
        (Boolean(true), b"\x01", "true"),
        (Byte(-2), b"\xfe", "-2"),
        (Short(-2), b"\xff\xfe", "-2"),
        (Int(258), b"\0\0\x01\x02", "258"),
        (Long(1), b"\0\0\0\0\0\0\0\x01", "1"),
        (VInt(300), b"\x8e\x01\x2c", "300"),
        (VLong(-1), b"\xff", "-1"),
        (Float(0.1), b"\x3d\xcc\xcc\xcd", "0.1"),
        (Double(-2.0), b"\xc0\0\0\0\0\0\0\0", "-2.0"),
        (Null, b"", "(null)"),
    ];
    for (value, bytes, text) in cases {
        let mut encoded = Vec::new();
        value.encode(&mut encoded);
        assert_eq!((&encoded[..], as_text(value)), (bytes, text.into()));
        assert_eq!(value.kind().decode(bytes), Some(value));
        assert_eq!(value.kind().decode(&[bytes, &[0]].concat()), None);
    }
    for (value, text) in [
        (Double(f64::NAN), "NaN"),
        (Double(f64::NEG_INFINITY), "-Infinity"),
        (Double(5e-324), "4.9E-324"),
        (Float(1e-45), "1.4E-45"),
        (Float(0.001), "0.001"),
        (Float(1e10), "1.0E10"),
        (Float(f32::MAX), "3.4028235E38"),
    ] {
        assert_eq!(as_text(value), text);
    }
}
