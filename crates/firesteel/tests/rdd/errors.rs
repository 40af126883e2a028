//! A failure names its cause, its operator and source line, and its place in the input.

use firesteel::{ErrorKind, Text};

use crate::*;

/// The number that is refused, on a line of its own in the second of three files.
const BAD: u64 = 700;

/// The lines from 0000 to 1499, in files of 500.
fn lines(fixture: &Fixture) -> (Rdd<Text>, TempDir) {
    let dir = tempfile::tempdir().unwrap();
    for (name, first) in [("a.txt", 0), ("b.txt", 500), ("c.txt", 1000)] {
        let text: String = (first..first + 500).map(|n| format!("{n:04}\n")).collect();
        fs::write(dir.path().join(name), text).unwrap();
    }
    (fixture.text_file(dir.path()).boxed(), dir)
}

fn rows(lines: &Rdd<Text>) -> Rdd<Row> {
    lines.try_map(|line| line.parse().map(|n| (n, line.to_string()))).boxed()
}

fn refuse(row: Row) -> Result<Row, String> {
    if row.0 == BAD { Err(format!("{BAD} is refused")) } else { Ok(row) }
}

fn insist(row: Row) -> Row {
    assert!(row.0 != BAD, "{BAD} is refused");
    row
}

/// The outcome of `action`, and the words that name `operator` on the caller's line.
macro_rules! at {
    ($operator:literal, $action:expr) => {
        ($action.map(drop), format!("in {} at {}:{}", $operator, file!(), line!()))
    };
}

#[test]
fn an_error_or_a_panic_names_everything() {
    let (lines, _dir) = lines(&Fixture::roomy());
    let rows = rows(&lines);
    for (outcome, operator) in [
        at!("try_map", rows.try_map(refuse).count()),
        at!("try_filter", rows.try_filter(|row| refuse(row.clone()).map(|_| true)).count()),
        at!("try_flat_map", rows.try_flat_map(|row| refuse(row).map(Some)).count()),
        at!("try_for_each", rows.try_for_each(|row| refuse(row).map(drop))),
        at!("map", rows.map(insist).count()),
        at!("flat_map", rows.flat_map(|row| [row].into_iter().map(insist)).count()),
        at!("map_partitions", rows.map_partitions(|rows| rows.map(insist)).count()),
        at!("reduce", rows.reduce(|_, row| insist(row))),
        at!("sort_by", rows.sort_by(|row| insist(row.clone()).0).count()),
        at!("map", rows.map(insist).boxed().boxed().cache().count()),
        at!("map", rows.map(insist).map_partitions(|rows| rows).count()),
        at!("try_map", rows.try_map(refuse).map_partitions(|rows| [rows.count()]).count()),
        at!("try_map", rows.try_map(refuse).boxed().distinct().count()),
        at!("try_map", rows.try_map(refuse).boxed().zip_with_index().count()),
        at!("try_map", rows.try_map(refuse).boxed().iter().unwrap().last().unwrap()),
    ] {
        assert!(outcome.as_ref().unwrap_err().cause().starts_with("700 is refused"));
        assert_eq!(outcome.as_ref().unwrap_err().kind(), ErrorKind::User);
        assert_fails(outcome, &[&operator, "b.txt\" at byte 1000"]);
    }
}

