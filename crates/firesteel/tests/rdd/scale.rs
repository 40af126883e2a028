//! Long lineages, large groups, many partitions and many callers.

use std::thread;

use crate::*;

/// Builds, runs and drops a lineage on a thread whose stack is too small to recurse over it.
fn deep(steps: u64, step: fn(Rdd<Row>) -> Rdd<Row>) -> Vec<Row> {
    let run = move || {
        let start = Fixture::roomy().rdd(&[(0, "a".into()), (1, "b".into())], 1);
        let mut rows = (0..steps).fold(start, |rdd, _| step(rdd)).collect().unwrap();
        rows.sort();
        rows
    };
    thread::Builder::new().stack_size(256 << 10).spawn(run).unwrap().join().unwrap()
}

fn next_keys(rdd: Rdd<Row>) -> Rdd<Row> {
    rdd.map(|(key, value)| (key + 1, value)).boxed()
}

fn moved_by(steps: u64) -> [Row; 2] {
    [(steps, "a".into()), (steps + 1, "b".into())]
}

#[test]
fn thousands_of_narrow_steps() {
    assert_eq!(deep(10_000, next_keys), moved_by(10_000));
    assert_eq!(deep(3000, |rdd| next_keys(rdd).cache().boxed()), moved_by(3000));
    assert_eq!(deep(3000, |rdd| rdd.coalesce(1).boxed()), moved_by(0));
}

#[test]
fn thousands_of_shuffles() {
    assert_eq!(deep(2000, |rdd| next_keys(rdd).reduce_by_key(|a, _| a).boxed()), moved_by(2000));
    assert_eq!(deep(200, |rdd| next_keys(rdd).sort_by_key().boxed()), moved_by(200));
}

#[test]
fn thousands_of_keyed_steps_in_one_task() {
    assert_eq!(deep(2000, |rdd| rdd.reduce_by_key(|a, _| a).boxed()), moved_by(0));
}

#[test]
fn a_lineage_that_forks_and_meets_at_every_step() {
    let step = |rdd: Rdd<Row>| next_keys(rdd.join(&rdd).map_values(|(a, _)| a).boxed());
    assert_eq!(deep(200, step), moved_by(200));
}

#[test]
fn a_union_of_thousands() {
    let fixture = Fixture::roomy();
    let single = |n: u64| fixture.rdd(&[(n, String::new())], 1);
    let all = (1..2000).fold(single(0), |all, n| all.union(&single(n)).boxed());
    assert!(all.keys().collect().unwrap().into_iter().eq(0..2000));
}

#[test]
fn one_keys_values_may_exceed_the_budget() {
    const COUNT: u64 = 8000;
    fn value(n: u64) -> String {
        format!("{n:050}")
    }
    fn is_whole(values: impl Iterator<Item = String>) -> bool {
        values.eq((0..COUNT).map(value))
    }
    let fixture = Fixture::with_memory(64 << 10);
    let hot = fixture.numbers(COUNT, 3).map(|n| (7u64, value(n))).boxed();
    let two = fixture.rdd(&[(7, "a".to_owned()), (7, "b".into())], 2);

    let twice =
        hot.group_by_key().map(|(_, g)| (g.len(), is_whole(g.iter()), is_whole(g.into_iter())));
    assert_eq!(twice.collect().unwrap(), [(COUNT as usize, true, true)]);
    let both = hot.cogroup(&hot).map(|(_, (a, b))| is_whole(a.iter()) && is_whole(b.iter()));
    assert_eq!(both.collect().unwrap(), [true]);

    let hot_right = two.join(&hot).values().collect().unwrap();
    let rows = ["a", "b"].into_iter().flat_map(|v| (0..COUNT).map(move |n| (v.into(), value(n))));
    assert_same(&hot_right, &rows.collect::<Vec<_>>());
    let hot_left = hot.join(&two).values().collect().unwrap();
    let rows = (0..COUNT).flat_map(|n| ["a", "b"].map(|v| (value(n), v.into())));
    assert_same(&hot_left, &rows.collect::<Vec<_>>());

    let cached = hot.group_by_key().cache().collect().unwrap();
    let direct = hot.group_by_key().collect().unwrap();
    assert!(is_whole(cached[0].1.iter()) && is_whole(direct[0].1.iter()));
}

#[test]
fn many_threads_share_a_lineage_and_fail_alone() {
    for fixture in Fixture::both() {
        let (rows, meter) = (any_rows(&mut Rng::with_seed(0), 600, 90), Meter::default());
        let sorted = meter.after(&fixture.rdd(&rows, 4)).shuffle_into(3).sort().cache().boxed();
        let mut expected = rows;
        expected.sort();
        let work = |caller: u64| {
            for _ in 0..4 {
                assert_fails(sorted.try_map(|_| Err::<Row, _>("mine")).count(), &["mine"]);
                let own = sorted.filter_with(caller, |caller, row| row.0 % 12 == *caller).boxed();
                let wanted = expected.iter().filter(|row| row.0 % 12 == caller);
                assert!(own.sort_by_key().collect().unwrap().iter().eq(wanted));
            }
        };
        thread::scope(|scope| (0..12).for_each(|caller| drop(scope.spawn(move || work(caller)))));
        assert_eq!(meter.take(), 600);
    }
}
