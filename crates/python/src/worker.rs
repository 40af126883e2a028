//! A task inside a Python worker.

use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::rc::Rc;

use firesteel_base::Result;
use firesteel_engine::{Accumulator, Task};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::cursor::{Cursor, PartitionIterator};
use crate::error::{EngineResult, PythonResult};
use crate::template::{Forker, TemplateCommand};
use crate::value::witness;

/// What a job tells each of its tasks.
#[derive(Serialize, Deserialize)]
pub struct JobProperties {
    /// Carries the pickled updates of all Python accumulators.
    pub updates: Accumulator<Vec<ByteBuf>>,
    /// Pickled, for `firesteel._worker`.
    pub settings: ByteBuf,
}

/// The task that is running, and what has to be tidied at its end.
pub struct Worker {
    pub task: Rc<Task>,
    updates: Accumulator<Vec<ByteBuf>>,
    iterators: RefCell<Vec<Py<PartitionIterator>>>,
    /// Whether the task repeats work that has added to accumulators already.
    pub is_repeat: Cell<bool>,
}

impl Worker {
    /// Runs `work` with the interpreter set up for `task`.
    pub fn run<R>(
        task: &Rc<Task>,
        partition: u32,
        work: impl FnOnce(Python, &Rc<Self>) -> PyResult<R>,
    ) -> Result<R> {
        let JobProperties { updates, settings } =
            postcard::from_bytes(task.properties()).expect("each job has properties");
        let worker = Rc::new(Self {
            task: task.clone(),
            updates,
            iterators: RefCell::default(),
            is_repeat: Cell::new(false),
        });
        witness::begin_task(task.is_on_a_cluster());
        Python::attach(|py| {
            let module = py.import("firesteel._worker")?;
            let running = Bound::new(py, RunningTask::new(task, partition))?;
            let outcome = (module
                .call_method1("begin_task", (PyBytes::new(py, &settings), &running)))
            .and_then(|_| work(py, &worker));
            let outcome = witness::end_task(py, outcome.is_ok())
                .and(outcome)
                .and_then(|result| worker.send_updates(py).map(|()| result));
            running.get().task.take();
            if worker.iterators.take().iter().filter(|iterator| !iterator.get().close()).count() > 0
            {
                // A thread that the user left running still uses the task, so that must never go.
                std::mem::forget([worker.clone(), worker.clone()]);
            }
            module.call_method0("end_task")?;
            outcome
        })
        .for_engine()
    }

    /// Passes on what has been added to accumulators since the last call.
    pub fn send_updates(&self, py: Python) -> PyResult<()> {
        let updates = py.import("firesteel.accumulators")?.call_method0("take_updates")?;
        if let Ok(pickled) = updates.cast::<PyBytes>()
            && !self.is_repeat.get()
        {
            self.updates.add(vec![pickled.as_bytes().to_vec().into()]);
        }
        Ok(())
    }

    pub fn iterator<'py>(
        &self,
        py: Python<'py>,
        cursor: Cursor,
    ) -> PyResult<Bound<'py, PartitionIterator>> {
        let iterator = Bound::new(py, PartitionIterator::new(cursor))?;
        self.iterators.borrow_mut().push(iterator.clone().unbind());
        Ok(iterator)
    }
}

/// What `TaskContext` is made from.
#[pyclass(frozen)]
pub struct RunningTask {
    #[pyo3(get)]
    partition: u32,
    #[pyo3(get)]
    stage: u64,
    #[pyo3(get)]
    attempt_id: u64,
    #[pyo3(get)]
    attempt_number: u32,
    #[pyo3(get)]
    is_on_a_cluster: bool,
    /// Until the task ends.
    task: RefCell<Option<Rc<Task>>>,
}

// SAFETY: as for `PartitionIterator`.
unsafe impl Send for RunningTask {}
// SAFETY: as above.
unsafe impl Sync for RunningTask {}

impl RunningTask {
    fn task(&self) -> PyResult<Rc<Task>> {
        self.task.borrow().clone().ok_or_else(|| PyRuntimeError::new_err("the task has ended"))
    }

    fn new(task: &Rc<Task>, partition: u32) -> Self {
        let (stage, attempt_id, attempt_number) =
            (task.stage_id(), task.attempt_id(), task.attempt_number());
        Self {
            partition,
            stage,
            attempt_id,
            attempt_number,
            is_on_a_cluster: task.is_on_a_cluster(),
            task: RefCell::new(Some(task.clone())),
        }
    }
}

#[pymethods]
impl RunningTask {
    /// Where this node has a path of the driver's.
    fn local_copy(&self, path: PathBuf) -> PyResult<PathBuf> {
        Ok(self.task()?.local_copy(&path))
    }
    /// Waits for the gang, and gives everyone's messages.
    fn barrier(&self, message: Option<String>) -> PyResult<Vec<String>> {
        let messages = self.task()?.barrier(message.map(String::into_bytes)).in_task()?;
        Ok(messages.into_iter().map(String::from_utf8).collect::<Result<_, _>>()?)
    }
}

/// Makes this process an executor, until its driver is gone.
#[pyfunction]
pub fn serve(py: Python) -> PyResult<()> {
    Ok(py.detach(firesteel_engine::serve)?)
}

/// Makes this process a node of a cluster, until its actor is gone.
#[pyfunction]
pub fn serve_node(py: Python, template: TemplateCommand) -> PyResult<()> {
    Ok(py.detach(|| firesteel_engine::serve_node(Forker::new(template)))?)
}
