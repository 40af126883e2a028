use std::fs;

use firesteel::Text;
use firesteel::format::{
    Codec, FixedLengthInput, FixedLengthOutput, InputFormat, KeyValueInput, KeyValueOutput,
    NLineInput, TextInput, TextOutput,
};
use tempfile::tempdir;

use crate::{assert_fails, context, fixture, saved};

/// Lines of 100 bytes with their ends, which compress badly.
fn random_lines(count: usize) -> Vec<String> {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..count).map(|_| (0..99).map(|_| rng.alphanumeric()).collect()).collect()
}

#[test]
fn records_end_in_any_delimiter_and_know_their_offsets() {
    let dir = tempdir().unwrap();
    let file = saved(&dir, "in", "a=1\n||b||=2=3||");
    let records = context().read(&file, TextInput::delimited_by("||").with_offsets());
    assert_eq!(
        records.collect().unwrap(),
        [(0, "a=1\n".into()), (6, "b".into()), (9, "=2=3".into())]
    );
    let pairs = context().read(&file, TextInput::delimited_by("||").key_value(b'='));
    let expected = [("a", "1\n"), ("b", ""), ("", "2=3")].map(|(k, v)| (k.into(), v.into()));
    assert_eq!(pairs.collect().unwrap(), expected);
    assert_fails(context().read(&file, TextInput::delimited_by("")).count(), &["delimiter"]);
}

#[test]
fn n_line_input_makes_a_partition_of_so_many_lines() {
    let dir = tempdir().unwrap();
    let files =
        [saved(&dir, "b", "1\n2\n3"), saved(&dir, "empty", ""), saved(&dir, "a", "4\r\n5\n")];
    let lines = context().read(&files, NLineInput::new(2));
    let partitions = lines.map_partitions(|lines| [Vec::from_iter(lines)]).collect().unwrap();
    assert_eq!(partitions, [&["1", "2"][..], &["3"], &["4", "5"]]);
    assert_fails(context().read(&files, NLineInput::new(0)).count(), &["at least 1"]);
}

#[test]
fn small_files_share_a_task_and_large_ones_are_cut_evenly() {
    let dir = tempdir().unwrap();
    let small: Vec<_> = (0..50).map(|n| saved(&dir, &format!("{n}"), "x\n")).collect();
    let lines = context().read(small, TextInput::new());
    assert_eq!((lines.num_partitions().unwrap(), lines.count().unwrap()), (1, 50));

    let large = saved(&dir, "large", [b'x'; 1000].repeat(5000));
    let records = context().read(&large, FixedLengthInput::new(1000));
    let counts = records.map_partitions(|records| [records.count()]).collect().unwrap();
    assert_eq!(counts.iter().sum::<usize>(), 5000);
    assert!(counts.iter().all(|count| count.abs_diff(1250) < 10), "{counts:?}");
}

#[test]
fn a_small_bzip2_file_uses_every_slot_unless_offsets_are_asked_for() {
    let dir = tempdir().unwrap();
    let lines = random_lines(2000);
    let mut coded = Vec::new();
    for stream in lines.chunks(100) {
        Codec::Bzip2.compress((stream.join("\n") + "\n").as_bytes(), &mut coded).unwrap();
    }
    let file = saved(&dir, "lines.bz2", coded);
    let read = context().text_file(&file);
    let counts = read.map_partitions(|lines| [lines.count()]).collect().unwrap();
    assert!(counts.len() == 4 && counts.iter().all(|&count| count >= 300), "{counts:?}");
    assert!(read.collect().unwrap() == lines);

    let offsets = context().read(&file, TextInput::new().with_offsets()).keys().collect().unwrap();
    assert!(offsets.into_iter().eq((0..200_000).step_by(100)));
}

#[test]
fn hadoops_compressed_text_is_read() {
    let lines = |name| context().text_file(fixture(name)).collect().unwrap();
    let expected = lines("text/lines.bz2");
    assert_eq!(expected.len(), 3083);
    assert!(lines("text/lines.lz4") == expected && lines("text/lines.snappy") == expected);
}

#[test]
fn text_is_written_with_any_codec_and_separator() {
    let (dir, context) = (tempdir().unwrap(), context());
    let pairs = context.parallelize_in([('a', 1), ('b', 2)], 1);
    pairs.save(dir.path().join("plain"), KeyValueOutput::new(" => ")).unwrap();
    assert_eq!(fs::read(dir.path().join("plain/part-00000")).unwrap(), b"a => 1\nb => 2\n");

    let expected = [("a", "1"), ("b", "2")].map(|(k, v)| (k.into(), v.into()));
    for codec in Codec::ALL {
        let [tabs, commas] =
            ["tabs", "commas"].map(|name| dir.path().join(codec.name()).join(name));
        pairs.save(&tabs, TextOutput::compressed(codec)).unwrap();
        pairs.save(&commas, TextOutput::compressed(codec).key_value(",")).unwrap();
        for (out, separator) in [(tabs, b'\t'), (commas, b',')] {
            let part = out.join(format!("part-00000{}", codec.suffix()));
            assert_eq!(
                context.read(part, KeyValueInput::new(separator)).collect().unwrap(),
                expected
            );
        }
    }
}

#[test]
fn lines_of_any_length_cross_the_write_buffer_whole() {
    let dir = tempdir().unwrap();
    let mut lines = random_lines(6000);
    lines[3000] = lines.concat();
    context().parallelize_in(lines.clone(), 1).save_as_text_file(dir.path().join("out")).unwrap();
    assert!(
        fs::read_to_string(dir.path().join("out/part-00000")).unwrap() == lines.join("\n") + "\n"
    );
}

#[test]
fn fixed_length_records_must_have_their_length() {
    let (dir, context) = (tempdir().unwrap(), context());
    let (out, records) = (dir.path().join("out"), ["a\nb", "\0\0\0"].map(Text::from));
    let rdd = context.parallelize_in(records.clone(), 1);
    assert_fails(rdd.save(&out, FixedLengthOutput::new(4)), &["3 bytes, not 4", "save at"]);
    rdd.save(&out, FixedLengthOutput::new(3)).unwrap();
    assert_eq!(context.read(&out, FixedLengthInput::new(3)).collect().unwrap(), records);
    assert_fails(context.read(&out, FixedLengthInput::new(4)).count(), &["part-00000", "partial"]);
}
