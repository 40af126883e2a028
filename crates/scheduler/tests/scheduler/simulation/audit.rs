//! The driver's books. It sees every event and action, and panics at the first broken promise.

use std::collections::{BTreeMap, BTreeSet};

use firesteel_base::{BlockId, Error, ErrorKind};
use firesteel_scheduler::*;

use super::graph::{Graph, Value};

/// What a failure counts against.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Account {
    Faults(Work),
    Losses(Work),
    Fetches(u64, u32),
}

/// An RDD, the job if it is a result, and the partition unless it is a gang's.
type Work = (RddId, Option<JobId>, Option<u32>);

struct Job {
    spec: JobSpec,
    results: BTreeMap<u32, Value>,
    cancelled: bool,
    ended: bool,
}

pub struct Audit<'a> {
    graph: &'a Graph,
    config: Config,
    /// What attempts wrote, and on which node, for as long as it exists.
    pub written: BTreeMap<AttemptId, (NodeId, Value)>,
    /// What result attempts sent to the driver.
    pub returned: BTreeMap<AttemptId, Value>,
    pub accepted: BTreeMap<(ShuffleId, u32), AttemptId>,

    slots: BTreeMap<ExecutorId, (NodeId, u32)>,
    excluded: BTreeSet<ExecutorId>,
    /// Those that were on a node when it was lost.
    buried: BTreeSet<ExecutorId>,
    running: BTreeMap<AttemptId, Task>,
    killed: BTreeSet<AttemptId>,
    /// Attempts that succeeded, and await the verdict.
    succeeded: BTreeMap<AttemptId, Task>,
    /// Gang members that were announced and have yet to be launched.
    announced: Vec<Task>,
    stages: BTreeMap<StageId, RddId>,
    jobs: BTreeMap<JobId, Job>,
    charges: BTreeMap<Account, u32>,
}

impl<'a> Audit<'a> {
    pub fn new(graph: &'a Graph, config: Config) -> Self {
        Self {
            graph,
            config,
            written: BTreeMap::new(),
            returned: BTreeMap::new(),
            accepted: BTreeMap::new(),
            slots: BTreeMap::new(),
            excluded: BTreeSet::new(),
            buried: BTreeSet::new(),
            running: BTreeMap::new(),
            killed: BTreeSet::new(),
            succeeded: BTreeMap::new(),
            announced: Vec::new(),
            stages: BTreeMap::new(),
            jobs: BTreeMap::new(),
            charges: BTreeMap::new(),
        }
    }

    pub fn event(&mut self, event: &Event) {
        match event {
            Event::JobSubmitted(spec) => {
                let (spec, results) = (spec.clone(), BTreeMap::new());
                self.jobs.insert(spec.id, Job { spec, results, cancelled: false, ended: false });
            }
            Event::JobCancelled { job, .. } => self.cancel(|spec| spec.id == *job),
            Event::JobsCancelled { jobs: Selector::Tag(tag), .. } => {
                self.cancel(|spec| spec.tags.contains(tag));
            }
            Event::TaskSucceeded { attempt, .. } => {
                self.succeeded.extend(self.running.remove_entry(attempt))
            }
            Event::TaskFailed { attempt, error } => {
                self.charge(*attempt, error.kind());
                self.running.remove(attempt);
            }
            &Event::ExecutorAdded { executor, node, slots } => {
                _ = self.slots.insert(executor, (node, slots))
            }
            Event::ExecutorLost { executor, .. } => self.lose(*executor),
            Event::NodeLost { node, .. } => {
                for (executor, _) in self.slots.clone().into_iter().filter(|(_, it)| it.0 == *node)
                {
                    self.lose(executor);
                    self.buried.insert(executor);
                }
            }
            _ => {}
        }
    }

    fn cancel(&mut self, selected: impl Fn(&JobSpec) -> bool) {
        self.jobs.values_mut().for_each(|job| job.cancelled |= selected(&job.spec));
    }

    fn lose(&mut self, executor: ExecutorId) {
        self.slots.remove(&executor);
        self.excluded.remove(&executor);
        for task in self.running.clone().values().filter(|task| task.executor == executor) {
            self.charge(task.attempt, ErrorKind::ExecutorLost);
            self.running.remove(&task.attempt);
        }
    }

    pub fn charge(&mut self, attempt: AttemptId, kind: ErrorKind) {
        let Some(task) = self.running.get(&attempt).filter(|_| !self.killed.contains(&attempt))
        else {
            return;
        };
        let rdd = self.stages[&task.stage];
        let job = (task.kind == TaskKind::Result).then_some(task.job);
        let work = (rdd, job, (!self.graph[rdd].gang).then_some(task.partition));
        let account = match kind {
            ErrorKind::Lost(BlockId::MapOutput { shuffle, map }) => Account::Fetches(shuffle, map),
            ErrorKind::User => Account::Faults(work),
            _ => Account::Losses(work),
        };
        *self.charges.entry(account).or_default() += 1;
    }

