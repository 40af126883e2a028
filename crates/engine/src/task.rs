//! One attempt at a task, as the code inside it sees it.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use firesteel_base::{Error, ErrorKind, Result, Workspace, catch};
use firesteel_scheduler as scheduler;
use firesteel_shuffle::{MapOutput, Slice};

use crate::{Blocks, ShuffleRef};

/// What a result task gives to its job's [`Waiter`](crate::Waiter).
pub type TaskResult = Box<dyn Any + Send>;

/// The code of a map stage.
pub trait MapTask: Send + Sync {
    /// Computes a partition, and collects its records.
    fn run(&self, partition: u32, task: &Rc<Task>) -> Result<MapOutput>;
}

/// The code of a result stage.
pub trait ResultTask: Send + Sync {
    /// Computes a partition, and applies the action to it.
    fn run(&self, partition: u32, task: &Rc<Task>) -> Result<TaskResult>;
}

/// The code of a stage.
#[derive(Clone)]
pub enum TaskCode {
    /// It writes map output.
    Map(Arc<dyn MapTask>),
    /// It gives a result.
    Result(Arc<dyn ResultTask>),
}

/// Where in its input files a task is.
#[derive(Clone, Copy, Debug, Default)]
pub struct InputPosition {
    /// Counts the task's files from 1. It is 0 outside any file.
    file: usize,
    offset: u64,
}

/// How far a task has come, in any unit. Only the task writes it, often, so it has its own
/// cache line.
#[derive(Debug, Default)]
#[repr(align(128))]
pub(crate) struct Progress {
    done: AtomicU64,
    total: AtomicU64,
}

impl Progress {
    pub fn fraction(&self) -> f64 {
        (self.done.load(Relaxed) as f64 / self.total.load(Relaxed).max(1) as f64).min(1.0)
    }
}

/// A running attempt. It stays on the thread that runs it.
pub struct Task {
    info: scheduler::Task,
    workspace: Workspace,
    blocks: Arc<dyn Blocks>,
    max_record: usize,
    progress: Arc<Progress>,
    files: RefCell<Vec<PathBuf>>,
    position: Cell<InputPosition>,
    position_is_exact: Cell<bool>,
}

impl Task {
    pub(crate) fn new(
        info: scheduler::Task,
        workspace: Workspace,
        blocks: Arc<dyn Blocks>,
        max_record: usize,
        progress: Arc<Progress>,
    ) -> Rc<Self> {
        Rc::new(Self {
            info,
            workspace,
            blocks,
            max_record,
            progress,
            files: RefCell::default(),
            position: Cell::default(),
            position_is_exact: Cell::new(true),
        })
    }

    /// Runs `code`, and adds the input position to a failure of the user's code.
    pub(crate) fn run<T>(&self, code: impl FnOnce() -> Result<T>) -> Result<T> {
        catch(|| self.workspace.cancel.check().and_then(|()| code())).map_err(|e| self.locate(e))
    }

    /// A number that no other attempt of this driver has.
    pub fn attempt_id(&self) -> u64 {
        self.info.attempt.0
    }

    /// How many attempts at this task came before this one.
    pub fn attempt_number(&self) -> u32 {
        self.info.attempt_number
    }

    /// The task's memory and scratch space.
    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    /// The most bytes in one record.
    #[inline]
    pub fn max_record(&self) -> usize {
        self.max_record
    }

    /// Cached partitions and map output.
    pub fn blocks(&self) -> &dyn Blocks {
        &*self.blocks
    }

    /// One partition of every map task's output, in their order.
    pub fn fetch(&self, shuffle: &ShuffleRef, partition: u32) -> Result<Vec<Slice>> {
        self.blocks.fetch(shuffle.id, *shuffle.maps.get(), partition)
    }

    /// Announces `work` units of input, for the progress report.
    pub fn expect(&self, work: u64) {
        self.progress.total.fetch_add(work, Relaxed);
    }

    /// Reports `work` units done, and fails if the task is to stop. Sources call it for each record.
    #[inline(always)]
    pub fn tick(&self, work: u64) -> Result<()> {
        self.progress.done.store(self.progress.done.load(Relaxed).wrapping_add(work), Relaxed);
        self.workspace.cancel.check()
    }

    /// Notes that records will come from `file`, and gives the position of its start.
    pub fn enter_file(&self, file: &Path) -> InputPosition {
        let mut files = self.files.borrow_mut();
        files.push(file.into());
        InputPosition { file: files.len(), offset: 0 }
    }

    /// Where the record that is being worked on came from.
    #[inline(always)]
    pub fn position(&self) -> InputPosition {
        self.position.get()
    }

    /// Sets the [`position`](Self::position). The default is nowhere.
    #[inline(always)]
    pub fn set_position(&self, position: InputPosition) {
        self.position.set(position);
    }

    /// Runs `work` that may fail on an earlier record than the current one.
    #[inline(always)]
    pub fn lagging<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        struct OnFailure<'t>(&'t Task);
        impl Drop for OnFailure<'_> {
            fn drop(&mut self) {
                self.0.position_is_exact.set(false);
            }
        }
        let guard = OnFailure(self);
        let done = work()?;
        std::mem::forget(guard);
        Ok(done)
    }

    /// Adds the input position to an error of the user's code.
    pub fn locate(&self, error: Error) -> Error {
        let InputPosition { file, offset } = self.position.get();
        if error.kind() != ErrorKind::User || file == 0 {
            return error;
        }
        let at = if self.position_is_exact.get() { "at" } else { "at or before" };
        error.at_input(format_args!("{:?} {at} byte {offset}", self.files.borrow()[file - 1]))
    }
}

impl InputPosition {
    /// The same file at another offset.
    #[inline(always)]
    #[must_use]
    pub fn at(self, offset: u64) -> Self {
        Self { offset, ..self }
    }
}
