//! Barrier stages.

use firesteel_base::ErrorKind;
use firesteel_scheduler::*;

use crate::bench::*;

fn gang(id: u64, partitions: u32) -> RddSpec {
    RddSpec { barrier: true, ..source(id, partitions) }
}

fn reach(bench: &mut Bench, name: &str, round: u32, message: Option<&str>) {
    let (attempt, message) = (bench.task(name).attempt, message.map(Vec::from));
    bench.send(Event::BarrierReached { attempt, round, message });
}

#[test]
fn a_gang_saves_up_slots_and_starts_at_once() {
    let mut bench = Bench::new(&[2]);
    bench.submit(job(0, &[source(0, 2)]));
    bench.submit(job(1, &[gang(1, 2)]));
    bench.submit(job(2, &[source(0, 2)]));
    bench.succeed("j0.0");
    assert_eq!(bench.running(), "j0.1");
    bench.succeed("j0.1");
    assert_eq!(bench.running(), "j1.0 j1.1");
    bench.finish(&[0, 1, 2]);
}

#[test]
fn all_gather_opens_when_all_have_come() {
    let mut bench = Bench::new(&[2]);
    bench.submit(job(0, &[gang(0, 2)]));
    reach(&mut bench, "j0.1", 0, Some("b"));
    reach(&mut bench, "j0.1", 0, Some("b"));
    reach(&mut bench, "j0.0", 0, Some("a"));
    reach(&mut bench, "j0.0", 0, Some("a"));
    reach(&mut bench, "j0.1", 1, None);
    reach(&mut bench, "j0.0", 1, None);
    let released = bench.actions.iter().filter_map(|action| match action {
        Action::BarrierReleased { messages, .. } => Some(messages.concat()),
        _ => None,
    });
    assert!(released.eq([&b"ab"[..], b""]));
    bench.finish(&[0]);
}

#[test]
fn tasks_that_cannot_meet_fail_rather_than_hang() {
    let mut bench = Bench::new(&[8]);
    (0..3).for_each(|id| bench.submit(job(id, &[gang(0, 2)])));
    bench.submit(job(3, &[source(1, 1)]));
    reach(&mut bench, "j0.0", 0, None);
    bench.succeed("j0.1 j1.1");
    reach(&mut bench, "j1.0", 0, None);
    reach(&mut bench, "j2.0", 0, None);
    reach(&mut bench, "j2.1", 0, Some("a"));
    reach(&mut bench, "j3.0", 0, None);
    for (id, cause) in (0..).zip(["ended while", "ended while", "called all_gather", "only in"]) {
        assert!(bench.error(id).contains(cause));
    }
    bench.finish(&[]);
}

#[test]
fn a_gang_is_retried_whole_and_a_bounded_number_of_times() {
    let mut bench = Bench::new(&[3]);
    bench.submit(job(0, &[gang(0, 3)]));
    for [done, failed, killed] in [[0, 1, 2], [1, 2, 0], [2, 0, 1], [0, 1, 2]] {
        assert_eq!(bench.running(), "j0.0 j0.1 j0.2");
        bench.succeed(&format!("j0.{done}"));
        bench.fail(&format!("j0.{failed}"), ErrorKind::Damaged);
        bench.succeed(&format!("j0.{killed}!"));
    }
    assert_eq!(bench.error(0), "boom; in partition 1 of stage 0, after 4 attempts");
    assert_eq!(bench.count(|it| matches!(it, Action::Deliver { .. })), 0);
    bench.finish(&[]);
}

#[test]
fn one_lost_output_reruns_the_whole_gang() {
    let mut bench = Bench::new(&[2]);
    bench.submit(job(0, &[gang(0, 2), shuffled(1, 1, &[0])]));
    bench.succeed("s0.0 s0.1");
    bench.fail("j0.0", lost(0, 1));
    assert_eq!(bench.running(), "s0.0 s0.1");
    bench.finish(&[0]);
}

#[test]
fn a_gang_uses_its_cache_whole_or_not_at_all() {
    let lineage = [RddSpec { cached: true, ..gang(0, 2) }];
    let mut bench = Bench::new(&[2]);
    let revoked = |bench: &Bench| bench.count(|it| matches!(it, Action::CacheRevoked { .. }));
    bench.submit(job(0, &lineage));
    bench.cache("j0.0", 0);
    bench.cache("j0.1", 0);
    bench.finish(&[0]);
    let before = revoked(&bench);
    bench.submit(job(1, &lineage));
    bench.finish(&[0, 1]);
    assert_eq!(revoked(&bench), before);
    bench.send(Event::BlockEvicted { node: NodeId(0), rdd: RddId(0), partition: 1 });
    bench.submit(job(2, &lineage));
    assert_eq!(revoked(&bench), before + 1);
    bench.finish(&[0, 1, 2]);
}

#[test]
fn a_gang_waits_a_while_for_lost_slots() {
    let mut bench = Bench::new(&[1, 1]);
    bench.submit(job(0, &[gang(0, 2)]));
    bench.lose_executor(1);
    bench.succeed("j0.0!");
    bench.add_executor(2, 1, 1);
    bench.lose_executor(2);
    bench.succeed("j0.0!");
    assert_eq!(bench.tick(), 60_000);
    assert_eq!(bench.error(0), "a barrier stage needs 2 slots at once, but the executors have 1");
    bench.finish(&[]);
}

#[test]
fn a_gang_that_cannot_work_is_refused_before_anything_runs() {
    let one_to_one = |id| Dependency::Narrow { parent: RddId(id), mapping: Mapping::OneToOne };
    let zip = RddSpec::new(RddId(2), 2, vec![one_to_one(0), one_to_one(1)]);
    let union = narrow(1, 3, 0, Mapping::Offset(1));
    let shape = "one task for each partition";
    let mut bench = Bench::new(&[4]);
    for (job, cause) in [
        (job(0, &[gang(0, 5), shuffled(1, 1, &[0])]), "needs 5 slots"),
        (job(1, &[gang(0, 2), union.clone()]), shape),
        (job(2, &[source(0, 2), RddSpec { barrier: true, ..union }]), shape),
        (job(3, &[gang(0, 2), gang(1, 2), zip.clone()]), shape),
        (JobSpec { partitions: vec![0], ..job(4, &[gang(0, 2)]) }, shape),
    ] {
        let id = job.id.0;
        bench.submit(job);
        assert!(bench.error(id).contains(cause));
    }
    bench.submit(job(5, &[gang(0, 2), source(1, 2), zip]));
    assert_eq!(bench.running(), "j5.0 j5.1");
    bench.finish(&[5]);

    let mut bench = Bench::with(Config { dynamic_allocation: true, ..Config::default() }, &[4]);
    bench.submit(job(0, &[gang(0, 1)]));
    assert!(bench.error(0).contains("dynamic allocation"));
    bench.finish(&[]);
}

#[test]
fn a_checkpoint_ends_the_need_for_a_gang() {
    let mut bench = Bench::new(&[1, 1]);
    bench.submit(job(0, &[gang(0, 2), shuffled(1, 1, &[0])]));
    bench.finish(&[0]);
    bench.lose_node(1);
    bench.submit(job(1, &[source(0, 2), shuffled(1, 1, &[0])]));
    assert_eq!(bench.running(), "s0.0");
    bench.finish(&[0, 1]);
}
