//! Where tasks run.

mod process;
mod threads;

use std::sync::Arc;

use firesteel_base::{CancelFlag, Pool, Result, Scratch, Workspace};
use firesteel_scheduler::{self as scheduler, AttemptId, ExecutorId, NodeId};

pub(crate) use self::process::ThisProgram;
pub use self::process::{Launcher, Process, serve};
use crate::driver::Mailbox;
use crate::store::StoreUpdate;
use crate::task::{Snapshot, Tallies};
use crate::work::StageCode;
use crate::{Config, Executors, TaskResult};

/// Both backends run on one machine.
pub(crate) const THIS_NODE: NodeId = NodeId(0);

/// A task opens its narrow ancestors recursively. Only the pages that are used take memory.
pub(crate) const STACK_SIZE: usize = 256 << 20;

/// Runs attempts for the driver. No call may block: news goes back through the [`Mailbox`].
pub(crate) trait Backend: Send {
    /// Starts an attempt on the executor that it names. Its end, or the executor's, is reported.
    fn launch(&mut self, launch: Launch);

    /// Stops an attempt as soon as it can.
    fn kill(&mut self, executor: ExecutorId, attempt: AttemptId);

    /// Makes sure that an executor which fell silent stops.
    fn kill_executor(&mut self, executor: ExecutorId);

    /// Lets an attempt pass the barrier that it waits at.
    fn release(&mut self, task: &scheduler::Task, messages: Vec<Vec<u8>>);

    /// Passes a decision on to the stores, before any later launch.
    fn update_stores(&mut self, update: StoreUpdate);

    /// How far a running attempt has come.
    fn status(&self, task: &scheduler::Task) -> Snapshot;
}

pub(crate) struct Launch {
    pub task: scheduler::Task,
    pub code: StageCode,
    pub properties: Arc<[u8]>,
}

/// What the driver learns of an attempt that succeeded. Map output stays in the node's store.
pub(crate) struct Success {
    pub result: Option<TaskResult>,
    pub digest: Option<u64>,
    pub tallies: Tallies,
}

/// Starts the backend that `config` names. Its executors have been announced when this returns.
pub(crate) fn start(
    config: &Config,
    scratch: Arc<Scratch>,
    mailbox: Mailbox,
) -> Result<Box<dyn Backend>> {
    Ok(match config.executors {
        Executors::Threads => Box::new(threads::Threads::start(config, scratch, mailbox)?),
        Executors::Processes => Box::new(process::Processes::start(config, scratch, mailbox)?),
    })
}

/// A workspace for what outlives tasks. Each task gets a copy with its own memory and flag.
fn node_workspace(kept: usize, scratch: Arc<Scratch>) -> Workspace {
    Workspace {
        working: Pool::new(0),
        kept: Pool::new(kept),
        scratch,
        cancel: CancelFlag::default(),
    }
}