    pub fn action(&mut self, action: &Action) {
        match *action {
            Action::Launch(task) => self.launch(task),
            Action::Kill { attempt, .. } => assert!(self.killed.insert(attempt), "killed twice"),
            Action::Deliver { job, partition, attempt } => {
                let task = self.commit(attempt);
                assert_eq!(
                    (task.kind, task.job, task.partition),
                    (TaskKind::Result, job, partition)
                );
                let job = self.jobs.get_mut(&job).filter(|job| !job.ended).expect("delivered late");
                assert!(
                    job.results.insert(partition, self.returned[&attempt]).is_none(),
                    "committed twice"
                );
            }
            Action::MapOutputAccepted { shuffle, map, attempt } => {
                let task = self.commit(attempt);
                assert_eq!((task.kind, task.partition), (TaskKind::Map(shuffle), map));
                assert!(!self.buried.contains(&task.executor), "accepted from a lost node");
                assert!(self.accepted.insert((shuffle, map), attempt).is_none(), "committed twice");
            }
            Action::MapOutputRevoked { shuffle, map, attempt } => {
                assert_eq!(self.accepted.remove(&(shuffle, map)), Some(attempt));
                let (intact, parent) =
                    (self.written.remove(&attempt), &self.graph[RddId(shuffle.0)]);
                assert!(intact.is_none() || parent.chancy || parent.gang, "revoked for no reason");
            }
            Action::Discard { attempt, .. } => {
                self.succeeded.remove(&attempt).expect("a second verdict");
                self.written.remove(&attempt);
            }
            Action::GangStarted(ref members) => {
                let partitions = self.graph[self.stages[&members[0].stage]].spec.partitions;
                assert!(
                    members.iter().map(|task| task.partition).eq(0..partitions),
                    "part of a gang"
                );
                self.announced.extend(members);
            }
            Action::ExecutorTimedOut(executor) => self.lose(executor),
            Action::ExecutorExcluded(executor) => assert!(self.excluded.insert(executor)),
            Action::ExecutorReadmitted(executor) => _ = self.excluded.remove(&executor),
            Action::StageStarted { stage, rdd, .. } => {
                assert!(self.stages.insert(stage, rdd).is_none())
            }
            Action::StageEnded { stage, .. } => assert!(self.stages.remove(&stage).is_some()),
            Action::JobEnded { job, ref result } => self.end(job, result.as_ref().err()),
            Action::JobDrained { job } => {
                assert!(self.jobs.remove(&job).is_some_and(|job| job.ended), "drained out of turn");
                let ours = |task: &Task| task.job == job && task.kind == TaskKind::Result;
                assert!(!self.running.values().any(ours), "drained too early");
            }
            _ => {}
        }
    }

    fn launch(&mut self, task: Task) {
        let busy = self.running.values().filter(|other| other.executor == task.executor).count();
        assert!(busy < self.slots[&task.executor].1 as usize, "launched without a slot");
        assert!(!self.excluded.contains(&task.executor), "launched on an excluded executor");
        assert!(!self.jobs[&task.job].ended, "launched for an ended job");
        if let TaskKind::Map(shuffle) = task.kind {
            assert!(!self.accepted.contains_key(&(shuffle, task.partition)), "run for no reason");
        }
        if self.graph[self.stages[&task.stage]].gang {
            assert_eq!(self.announced.remove(0), task);
        }
        assert!(self.running.insert(task.attempt, task).is_none());
    }

    fn commit(&mut self, attempt: AttemptId) -> Task {
        assert!(!self.killed.contains(&attempt), "a killed attempt committed");
        self.succeeded.remove(&attempt).expect("committed twice, or without success")
    }

    fn end(&mut self, job: JobId, error: Option<&Error>) {
        let Job { spec, results, cancelled, ended } = &self.jobs[&job];
        assert!(!ended, "ended twice");
        let rdd = spec.lineage.last().unwrap().id;
        let coins = results.values().fold(0, |coins, value| coins | value.heads);
        let model = self.graph.model(rdd, coins);
        assert!(results.iter().all(|(&n, &value)| value == model[n as usize]), "wrong result");

        let reached = |limit, class: fn(&Account) -> bool| {
            self.charges.iter().any(|(account, &count)| class(account) && count >= limit)
        };
        let Config { max_attempts, max_attempts_lost, .. } = self.config;
        let justified = match error.map(Error::kind) {
            None => results.keys().eq(&spec.partitions),
            Some(ErrorKind::Cancelled) => *cancelled,
            Some(ErrorKind::Invalid) => spec.lineage.iter().any(|rdd| rdd.barrier),
            Some(_) if error.is_some_and(|error| error.cause().contains("differently")) => {
                self.graph[rdd].chancy && !results.is_empty()
            }
            Some(ErrorKind::User) => reached(max_attempts, |it| matches!(it, Account::Faults(_))),
            Some(ErrorKind::Lost(BlockId::MapOutput { .. })) => {
                reached(max_attempts_lost, |it| matches!(it, Account::Fetches(..)))
            }
            Some(_) => reached(max_attempts_lost, |it| matches!(it, Account::Losses(_))),
        };
        assert!(justified, "ended for no reason: {error:?}");
        self.jobs.get_mut(&job).unwrap().ended = true;
    }

    /// What must hold once an event's actions are all done.
    pub fn pause(&self) {
        assert!(self.announced.is_empty(), "part of a gang");
        assert!(self.excluded.len() < self.slots.len().max(1), "the last executor is excluded");
        assert!(self.jobs.values().all(|job| job.ended || !job.cancelled), "a cancelled job lives");
    }

    pub fn is_busy(&self) -> bool {
        !self.jobs.is_empty() || !self.running.is_empty()
    }

    pub fn close(&self) {
        assert!(self.succeeded.is_empty(), "no verdict on {:?}", self.succeeded);
        assert!(self.stages.is_empty(), "a stage never ended");
    }

    pub fn rdd_of(&self, task: &Task) -> RddId {
        self.stages[&task.stage]
    }
}
