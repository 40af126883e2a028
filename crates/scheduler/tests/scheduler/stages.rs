//! Building, sharing, skipping and cancelling stages.

use firesteel_base::Error;
use firesteel_scheduler::*;

use crate::bench::*;

//    ┌─ 1 ─┐
// 0 ─┤     ├─ 3
//    └─ 2 ─┘
fn diamond() -> [RddSpec; 4] {
    [source(0, 2), shuffled(1, 1, &[0]), shuffled(2, 1, &[0]), shuffled(3, 2, &[1, 2])]
}

#[test]
fn a_stage_waits_for_all_its_parents() {
    let mut bench = Bench::new(&[4]);
    bench.submit(job(0, &diamond()));
    assert_eq!(bench.running(), "s0.0 s0.1");
    bench.succeed("s0.0 s0.1 s2.0");
    assert_eq!(bench.running(), "s1.0");
    bench.succeed("s1.0");
    assert_eq!(bench.running(), "j0.0 j0.1");
    assert_eq!(bench.task("j0.0").stage, StageId(3));
    bench.finish(&[0]);
}

#[test]
fn a_stage_is_skipped_while_its_output_lives() {
    let mut bench = Bench::new(&[4]);
    bench.submit(job(0, &diamond()));
    bench.finish(&[0]);
    bench.send(Event::ShuffleDropped(ShuffleId(0)));
    bench.submit(JobSpec { partitions: vec![1, 1], ..job(1, &diamond()) });
    assert_eq!(bench.running(), "j1.1");
    (0..3).for_each(|id| bench.send(Event::ShuffleDropped(ShuffleId(id))));
    assert!(!bench.scheduler.is_empty());
    bench.finish(&[0, 1]);
    assert!(bench.scheduler.is_empty());
    bench.submit(job(2, &diamond()));
    assert_eq!(bench.running(), "s0.0 s0.1");
    bench.finish(&[0, 1, 2]);
}

#[test]
fn a_shared_stage_outlives_the_job_that_started_it() {
    let mut bench = Bench::new(&[1]);
    bench.submit(job(0, &diamond()));
    bench.submit(job(1, &diamond()[..2]));
    bench.cancel(0);
    bench.succeed("s0.0");
    assert_eq!(bench.task("s0.1").job, JobId(1));
    bench.succeed("s0.1");
    assert_eq!(bench.running(), "j1.0");
    bench.finish(&[1]);
}

#[test]
fn jobs_run_in_the_order_of_submission() {
    let mut bench = Bench::new(&[]);
    bench.submit(job(9, &[source(0, 1), shuffled(1, 1, &[0])]));
    bench.submit(job(1, &[source(2, 1)]));
    bench.add_executor(0, 0, 1);
    bench.succeed("s0.0 j9.0 j1.0");
    bench.finish(&[1, 9]);
}

#[test]
fn a_cancelled_job_drains_when_its_attempts_have_stopped() {
    let mut bench = Bench::new(&[2]);
    bench.submit(job(0, &[source(0, 3)]));
    bench.submit(job(1, &[source(0, 3)]));
    bench.cancel(0);
    assert_eq!(bench.error(0), "the job was cancelled");
    assert_eq!(bench.running(), "j0.0! j0.1!");
    bench.succeed("j0.0!");
    assert_eq!(bench.count(|it| matches!(it, Action::JobDrained { .. })), 0);
    bench.succeed("j0.1!");
    assert_eq!(bench.count(|it| matches!(it, Action::JobDrained { .. })), 1);
    assert_eq!(bench.count(|it| matches!(it, Action::Discard { .. })), 2);
    bench.finish(&[1]);
}

#[test]
fn nothing_runs_for_no_partitions() {
    let mut bench = Bench::new(&[1]);
    bench.submit(JobSpec { partitions: vec![], ..job(0, &diamond()) });
    assert_eq!(bench.running(), "");
    bench.submit(job(1, &[source(7, 0), shuffled(8, 1, &[7])]));
    assert_eq!(bench.running(), "j1.0");
    bench.finish(&[0, 1]);
}

