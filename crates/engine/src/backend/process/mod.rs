//! The backend that runs each task in a child process of the same binary.
//!
//! The node's store stays in the driver's process. Executors hand it their runs, and borrow slices
//! from it: small ones by value, and others as files. So killing an executor loses one attempt.

mod channel;
mod child;
mod executor;
mod launcher;

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};
use firesteel_base::{Result, Scratch, lock};
use firesteel_scheduler::{self as scheduler, AttemptId, Event, ExecutorId};

use self::channel::Lease;
use self::child::{Child, Handle, Order};
pub use self::executor::serve;
pub(crate) use self::launcher::ThisProgram;
pub use self::launcher::{Launcher, Process};
use super::{Backend, Launch, THIS_NODE, node_workspace};
use crate::Config;
use crate::driver::{Mailbox, Message};
use crate::store::{NodeStore, StoreUpdate};
use crate::task::Snapshot;

/// Runs up to this size are copied between processes. Larger ones go through the page cache.
const LARGEST_COPIED_RUN: usize = 1 << 20;
/// A new process may be killed as it starts, like any other. One that never starts ends all jobs.
const TRIES_TO_START: u32 = 8;

/// On Linux this is the running program even if its file has been replaced.
fn this_binary() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

pub(super) struct Processes {
    node: Arc<Node>,
    supervisors: Vec<JoinHandle<()>>,
}

/// What all executors of this machine share.
struct Node {
    store: Arc<NodeStore>,
    mailbox: Mailbox,
    launcher: Arc<dyn Launcher>,
    lease: Lease,
    start_timeout: Duration,
    started: AtomicU32,
    /// `None` once the backend is stopping.
    children: Mutex<Option<HashMap<ExecutorId, Link>>>,
}

struct Link {
    orders: Sender<Order>,
    handle: Arc<Handle>,
}

impl Processes {
    pub fn start(config: &Config, scratch: Arc<Scratch>, mailbox: Mailbox) -> Result<Self> {
        // A reference keeps the hook in the binary, whatever the linker discards.
        std::hint::black_box(&executor::BEFORE_MAIN);
        // Every executor may hold a copy of what the store has in memory.
        let kept = config.kept_memory() / (2 * config.slots() as usize + 1);
        let node = Arc::new(Node {
            store: NodeStore::new(node_workspace(kept, scratch), mailbox.clone()),
            mailbox,
            launcher: config.launcher.clone(),
            lease: Lease {
                working_memory: config.task_memory(),
                kept_memory: kept.min(LARGEST_COPIED_RUN),
                max_record: config.max_record,
                scratch: Default::default(),
            },
            start_timeout: config.executor_timeout,
            started: AtomicU32::new(0),
            children: Mutex::new(Some(HashMap::new())),
        });
        let mut backend = Self { node, supervisors: Vec::new() };
        for _ in 0..config.slots() {
            let (node, first) = (backend.node.clone(), backend.node.add_child()?);
            backend.supervisors.push(thread::Builder::new().spawn(move || node.supervise(first))?);
        }
        Ok(backend)
    }

    fn link<T>(&self, executor: ExecutorId, work: impl FnOnce(&Link) -> T) -> Option<T> {
        lock(&self.node.children).as_ref()?.get(&executor).map(work)
    }

    /// An order for an executor that has died is void: its loss is on the way to the scheduler.
    fn order(&self, executor: ExecutorId, order: Order) {
        self.link(executor, |link| link.orders.send(order).ok());
    }
}

impl Node {
    fn add_child(self: &Arc<Self>) -> Result<(Child, Receiver<Order>)> {
        let start = || Child::start(ExecutorId(self.started.fetch_add(1, Relaxed)), self);
        let child = (1..TRIES_TO_START).fold(start(), |child, _| child.or_else(|_| start()))?;
        let (orders, received) = crossbeam_channel::unbounded();
        if let Some(children) = &mut *lock(&self.children) {
            children.insert(child.id, Link { orders, handle: child.handle.clone() });
        }
        let added = Event::ExecutorAdded { executor: child.id, node: THIS_NODE, slots: 1 };
        self.mailbox.send(Message::Event(added));
        Ok((child, received))
    }

    /// Keeps one slot filled with a live process.
    fn supervise(self: Arc<Self>, (mut child, mut orders): (Child, Receiver<Order>)) {
        loop {
            let executor = child.id;
            let reason = child.serve(&orders);
            if lock(&self.children).as_mut().map(|children| children.remove(&executor)).is_none() {
                return;
            }
            self.mailbox.send(Message::Event(Event::ExecutorLost { executor, reason }));
            match self.add_child() {
                Ok(next) => (child, orders) = next,
                Err(error) => return self.mailbox.send(Message::BackendFailed(error)),
            }
        }
    }
}

impl Backend for Processes {
    fn launch(&mut self, launch: Launch) {
        self.order(launch.task.executor, Order::Launch(launch));
    }

    fn kill(&mut self, executor: ExecutorId, attempt: AttemptId) {
        self.order(executor, Order::Cancel(attempt));
    }

    fn kill_executor(&mut self, executor: ExecutorId) {
        self.link(executor, |link| link.handle.kill());
    }

    fn release(&mut self, task: &scheduler::Task, messages: Vec<Vec<u8>>) {
        self.order(task.executor, Order::Release(task.attempt, messages));
    }

    fn update_stores(&mut self, update: StoreUpdate) {
        self.node.store.update(update);
    }

    fn status(&self, task: &scheduler::Task) -> Snapshot {
        self.link(task.executor, |link| lock(&link.handle.status).clone()).unwrap_or_default()
    }
}

impl Drop for Processes {
    fn drop(&mut self) {
        let children = lock(&self.node.children).take();
        children.into_iter().flatten().for_each(|(_, link)| link.handle.kill());
        self.supervisors.drain(..).for_each(|supervisor| drop(supervisor.join()));
    }
}
