//! What the driver says about its jobs, and what that adds up to.
//!
//! ```text
//! driver -> Event -> Listener: LogWriter, the web page, the user's own
//!             |          file -> LogReader -> Event
//!             v
//!           Model -> progress, findings, status
//! ```
//!
//! A [`Model`] is a fold over events, so a live application and a saved log look the same.

pub mod console;
mod event;
mod findings;
mod log;
mod metrics;
mod model;
mod plan;
mod redact;
pub mod units;

pub use event::{
    Application, CallSite, Counters, Event, Executor, JobStart, Kind, Listener, Micros, Outcome,
    Sample, StageSample, StageStart, TaskEnd, TaskStart,
};
pub use findings::{Finding, Problem};
pub use log::{LogReader, LogWriter, VERSION};
pub use metrics::{CachedBlock, HeaviestKey, Metrics, Phases, UnsplitFile};
pub use model::{
    Attempt, CachedRdd, ExecutorRecord, Job, MemoryUse, Model, Retention, Stage, StageProgress,
    StageState, add_counters,
};
pub use plan::{Operator, PlanFormat, PlannedStage, StagePlan};
pub use redact::Redactor;
