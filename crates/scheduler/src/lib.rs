//! Decides which task runs where and which attempt counts. It has no I/O, threads or clock.
//!
//! The driver feeds [`Event`]s and the time to a [`Scheduler`], and performs the [`Action`]s that
//! come out. The same events always give the same actions.
//!
//! - A **job** computes some partitions of an RDD.
//! - A **stage** is the work between two shuffles. A *map stage* writes what is missing of one
//!   shuffle, for every job that needs it; a *result stage* computes a job's partitions.
//! - A **task** is one partition of a stage, and an **attempt** is one run of it.
//! - An **executor** runs as many attempts at once as it has *slots*. It lives on a **node**,
//!   whose store keeps what the attempts wrote.
//!
//! ```
//! use std::time::Duration;
//! use firesteel_scheduler::*;
//!
//! // Two partitions of words, shuffled into one partition of counts.
//! let words = RddSpec::new(RddId(0), 2, vec![]);
//! let shuffle = Dependency::Shuffle { id: ShuffleId(0), parent: words.id };
//! let counts = RddSpec::new(RddId(1), 1, vec![shuffle]);
//!
//! let now = Duration::ZERO;
//! let mut scheduler = Scheduler::new(Config::default());
//! scheduler.handle(now, Event::ExecutorAdded { executor: ExecutorId(0), node: NodeId(0), slots: 2 });
//! scheduler.handle(now, Event::JobSubmitted(JobSpec::new(JobId(0), vec![words, counts], vec![0])));
//!
//! let mut ran = Vec::new();
//! while let Some(action) = scheduler.poll_action() {
//!     if let Action::Launch(task) = action {
//!         ran.push((task.kind, task.partition));
//!         scheduler.handle(now, Event::TaskSucceeded { attempt: task.attempt, digest: None });
//!     }
//! }
//! let map = TaskKind::Map(ShuffleId(0));
//! assert_eq!(ran, [(map, 0), (map, 1), (TaskKind::Result, 0)]);
//! assert!(scheduler.is_idle());
//! ```

mod backlog;
mod cache;
mod cluster;
mod config;
mod ids;
mod lineage;
mod protocol;
mod queue;
mod scheduler;
mod shuffle;
mod spec;
mod stage;
mod timers;

pub use config::{Config, Exclusion, Speculation};
pub use ids::{AttemptId, ExecutorId, JobId, NodeId, RddId, ShuffleId, StageId};
pub use protocol::{Action, Demand, Event, Selector, Task, TaskKind};
pub use scheduler::Scheduler;
pub use spec::{Dependency, JobSpec, MAX_PARTITIONS, Mapping, Place, Pool, RddSpec};
