//! Map output that may differ when it is computed again (SPARK-23207, SPARK-23243).

use firesteel_scheduler::*;

use crate::bench::*;

// 0 ─▶ 1 ═▶ 2 ═▶ 3, where 0 may make random keys
fn chain(indeterminate: bool) -> [RddSpec; 4] {
    [
        RddSpec { indeterminate, ..source(0, 1) },
        narrow(1, 1, 0, Mapping::OneToOne),
        shuffled(2, 3, &[1]),
        shuffled(3, 1, &[2]),
    ]
}

#[test]
fn a_digest_decides_and_else_the_flag() {
    let (kept, rolled_back) = ("s2.2 s2.1", "s2.2! s2.0 s2.1 s2.2");
    for (indeterminate, digest, running) in [
        (false, None, kept),
        (true, None, rolled_back),
        (true, Some(7), kept),
        (false, Some(8), rolled_back),
    ] {
        let mut bench = Bench::new(&[4]);
        bench.submit(job(0, &chain(indeterminate)));
        bench.succeed_with("s1.0", 7);
        bench.succeed("s2.0");
        bench.fail("s2.1", lost(1, 0));
        let attempt = bench.take("s1.0");
        bench.send(Event::TaskSucceeded { attempt, digest });
        assert_eq!(bench.running(), running);
        bench.finish(&[0]);
    }
}

#[test]
fn a_job_that_has_delivered_from_the_old_output_fails() {
    let mut bench = Bench::new(&[4]);
    bench.submit(job(0, &chain(true)[..3]));
    bench.succeed("s1.0 j0.0");
    bench.submit(job(1, &chain(true)[..3]));
    bench.fail("j0.1", lost(1, 0));
    bench.succeed("s1.0");
    assert!(bench.error(0).contains("part of the result was delivered already"));
    assert_eq!(bench.running(), "j0.2! j1.0! j1.1! j1.0");
    bench.finish(&[1]);
}

#[test]
fn what_an_earlier_job_left_is_rolled_back_when_next_used() {
    let mut lineage = chain(true);
    lineage[3].cached = true;
    let mut bench = Bench::new(&[4]);
    bench.submit(job(0, &lineage));
    bench.succeed("s1.0 s2.0 s2.1 s2.2");
    bench.cache("j0.0", 3);
    bench.submit(job(1, &lineage[..3]));
    bench.succeed("j0.0");
    bench.fail("j1.0", lost(1, 0));
    bench.finish(&[0, 1]);
    bench.submit(job(2, &lineage));
    assert_eq!(bench.running(), "s2.0 s2.1 s2.2");
    assert_eq!(bench.count(|it| matches!(it, Action::CacheRevoked { rdd: RddId(3), .. })), 1);
    bench.finish(&[0, 1, 2]);
}