#[test]
fn a_bad_job_fails_alone() {
    let mut bench = Bench::new(&[1]);
    bench.submit(job(0, &diamond()));
    let reads = |mapping| vec![source(0, 2), narrow(1, 1, 0, mapping)];
    let mismatch = "RDD 1 does not match the partitions of RDD 0";
    let cases = [
        (vec![], "the job has no RDD"),
        (vec![source(0, 0)], "there is no partition 0: the RDD has 0"),
        (vec![shuffled(1, 1, &[1])], "RDD 1 reads RDD 1, which does not come before it"),
        (vec![source(0, 1), source(0, 1)], "RDD 0 is listed twice"),
        (vec![source(0, u32::MAX)], "RDD 0 has 4294967295 partitions; the limit is 10000000"),
        (vec![source(0, 3), shuffled(1, 1, &[0])], "shuffle 0 had another parent before"),
        (
            vec![RddSpec { preferred: [vec![]].into(), ..source(0, 2) }],
            "RDD 0 has preferred places for another number of partitions",
        ),
        (reads(Mapping::OneToOne), mismatch),
        (reads(Mapping::Offset(u32::MAX)), mismatch),
        (reads(Mapping::Table([vec![2]].into())), mismatch),
    ];
    for (id, (lineage, error)) in (1..).zip(cases) {
        bench.submit(JobSpec::new(JobId(id), lineage, vec![0]));
        assert_eq!(bench.error(id), error);
    }
    bench.finish(&[0]);
}

#[test]
fn deep_lineage_needs_no_stack() {
    let steps: [fn(u64) -> RddSpec; 2] =
        [|id| narrow(id, 1, id - 1, Mapping::OneToOne), |id| shuffled(id, 1, &[id - 1])];
    for step in steps {
        let lineage: Vec<_> = [source(0, 1)].into_iter().chain((1..20_000).map(step)).collect();
        let mut bench = Bench::new(&[1]);
        bench.submit(job(0, &lineage));
        bench.submit(job(1, &lineage));
        bench.cancel(0);
        bench.finish(&[1]);
    }
}

#[test]
fn jobs_are_cancelled_by_group_by_tag_or_all() {
    let mut bench = Bench::new(&[4]);
    let plain = |id| job(id, &[source(0, 1)]);
    bench.submit(JobSpec { group: Some("a".into()), ..plain(0) });
    bench.submit(JobSpec {
        group: Some("b".into()),
        tags: vec!["x".into(), "a".into()],
        ..plain(1)
    });
    bench.submit(plain(2));
    for (jobs, running) in [
        (Selector::Group("a".into()), "j0.0! j1.0 j2.0"),
        (Selector::Tag("a".into()), "j0.0! j1.0! j2.0"),
        (Selector::All, "j0.0! j1.0! j2.0!"),
    ] {
        bench.send(Event::JobsCancelled { jobs, reason: Error::cancelled() });
        assert_eq!(bench.running(), running);
    }
    bench.finish(&[]);
}

#[test]
fn only_the_shuffles_that_the_partitions_read_are_run() {
    let part = |parent, offset| Dependency::Narrow {
        parent: RddId(parent),
        mapping: Mapping::Offset(offset),
    };
    let union = RddSpec::new(RddId(4), 2, vec![part(1, 0), part(3, 1)]);
    let lineage = [source(0, 1), shuffled(1, 1, &[0]), source(2, 1), shuffled(3, 1, &[2]), union];
    let mut bench = Bench::new(&[4]);
    bench.submit(JobSpec { partitions: vec![1], ..job(0, &lineage) });
    assert_eq!(bench.running(), "s2.0");
    bench.finish(&[0]);
}

#[test]
fn a_stage_that_changes_hands_follows_the_new_jobs_lineage() {
    let mut bench = Bench::new(&[1]);
    bench.submit(job(
        0,
        &diamond()[..2].iter().cloned().chain([shuffled(5, 1, &[1])]).collect::<Vec<_>>(),
    ));
    let checkpointed = source(1, 1);
    bench.submit(job(1, &[checkpointed, shuffled(5, 1, &[1])]));
    bench.cancel(0);
    bench.succeed("s0.0! s1.0 j1.0");
    bench.finish(&[1]);
}
