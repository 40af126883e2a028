//! The executor processes of one machine, and the store that they share.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};
use firesteel_base::{Result, Scratch, lock};
use firesteel_scheduler::ExecutorId;

use super::channel::{Lease, Membership};
use super::child::{Child, Handle, Order};
use super::{Launcher, executor};
use crate::backend::node_workspace;
use crate::report::{Report, Uplink};
use crate::store::NodeStore;
use crate::task::Snapshot;
use crate::transfer::Directory;

/// Runs up to this size are copied between processes. Larger ones go through the page cache.
const LARGEST_COPIED_RUN: usize = 1 << 20;
/// A new process may be killed as it starts, like any other. One that never starts ends all jobs.
const TRIES_TO_START: u32 = 8;

/// How a machine's executors are set up.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Allowance {
    pub task_memory: usize,
    /// For the store, and as much again twice for each executor: for its own output and for copies.
    pub kept_memory: usize,
    pub max_record: usize,
    pub start_timeout: Duration,
}

pub struct Machine {
    pub store: Arc<NodeStore>,
    pub(super) uplink: Uplink,
    pub(super) launcher: Arc<dyn Launcher>,
    pub(super) lease: Lease,
    pub(super) start_timeout: Duration,
    /// Knows where blocks are, if there are other machines.
    pub(super) directory: Option<Arc<dyn Directory>>,
    /// `None` once it is stopping.
    children: Mutex<Option<HashMap<ExecutorId, Link>>>,
    supervisors: Mutex<Vec<JoinHandle<()>>>,
}

struct Link {
    orders: Sender<Order>,
    handle: Arc<Handle>,
}

impl Machine {
    pub fn new(
        allowance: &Allowance,
        launcher: Arc<dyn Launcher>,
        scratch: Arc<Scratch>,
        uplink: Uplink,
        cluster: Option<(Membership, Arc<dyn Directory>)>,
    ) -> Arc<Self> {
        // A reference keeps the hook in the binary, whatever the linker discards.
        std::hint::black_box(&executor::BEFORE_MAIN);
        let (membership, directory) = cluster.unzip();
        Arc::new(Self {
            store: NodeStore::new(node_workspace(allowance.kept_memory, scratch), uplink.clone()),
            uplink,
            launcher,
            lease: Lease {
                working_memory: allowance.task_memory,
                kept_memory: allowance.kept_memory.min(LARGEST_COPIED_RUN),
                copy_memory: allowance.kept_memory,
                max_record: allowance.max_record,
                scratch: Default::default(),
                membership,
            },
            start_timeout: allowance.start_timeout,
            directory,
            children: Mutex::new(Some(HashMap::new())),
            supervisors: Mutex::default(),
        })
    }

    /// Starts an executor. When it ends another takes its place, as long as there are `ids`.
    pub fn fill_slot(
        self: &Arc<Self>,
        mut ids: impl Iterator<Item = ExecutorId> + Send + 'static,
    ) -> Result<()> {
        let (machine, mut next) = (self.clone(), ids.next().map(|id| self.add(id)).transpose()?);
        let supervisor = thread::Builder::new().spawn(move || {
            while let Some((child, orders)) = next.take() {
                let id = child.id;
                let reason = child.serve(&orders);
                if lock(&machine.children).as_mut().map(|children| children.remove(&id)).is_none() {
                    return;
                }
                (machine.uplink)(Report::Lost(id, reason));
                match ids.next().map(|id| machine.add(id)).transpose() {
                    Ok(successor) => next = successor,
                    Err(error) => (machine.uplink)(Report::Failed(error)),
                }
            }
        })?;
        let mut supervisors = lock(&self.supervisors);
        supervisors.retain(|supervisor| !supervisor.is_finished());
        supervisors.push(supervisor);
        Ok(())
    }

    fn add(self: &Arc<Self>, id: ExecutorId) -> Result<(Child, Receiver<Order>)> {
        let start = || Child::start(id, self);
        let child = (1..TRIES_TO_START).fold(start(), |child, _| child.or_else(|_| start()))?;
        let (orders, received) = crossbeam_channel::unbounded();
        if let Some(children) = &mut *lock(&self.children) {
            children.insert(id, Link { orders, handle: child.handle.clone() });
        }
        (self.uplink)(Report::Added(id));
        Ok((child, received))
    }

    fn link<T>(&self, executor: ExecutorId, work: impl FnOnce(&Link) -> T) -> Option<T> {
        lock(&self.children).as_ref()?.get(&executor).map(work)
    }

    /// An order for an executor that has died is void: its loss is on the way to the scheduler.
    pub fn order(&self, executor: ExecutorId, order: Order) {
        self.link(executor, |link| link.orders.send(order).ok());
    }

    pub fn kill(&self, executor: ExecutorId) {
        self.link(executor, |link| link.handle.kill());
    }

    pub fn status(&self, executor: ExecutorId) -> Snapshot {
        self.link(executor, |link| lock(&link.handle.status).clone()).unwrap_or_default()
    }

    /// Kills all executors, and waits for their end.
    pub fn stop(&self) {
        let children = lock(&self.children).take();
        children.into_iter().flatten().for_each(|(_, link)| link.handle.kill());
        let supervisors = std::mem::take(&mut *lock(&self.supervisors));
        supervisors.into_iter().for_each(|supervisor| drop(supervisor.join()));
    }
}
