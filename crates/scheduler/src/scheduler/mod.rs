//! The state machine. Each event changes the facts, and then the stages and slots follow.

mod attempts;
mod data;
mod dispatch;
mod executors;
mod failures;
mod gangs;
mod jobs;
mod stages;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use self::attempts::Attempt;
use self::jobs::Job;
use crate::cache::Caches;
use crate::cluster::Cluster;
use crate::queue::Queue;
use crate::shuffle::{Shuffle, Version};
use crate::stage::{Stage, StageKey};
use crate::timers::{Timer, Timers};
use crate::{Action, AttemptId, Config, Demand, Event, JobId, ShuffleId, StageId, Task};

/// Turns [`Event`]s into [`Action`]s. See the [crate's example](crate).
#[derive(Default)]
pub struct Scheduler {
    config: Config,
    now: Duration,
    actions: VecDeque<Action>,
    timers: Timers,
    cluster: Cluster,

    shuffles: BTreeMap<ShuffleId, Shuffle>,
    caches: Caches,

    jobs: BTreeMap<JobId, Job>,
    stages: BTreeMap<StageKey, Stage>,
    attempts: BTreeMap<AttemptId, Attempt>,
    /// How many result attempts run for each job, active or ended.
    undrained: BTreeMap<JobId, usize>,
    /// Stages that the current event may have affected.
    unsettled: BTreeSet<StageKey>,
    /// Stages that could use a slot.
    queue: Queue,

    version: Version,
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
    pub fn handle(&mut self, now: Duration, event: Event) {
        self.now = self.now.max(now);
        match event {
            Event::JobSubmitted(spec) => self.submit(spec),
            Event::JobCancelled { job, reason } => self.end_job(job, Err(reason)),
            Event::JobsCancelled { jobs, reason } => self.cancel(&jobs, &reason),
            Event::TaskSucceeded { attempt, digest } => self.succeed(attempt, digest),
            Event::TaskFailed { attempt, error } => self.fail(attempt, error.kind(), error),
            Event::TaskProgressed(attempt) => self.watch_attempt(attempt),
            Event::BarrierReached { attempt, round, message } => self.meet(attempt, round, message),
            Event::ExecutorAdded { executor, node, slots } => {
                self.cluster.add(executor, node, slots);
                self.watch_executor(executor);
            }
            Event::ExecutorLost { executor, reason } => self.lose_executor(executor, &reason),
            Event::Heartbeat(executor) => self.watch_executor(executor),
            Event::NodeLost { node, reason } => self.lose_node(node, &reason),
            Event::SlotsRefused { capacity, reason } => self.refuse_slots(capacity, &reason),
            Event::BlockCached { attempt, rdd, partition } => self.cache(attempt, rdd, partition),
            Event::BlockEvicted { node, rdd, partition } => self.evict(node, rdd, partition),
            Event::CacheDropped(rdd) => _ = self.caches.remove(&rdd),
            Event::ShuffleDropped(shuffle) => self.drop_shuffle(shuffle),
            Event::Tick => self.tick(),
        }
        self.settle();
        self.dispatch();
    }

    /// The next thing to do. Call it until it gives `None` after each event.
    pub fn poll_action(&mut self) -> Option<Action> {
        self.actions.pop_front()
    }

    /// When an [`Event::Tick`] is due. Only a tick times anything out, so a driver that has fallen
    /// behind can hand in the heartbeats that it has received first.
    pub fn next_deadline(&self) -> Option<Duration> {
        self.timers.next_deadline()
    }

    /// The attempt's task, from its launch until its end is reported.
    pub fn task(&self, attempt: AttemptId) -> Option<&Task> {
        self.attempts.get(&attempt).map(|attempt| &attempt.task)
    }

    /// Tells when to add executors, and when to let some go.
    pub fn demand(&self) -> Demand {
        let waiting: usize = self.ready().map(|(_, stage)| stage.backlog.len()).sum();
        let gang = self.ready().map(|(_, stage)| stage.gang_size()).max().unwrap_or(0);
        Demand { tasks: waiting + self.attempts.len(), gang }
    }

    /// Whether nothing is left of any job, stage or attempt. Shuffles and caches may be.
    pub fn is_idle(&self) -> bool {
        self.jobs.is_empty()
            && self.stages.is_empty()
            && self.attempts.is_empty()
            && self.undrained.is_empty()
            && self.queue.is_unused()
            && self.cluster.slots().free == self.cluster.slots().usable
            && self.shuffles.values().all(|shuffle| shuffle.jobs == 0 && shuffle.readers.is_empty())
    }

    /// Whether it is idle, and remembers no shuffle or cache either.
    pub fn is_empty(&self) -> bool {
        self.is_idle() && self.shuffles.is_empty() && self.caches.is_empty()
    }

    /// The stages whose inputs are complete.
    fn ready(&self) -> impl Iterator<Item = (&StageKey, &Stage)> {
        self.stages.iter().filter(|(_, stage)| stage.awaited.is_empty())
    }

    fn tick(&mut self) {
        while let Some(timer) = self.timers.pop_due(self.now) {
            match timer {
                Timer::ExecutorSilence(executor) => self.time_out_executor(executor),
                Timer::AttemptSilence(attempt) => self.time_out_attempt(attempt),
                Timer::Readmission(executor) => self.readmit(executor),
                Timer::Gang(key) => self.time_out_gang(key),
                Timer::Offer(_) => {}
            }
        }
    }

    fn start_timer(&mut self, timer: Timer, wait: Duration) {
        self.timers.set(timer, self.now.saturating_add(wait));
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
