//! Work that must not be done, or not twice.

use std::sync::Mutex;
use std::thread;

use crate::*;

#[test]
fn nothing_runs_before_an_action() {
    let (fixture, meter) = (Fixture::roomy(), Meter::default());
    let rows = meter.after(&fixture.rdd(&any_rows(&mut Rng::with_seed(0), 50, 9), 2));
    let operators = operators::NARROW.iter().chain(operators::WIDE);
    let _unused: Vec<_> = operators.map(|operator| (operator.apply)(&rows, &rows, 2)).collect();
    assert_eq!((rows.count().unwrap(), meter.take()), (50, 50));
}

#[test]
fn take_and_first_compute_no_more_than_they_need() {
    let (fixture, meter) = (Fixture::roomy(), Meter::default());
    let numbers = meter.after(&fixture.numbers(1 << 60, 100));
    assert_eq!((numbers.take(0).unwrap().len(), meter.take()), (0, 0));
    assert_eq!((numbers.first().unwrap(), meter.take()), (Some(0), 1));
    assert_eq!((numbers.take(300).unwrap().len(), meter.take()), (300, 300));
}

#[test]
fn take_ends_on_an_endless_iterator() {
    let one = Fixture::roomy().numbers(1, 1);
    assert_eq!(one.flat_map(|_| 5u64..).take(2).unwrap(), [5, 6]);
    assert_eq!(one.map_partitions(|_| 5u64..).boxed().coalesce(1).take(2).unwrap(), [5, 6]);
    let dries_up = one.flat_map(|_| 0u64..).filter(|&n| n < 5).boxed();
    assert_eq!(dries_up.take(5).unwrap(), [0, 1, 2, 3, 4]);
}

#[test]
fn a_failure_after_the_records_that_are_asked_for_does_not_count() {
    let numbers = Fixture::roomy().numbers(100, 1);
    let risky = numbers.try_map(|n| if n < 5 { Ok(n) } else { Err("too far") }).boxed();
    assert_eq!(risky.take(5).unwrap().len(), 5);
    assert_eq!(risky.map_partitions(|numbers| numbers.take(5)).count().unwrap(), 5);
    assert_fails(risky.take(6), &["too far"]);
}

#[test]
fn an_iterator_runs_only_a_few_partitions_ahead() {
    let (fixture, meter) = (Fixture::roomy(), Meter::default());
    let mut numbers = meter.after(&fixture.numbers(1000, 100)).iter().unwrap();
    assert_eq!(numbers.next().unwrap().unwrap(), 0);
    drop(numbers);
    assert!(meter.take() <= 40);
}

#[test]
fn a_cache_computes_each_partition_once_and_goes_with_its_rdd() {
    for (fixture, spills) in Fixture::both().into_iter().zip([false, true]) {
        let meter = Meter::default();
        let cached = meter.after(&fixture.numbers(20_000, 4)).cache().boxed();
        assert_eq!((cached.first().unwrap(), meter.take()), (Some(0), 5000));
        assert_eq!((cached.count().unwrap(), meter.take()), (20_000, 15_000));
        let derived = cached.coalesce(1).boxed();
        drop(cached);
        assert!(derived.collect().unwrap().into_iter().eq(0..20_000));
        assert_eq!((meter.take(), !fixture.scratch_files().is_empty()), (0, spills));
        drop(derived);
        eventually(|| fixture.scratch_files().is_empty());
    }
}

#[test]
fn a_shuffle_runs_once_and_its_files_go_with_its_rdd() {
    let (fixture, meter) = (Fixture::with_memory(TINY), Meter::default());
    let rows = meter.after(&fixture.rdd(&any_rows(&mut Rng::with_seed(0), 2000, 999), 3));
    let sorted = rows.sort_by_key().boxed();
    assert_eq!([sorted.count().unwrap(), sorted.count().unwrap(), meter.take()], [2000; 3]);
    assert!(!fixture.scratch_files().is_empty());
    drop(sorted);
    eventually(|| fixture.scratch_files().is_empty());

    let Fixture { context, tmp } = fixture;
    drop((context, rows));
    eventually(|| fs::read_dir(&tmp).unwrap().count() == 0);
}

/// Whether each side of a join is shuffled. One that is not runs again in a second job.
fn shuffled(left: &Rdd<Row>, right: &Rdd<Row>) -> [bool; 2] {
    let meters = [Meter::default(), Meter::default()];
    let joined = meters[0].after(left).join(&meters[1].after(right));
    let counts = [(); 2].map(|()| (joined.count().unwrap(), meters.each_ref().map(Meter::take)));
    assert_eq!([counts[0].0, counts[1].0], [100, 100]);
    counts[1].1.map(|rerun| rerun == 0)
}

#[test]
fn a_side_that_is_in_place_is_not_shuffled() {
    fn half(key: &u64) -> u64 {
        key / 2
    }
    let rows: Vec<Row> = (0..100).map(|key| (key, key.to_string())).collect();
    let loose = Fixture::roomy().rdd(&rows, 3);
    let hashed = |partitions| loose.partition_by(partitions).boxed();
    let reduced = loose.shuffle_into(3).reduce_by_key(|a, _| a).map_values(|v| v).cache().boxed();
    let halved = || loose.partition_by_fn(3, half).boxed();
    let shifted = |by: u64| loose.partition_by_fn(3, move |key| key + by).boxed();

    assert_eq!(shuffled(&hashed(3), &reduced), [false, false]);
    assert_eq!(shuffled(&halved(), &halved()), [false, false]);
    assert_eq!(shuffled(&loose, &loose), [true, true]);
    assert_eq!(shuffled(&loose, &hashed(5)), [true, false]);
    assert_eq!(shuffled(&hashed(5), &hashed(3)), [false, true]);
    assert_eq!(shuffled(&halved(), &hashed(3)), [true, false]);
    assert_eq!(shuffled(&shifted(0), &shifted(1)), [true, true]);
    let mirrored = hashed(3).map(|(key, value)| (99 - key, value)).boxed();
    assert_eq!(shuffled(&mirrored, &hashed(3)), [true, false]);
}

#[test]
fn progress_shows_the_running_stage_and_stop_cancels_it() {
    let (fixture, gate) = (Fixture::roomy(), Arc::new(Mutex::new(())));
    let closed = gate.lock().unwrap();
    let held = fixture.numbers(4, 4).map({
        let gate = gate.clone();
        move |n| if n == 3 { (drop(gate.lock()), n).1 } else { n }
    });
    let endless = held.boxed().repartition(2).flat_map(|n| n..).boxed();
    let running = |name, finished| {
        let stages = fixture.progress();
        stages.iter().map(|stage| (&*stage.site.name, stage.finished)).eq([(name, finished)])
    };
    thread::scope(|scope| {
        let job = scope.spawn(|| endless.count());
        eventually(|| running("repartition", 3));
        assert!(fixture.progress()[0].fraction >= 0.75);
        drop(closed);
        eventually(|| running("count", 0));
        fixture.stop();
        assert_fails(job.join().unwrap(), &["cancelled"]);
    });
    assert_fails(fixture.numbers(1, 1).count(), &["cancelled"]);
}
