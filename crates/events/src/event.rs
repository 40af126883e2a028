//! The events. Their JSON is a stored format: fields and kinds may be added, and none may change.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use firesteel_base::Site;
use serde::{Deserialize, Serialize};

use crate::{Metrics, StagePlan};

/// Microseconds: a duration, or a time on the driver's clock since the application started.
pub type Micros = u64;

/// Counters by group and name.
pub type Counters = BTreeMap<String, BTreeMap<String, i64>>;

/// Receives events in their order, on a thread of its own. Any `FnMut(&Event)` is one.
pub trait Listener: Send + 'static {
    /// Takes the next event.
    fn on_event(&mut self, event: &Event);

    /// Called when no further event is waiting: the time to flush.
    fn on_idle(&mut self) {}
}

impl<F: FnMut(&Event) + Send + 'static> Listener for F {
    fn on_event(&mut self, event: &Event) {
        self(event);
    }
}

/// Something that happened, and when.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// When the driver learnt of it.
    pub time: Micros,
    /// What it was.
    #[serde(flatten)]
    pub kind: Kind,
}

/// What can happen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    /// The first event that any listener gets.
    ApplicationStarted(Application),
    /// The last one, unless the driver crashed.
    ApplicationEnded,
    /// An executor is ready for tasks.
    ExecutorAdded(Executor),
    /// An executor died or left.
    ExecutorRemoved {
        /// The executor.
        executor: u32,
        /// Why.
        reason: String,
    },
    /// A job was submitted.
    JobStarted(JobStart),
    /// A job is over.
    JobEnded {
        /// The job.
        job: u64,
        /// How.
        #[serde(flatten)]
        outcome: Outcome,
        /// The totals of all its stages, skipped ones too.
        #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
        counters: Counters,
    },
    /// A stage's inputs are ready, and its tasks wait for slots.
    StageStarted(StageStart),
    /// A stage is over.
    StageEnded {
        /// The stage.
        stage: u64,
        /// Whether all its tasks succeeded.
        completed: bool,
    },
    /// An attempt at a task was sent to an executor.
    TaskStarted(TaskStart),
    /// An attempt is over.
    TaskEnded(Box<TaskEnd>),
    /// A cached partition is gone.
    BlockEvicted {
        /// The cached RDD.
        rdd: u64,
        /// The partition.
        partition: u32,
    },
    /// All cached partitions of an RDD are gone.
    CacheDropped {
        /// The RDD.
        rdd: u64,
    },
    /// Memory and progress, now and then while jobs run.
    Sample(Sample),
    /// This listener fell so far behind that it missed events.
    Missed {
        /// How many.
        events: u64,
    },
    /// An event of a later release.
    #[serde(other)]
    Unknown,
}

/// One run of a program: one context.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Application {
    /// The [version](crate::VERSION) of the events' format.
    pub version: u32,
    /// The release of Firesteel.
    pub release: String,
    /// Its name.
    pub name: String,
    /// Where its tasks run: `threads`, `processes` or `ray`.
    pub backend: String,
    /// When it started, in milliseconds since 1970.
    pub started_at: u64,
    /// The command line, without credentials.
    pub arguments: Vec<String>,
    /// The door's settings, without credentials.
    pub settings: BTreeMap<String, String>,
    /// The memory budget in bytes. On a cluster it grows and shrinks with the slots.
    pub memory: u64,
    /// How many slots that budget is for.
    pub slots: u32,
}

/// Something that runs tasks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Executor {
    /// Its number. A replacement gets a new one.
    pub executor: u32,
    /// The number of its machine.
    pub node: u32,
    /// The name of its machine.
    pub host: String,
    /// How many tasks it runs at once.
    pub slots: u32,
}

/// An operator's or action's name, and the line of the user's program that called it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CallSite {
    /// The operator.
    pub name: Cow<'static, str>,
    /// The source file. It is empty in a job that has no source, such as a Streaming job.
    pub file: Cow<'static, str>,
    /// The line, from 1.
    pub line: u32,
}

impl From<Site> for CallSite {
    fn from(site: Site) -> Self {
        Self { name: site.name().into(), file: site.file().into(), line: site.line() }
    }
}

impl fmt::Display for CallSite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.file {
            "" => f.write_str(&self.name),
            file => write!(f, "{} at {file}:{}", self.name, self.line),
        }
    }
}

/// A job, as it was submitted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct JobStart {
    /// Its number.
    pub job: u64,
    /// The action.
    pub site: CallSite,
    /// Its group.
    pub group: Option<String>,
    /// What the user called it.
    pub description: Option<String>,
    /// Whether it only prepares a later job, as by running map stages to measure their output.
    pub prepares: bool,
    /// The stages that it may need.
    pub plan: StagePlan,
}

/// A stage, as it started. One that repairs lost map output is a new stage.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StageStart {
    /// Its number, in the order of starting.
    pub stage: u64,
    /// The job that it was started for.
    pub job: u64,
    /// The shuffle that it writes. Without one it gives its job's result.
    pub shuffle: Option<u64>,
    /// The operator or action that it ends in.
    pub site: CallSite,
    /// How many tasks it has.
    pub tasks: u32,
}

/// An attempt, as it started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TaskStart {
    /// A number that no other attempt has.
    pub attempt: u64,
    /// Its stage.
    pub stage: u64,
    /// The partition that it computes.
    pub partition: u32,
    /// How many attempts at this task came before it.
    pub retry: u32,
    /// Where it runs.
    pub executor: u32,
    /// The lowest number that no other running attempt on that executor had: a lane in a timeline.
    pub slot: u32,
}

/// An attempt, as it ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskEnd {
    /// The attempt.
    pub attempt: u64,
    /// How.
    #[serde(flatten)]
    pub outcome: Outcome,
    /// What it did. Only an attempt that ran to its end reports that.
    #[serde(default)]
    pub metrics: Metrics,
    /// What it counted.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub counters: Counters,
}

/// How a job or an attempt ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum Outcome {
    /// Well, and its result counts.
    Succeeded,
    /// Badly.
    Failed {
        /// The cause or traceback, and then the operator and input position.
        error: String,
    },
    /// It was stopped, or a rival was quicker.
    Cancelled,
}

/// The application at one moment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sample {
    /// The bytes that running tasks have reserved for buffers and tables, on all nodes.
    pub working: u64,
    /// The bytes of map output and cache that are in memory, on all nodes.
    pub kept: u64,
    /// The stages that have running attempts.
    pub stages: Vec<StageSample>,
}

/// The running attempts of a stage, at one moment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StageSample {
    /// The stage.
    pub stage: u64,
    /// How far they have come, in tasks: two that are half done make 1.
    pub partly_done: f64,
    /// The bytes of files that they have read.
    pub input_bytes: u64,
    /// The status line of one of them.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub status: String,
}
