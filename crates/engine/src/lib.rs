//! Runs jobs. It joins the scheduler, the shuffle and storage, and knows no record types.
//!
//! A door describes its RDDs as a graph of [`Node`]s and [`Shuffle`]s, and hands the [`Driver`] the
//! code for a job's last stage. The driver's event loop asks the scheduler what to run, and has a
//! [`Backend`] run it. Each attempt gets a [`Task`], through which it reads and keeps blocks.

mod backend;
mod config;
mod driver;
mod lineage;
mod store;
mod task;

pub use backend::{Backend, Launch, Reporter};
pub use config::{Config, parse_size};
pub use driver::{Driver, StageProgress, Waiter};
pub use firesteel_scheduler::{Mapping, RddId, ShuffleId};
pub use lineage::{Dependency, Node, Plan, Planned, Shuffle, ShuffleRef};
pub use store::{Blocks, StoreUpdate};
pub use task::{InputPosition, MapTask, ResultTask, Task, TaskCode, TaskResult};