#[test]
fn a_text_that_does_not_parse_is_quoted_with_its_place() {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("n.txt"), b"1\r\n2\r\nth\xffree\r\n").unwrap();
    let lines = Fixture::roomy().text_file(dir.path()).boxed();
    assert_fails(rows(&lines).count(), &[r#""th\xffree""#, "in try_map", "n.txt\" at byte 6"]);
}

#[test]
fn a_fold_that_fails_names_a_place_at_or_after_its_record() {
    let fixture = Fixture::roomy();
    let (lines, dir) = lines(&fixture);
    let sum_but = |bad: u64, lines: &Rdd<Text>| {
        let pairs = rows(lines)
            .map_with(bad, |&bad, row| (0, if row.0 == bad { row.1 } else { String::new() }));
        pairs.boxed().try_reduce_by_key(|a, b| if b.is_empty() { Ok(a) } else { Err(b) }).count()
    };
    assert_fails(sum_but(BAD, &lines), &["0700; in try_reduce_by_key at", "b.txt\" at or before"]);
    let last = fixture.text_file(dir.path().join("c.txt")).boxed();
    assert_fails(sum_but(1499, &last), &["1499", "c.txt\" at or before byte 2495"]);
}

#[test]
fn a_failure_after_a_shuffle_or_on_the_driver_names_its_operator_and_no_input() {
    for fixture in Fixture::both() {
        let (lines, _dir) = lines(&fixture);
        let (rows, two) =
            (rows(&lines), fixture.rdd(&[(BAD, String::new()), (BAD, "b".into())], 2));
        let refused = |_, _| insist((BAD, String::new())).1;
        for (outcome, operator) in [
            at!("map", rows.sort_by_key().map(insist).count()),
            at!("reduce_by_key", two.reduce_by_key(refused).count()),
            at!("sort_with", two.sort_with(|a, b| insist(a.clone()).cmp(b)).count()),
            at!("reduce", two.reduce(|_, row| insist(row))),
        ] {
            assert!(!outcome.as_ref().unwrap_err().to_string().contains("input"));
            assert_fails(outcome, &["700 is refused", &operator]);
        }
        assert_eq!(rows.count().unwrap(), 1500, "the context still works");
    }
}

#[test]
fn a_record_over_the_limit_names_its_operator() {
    let fixture = Fixture::start(|config| config.with_max_record(1000).with_memory(TINY));
    let rows: Vec<Row> =
        (0..900).map(|key| (key, "x".repeat(if key == 5 { 1001 } else { 1 }))).collect();
    let rows = fixture.rdd(&rows, 1);
    for (outcome, operator) in [
        at!("cache", rows.cache().count()),
        at!("repartition", rows.repartition(2).count()),
        at!("sort_by_key", rows.sort_by_key().count()),
        at!("group_by_key", rows.group_by_key().count()),
        at!("distinct", rows.distinct().count()),
    ] {
        assert_fails(outcome, &["over the limit of 1000", &operator]);
    }
}

#[test]
fn a_job_that_cannot_work_is_refused() {
    let fixture = Fixture::roomy();
    let (rows, elsewhere) = (fixture.rdd(&[Row::default()], 2), Fixture::roomy().rdd(&[], 2));
    for ((outcome, operator), cause) in [
        (at!("range", fixture.range_in(0..9, 0).count()), "at least 1"),
        (at!("coalesce", rows.coalesce(0).count()), "at least 1"),
        (at!("repartition", rows.repartition(0).count()), "at least 1"),
        (at!("distinct", rows.shuffle_into(0).distinct().count()), "at least 1"),
        (at!("sort", rows.shuffle_into(0).sort().count()), "at least 1"),
        (at!("repartition", rows.repartition(u32::MAX).count()), "more than"),
        (at!("sample", rows.sample(1.5, 0).count()), "between 0 and 1"),
        (at!("sample", rows.sample(f64::NAN, 0).count()), "between 0 and 1"),
        (at!("zip", rows.zip(&fixture.rdd(&[Row::default()], 3)).count()), "2 partitions"),
        (at!("zip", rows.zip(&fixture.rdd::<Row>(&[], 2)).count()), "numbers of records"),
        (at!("union", rows.union(&elsewhere).count()), "different contexts"),
    ] {
        assert_eq!(outcome.as_ref().unwrap_err().kind(), ErrorKind::Invalid);
        assert_fails(outcome, &[cause, &operator]);
    }
}

#[test]
fn a_sort_into_too_many_partitions_is_refused_before_it_runs() {
    let meter = Meter::default();
    let rows = meter.after(&Fixture::roomy().rdd(&vec![Row::default(); 9], 1));
    assert_fails(rows.shuffle_into(20_000_000).sort().count(), &["more than", "in sort at"]);
    assert_eq!(meter.take(), 0);
}

#[test]
fn a_failed_job_stops_its_other_tasks_and_leaves_no_output() {
    let (fixture, dir) = (Fixture::roomy(), tempfile::tempdir().unwrap());
    let endless_or_bad =
        fixture.numbers(2, 2).flat_map(|n| (n * BAD..).map(move |m| (m * n, String::new())));
    let failing = endless_or_bad.try_map(refuse).filter(|row| row.0 > 0).boxed();
    assert_fails(failing.save_as_text_file(dir.path().join("out")), &["700 is refused"]);
    let mut written = Vec::new();
    assert_fails(failing.write_text(&mut written), &["700 is refused"]);
    assert_eq!((fs::read_dir(&dir).unwrap().count(), written.len()), (0, 0));
    assert_eq!(fixture.numbers(10, 2).count().unwrap(), 10);
}
