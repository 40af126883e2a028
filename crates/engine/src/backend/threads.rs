//! The backend that runs tasks on threads of the driver's own process.

use std::collections::HashMap;

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};
use firesteel_base::{CancelFlag, Error, Pool, Result, Scratch, Workspace, lock};
use firesteel_scheduler::{self as scheduler, AttemptId, Event, ExecutorId, ShuffleId};
use firesteel_shuffle::{Run, Slice};

use super::{Backend, Launch, STACK_SIZE, Success, THIS_NODE, node_workspace};
use crate::accumulator::Additions;
use crate::driver::{Mailbox, Message};
use crate::store::{CacheKey, NodeStore, Selection, StoreUpdate};
use crate::task::{Host, Output, Snapshot};
use crate::{Config, Status, StorageLevel, Task};

/// How long a shutdown waits for tasks that are stuck in the user's code.
const SHUTDOWN_WAIT: Duration = Duration::from_millis(500);

pub(super) struct Threads {
    executor: Arc<Executor>,
    queue: Option<Sender<Launch>>,
    /// Disconnects when the last thread has ended.
    threads_alive: Receiver<()>,
}

struct Executor {
    config: Config,
    store: Arc<NodeStore>,
    mailbox: Mailbox,
    running: Mutex<HashMap<AttemptId, Control>>,
}

#[derive(Default)]
struct Control {
    cancel: CancelFlag,
    status: Status,
    /// Set while the attempt waits at a barrier.
    release: Option<Sender<Vec<Vec<u8>>>>,
}

impl Control {
    fn stop(&mut self) {
        self.cancel.cancel();
        self.release = None;
    }
}

impl Threads {
    pub fn start(config: &Config, scratch: Arc<Scratch>, mailbox: Mailbox) -> Result<Self> {
        let store = NodeStore::new(
            node_workspace(config.kept_memory(), scratch),
            mailbox.uplink(THIS_NODE),
        );
        let executor = Arc::new(Executor {
            config: config.clone(),
            store,
            mailbox,
            running: Mutex::default(),
        });
        let (queue, launches) = crossbeam_channel::unbounded::<Launch>();
        let (alive, threads_alive) = crossbeam_channel::bounded(0);
        for slot in 0..config.slots() {
            let (executor, launches, alive) = (executor.clone(), launches.clone(), alive.clone());
            let thread = thread::Builder::new().name(format!("firesteel-{slot}"));
            thread.stack_size(STACK_SIZE).spawn(move || {
                executor.mailbox.claim_thread();
                for launch in launches {
                    let attempt = launch.task.attempt;
                    let outcome = executor.run(launch);
                    lock(&executor.running).remove(&attempt);
                    executor.mailbox.send(Message::TaskEnded { attempt, outcome });
                }
                drop((executor, alive));
            })?;
        }
        let added = Event::ExecutorAdded {
            executor: ExecutorId(0),
            node: THIS_NODE,
            slots: config.slots(),
        };
        executor.mailbox.send(Message::Event(added));
        Ok(Self { executor, queue: Some(queue), threads_alive })
    }
}

impl Executor {
    fn run(self: &Arc<Self>, Launch { task, code, properties }: Launch) -> Result<Success> {
        let (cancel, status) =
            self.control(task.attempt, |c| (c.cancel.clone(), c.status.clone())).expect("launched");
        let working = Pool::new(self.config.task_memory());
        let workspace = Workspace { working, cancel, ..self.store.workspace.clone() };
        let host = Box::new(SameProcess { executor: self.clone(), attempt: task.attempt });
        let (output, tallies) =
            Task::new(task, properties, workspace, host, self.config.max_record, status)
                .run(&code)?;
        Ok(match output {
            Output::Result(result) => Success { result: Some(result), digest: None, tallies },
            Output::Map(output) => {
                self.store.offer(task.attempt, output.runs);
                Success { result: None, digest: Some(output.digest), tallies }
            }
        })
    }

    fn control<T>(&self, attempt: AttemptId, work: impl FnOnce(&mut Control) -> T) -> Option<T> {
        lock(&self.running).get_mut(&attempt).map(work)
    }
}

impl Backend for Threads {
    fn launch(&mut self, launch: Launch) {
        lock(&self.executor.running).insert(launch.task.attempt, Control::default());
        let sent = self.queue.as_ref().is_some_and(|queue| queue.send(launch).is_ok());
        assert!(sent, "the threads live as long as the backend");
    }

    fn kill(&mut self, _: ExecutorId, attempt: AttemptId) {
        self.executor.control(attempt, Control::stop);
    }

    fn kill_executor(&mut self, _: ExecutorId) {
        unreachable!("threads need no heartbeats, and never time out");
    }

    fn release(&mut self, task: &scheduler::Task, messages: Vec<Vec<u8>>) {
        self.executor
            .control(task.attempt, |control| control.release.take().map(|r| r.send(messages)));
    }

    fn update_stores(&mut self, update: StoreUpdate) {
        self.executor.store.update(update);
    }

    fn kept_memory(&self) -> u64 {
        self.executor.store.workspace.kept.used() as u64
    }

    fn status(&self, task: &scheduler::Task) -> Snapshot {
        let ended = Snapshot { fraction: 1.0, ..Snapshot::default() };
        self.executor.control(task.attempt, |control| control.status.snapshot()).unwrap_or(ended)
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        lock(&self.executor.running).values_mut().for_each(Control::stop);
        self.queue = None;
        let _ = self.threads_alive.recv_timeout(SHUTDOWN_WAIT);
    }
}

struct SameProcess {
    executor: Arc<Executor>,
    attempt: AttemptId,
}

impl Host for SameProcess {
    fn fetch(&self, shuffle: ShuffleId, maps: u32, selection: Selection) -> Result<Vec<Slice>> {
        self.executor.store.fetch(shuffle, maps, &selection)
    }

    fn cached(&self, key: CacheKey) -> Result<Option<Slice>> {
        self.executor.store.cached(key)
    }

    fn cache(
        &self,
        key: CacheKey,
        level: StorageLevel,
        run: Arc<Run>,
        additions: Additions,
    ) -> Result<(Slice, bool)> {
        Ok(self.executor.store.cache(self.attempt, key, level, run, additions))
    }

    fn barrier(&self, round: u32, message: Option<Vec<u8>>) -> Result<Vec<Vec<u8>>> {
        let (release, released) = crossbeam_channel::bounded(1);
        self.executor
            .control(self.attempt, |c| c.release = c.cancel.check().ok().map(|()| release));
        let reached = Event::BarrierReached { attempt: self.attempt, round, message };
        self.executor.mailbox.send(Message::Event(reached));
        released.recv().map_err(|_| Error::cancelled())
    }

    fn entering(&self, _: &Path) {}
}
