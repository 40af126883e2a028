//! Hollow graphs, and a scheduler that is fed by hand.

use std::collections::BTreeMap;
use std::time::Duration;

use firesteel_base::{BlockId, Error, ErrorKind, Result};
use firesteel_scheduler::*;

pub fn source(id: u64, partitions: u32) -> RddSpec {
    RddSpec::new(RddId(id), partitions, vec![])
}

pub fn narrow(id: u64, partitions: u32, parent: u64, mapping: Mapping) -> RddSpec {
    RddSpec::new(RddId(id), partitions, vec![Dependency::Narrow { parent: RddId(parent), mapping }])
}

/// Each shuffle has its parent's number.
pub fn shuffled(id: u64, partitions: u32, parents: &[u64]) -> RddSpec {
    let shuffle = |&parent| Dependency::Shuffle { id: ShuffleId(parent), parent: RddId(parent) };
    RddSpec::new(RddId(id), partitions, parents.iter().map(shuffle).collect())
}

/// A job on all partitions of the last RDD.
pub fn job(id: u64, lineage: &[RddSpec]) -> JobSpec {
    let partitions = lineage.last().map_or(0, |rdd| rdd.partitions);
    JobSpec::new(JobId(id), lineage.to_vec(), (0..partitions).collect())
}

pub fn lost(shuffle: u64, map: u32) -> ErrorKind {
    ErrorKind::Lost(BlockId::MapOutput { shuffle, map })
}

/// Tasks go by name: `s3.1` is map 1 of shuffle 3, and `j3.1` is partition 1 of job 3.
fn name(task: &Task) -> String {
    match task.kind {
        TaskKind::Map(shuffle) => format!("s{shuffle}.{}", task.partition),
        TaskKind::Result => format!("j{}.{}", task.job, task.partition),
    }
}

#[derive(Default)]
pub struct Bench {
    pub scheduler: Scheduler,
    pub now: Duration,
    pub actions: Vec<Action>,
    running: Vec<Task>,
    killed: Vec<AttemptId>,
    ended: BTreeMap<u64, Result<()>>,
}

impl Bench {
    /// Executor `n` is on node `n`, and has `slots[n]` slots.
    pub fn with(config: Config, slots: &[u32]) -> Self {
        let mut bench = Self { scheduler: Scheduler::new(config), ..Self::default() };
        (0..).zip(slots).for_each(|(id, &slots)| bench.add_executor(id, id, slots));
        bench
    }

    pub fn new(slots: &[u32]) -> Self {
        Self::with(Config::default(), slots)
    }

    pub fn send(&mut self, event: Event) {
        self.scheduler.handle(self.now, event);
        while let Some(action) = self.scheduler.poll_action() {
            match &action {
                Action::Launch(task) => self.running.push(*task),
                Action::Kill { attempt, .. } => self.killed.push(*attempt),
                Action::ExecutorTimedOut(id) => self.running.retain(|task| task.executor != *id),
                Action::JobEnded { job, result } => {
                    assert!(self.ended.insert(job.0, result.clone()).is_none());
                }
                _ => {}
            }
            self.actions.push(action);
        }
    }

    pub fn submit(&mut self, job: JobSpec) {
        self.send(Event::JobSubmitted(job));
    }

    pub fn cancel(&mut self, job: u64) {
        self.send(Event::JobCancelled { job: JobId(job), reason: Error::cancelled() });
    }

    pub fn add_executor(&mut self, executor: u32, node: u32, slots: u32) {
        let (executor, node) = (ExecutorId(executor), NodeId(node));
        self.send(Event::ExecutorAdded { executor, node, slots });
    }

    pub fn lose_executor(&mut self, executor: u32) {
        self.running.retain(|task| task.executor.0 != executor);
        let reason = Error::new(ErrorKind::ExecutorLost, "it died");
        self.send(Event::ExecutorLost { executor: ExecutorId(executor), reason });
    }

    /// Its executor must have the same number.
    pub fn lose_node(&mut self, node: u32) {
        self.running.retain(|task| task.executor.0 != node);
        let reason = Error::new(ErrorKind::ExecutorLost, "it died");
        self.send(Event::NodeLost { node: NodeId(node), reason });
    }

    /// Jumps to the next deadline, and gives the time in milliseconds.
    #[track_caller]
    pub fn tick(&mut self) -> u128 {
        self.now = self.scheduler.next_deadline().unwrap();
        self.send(Event::Tick);
        self.now.as_millis()
    }

    #[track_caller]
    pub fn executor(&self, name: &str) -> u32 {
        self.task(name).executor.0
    }

    /// The names of the attempts that run, oldest first. Killed ones end in `!`.
    pub fn running(&self) -> String {
        self.running.iter().map(|task| self.label(task)).collect::<Vec<_>>().join(" ")
    }

    fn label(&self, task: &Task) -> String {
        name(task) + if self.killed.contains(&task.attempt) { "!" } else { "" }
    }

    #[track_caller]
    pub fn task(&self, name: &str) -> Task {
        let found = self.running.iter().find(|task| self.label(task) == name);
        *found.unwrap_or_else(|| panic!("{name} is not among: {}", self.running()))
    }

    #[track_caller]
    pub fn take(&mut self, name: &str) -> AttemptId {
        let attempt = self.task(name).attempt;
        self.running.retain(|task| task.attempt != attempt);
        attempt
    }

    #[track_caller]
    pub fn succeed(&mut self, names: &str) {
        for name in names.split(' ') {
            let attempt = self.take(name);
            self.send(Event::TaskSucceeded { attempt, digest: None });
        }
    }

    #[track_caller]
    pub fn succeed_with(&mut self, name: &str, digest: u64) {
        let attempt = self.take(name);
        self.send(Event::TaskSucceeded { attempt, digest: Some(digest) });
    }

    #[track_caller]
    pub fn cache(&mut self, name: &str, rdd: u64) {
        let Task { attempt, partition, .. } = self.task(name);
        self.send(Event::BlockCached { attempt, rdd: RddId(rdd), partition });
    }

    #[track_caller]
    pub fn fail(&mut self, name: &str, kind: ErrorKind) {
        let attempt = self.take(name);
        self.send(Event::TaskFailed { attempt, error: Error::new(kind, "boom") });
    }

    pub fn count(&self, matches: impl Fn(&Action) -> bool) -> usize {
        self.actions.iter().filter(|action| matches(action)).count()
    }

    #[track_caller]
    pub fn error(&self, job: u64) -> String {
        self.ended[&job].clone().unwrap_err().to_string()
    }

    /// Lets everything succeed, and checks which jobs did and that no bookkeeping is left.
    #[track_caller]
    pub fn finish(&mut self, succeeded: &[u64]) {
        while !self.running.is_empty() {
            let attempt = self.running.remove(0).attempt;
            self.send(Event::TaskSucceeded { attempt, digest: None });
        }
        let ok = self.ended.iter().filter(|(_, result)| result.is_ok());
        assert_eq!(ok.map(|(&job, _)| job).collect::<Vec<_>>(), succeeded);
        assert_eq!(self.count(|it| matches!(it, Action::JobDrained { .. })), self.ended.len());
        assert_eq!(
            self.count(|it| matches!(it, Action::StageStarted { .. })),
            self.count(|it| matches!(it, Action::StageEnded { .. }))
        );
        assert!(self.scheduler.is_idle());
    }
}
