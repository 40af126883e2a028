//! Retries, fetch failures and lost executors.

use std::time::Duration;

use firesteel_base::ErrorKind;
use firesteel_scheduler::*;

use crate::bench::*;

fn map_reduce() -> [RddSpec; 2] {
    [source(0, 2), shuffled(1, 2, &[0])]
}

#[test]
fn a_users_error_fails_every_job_that_needs_the_stage() {
    let mut bench = Bench::new(&[2]);
    bench.submit(job(0, &map_reduce()));
    bench.submit(job(1, &map_reduce()));
    bench.submit(job(2, &[source(5, 1)]));
    bench.fail("s0.1", ErrorKind::User);
    assert_eq!(bench.error(0), "boom; in partition 1 of stage 0");
    assert_eq!(bench.error(1), bench.error(0));
    assert_eq!(bench.running(), "s0.0! j2.0");
    bench.finish(&[2]);
}

#[test]
fn faults_and_losses_are_counted_apart() {
    let mut bench = Bench::with(Config { max_attempts: 2, ..Config::default() }, &[1]);
    bench.submit(job(0, &[source(0, 1)]));
    bench.fail("j0.0", ErrorKind::User);
    bench.fail("j0.0", ErrorKind::Damaged);
    bench.fail("j0.0", lost(77, 0));
    bench.lose_executor(0);
    bench.add_executor(1, 0, 1);
    assert_eq!(bench.task("j0.0").attempt_number, 4);
    bench.lose_executor(1);
    assert_eq!(bench.error(0), "it died; in partition 0 of stage 0, after 5 attempts");
    bench.finish(&[]);
}

#[test]
fn a_fetch_failure_reruns_one_map_and_a_stale_one_none() {
    let mut bench = Bench::new(&[2]);
    bench.submit(job(0, &map_reduce()));
    bench.succeed("s0.0 s0.1");
    bench.fail("j0.0", lost(0, 1));
    assert_eq!(bench.running(), "j0.1 s0.1");
    bench.succeed("s0.1");
    bench.fail("j0.1", lost(0, 1));
    assert_eq!(bench.running(), "j0.0 j0.1");
    bench.finish(&[0]);
}

#[test]
fn fetch_failures_are_bounded_for_each_map() {
    let mut bench = Bench::new(&[1]);
    bench.submit(job(0, &map_reduce()));
    bench.succeed("s0.0 s0.1");
    for map in [0, 1, 0, 1, 0, 1] {
        bench.fail("j0.0", lost(0, map));
        bench.succeed(&format!("s0.{map}"));
    }
    bench.fail("j0.0", lost(0, 1));
    assert_eq!(bench.error(0), "boom; in partition 0 of stage 1, after 7 attempts");
    bench.finish(&[]);
}

#[test]
fn map_output_survives_its_executor() {
    let mut bench = Bench::new(&[1, 1]);
    bench.submit(job(0, &map_reduce()));
    bench.succeed("s0.0 s0.1");
    let late = bench.task("j0.0").attempt;
    bench.lose_executor(0);
    bench.send(Event::TaskSucceeded { attempt: late, digest: None });
    bench.succeed("j0.1");
    assert_eq!(bench.running(), "j0.0");
    bench.finish(&[0]);
}

#[test]
fn a_lost_node_costs_only_its_own_output() {
    let mut bench = Bench::new(&[1, 1]);
    bench.submit(job(0, &map_reduce()));
    bench.succeed("s0.0 s0.1");
    bench.lose_node(1);
    bench.succeed("j0.0");
    assert_eq!(bench.running(), "s0.1");
    bench.succeed("s0.1 j0.1");
    bench.finish(&[0]);
}

#[test]
fn a_silent_executor_is_lost() {
    let executor_timeout = Some(Duration::from_secs(10));
    let mut bench = Bench::with(Config { executor_timeout, ..Config::default() }, &[1, 1]);
    bench.submit(job(0, &[source(0, 1)]));
    bench.now = Duration::from_secs(9);
    bench.send(Event::Heartbeat(ExecutorId(1)));
    assert_eq!((bench.tick(), bench.executor("j0.0")), (10_000, 1));
    assert_eq!(bench.scheduler.next_deadline(), Some(Duration::from_secs(19)));
    bench.finish(&[0]);
}

#[test]
fn a_silent_attempt_has_failed() {
    let task_timeout = Some(Duration::from_secs(10));
    let mut bench = Bench::with(Config { task_timeout, ..Config::default() }, &[1]);
    bench.submit(job(0, &[source(0, 1)]));
    bench.now = Duration::from_secs(9);
    bench.send(Event::TaskProgressed(bench.task("j0.0").attempt));
    assert_eq!((bench.tick(), &*bench.running()), (19_000, "j0.0!"));
    assert_eq!(bench.error(0), "the task made no progress for 10s; in partition 0 of stage 0");
    bench.finish(&[]);
}

fn fail_three_times(slots: &[u32]) -> Bench {
    let mut bench = Bench::new(slots);
    bench.submit(job(0, &[source(0, 1)]));
    for _ in 0..3 {
        assert_eq!(bench.executor("j0.0"), 0);
        bench.fail("j0.0", ErrorKind::Damaged);
    }
    bench
}

#[test]
fn an_executor_that_keeps_failing_is_excluded_for_a_time() {
    let mut bench = fail_three_times(&[2, 1]);
    bench.submit(job(1, &[source(0, 1)]));
    assert_eq!((&*bench.running(), bench.executor("j0.0")), ("j0.0", 1));
    assert_eq!((bench.tick(), bench.executor("j1.0")), (60_000, 0));
    bench.finish(&[0, 1]);
}

#[test]
fn the_last_executor_is_never_excluded() {
    fail_three_times(&[1]).finish(&[0]);

    let mut bench = fail_three_times(&[2, 1]);
    bench.succeed("j0.0");
    bench.lose_executor(1);
    bench.submit(job(1, &[source(0, 1)]));
    bench.finish(&[0, 1]);
}
