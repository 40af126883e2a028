//! The state machine. Each event changes the facts, and then the stages and slots follow.

mod attempts;
mod jobs;
mod stages;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use self::attempts::Attempt;
use self::jobs::Job;
use crate::cluster::Cluster;
use crate::shuffle::Shuffle;
use crate::stage::{Owner, Stage, StageKey};
use crate::{Action, AttemptId, Config, Event, JobId, ShuffleId, StageId, Task};

/// Turns [`Event`]s into [`Action`]s. See the [crate's example](crate).
#[derive(Default)]
pub struct Scheduler {
    config: Config,
    actions: VecDeque<Action>,
    cluster: Cluster,

    jobs: BTreeMap<JobId, Job>,
    shuffles: BTreeMap<ShuffleId, Shuffle>,
    stages: BTreeMap<StageKey, Stage>,
    attempts: BTreeMap<AttemptId, Attempt>,
    /// How many result attempts run for each job, active or ended.
    undrained: BTreeMap<JobId, usize>,

    /// Shuffles whose map stage may have to open, close or change its owner.
    unsettled: BTreeSet<ShuffleId>,
    /// Stages that could use a slot, in the order in which they get one.
    queue: BTreeSet<(Owner, StageKey)>,

    next_rank: u64,
    next_stage: StageId,
    next_attempt: AttemptId,
}

impl Scheduler {
    /// A scheduler without executors or jobs.
    pub fn new(config: Config) -> Self {
        Self { config, ..Self::default() }
    }

    /// Takes in an event. `now` is the time since any fixed moment.
    pub fn handle(&mut self, _now: Duration, event: Event) {
        match event {
            Event::JobSubmitted(spec) => self.submit(spec),
            Event::JobCancelled { job, reason } => self.end_job(job, Err(reason)),
            Event::TaskSucceeded { attempt, .. } => self.succeed(attempt),
            Event::TaskFailed { attempt, error } => self.fail(attempt, error),
            Event::ExecutorAdded { executor, slots, .. } => self.cluster.add(executor, slots),
            Event::ExecutorLost { executor, reason } => self.lose_executor(executor, &reason),
            Event::ShuffleDropped(shuffle) => self.drop_shuffle(shuffle),
            Event::Tick => {}
        }
        self.settle();
        self.dispatch();
    }

    /// The next thing to do. Call it until it gives `None` after each event.
    pub fn poll_action(&mut self) -> Option<Action> {
        self.actions.pop_front()
    }

    /// When to send an [`Event::Tick`], if no other event comes first.
    pub fn next_deadline(&self) -> Option<Duration> {
        None
    }

    /// The attempt's task, from its launch until its end is reported.
    pub fn task(&self, attempt: AttemptId) -> Option<&Task> {
        self.attempts.get(&attempt).map(|attempt| &attempt.task)
    }

    /// Whether nothing is left of any job, stage or attempt. Map output may be.
    pub fn is_idle(&self) -> bool {
        self.jobs.is_empty()
            && self.stages.is_empty()
            && self.attempts.is_empty()
            && self.undrained.is_empty()
            && self.queue.is_empty()
            && self.shuffles.values().all(|shuffle| shuffle.jobs == 0 && shuffle.readers.is_empty())
    }

    /// Whether it is idle, and remembers no data either.
    pub fn is_empty(&self) -> bool {
        self.is_idle() && self.shuffles.is_empty()
    }

    fn emit(&mut self, action: Action) {
        self.actions.push_back(action);
    }

    fn stage(&mut self, key: StageKey) -> &mut Stage {
        self.stages.get_mut(&key).expect("only open stages are referred to")
    }

    fn shuffle(&mut self, id: ShuffleId) -> &mut Shuffle {
        self.shuffles.get_mut(&id).expect("a shuffle outlives the jobs that name it")
    }
}
