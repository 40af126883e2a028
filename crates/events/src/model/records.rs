//! What the model holds of each job, stage, attempt, executor and cached RDD.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{
    CachedBlock, CallSite, Counters, Executor, JobStart, Metrics, Micros, Outcome, StageSample,
    StageStart, TaskStart,
};

/// One job.
#[derive(Clone, Debug, Serialize)]
pub struct Job {
    /// Its number, action and plan.
    #[serde(flatten)]
    pub info: JobStart,
    /// When it was submitted.
    pub started: Micros,
    /// When its action began: earlier, if other jobs prepared it.
    pub action_started: Micros,
    /// When it ended.
    pub ended: Option<Micros>,
    /// How it ended.
    pub outcome: Option<Outcome>,
    /// The stages that ran for it, with those that it shared and those that prepared it.
    pub stages: Vec<u64>,
    /// Its totals, once it has ended.
    pub counters: Counters,
}

/// One stage that started.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Stage {
    /// Its number, call site and size.
    #[serde(flatten)]
    pub info: StageStart,
    /// When it started.
    pub started: Micros,
    /// When it ended.
    pub ended: Option<Micros>,
    /// Whether it ended with all tasks done.
    pub completed: bool,
    /// How many attempts are running.
    pub running: u32,
    /// How many tasks are done.
    pub succeeded: u32,
    /// How many attempts have failed.
    pub failed: u32,
    /// The sums over the tasks that are done.
    pub totals: Metrics,
    /// The counters of those tasks.
    pub counters: Counters,
    /// Attempts that have ended, in that order, as far as the [`Retention`](super::Retention)
    /// allows. The others are in [`Model::running`](super::Model::running).
    pub attempts: Vec<Attempt>,
    /// What the latest sample said of its running attempts.
    pub live: StageSample,
    #[serde(skip)]
    pub(crate) notable: Box<Notable>,
    /// How many of the remembered jobs list it.
    #[serde(skip)]
    pub(super) listed: usize,
    /// Set while only jobs that prepare another have listed it.
    #[serde(skip)]
    pub(crate) unclaimed: bool,
}

/// What findings need of a stage, however few of its attempts are retained.
#[derive(Clone, Debug, Default)]
pub(crate) struct Notable {
    pub slowest: Option<Attempt>,
    pub with_heaviest_key: Option<Attempt>,
    pub with_largest_unsplit: Option<Attempt>,
    /// The durations of evenly spaced tasks.
    pub durations: Vec<Micros>,
    /// Of the tasks that are done, one in 2 to this power is in `durations`.
    thinning: u32,
}

const MOST_DURATIONS: usize = 128;

impl Stage {
    pub(super) fn add_success(&mut self, attempt: &Attempt) {
        let notable = &mut *self.notable;
        if self.succeeded.trailing_zeros() >= notable.thinning {
            notable.durations.push(attempt.duration(0));
        }
        if notable.durations.len() == MOST_DURATIONS {
            notable.durations = notable.durations.iter().copied().step_by(2).collect();
            notable.thinning += 1;
        }
        let keep_most = |held: &mut Option<Attempt>, measure: fn(&Attempt) -> Option<u64>| {
            if measure(attempt) > held.as_ref().and_then(measure) {
                *held = Some(attempt.clone());
            }
        };
        keep_most(&mut notable.slowest, |it| Some(it.duration(0)));
        keep_most(&mut notable.with_heaviest_key, |it| {
            Some(it.metrics.heaviest_key.as_ref()?.records)
        });
        keep_most(&mut notable.with_largest_unsplit, |it| {
            Some(it.metrics.unsplit_file.as_ref()?.bytes)
        });
        self.succeeded += 1;
        self.totals += &attempt.metrics;
    }
}

/// What has become of a stage in a job's plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum StageState {
    /// It has not started, and may never if the job has failed.
    Pending,
    /// It is running.
    Running,
    /// It ran to its end.
    Done,
    /// An attempt failed, and the stage did not complete.
    Failed,
    /// It was stopped.
    Cancelled,
    /// Its output was there already, or a cache made it needless.
    Skipped,
}

/// One attempt at a task.
#[derive(Clone, Debug, Serialize)]
pub struct Attempt {
    /// Its stage, partition and executor.
    #[serde(flatten)]
    pub info: TaskStart,
    /// When it was launched.
    pub started: Micros,
    /// When it ended.
    pub ended: Option<Micros>,
    /// How it ended.
    pub outcome: Option<Outcome>,
    /// What it did, if it ran to its end.
    pub metrics: Metrics,
}

impl Attempt {
    /// How long it took, or has taken by `now`.
    pub fn duration(&self, now: Micros) -> Micros {
        self.ended.unwrap_or(now).saturating_sub(self.started)
    }
}

/// One executor.
#[derive(Clone, Debug, Serialize)]
pub struct ExecutorRecord {
    /// Its host and slots.
    #[serde(flatten)]
    pub info: Executor,
    /// When it came.
    pub added: Micros,
    /// When it went, and why.
    pub removed: Option<(Micros, String)>,
}

/// An RDD with partitions in the cache.
#[derive(Clone, Debug, Default, Serialize)]
pub struct CachedRdd {
    /// Where it was cached.
    pub site: CallSite,
    /// Its cached partitions.
    pub blocks: BTreeMap<u32, CachedBlock>,
}

/// The use of memory at one moment, in bytes on all nodes.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct MemoryUse {
    /// When.
    pub time: Micros,
    /// Reserved by running tasks.
    pub working: u64,
    /// Map output and cache.
    pub kept: u64,
    /// The budget.
    pub budget: u64,
}
