//! Where tasks run.

mod process;
mod ray;
mod threads;

use std::sync::Arc;

use firesteel_base::{CancelFlag, Pool, Result, Scratch, Workspace};
use firesteel_scheduler::{self as scheduler, AttemptId, ExecutorId, NodeId, Scheduler};

use self::process::Product;
pub(crate) use self::process::ThisProgram;
pub use self::process::{Interpreter, Launcher, Process, serve};
pub(crate) use self::ray::Hosts;
pub use self::ray::serve_node;
use crate::driver::{Mailbox, Message};
use crate::store::StoreUpdate;
use crate::task::{Snapshot, Tallies};
use crate::work::StageCode;
use crate::{Config, Executors, TaskResult};

/// The only node of the backends that run on one machine.
pub(crate) const THIS_NODE: NodeId = NodeId(0);

/// The names of the [shared folder](crate::Driver::shared_folder) and of the one in it.
pub(crate) const SHARED: &str = "shared";
pub(crate) const PUBLISHED: &str = "published";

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

    /// The bytes of map output and cache in the memory of all nodes.
    fn kept_memory(&self) -> u64 {
        0
    }

    /// The name of a node's machine.
    fn host(&self, _node: NodeId) -> String {
        sysinfo::System::host_name().unwrap_or_else(|| "localhost".into())
    }

    /// The next news that the backend has kept for itself to pass on, given what `scheduler` now
    /// needs. The event loop asks until there is none, after each message.
    fn poll(&mut self, _scheduler: &Scheduler) -> Option<Message> {
        None
    }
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

impl StageCode {
    /// Decodes what an attempt in another process made. That may run the user's code.
    fn success(&self, (product, tallies): (Product, Tallies)) -> Result<Success> {
        let (result, digest) = match (product, self) {
            (Product::Map { digest }, _) => (None, Some(digest)),
            (Product::Result(result), Self::Result(code)) => (Some(code.receive(result)?), None),
            (Product::Result(_), Self::Map(_)) => unreachable!("only result tasks give results"),
        };
        Ok(Success { result, digest, tallies })
    }
}

/// Starts the backend that `config` names. On one machine, its executors have been announced when
/// this returns. A cluster fills in its size, and its `hosts`.
pub(crate) fn start(
    config: &mut Config,
    scratch: Arc<Scratch>,
    mailbox: Mailbox,
    hosts: Hosts,
) -> Result<Box<dyn Backend>> {
    Ok(match config.executors {
        Executors::Threads => Box::new(threads::Threads::start(config, scratch, mailbox)?),
        Executors::Processes => Box::new(process::Processes::start(config, scratch, mailbox)?),
        Executors::Ray => Box::new(ray::Ray::start(config, scratch, mailbox, hosts)?),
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
