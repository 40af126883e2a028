//! Runs jobs. It joins the scheduler, the shuffle and storage, and knows no record types.
//!
//! A door describes its RDDs as a graph of [`Node`]s and [`Shuffle`]s, and each stage's code as
//! [`Work`]. The [`Driver`]'s event loop asks the scheduler what to run, and has a backend run it,
//! on threads, in child processes or on Ray. Each attempt gets a [`Task`], its way to blocks and counters.

mod accumulator;
mod backend;
mod config;
mod counters;
mod driver;
mod lineage;
mod report;
mod ship;
mod store;
mod task;
mod transfer;
mod work;

pub use accumulator::{Accumulator, Merge};
pub use backend::{Interpreter, Launcher, Process, serve, serve_node};
pub use config::{Config, Executors, parse_size};
pub use counters::{Counter, Counters, TaskCounters};
pub use driver::{Driver, JobScope, Monitoring, Series, Waiter};
pub use firesteel_scheduler::{Mapping, RddId, Selector};
pub use firesteel_ui::Address as UiAddress;
pub use lineage::{Dependency, Node, Plan, Planned, Shuffle, ShuffleRef, Step, share};
pub use ship::{Captureless, Erases, Shared, Shippable};
pub use store::StorageLevel;
pub use task::{InputPosition, Status, Task};
pub use work::{MapTask, ResultTask, Returned, Stored, TaskResult, Work};
