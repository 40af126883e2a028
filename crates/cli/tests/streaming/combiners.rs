//! Spills and combiners.

use crate::*;

/// Prints its totals in the order of a hash table.
const SUM: &str = r#"awk '{ n[$1] += $2 } END { for (k in n) printf "%s\t%.0f\n", k, n[k] }'"#;
const MEAN: &str =
    r#"awk '{ s[$1] += $2; n[$1]++ } END { for (k in n) print k "\t" s[k] / n[k] }'"#;

#[test]
fn each_sort_property_shows_in_the_spilled_records() {
    const RECORDS: u64 = 100_000;
    let folder = Folder::with(numbered_lines(RECORDS as u32));
    let expected = folder.succeeds("-mapper cat", &[]).parts;
    let spilled = |options: &str| {
        let done = folder.succeeds(&format!("{options} -mapper cat"), &[]);
        assert_eq!(done.parts, expected);
        done.counter("Spilled Records")
    };
    // Each record also counts once on the reduce side.
    assert_eq!(spilled(""), 2 * RECORDS);
    assert_eq!(spilled("-D io.sort.mb=5"), 2 * RECORDS);
    assert_eq!(spilled("-D io.sort.mb=1"), 3 * RECORDS);
    assert_eq!(spilled("-D io.sort.mb=5 -D io.sort.spill.percent=0.2"), 3 * RECORDS);
    assert_eq!(spilled("-D io.sort.mb=1 -D io.sort.factor=2"), 4 * RECORDS);

    // Four spills of 100 keys each, and then a merge that combines or does not.
    for (spills, records) in [(4, 600), (5, 1200)] {
        let options = format!("-D io.sort.mb=1 -D min.num.spills.for.combine={spills} -mapper cat");
        let done = folder.succeeds(&options, &[("-combiner", "sort -u -k1,1")]);
        assert_eq!(done.counter("Spilled Records"), records);
    }
}

#[test]
fn a_combiner_may_change_keys_and_their_order() {
    let folder = Folder::with(numbered_lines(100_000));
    let rename = "sed s/^key0[0-9]/key/";
    let expected = folder.succeeds("-numReduceTasks 3", &[("-mapper", rename), ("-combiner", SUM)]);
    assert_eq!(expected.text().lines().count(), 10);
    let combiner = format!("sed 's/^key0[0-9]/key/' | {SUM} | sort -r");
    let folder = folder.and("combine.sh", combiner);
    // This reducer relies on equal keys being neighbours.
    let reducer = r#"awk 'NR > 1 && $1 != k { printf "%s\t%.0f\n", k, n; n = 0 } { k = $1; n += $2 }
        END { printf "%s\t%.0f\n", k, n }'"#;
    for tuning in ["", "-D io.sort.mb=1", "--memory 2M"] {
        let options = format!("{tuning} -numReduceTasks 3 -mapper cat -combiner combine.sh");
        assert_eq!(folder.succeeds(&options, &[("-reducer", reducer)]).parts, expected.parts);
    }
}

#[test]
fn the_check_stops_a_mean_of_means_and_lets_a_sum_run() {
    let folder = Folder::with("a\t5\nb\t1\nb\t2\nb\t9\n");
    let job = |step| [("-mapper", "cat"), ("-combiner", step), ("-reducer", step)];
    let difference = r#"the key "b" gets "4" without it, "4" after one pass and "3.25" after"#;
    folder.fails("--check-combiner", &job(MEAN), &[difference]);
    let done = folder.succeeds("--check-combiner", &job(SUM));
    assert_eq!((done.text().lines().count(), done.counter("Combine input records")), (2, 4));
    folder.fails("--check-combiner -mapper cat", &[], &["needs a job with -combiner"]);
}

#[test]
fn a_combiner_reports_and_fails_like_any_command() {
    let folder = Folder::with("a\n");
    let counts = "sh -c 'cat; echo reporter:counter:G,Passes,1 >&2'";
    assert_eq!(folder.succeeds("-mapper cat", &[("-combiner", counts)]).counter("Passes"), 1);
    folder.fails("-mapper cat -combiner false", &[], &["the combiner \"false\"", "\"in\""]);
    folder.fails("-combiner cat", &[], &["the combiner writes", "LongWritable"]);
}

#[test]
fn a_combiner_of_none_passes_its_records_on() {
    let done = Folder::with("b\na\n").succeeds("-mapper cat -combiner NONE", &[]);
    assert_eq!(done.text(), "a\t\nb\t\n");
    assert_eq!(done.counter("Combine output records"), 2);
}
