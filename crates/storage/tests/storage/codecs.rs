use std::fs;
use std::io::Write;

use fastrand::Rng;
use firesteel_storage::{Codec, JobOutput, LineOptions, cut};
use tempfile::tempdir;

use crate::{
    assert_fails, assert_splits, compressed, file_lines, fixture, json, listed, over_splits, saved,
    split_lines,
};

fn recorded_lines(name: &str) -> Vec<Vec<u8>> {
    let lines: Vec<String> = serde_json::from_value(json(&fixture(name))).unwrap();
    lines.into_iter().map(String::into_bytes).collect()
}

#[test]
fn text_that_hadoop_compressed_is_read() {
    for (names, expected) in [
        (
            "small.deflate small.gz small.bz2 small.snappy small.lz4",
            recorded_lines("text/small.json"),
        ),
        ("lines.bz2 lines.snappy lines.lz4", recorded_lines("text/lines.json")),
        ("lines-one-write.snappy lines-one-write.lz4", recorded_lines("text/lines.json")),
        ("empty.snappy empty.lz4", Vec::new()),
    ] {
        for name in names.split(' ') {
            let file = listed(&fixture("text").join(name));
            assert!(file_lines(&file, u64::MAX).unwrap() == expected, "{name}");
        }
    }
    assert_eq!(compressed(Codec::Lz4, b""), fs::read(fixture("text/empty.lz4")).unwrap());
}

#[test]
fn compressed_parts_read_back() {
    let dir = tempdir().unwrap();
    let mut rng = Rng::with_seed(4);
    let noise = (0..4000).map(|_| (0..100).map(|_| rng.u8(14..)).collect());
    let lines: Vec<Vec<u8>> = noise.chain([vec![b'x'; 500_000]]).collect();
    let mut job = JobOutput::set_up(&dir.path().join("out")).unwrap();
    let attempt = job.staging().attempt(0);
    for codec in Codec::ALL {
        attempt.create_with("empty", Some(codec)).unwrap().finish().unwrap();
        let mut part = attempt.create_with("part", Some(codec)).unwrap();
        lines.iter().for_each(|line| part.write_all(&[line, &b"\n"[..]].concat()).unwrap());
        assert!(part.finish().unwrap() < 500_000);
    }
    job.commit_attempt(attempt.finish().unwrap()).unwrap();
    job.commit().unwrap();
    for codec in Codec::ALL {
        let file = |stem| listed(&dir.path().join(format!("out/{stem}{}", codec.suffix())));
        assert!(file_lines(&file("part"), u64::MAX).unwrap() == lines, "{codec:?}");
        assert!(file_lines(&file("empty"), 5).unwrap().is_empty());
    }
}

#[test]
fn joined_streams_are_read_as_one_whatever_the_case_of_the_suffix() {
    let dir = tempdir().unwrap();
    let suffixes = Codec::ALL.map(|codec| (codec, codec.suffix().to_uppercase()));
    for (codec, suffix) in suffixes.into_iter().chain([(Codec::Zstd, ".zstd".into())]) {
        let parts = ["", "\u{feff}a\nb", "", "c\r", "\nd"];
        let joined = parts.map(|text| compressed(codec, text.as_bytes())).concat();
        let name = format!("text{suffix}");
        for size in [7, u64::MAX] {
            let lines = file_lines(&saved(&dir, &name, &joined), size).unwrap();
            assert_eq!(lines, [&b"a"[..], b"bc", b"d"], "{name}");
        }
        assert!(file_lines(&saved(&dir, &name, b""), 7).unwrap().is_empty());
    }
}

#[test]
fn codecs_are_found_by_hadoops_names() {
    for codec in Codec::ALL {
        assert_eq!(codec.class_name().parse::<Codec>().unwrap(), codec);
        assert_eq!(codec.name().parse::<Codec>().unwrap(), codec);
    }
    let alias = "org.apache.hadoop.io.compress.DeflateCodec";
    assert_eq!(alias.parse::<Codec>().unwrap(), Codec::Deflate);
    assert_fails("com.hadoop.compression.lzo.LzoCodec".parse::<Codec>(), &["LzoCodec", "gzip"]);
}

#[test]
fn bzip2_splits_get_the_lines_that_hadoop_gave_them() {
    let (file, lines) = (listed(&fixture("text/lines.bz2")), recorded_lines("text/lines.json"));
    assert_splits(&file, &json(&fixture("text/lines.bz2.splits.json")), &lines, |split| {
        split_lines(split, &LineOptions::default()).unwrap().into_iter().map(|l| l.1).collect()
    });
    assert_eq!(cut(file, 5000).count(), 7);
}

#[test]
fn bzip2_members_give_each_line_once_at_every_split_size() {
    let dir = tempdir().unwrap();
    let mut rng = Rng::with_seed(5);
    for round in 0..12 {
        let members: Vec<Vec<u8>> = (0..5)
            .map(|_| (0..rng.usize(..6)).map(|_| *rng.choice(b"ab\r\n\n").unwrap()).collect())
            .collect();
        let coded: Vec<u8> = members.iter().flat_map(|m| compressed(Codec::Bzip2, m)).collect();
        let delimiter = (round % 2 == 0).then(|| b"\n\n".to_vec());
        let options = LineOptions { delimiter, ..LineOptions::default() };
        let read = |file, size| -> Vec<_> {
            let lines = over_splits(file, size, |split| split_lines(split, &options)).unwrap();
            lines.into_iter().map(|line| line.1).collect()
        };
        let (plain, file) = (saved(&dir, "a", &members.concat()), saved(&dir, "a.bz2", &coded));
        for size in [1, 3, 4, 5, 17, 41, 60, 100] {
            assert_eq!(read(&file, size), read(&plain, u64::MAX), "{members:?} in {size}");
        }
    }
}

/// A block lists the bytes that it uses in bit maps, so the choice of bytes can spell a marker.
#[test]
fn a_marker_inside_a_bzip2_block_is_passed_over() {
    let dir = tempdir().unwrap();
    for maps in [[0x3141_u16, 0x5926, 0x5359], [0x1772, 0x4538, 0x5090]] {
        let is_used = |byte: &u8| maps[usize::from(byte / 16 - 1)] << (byte % 16) & 0x8000 != 0;
        let line: Vec<u8> = (16..64).filter(is_used).collect();
        let member = compressed(Codec::Bzip2, &[&line[..], b"\n"].concat());
        let marker = maps.iter().fold(0, |bits, &map| bits << 16 | u64::from(map));
        let bits: String = member.iter().map(|byte| format!("{byte:08b}")).collect();
        assert_eq!(bits.matches(&format!("{marker:048b}")).count(), 2);

        let file = saved(&dir, "marked.bz2", &member.repeat(3));
        for size in [1, 9, 50, 100] {
            assert_eq!(file_lines(&file, size).unwrap(), [&line[..]; 3]);
        }
    }
}
