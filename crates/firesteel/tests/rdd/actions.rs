//! Each action against a plain model.

use std::cmp::{Ordering, Reverse};
use std::collections::HashMap;
use std::sync::Mutex;

use firesteel::{ErrorKind, Text};
use serde::{Deserialize, Serialize};

use crate::*;

fn on_any_rows(check: impl Fn(&Rdd<Row>, &[Row], &mut Rng)) {
    let fixtures = Fixture::both();
    for_seeds(16, |rng| {
        let count = pick(rng, [0, 1, 5, 700]);
        let (rows, partitions) = (any_rows(rng, count, 300), pick(rng, [1, 3, 23]));
        fixtures.iter().for_each(|fixture| check(&fixture.rdd(&rows, partitions), &rows, rng));
    });
}

#[test]
fn those_that_fetch_records() {
    on_any_rows(|rdd, rows, rng| {
        assert_same(&rdd.collect().unwrap(), rows);
        assert_same(&rdd.iter().unwrap().map(Result::unwrap).collect::<Vec<_>>(), rows);
        assert_eq!(rdd.first().unwrap().as_ref(), rows.first());
        let mut descending = rows.to_vec();
        descending.sort_by(|a, b| b.cmp(a));
        for count in [0, 1, rng.usize(..=rows.len()), usize::MAX] {
            assert_same(&rdd.take(count).unwrap(), &rows[..count.min(rows.len())]);
            assert_same(&rdd.top(count).unwrap(), &descending[..count.min(rows.len())]);
        }
    });
}

#[test]
fn those_that_fold_keep_the_order() {
    fn add(a: Row, b: Row) -> Row {
        (a.0 + b.0, a.1 + &b.1)
    }
    on_any_rows(|rdd, rows, _| {
        let total = rows.iter().cloned().reduce(add);
        assert_eq!(rdd.count().unwrap(), rows.len() as u64);
        assert_eq!(rdd.reduce(add).unwrap(), total);
        assert_eq!(rdd.fold(Row::default(), add).unwrap(), total.clone().unwrap_or_default());
        let text = rdd.aggregate(String::new(), |text, row| text + &row.1, |a, b| a + &b);
        assert_eq!(text.unwrap(), total.unwrap_or_default().1);

        let mut counts = HashMap::new();
        rows.iter().for_each(|row| *counts.entry(row.0).or_default() += 1);
        assert_eq!(rdd.count_by_key().unwrap(), counts);
    });
}

#[test]
fn those_that_write_text() {
    on_any_rows(|rdd, rows, _| {
        let expected: String =
            rows.iter().map(|(key, value)| format!("{key}\t{value}\n")).collect();
        let mut written = Vec::new();
        rdd.write_text(&mut written).unwrap();
        assert!(written == expected.as_bytes());

        let (parent, rdd) = (tempfile::tempdir().unwrap(), rdd.coalesce(3).boxed());
        let dir = parent.path().join("out");
        rdd.save_as_text_file(&dir).unwrap();
        assert_eq!(rdd.save_as_text_file(&dir).unwrap_err().kind(), ErrorKind::OutputExists);
        let parts = rdd.num_partitions().unwrap();
        let read = |part| fs::read_to_string(dir.join(format!("part-{part:05}"))).unwrap();
        assert!((0..parts).map(read).collect::<String>() == expected);
        assert!(dir.join("_SUCCESS").exists());
        assert_eq!(fs::read_dir(&dir).unwrap().count(), parts as usize + 1);
        let lines: Vec<Text> = expected.lines().map(Text::from).collect();
        assert_same(&rdd.context().text_file(&dir).collect().unwrap(), &lines);
    });
}

#[test]
fn for_each_sees_each_record_once() {
    let (numbers, seen) = (Fixture::roomy().numbers(1000, 7), Arc::new(Mutex::new(Vec::new())));
    let sink = seen.clone();
    numbers.for_each(move |n| sink.lock().unwrap().push(n)).unwrap();
    seen.lock().unwrap().sort();
    assert!(seen.lock().unwrap().iter().copied().eq(0..1000));
}

#[test]
fn top_takes_the_earliest_of_equals() {
    #[derive(Clone, Serialize, Deserialize, PartialEq, Eq)]
    struct ByLastDigit(u64);
    impl Ord for ByLastDigit {
        fn cmp(&self, other: &Self) -> Ordering {
            (self.0 % 10).cmp(&(other.0 % 10))
        }
    }
    impl PartialOrd for ByLastDigit {
        fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
            Some(self.cmp(other))
        }
    }
    let mut expected: Vec<u64> = (0..100).collect();
    expected.sort_by_key(|n| Reverse(n % 10));
    let top = Fixture::roomy().numbers(100, 2).map(ByLastDigit).top(13).unwrap();
    assert!(top.iter().map(|n| &n.0).eq(&expected[..13]));
}

#[test]
fn a_range_may_be_backwards_or_reach_the_largest_number() {
    let (fixture, max) = (Fixture::roomy(), u64::MAX);
    assert_eq!(fixture.range(max..max - 5).count().unwrap(), 0);
    assert_eq!(fixture.range(max - 2..max).collect().unwrap(), [max - 2, max - 1]);
    assert_eq!(fixture.parallelize([7u64, 8, 9]).collect().unwrap(), [7, 8, 9]);
}
