//! Who gets a slot: pools, locality, caches and speculation.

use std::time::Duration;

use firesteel_base::{BlockId, ErrorKind};
use firesteel_scheduler::*;

use crate::bench::*;

#[test]
fn pools_get_their_minimum_and_then_share_by_weight() {
    let mut bench = Bench::new(&[]);
    for (id, weight, min_share) in [(0, 1, 0), (1, 3, 0), (2, 1, 4), (3, 3, 0)] {
        let pool = Pool { weight, min_share, ..Pool::default() };
        bench.submit(JobSpec { pool, ..job(id, &[source(0, 100)]) });
    }
    let shares =
        |bench: &Bench| ["j0", "j1", "j2", "j3"].map(|job| bench.running().matches(job).count());
    bench.add_executor(0, 0, 4);
    assert_eq!(shares(&bench), [0, 0, 4, 0]);
    bench.add_executor(1, 0, 8);
    assert_eq!(shares(&bench), [2, 6, 4, 0]);
    bench.add_executor(2, 0, 18);
    assert_eq!(shares(&bench), [6, 18, 6, 0]);
    assert_eq!(bench.scheduler.demand().tasks, 400);
    bench.finish(&[0, 1, 2, 3]);
}

fn placed(places: &[Place]) -> RddSpec {
    let preferred = places.iter().map(|&place| vec![place]).collect();
    RddSpec { preferred, ..source(0, places.len() as u32) }
}

#[test]
fn tasks_go_where_their_sources_are() {
    let mut bench = Bench::new(&[2, 2, 2]);
    let files =
        placed(&[Place::Node(NodeId(1)), Place::Executor(ExecutorId(2)), Place::Node(NodeId(9))]);
    let reversed = narrow(1, 3, 0, Mapping::Table([vec![2], vec![1], vec![0]].into()));
    bench.submit(job(0, &[files, reversed]));
    assert_eq!(["j0.0", "j0.1", "j0.2"].map(|task| bench.executor(task)), [0, 2, 1]);
    bench.finish(&[0]);
}

#[test]
fn the_wait_for_locality_is_bounded_and_holds_nobody_up() {
    let mut bench = Bench::new(&[1, 1]);
    bench.submit(job(0, &[placed(&[Place::Node(NodeId(1)); 5])]));
    bench.submit(job(1, &[source(1, 1)]));
    bench.now = Duration::from_secs(2);
    bench.succeed("j1.0 j0.0");
    assert_eq!(bench.running(), "j0.1");
    assert_eq!((bench.tick(), bench.executor("j0.2")), (3_000, 0));
    bench.succeed("j0.2");
    assert_eq!(bench.executor("j0.3"), 0);
    bench.finish(&[0, 1]);
}

/// A shuffle whose output is gone, and a cached RDD after it with partition `n` on node `n`.
fn cached() -> (Bench, [RddSpec; 2]) {
    let lineage = [source(0, 1), RddSpec { cached: true, ..shuffled(1, 2, &[0]) }];
    let mut bench = Bench::new(&[1, 1]);
    bench.submit(job(0, &lineage));
    bench.succeed("s0.0");
    bench.cache("j0.0", 1);
    bench.cache("j0.1", 1);
    bench.finish(&[0]);
    bench.send(Event::ShuffleDropped(ShuffleId(0)));
    (bench, lineage)
}

#[test]
fn cached_partitions_draw_tasks_and_need_no_parents() {
    let (mut bench, lineage) = cached();
    bench.send(Event::BlockEvicted { node: NodeId(0), rdd: RddId(1), partition: 0 });
    bench.submit(JobSpec { partitions: vec![1], ..job(1, &lineage) });
    assert_eq!((&*bench.running(), bench.executor("j1.1")), ("j1.1", 1));
    bench.submit(job(2, &lineage));
    assert_eq!(bench.running(), "j1.1 s0.0");
    bench.finish(&[0, 1, 2]);
}

#[test]
fn a_task_that_misses_the_cache_gets_its_parents_after_all() {
    for kind in [ErrorKind::Lost(BlockId::Cached { rdd: 1, partition: 1 }), lost(0, 0)] {
        let (mut bench, lineage) = cached();
        bench.submit(job(1, &lineage));
        bench.fail("j1.1", kind);
        assert_eq!(bench.running(), "j1.0 s0.0");
        bench.finish(&[0, 1]);
    }
}

#[test]
fn a_stage_goes_to_the_cache_that_its_parent_filled() {
    let mut bench = Bench::new(&[1, 1]);
    let mut join = shuffled(1, 2, &[0]);
    let swapped = Mapping::Table([vec![1], vec![0]].into());
    join.dependencies.push(Dependency::Narrow { parent: RddId(0), mapping: swapped });
    bench.submit(job(0, &[RddSpec { cached: true, ..source(0, 2) }, join]));
    bench.cache("s0.0", 0);
    bench.cache("s0.1", 0);
    bench.succeed("s0.0 s0.1");
    assert_eq!([bench.executor("j0.0"), bench.executor("j0.1")], [1, 0]);
    bench.finish(&[0]);
}

fn straggle(config: Config, slots: &[u32]) -> Bench {
    let mut bench = Bench::with(config, slots);
    bench.submit(job(0, &[source(0, 4)]));
    bench.now = Duration::from_secs(1);
    bench.succeed("j0.1 j0.2");
    assert_eq!(bench.scheduler.next_deadline(), None);
    bench.succeed("j0.3");
    bench
}

fn speculating() -> Config {
    Config { speculation: Some(Speculation::default()), ..Config::default() }
}

#[test]
fn a_straggler_gets_one_rival_elsewhere_and_the_first_to_finish_wins() {
    let mut bench = straggle(speculating(), &[3, 2]);
    assert_eq!((bench.tick(), &*bench.running()), (2_000, "j0.0 j0.0"));
    assert_eq!(bench.scheduler.next_deadline(), None);
    bench.succeed("j0.0");
    assert_eq!(bench.executor("j0.0!"), 1);
    bench.finish(&[0]);
    assert_eq!(bench.count(|it| matches!(it, Action::Deliver { .. })), 4);
}

#[test]
fn there_is_no_rival_by_default_or_on_one_executor() {
    for mut bench in [straggle(Config::default(), &[3, 2]), straggle(speculating(), &[5])] {
        bench.now = Duration::from_secs(1000);
        bench.send(Event::Tick);
        assert_eq!(bench.running(), "j0.0");
        bench.finish(&[0]);
    }
}
