//! Where tasks run.

mod threads;

use firesteel_base::Result;
use firesteel_scheduler::{self as scheduler, AttemptId, ExecutorId, NodeId};

pub(crate) use self::threads::Threads;
use crate::driver::{Mailbox, Message};
use crate::{StoreUpdate, TaskCode, TaskResult};

/// Runs attempts for the driver. No call may block: news goes back through a [`Reporter`].
pub trait Backend: Send {
    /// Starts an attempt on the executor that it names. Its end must be reported.
    fn launch(&mut self, launch: Launch);

    /// Stops an attempt as soon as it can.
    fn kill(&mut self, attempt: AttemptId);

    /// Passes a decision on to the stores, before any later launch.
    fn update_stores(&mut self, update: StoreUpdate);

    /// How far a running attempt has come, from 0 to 1.
    fn progress(&self, attempt: AttemptId) -> f64;
}

/// An attempt to run.
pub struct Launch {
    /// Which one.
    pub task: scheduler::Task,
    /// Its stage's code.
    pub code: TaskCode,
}

/// A backend's way to the driver.
#[derive(Clone)]
pub struct Reporter(pub(crate) Mailbox);

impl Reporter {
    /// An executor is ready to run `slots` attempts at once.
    pub fn executor_added(&self, executor: ExecutorId, node: NodeId, slots: u32) {
        self.0.send(Message::Event(scheduler::Event::ExecutorAdded { executor, node, slots }));
    }

    /// An attempt ended. A map task has no result: its output is in its node's store.
    pub fn task_ended(&self, attempt: AttemptId, outcome: Result<Option<TaskResult>>) {
        self.0.send(Message::TaskEnded { attempt, outcome });
    }
}
