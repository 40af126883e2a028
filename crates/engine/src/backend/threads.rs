//! The backend that runs tasks on threads of the driver's own process.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};
use firesteel_base::{CancelFlag, Pool, Result, Scratch, Workspace};
use firesteel_scheduler::{AttemptId, ExecutorId, NodeId};

use super::{Backend, Launch, Reporter};
use crate::store::NodeStore;
use crate::task::Progress;
use crate::{Config, StoreUpdate, Task, TaskCode, TaskResult};

/// A task opens its narrow ancestors recursively. Only the pages that are used take memory.
const STACK_SIZE: usize = 256 << 20;
/// How long a shutdown waits for tasks that are stuck in the user's code.
const SHUTDOWN_WAIT: Duration = Duration::from_millis(500);

pub(crate) struct Threads {
    executor: Arc<Executor>,
    queue: Option<Sender<(Launch, Control)>>,
    /// Disconnects when the last thread has ended.
    threads_alive: Receiver<()>,
}

#[derive(Clone, Default)]
struct Control {
    cancel: CancelFlag,
    progress: Arc<Progress>,
}

struct Executor {
    config: Config,
    store: Arc<NodeStore>,
    kept: Pool,
    scratch: Arc<Scratch>,
    running: Mutex<HashMap<AttemptId, Control>>,
}

impl Threads {
    pub fn start(config: &Config, scratch: Arc<Scratch>, reporter: &Reporter) -> Result<Self> {
        let executor = Arc::new(Executor {
            config: config.clone(),
            store: Arc::default(),
            kept: Pool::new(config.kept_memory()),
            scratch,
            running: Mutex::default(),
        });
        let (queue, launches) = crossbeam_channel::unbounded::<(Launch, Control)>();
        let (alive, threads_alive) = crossbeam_channel::bounded(0);
        for slot in 0..config.slots() {
            let (executor, reporter) = (executor.clone(), reporter.clone());
            let (launches, alive) = (launches.clone(), alive.clone());
            let thread = thread::Builder::new().name(format!("firesteel-{slot}"));
            thread.stack_size(STACK_SIZE).spawn(move || {
                for (launch, control) in launches {
                    let attempt = launch.task.attempt;
                    let outcome = executor.run(launch, control);
                    executor.running().remove(&attempt);
                    reporter.task_ended(attempt, outcome);
                }
                drop((executor, alive));
            })?;
        }
        reporter.executor_added(ExecutorId(0), NodeId(0), config.slots());
        Ok(Self { executor, queue: Some(queue), threads_alive })
    }
}

impl Executor {
    fn running(&self) -> MutexGuard<'_, HashMap<AttemptId, Control>> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn run(
        &self,
        Launch { task: info, code }: Launch,
        control: Control,
    ) -> Result<Option<TaskResult>> {
        let workspace = Workspace {
            working: Pool::new(self.config.task_memory()),
            kept: self.kept.clone(),
            scratch: self.scratch.clone(),
            cancel: control.cancel,
        };
        let max_record = self.config.max_record;
        let task = Task::new(info, workspace, self.store.clone(), max_record, control.progress);
        task.run(|| match code {
            TaskCode::Result(code) => code.run(info.partition, &task).map(Some),
            TaskCode::Map(code) => {
                self.store.offer(info.attempt, code.run(info.partition, &task)?);
                Ok(None)
            }
        })
    }
}

impl Backend for Threads {
    fn launch(&mut self, launch: Launch) {
        let control = Control::default();
        self.executor.running().insert(launch.task.attempt, control.clone());
        let sent = self.queue.as_ref().is_some_and(|queue| queue.send((launch, control)).is_ok());
        assert!(sent, "the threads live as long as the backend");
    }

    fn kill(&mut self, attempt: AttemptId) {
        if let Some(control) = self.executor.running().get(&attempt) {
            control.cancel.cancel();
        }
    }

    fn update_stores(&mut self, update: StoreUpdate) {
        self.executor.store.update(update);
    }

    fn progress(&self, attempt: AttemptId) -> f64 {
        self.executor.running().get(&attempt).map_or(1.0, |control| control.progress.fraction())
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        self.executor.running().values().for_each(|control| control.cancel.cancel());
        self.queue = None;
        let _ = self.threads_alive.recv_timeout(SHUTDOWN_WAIT);
    }
}
