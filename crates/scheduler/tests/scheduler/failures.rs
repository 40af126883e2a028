//! Retries, fetch failures and lost executors.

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
