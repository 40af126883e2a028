//! Runs large jobs through the scheduler alone, with tasks that do nothing, and prints the cost.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use firesteel_base::{Error, ErrorKind};
use firesteel_scheduler::*;

const NODES: u32 = 100;
const SLOTS: u32 = 16;

fn main() {
    let source = |partitions| RddSpec::new(RddId(0), partitions, vec![]);
    let shuffled = |id, partitions| {
        let shuffle = Dependency::Shuffle { id: ShuffleId(id), parent: RddId(id - 1) };
        RddSpec::new(RddId(id), partitions, vec![shuffle])
    };
    let mapped = |id| {
        let map = Dependency::Narrow { parent: RddId(id - 1), mapping: Mapping::OneToOne };
        RddSpec::new(RddId(id), 100, vec![map])
    };
    let replicas =
        |file: u32| (0..3).map(|n| Place::Node(NodeId((file + n * 7) % NODES))).collect();

    println!("{:<42}{:>9}{:>10}{:>12}{:>15}", "job", "tasks", "time", "tasks/s", "peak so far");
    let square = [source(10_000), shuffled(1, 10_000)];
    run("10,000 x 10,000 shuffle", square.clone(), None);
    run("the same, losing a node as it reduces", square, Some(15_000));
    run(
        "40,000 x 6,400 shuffle, losing a node",
        [source(40_000), shuffled(1, 6_400)],
        Some(43_000),
    );
    run("10,000 narrow steps", [source(100)].into_iter().chain((1..=10_000).map(mapped)), None);
    let shuffles = (1..=10_000).map(|id| shuffled(id, 10));
    run("10,000 shuffles in a row", [source(10)].into_iter().chain(shuffles), None);
    let preferred = (0..100_000).map(replicas).collect();
    run("100,000 files, each on 3 nodes", [RddSpec { preferred, ..source(100_000) }], None);
    run("1,000,000 tasks", [source(1_000_000)], None);
}

/// Node 0 dies after `lose_node_after` tasks have succeeded.
fn run(name: &str, lineage: impl IntoIterator<Item = RddSpec>, lose_node_after: Option<u32>) {
    let lineage: Vec<_> = lineage.into_iter().collect();
    let partitions = (0..lineage[lineage.len() - 1].partitions).collect();
    let (start, now) = (Instant::now(), Duration::ZERO);
    let mut scheduler = Scheduler::new(Config::default());
    for id in 0..NODES {
        let (executor, node) = (ExecutorId(id), NodeId(id));
        scheduler.handle(now, Event::ExecutorAdded { executor, node, slots: SLOTS });
    }
    scheduler.handle(now, Event::JobSubmitted(JobSpec::new(JobId(0), lineage, partitions)));

    let mut running = VecDeque::new();
    let mut tasks = 0;
    loop {
        while let Some(action) = scheduler.poll_action() {
            match action {
                Action::Launch(task) => running.push_back(task.attempt),
                Action::JobEnded { result, .. } => result.expect("the job succeeds"),
                _ => {}
            }
        }
        let Some(attempt) = running.pop_front() else { break };
        scheduler.handle(now, Event::TaskSucceeded { attempt, digest: Some(0) });
        tasks += 1;
        if lose_node_after == Some(tasks) {
            let reason = Error::new(ErrorKind::ExecutorLost, "the node died");
            scheduler.handle(now, Event::NodeLost { node: NodeId(0), reason });
        }
    }
    assert!(scheduler.is_idle());

    let time = start.elapsed();
    let rate = f64::from(tasks) / time.as_secs_f64();
    let peak = peak_kib().map_or("unknown".into(), |kib| format!("{} MiB", kib / 1024));
    println!("{name:<42}{tasks:>9}{time:>10.0?}{rate:>12.0}{peak:>15}");
}

/// The most resident memory that the process has had, which only Linux tells this way.
fn peak_kib() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status.split("VmHWM:").nth(1)?.split_whitespace().next()?.parse().ok()
}
