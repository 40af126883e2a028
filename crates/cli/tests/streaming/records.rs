//! Protocols, formats and library classes beyond the recorded cases.

use crate::*;

const LIB: &str = "org.apache.hadoop.mapred.lib";

fn emitting(bytes: &[u8]) -> Folder {
    Folder::with("").and("bytes", bytes)
}

#[test]
fn typed_bytes_print_as_java_does_and_survive_a_sequence_file() {
    let key =
        b"\x08\0\0\0\x03\x01\xff\x02\x01\x09\x06\x3f\xf8\0\0\0\0\0\0\x00\0\0\0\x02\x0a\xbc\xff";
    let value = b"\x0a\0\0\0\x02\x03\0\0\0\x02\x07\0\0\0\x01b\x03\xff\xff\xff\xff\x07\0\0\0\0";
    let (folder, mapper) = (emitting(&[&key[..], value].concat()), [("-mapper", "cat bytes")]);
    let printed = "[-1, true, [1.5, 0abc]]\t{-1=, 2=b}\n";
    assert_eq!(folder.succeeds("-io typedbytes", &mapper).text(), printed);

    folder.succeeds("-io typedbytes -outputformat SequenceFileOutputFormat", &mapper);
    fs::rename(folder.path("out"), folder.path("stored")).unwrap();
    let again = "-input stored -inputformat AutoInputFormat -io typedbytes -mapper cat";
    assert_eq!(folder.succeeds(again, &[]).text(), printed);
}

#[test]
fn malformed_binary_output_fails_without_a_large_allocation() {
    let nested = [9; 1000];
    for (protocol, bytes, word) in [
        ("typedbytes", &b"\x07\x7f\xff\xff\xff"[..], "--max-record"),
        ("typedbytes", b"\x08\x7f\xff\xff\xff\x01\x01", "ends inside a record"),
        ("typedbytes", b"\x01\x01", "ends inside a record"),
        ("typedbytes", b"\x0b", "11 is not a type code"),
        ("typedbytes", &nested, "nested"),
        ("rawbytes", b"\xff\xff\xff\xff", "a length is -1"),
        ("rawbytes", b"plain text\n", "--max-record"),
    ] {
        emitting(bytes).fails(&format!("-io {protocol}"), &[("-mapper", "cat bytes")], &[word]);
    }
    let endless = [("-mapper", "cat /dev/zero")];
    Folder::with("").fails("--max-record 1M", &endless, &["1048576 bytes", "--max-record"]);
}

#[test]
fn records_larger_than_the_pipes_and_the_sort_buffer_pass_whole() {
    let input = format!("a\t{}\nb\t{}\n", "x".repeat(3 << 20), "y".repeat(300_000));
    let folder = Folder::with(&input);
    let steps = "-D io.sort.mb=1 -inputformat KeyValueTextInputFormat -mapper cat -reducer cat";
    for protocol in ["text", "typedbytes"] {
        assert!(folder.succeeds(&format!("-io {protocol} {steps}"), &[]).text() == input);
    }
}

#[test]
fn key_only_text_leaves_no_tab() {
    let options = "-D stream.map.output=keyonlytext -D stream.reduce.input=keyonlytext \
        -D stream.reduce.output=keyonlytext -mapper cat -reducer uniq";
    assert_eq!(Folder::with("b\na\tz\nb\n").succeeds(options, &[]).text(), "a\tz\nb\n");
}

#[test]
fn marked_records_are_read_once_in_any_splits_and_must_end() {
    let reader = "-inputreader StreamXmlRecordReader,begin=<p>,end=</p> -mapper cat";
    let folder = Folder::with("<doc><p>one</p>\n</p> <<p>two</p></doc>\n");
    for size in [3, 100] {
        let done = folder.succeeds(&format!("-D fs.local.block.size={size} {reader}"), &[]);
        assert_eq!(done.text(), "<p>one</p>\t\n<p>two</p>\t\n");
    }
    Folder::with("<p>one</p><p>tw").fails(reader, &[], &["offset 10", "no end mark"]);
}

#[test]
fn fixed_length_records_reach_a_command_as_their_bytes() {
    let options = "-inputformat FixedLengthInputFormat -D fixedlengthinputformat.record.length=2";
    let done = Folder::with("abcd").succeeds(options, &[("-mapper", "cat")]);
    assert_eq!(done.text(), "0\tab\n2\tcd\n");
}

#[test]
fn library_classes_count_words_and_sort_numbers() {
    let folder = Folder::with("b a b\nb c\n");
    let sum = format!("{LIB}.LongSumReducer");
    let count = format!("-mapper {LIB}.TokenCountMapper -combiner {sum} -reducer {sum}");
    folder.succeeds(&format!("{count} -outputformat SequenceFileOutputFormat"), &[]);
    fs::rename(folder.path("out"), folder.path("counts")).unwrap();
    let invert =
        format!("-input counts -inputformat SequenceFileInputFormat -mapper {LIB}.InverseMapper");
    assert_eq!(folder.succeeds(&invert, &[]).text(), "1\ta\n1\tc\n3\tb\n");
    folder.fails(&format!("-mapper cat -reducer {sum}"), &[], &["LongSumReducer cannot take"]);
}

