//! One test for each row of "Where Hadoop's answer is not worth matching", in its order.

use crate::*;

#[test]
fn a_snappy_or_lz4_file_that_is_cut_short_fails() {
    for name in ["lines.snappy", "lines.lz4"] {
        let whole = fs::read(conformance("formats/text").join(name)).unwrap();
        let folder = Folder::with("").and(name, &whole[..whole.len() - 100]);
        folder.fails(&format!("-input {name} -mapper cat"), &[], &[name, "cut short"]);
    }
}

#[test]
fn a_bz2_file_without_bzip2_data_fails_however_it_is_split() {
    let folder = Folder::with("").and("plain.bz2", numbered_lines(100));
    for maps in [1, 4] {
        let options = format!("-D mapreduce.job.maps={maps} -input plain.bz2 -mapper cat");
        folder.fails(&options, &[], &["plain.bz2", "bzip2"]);
    }
}

#[test]
fn a_delimiter_that_overlaps_itself_gives_the_same_records_in_any_splits() {
    let folder = Folder::with("1aaa2aaaa3aaaaa4aa5");
    for size in [1, 2, 3, 5, 100] {
        let options =
            format!("-D textinputformat.record.delimiter=aa -D fs.local.block.size={size}");
        let done = folder.succeeds(&options, &[("-mapper", "cat")]);
        assert_eq!(done.text(), "\t\n\t\n1\t\n3\t\n5\t\na2\t\na4\t\n", "in splits of {size}");
    }
}

#[test]
fn a_combiner_keeps_the_mappers_key_fields() {
    let folder = Folder::with("").and("two/a", "k\t1\tx\nk\t3\tx\n").and("two/b", "k\t2\ty\n");
    let options = "-D stream.num.map.output.key.fields=2 -input two -mapper cat -combiner cat";
    assert_eq!(folder.succeeds(options, &[]).text(), "k\t1\tx\nk\t2\ty\nk\t3\tx\n");
}

#[test]
fn a_map_task_that_fails_late_leaves_no_parts_of_the_others() {
    let folder = Folder::with("").and("two/a", "the longer, and first\n").and("two/b", "bad\n");
    let options = "--threads 1 -input two -numReduceTasks 0";
    folder.fails(options, &[("-mapper", "grep first")], &["status 1", "two/b"]);
}

#[test]
fn a_command_may_stop_reading_input_of_any_size() {
    for lines in [10_000, 300_000] {
        let steps = [("-mapper", "head -n 200000"), ("-reducer", "head -n 1")];
        let done = Folder::with(numbered_lines(lines)).succeeds("", &steps);
        assert_eq!(done.text(), "key000\t0\n");
        assert_eq!(done.counter("Map input records"), u64::from(lines));
    }
}

#[test]
fn a_variable_may_hold_spaces() {
    let options = [("-cmdenv", "A=one two"), ("-mapper", "printenv A")];
    assert_eq!(Folder::with("").succeeds("", &options).text(), "one two\t\n");
}

#[test]
fn every_list_of_files_is_shipped() {
    let folder = Folder::with("").and("job/a", "first\n").and("job/b", "second\n");
    let done = folder.succeeds("-files job/a -files job/b", &[("-mapper", "cat a b")]);
    assert_eq!(done.text(), "first\t\nsecond\t\n");
}

#[test]
fn a_line_over_the_maximum_length_fails() {
    let options = "-D mapreduce.input.linerecordreader.line.maxlength=5 -mapper cat";
    assert_eq!(Folder::with("12345\n").succeeds(options, &[]).text(), "12345\t\n");
    Folder::with("12345\n123456\n").fails(options, &[], &["\"in\"", "offset 6", "line.maxlength"]);
}
