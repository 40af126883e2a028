//! The backend that runs each task in a child process of the same binary.
//!
//! The node's store stays in the parent. Executors hand it their runs, and borrow slices from it:
//! small ones by value, and others as files. So killing an executor loses one attempt.

pub(super) mod channel;
mod child;
mod executor;
mod launcher;
mod machine;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use firesteel_base::{Result, Scratch, catch};
use firesteel_scheduler::{self as scheduler, AttemptId, ExecutorId};

pub(super) use self::child::{Errand, Order, Product};
pub use self::executor::serve;
pub(crate) use self::launcher::ThisProgram;
pub use self::launcher::{Interpreter, Launcher, Process};
pub(super) use self::machine::{Allowance, Machine};
use super::{Backend, Launch, THIS_NODE};
use crate::Config;
use crate::driver::{Mailbox, Message};
use crate::store::StoreUpdate;
use crate::task::Snapshot;

/// On Linux this is the running program even if its file has been replaced.
pub(super) fn this_binary() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

pub(super) struct Processes {
    machine: Arc<Machine>,
    mailbox: Mailbox,
}

impl Processes {
    pub fn start(config: &Config, scratch: Arc<Scratch>, mailbox: Mailbox) -> Result<Self> {
        let (allowance, launcher) = (Allowance::of(config), config.launcher.clone());
        let machine = Machine::new(&allowance, launcher, scratch, mailbox.uplink(THIS_NODE), None);
        let (backend, started) = (Self { machine, mailbox }, Arc::new(AtomicU32::new(0)));
        for _ in 0..config.slots() {
            let started = started.clone();
            let ids = std::iter::repeat_with(move || ExecutorId(started.fetch_add(1, Relaxed)));
            backend.machine.fill_slot(ids)?;
        }
        Ok(backend)
    }
}

impl Allowance {
    pub fn of(config: &Config) -> Self {
        Self {
            task_memory: config.task_memory(),
            kept_memory: config.kept_memory() / (2 * config.slots() as usize + 1),
            max_record: config.max_record,
            start_timeout: config.executor_timeout,
        }
    }
}

impl Backend for Processes {
    fn launch(&mut self, Launch { task, code, properties }: Launch) {
        let (cargo, mailbox) = (code.cargo(), self.mailbox.clone());
        let done = Box::new(move |made: Result<_>| {
            let outcome = catch(|| code.success(made?));
            mailbox.send(Message::TaskEnded { attempt: task.attempt, outcome });
        });
        let errand = Errand { task, properties, code: cargo, done };
        self.machine.order(task.executor, Order::Launch(errand));
    }

    fn kill(&mut self, executor: ExecutorId, attempt: AttemptId) {
        self.machine.order(executor, Order::Cancel(attempt));
    }

    fn kill_executor(&mut self, executor: ExecutorId) {
        self.machine.kill(executor);
    }

    fn release(&mut self, task: &scheduler::Task, messages: Vec<Vec<u8>>) {
        self.machine.order(task.executor, Order::Release(task.attempt, messages));
    }

    fn update_stores(&mut self, update: StoreUpdate) {
        self.machine.store.update(update);
    }

    fn kept_memory(&self) -> u64 {
        self.machine.store.workspace.kept.used() as u64
    }

    fn status(&self, task: &scheduler::Task) -> Snapshot {
        self.machine.status(task.executor)
    }
}

impl Drop for Processes {
    fn drop(&mut self) {
        self.machine.stop();
    }
}