#[test]
fn sequence_files_of_different_classes_cannot_share_a_shuffle() {
    let [texts, numbers] = ["text-text-none.seq", "int-long-none.seq"]
        .map(|name| fs::read(conformance("formats/sequencefile").join(name)).unwrap());
    let folder = Folder::with("").and("two/texts", texts).and("two/numbers", numbers);
    let options = "-input two -inputformat SequenceFileInputFormat";
    folder.fails(options, &[], &["two/texts", "two/numbers", "not of the same classes"]);
    folder.succeeds(options, &[("-mapper", "cat")]);
}

#[test]
fn aggregate_names_what_it_cannot_sum() {
    let options = "-mapper cat -reducer aggregate";
    Folder::with("LongValueSum:n\t1.5\n").fails(options, &[], &["\"1.5\"", "LongValueSum:n"]);
    Folder::with("Median:n\t1\n").fails(options, &[], &["Median:n", "no known function"]);
    Folder::with("n\t1\n").fails(options, &[], &["not of the form"]);
}

#[test]
fn every_partition_is_the_one_that_hadoop_chose() {
    let recorded = fs::read(conformance("formats/text-hash.json")).unwrap();
    let recorded: serde_json::Value = serde_json::from_slice(&recorded).unwrap();
    let keys = recorded["keys"].as_array().unwrap();
    let line = |key: &serde_json::Value| {
        let pairs = key["hex"].as_str().unwrap().as_bytes().chunks(2);
        let bytes =
            pairs.map(|pair| u8::from_str_radix(str::from_utf8(pair).unwrap(), 16).unwrap());
        Vec::from_iter(bytes.chain([b'\n']))
    };
    let folder = Folder::with(Vec::from_iter(keys.iter().flat_map(line)));
    let by_fields = "-partitioner KeyFieldBasedPartitioner";
    for (column, partitioner) in [
        ("hash_partitioner", ""),
        ("key_field_no_options", by_fields),
        ("key_field_k1_1", &format!("{by_fields} -D num.key.fields.for.partition=1")),
    ] {
        let options = "-D stream.map.output=keyonlytext -mapper cat -numReduceTasks 10";
        folder.succeeds(&format!("{options} {partitioner}"), &[]);
        for key in keys {
            let part = fs::read(folder.path(&format!("out/part-0000{}", key[column][3]))).unwrap();
            let mut lines = part.split_inclusive(|&byte| byte == b'\n');
            assert!(lines.any(|found| found == line(key)), "{column}: {key}");
        }
    }
}

#[test]
fn equal_numbers_that_are_spelled_differently_are_in_hadoops_order() {
    let ascending = [
        "-3x", "-3", "-1.5", "é", "", " 7", "+5", "0", "N/A", "abc", "1,000", "1", "1e3", "2.5",
        "007", "7", "07x", "10ms", "10s",
    ];
    let lines = |number| format!("{number}\ta\t\n{number}\tb\t\n");
    let folder = Folder::with(ascending.map(lines).concat());
    let job = format!(
        "-D mapred.output.key.comparator.class={LIB}.KeyFieldBasedComparator \
        -D stream.num.map.output.key.fields=2 -mapper cat"
    );
    let sorted = |keys| {
        folder.succeeds(&job, &[("-D", &format!("mapred.text.key.comparator.options={keys}"))])
    };
    assert_eq!(sorted("-k1,1n -k2,2").text(), ascending.map(lines).concat());
    let descending: String = ascending.into_iter().rev().map(lines).collect();
    assert_eq!(sorted("-k1,1nr -k2,2").text(), descending);
}

#[test]
fn the_comparator_of_text_may_be_named() {
    let options = "-D mapred.output.key.comparator.class=org.apache.hadoop.io.Text$Comparator";
    let folder = Folder::with("b\na\n");
    assert_eq!(folder.succeeds(options, &[("-mapper", "cat")]).text(), "a\t\nb\t\n");
    folder.fails(options, &[], &["Text$Comparator"]);
}

#[test]
fn a_record_reader_replaces_only_that_of_some_formats() {
    let folder = Folder::with("x,<a>1</a>\n");
    let read = |options: &str| folder.succeeds(options, &[("-mapper", "cat")]).text();
    let reader = "-inputreader StreamXmlRecordReader,begin=<a>,end=</a>";
    assert_eq!(read(&format!("{reader} -inputformat KeyValueTextInputFormat")), "<a>1</a>\t\n");
    assert_eq!(read(&format!("{reader} -inputformat TextInputFormat")), "x,<a>1</a>\t\n");
    let plain = "-inputformat StreamInputFormat -D key.value.separator.in.input.line=,";
    assert_eq!(read(plain), "x\t<a>1</a>\n");
}
