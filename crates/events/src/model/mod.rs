//! The state that events add up to.

mod fold;
mod progress;
mod records;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use firesteel_base::Result;

pub use self::fold::add_counters;
pub use self::progress::StageProgress;
pub use self::records::{Attempt, CachedRdd, ExecutorRecord, Job, MemoryUse, Stage, StageState};
use crate::{Application, LogReader, Micros, Outcome, PlannedStage};

/// How much a [`Model`] remembers. Beyond that the oldest goes, but nothing that still runs.
#[derive(Clone, Copy, Debug)]
pub struct Retention {
    /// Jobs, and also executors that have gone.
    pub jobs: usize,
    /// Operators in the plans of those jobs.
    pub operators: usize,
    /// Attempts that have ended. Stages keep their totals without them.
    pub attempts: usize,
}

impl Retention {
    /// Enough for status, progress and findings.
    pub const SUMMARY: Self = Self { jobs: 1000, operators: 20_000, attempts: 0 };
}

impl Default for Retention {
    fn default() -> Self {
        Self { jobs: 1000, operators: 200_000, attempts: 250_000 }
    }
}

/// An application, as far as its events have told. Feed it with [`apply`](Self::apply).
#[derive(Clone, Debug, Default)]
pub struct Model {
    /// Its name and settings.
    pub application: Application,
    /// The time of the latest event.
    pub now: Micros,
    /// Whether it has ended in good order.
    pub ended: bool,
    /// How many events never arrived.
    pub missed: u64,
    /// Executors by number.
    pub executors: BTreeMap<u32, ExecutorRecord>,
    /// Jobs by number.
    pub jobs: BTreeMap<u64, Job>,
    /// The stages that have started, by number.
    pub stages: BTreeMap<u64, Stage>,
    /// The running attempts, by number.
    pub running: BTreeMap<u64, Attempt>,
    /// What is in the cache, by RDD.
    pub cache: BTreeMap<u64, CachedRdd>,
    /// Memory over time: at most 2,048 points, which keep the peaks when they are thinned.
    pub memory: Vec<MemoryUse>,
    retention: Retention,
    active_jobs: BTreeSet<u64>,
    /// The latest stage that wrote each shuffle.
    writers: HashMap<u64, u64>,
    /// The stages that hold attempts.
    detailed: BTreeSet<u64>,
    attempts_held: usize,
    operators_held: usize,
    /// The least time between points of `memory`.
    memory_step: Micros,
}

impl Model {
    /// An empty model. The default one has the default retention.
    pub fn new(retention: Retention) -> Self {
        Self { retention, ..Self::default() }
    }

    /// The model of the event log at `path`.
    pub fn from_log(path: &Path) -> Result<Self> {
        let mut model = Self::default();
        LogReader::open(path)?.try_for_each(|event| event.map(|event| model.apply(&event)))?;
        Ok(model)
    }

    /// The jobs that have not ended.
    pub fn active_jobs(&self) -> impl Iterator<Item = &Job> {
        self.active_jobs.iter().filter_map(|job| self.jobs.get(job))
    }

    /// The stages that ran for `job`.
    pub fn stages_of<'m>(&'m self, job: &'m Job) -> impl DoubleEndedIterator<Item = &'m Stage> {
        job.stages.iter().filter_map(|stage| self.stages.get(stage))
    }

    /// For each stage in `job`'s plan, its state, and the latest stage that ran it for the job.
    pub fn states<'m>(&'m self, job: &'m Job) -> Vec<(StageState, Option<&'m Stage>)> {
        let runs: HashMap<_, _> = self.stages_of(job).map(|run| (run.info.shuffle, run)).collect();
        let planned = &job.info.plan.stages;
        let mut awaited = vec![false; planned.len()];
        let mut states = Vec::new();
        for (at, stage) in planned.iter().enumerate().rev() {
            let run = runs.get(&stage.shuffle).copied();
            let is_awaited = match at + 1 == planned.len() {
                true => job.outcome != Some(Outcome::Succeeded),
                false => awaited[at] && !self.has_output(stage),
            };
            let state = match run {
                Some(Stage { ended: None, .. }) => StageState::Running,
                Some(Stage { completed: true, .. }) => StageState::Done,
                Some(Stage { failed: 0, .. }) => StageState::Cancelled,
                Some(_) => StageState::Failed,
                None if is_awaited => StageState::Pending,
                None => StageState::Skipped,
            };
            for &parent in stage.parents.iter().filter(|&&parent| parent < at) {
                awaited[parent] |= state == StageState::Pending;
            }
            states.push((state, run));
        }
        states.reverse();
        states
    }

    /// How many tasks the executors could run at once, at `time`.
    pub fn slots_at(&self, time: Micros) -> u64 {
        self.executors_at(time).map(|executor| u64::from(executor.info.slots)).sum()
    }

    /// The memory budget of all nodes, at `time`.
    pub fn budget_at(&self, time: Micros) -> u64 {
        match (self.slots_at(time), self.application.slots) {
            (0, _) | (_, 0) => self.application.memory,
            (now, first) => self.application.memory.saturating_mul(now) / u64::from(first),
        }
    }

    fn executors_at(&self, time: Micros) -> impl Iterator<Item = &ExecutorRecord> {
        self.executors.values().filter(move |executor| {
            executor.added <= time && executor.removed.as_ref().is_none_or(|(at, _)| *at > time)
        })
    }

    fn has_output(&self, stage: &PlannedStage) -> bool {
        let writer = stage.shuffle.and_then(|shuffle| self.stages.get(self.writers.get(&shuffle)?));
        writer.is_some_and(|writer| writer.completed)
    }
}
