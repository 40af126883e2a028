//! One attempt at a task, as the code inside it sees it.

mod host;
mod metrics;
mod status;

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use firesteel_base::meter::{self, Phase};
use firesteel_base::{Error, ErrorKind, Result, Workspace};
use firesteel_events::{CachedBlock, Metrics};
use firesteel_scheduler::{self as scheduler, RddId};
use firesteel_shuffle::{KeyRange, MapOutput, Records, Run, Slice};
use firesteel_storage::ClusterNode;
use serde::{Deserialize, Serialize};

pub(crate) use self::host::Host;
pub(crate) use self::status::Snapshot;
pub use self::status::Status;
use crate::accumulator::{Additions, collect_additions};
use crate::backend::STACK_SIZE;
use crate::store::{CacheKey, Selection};
use crate::work::StageCode;
use crate::{Counter, Counters, ShuffleRef, StorageLevel, TaskCounters, TaskResult};

/// The stack that is left for the innermost operators and the user's functions.
const STACK_MARGIN: usize = 8 << 20;

/// What an attempt made.
pub(crate) enum Output {
    Map(MapOutput),
    Result(TaskResult),
}

/// What an attempt counted. It takes effect only if the attempt is the one that is accepted.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Tallies {
    pub counters: Counters,
    pub additions: Additions,
    #[serde(with = "metrics::as_json")]
    pub metrics: Box<Metrics>,
}

/// Where in its input files a task is.
#[derive(Clone, Copy, Debug, Default)]
pub struct InputPosition {
    /// Counts the task's files from 1. It is 0 outside any file.
    file: usize,
    offset: u64,
}

/// A running attempt. It stays on the thread that runs it.
pub struct Task {
    info: scheduler::Task,
    properties: Arc<[u8]>,
    workspace: Workspace,
    host: Box<dyn Host>,
    max_record: usize,
    status: Status,
    counters: TaskCounters,
    /// What was added for blocks that are not kept. It counts with whatever they went into.
    unkept: RefCell<Additions>,
    /// What it has read from the cache and put there.
    cache_use: RefCell<Metrics>,
    barriers_passed: Cell<u32>,
    files: RefCell<Vec<PathBuf>>,
    position: Cell<InputPosition>,
    /// Where the last file that was read to its end had its last record.
    last_position: Cell<InputPosition>,
    position_is_exact: Cell<bool>,
    may_read_ahead: Cell<bool>,
    stack_base: usize,
}

impl Task {
    pub(crate) fn new(
        info: scheduler::Task,
        properties: Arc<[u8]>,
        workspace: Workspace,
        host: Box<dyn Host>,
        max_record: usize,
        status: Status,
    ) -> Rc<Self> {
        status.watch(&workspace.working);
        Rc::new(Self {
            info,
            properties,
            workspace,
            host,
            max_record,
            status,
            counters: TaskCounters::default(),
            unkept: RefCell::default(),
            cache_use: RefCell::default(),
            barriers_passed: Cell::new(0),
            files: RefCell::default(),
            position: Cell::default(),
            last_position: Cell::default(),
            position_is_exact: Cell::new(true),
            may_read_ahead: Cell::new(true),
            stack_base: stack_address(),
        })
    }

    /// Runs the attempt. This is all that an executor does, on a thread or in a process.
    pub(crate) fn run(self: Rc<Self>, code: &StageCode) -> Result<(Output, Tallies)> {
        self.workspace.cancel.check()?;
        let partition = self.info.partition;
        let work = || match code {
            StageCode::Map(code) => code.run_map(partition, &self).map(Output::Map),
            StageCode::Result(code) => code.run_result(partition, &self).map(Output::Result),
        };
        let (outcome, times) = self.status.meter().measure(|| collect_additions(work));
        let (output, mut additions) = outcome.map_err(|error| self.locate(error))?;
        let metrics = self.metrics(code, &output, &times).into();
        additions.extend(self.unkept.take());
        Ok((output, Tallies { counters: self.counters.totals(), additions, metrics }))
    }

    /// A number that no other attempt of this driver has.
    pub fn attempt_id(&self) -> u64 {
        self.info.attempt.0
    }

    /// The number of the task's stage.
    pub fn stage_id(&self) -> u64 {
        self.info.stage.0
    }

    /// What the door put in the [scope](crate::JobScope::properties) of a job that needs this task.
    pub fn properties(&self) -> &[u8] {
        &self.properties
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

    /// Fails if a record of so many bytes is over the limit.
    #[inline(always)]
    pub fn check_size(&self, bytes: usize) -> Result<()> {
        #[cold]
        fn too_large(bytes: usize, limit: usize) -> Error {
            let cause =
                format_args!("a record of {bytes} bytes is over the limit of {limit} (max_record)");
            Error::new(ErrorKind::User, cause)
        }
        if bytes > self.max_record { Err(too_large(bytes, self.max_record)) } else { Ok(()) }
    }

    /// The counter of this group and name. Keep it rather than look it up for each record.
    pub fn counter(&self, group: &str, name: &str) -> Counter {
        self.counters.counter(group, name)
    }

    /// All counters, for another thread that works for this task.
    pub fn counters(&self) -> &TaskCounters {
        &self.counters
    }

    /// Sets the line that is shown beside the task's progress.
    pub fn set_status(&self, line: impl Into<String>) {
        self.status.set(line);
    }

    /// The status, for another thread that works for this task.
    pub fn status(&self) -> &Status {
        &self.status
    }

    /// One partition of every map task's output, in their order. Empty slices are left out.
    pub fn fetch(&self, shuffle: &ShuffleRef, partition: u32) -> Result<Vec<Slice>> {
        self.fetch_range(shuffle, partition..partition + 1)
    }

    /// Several partitions of every map task's output.
    pub fn fetch_range(&self, shuffle: &ShuffleRef, partitions: Range<u32>) -> Result<Vec<Slice>> {
        let _fetching = meter::time(Phase::Fetch);
        self.host.fetch(shuffle.id, *shuffle.maps.get(), Selection::of(partitions))
    }

    /// Of the sorted runs of every map task, parts that have all of these `keys`, and maybe more.
    pub fn fetch_keys(&self, shuffle: &ShuffleRef, keys: KeyRange) -> Result<Vec<Slice>> {
        let _fetching = meter::time(Phase::Fetch);
        self.host.fetch(shuffle.id, *shuffle.maps.get(), Selection { partitions: 0..1, keys })
    }

    /// Whether other tasks may run on other machines.
    pub fn is_on_a_cluster(&self) -> bool {
        ClusterNode::is_entered()
    }

    /// Where this node has the driver's `path`. Only what lies in the driver's
    /// [shared folder](crate::Driver::shared_folder) is anywhere else.
    pub fn local_copy(&self, path: &Path) -> PathBuf {
        ClusterNode::copy_of(path).unwrap_or_else(|| path.into())
    }

    /// A partition of a persisted RDD: from the node's store, or else from `compute`.
    ///
    /// What `compute` adds to accumulators goes with the block. It would be lost if this attempt
    /// failed later and the next one found the block.
    pub fn cached(
        &self,
        rdd: RddId,
        partition: u32,
        level: StorageLevel,
        compute: impl FnOnce() -> Result<Arc<Run>>,
    ) -> Result<Slice> {
        let key = CacheKey { rdd, partition };
        let fetching = meter::time(Phase::Fetch);
        if let Some(block) = self.host.cached(key)? {
            self.cache_use.borrow_mut().cache_read_bytes += block.size();
            return Ok(block);
        }
        drop(fetching);
        let outer = self.unkept.take();
        let (run, mut additions) = collect_additions(compute)?;
        additions.extend(self.unkept.replace(outer));
        let (bytes, on_disk) = (run.size(), run.path().is_some());
        let (block, kept) = self.host.cache(key, level, run, additions.clone())?;
        let mut cache_use = self.cache_use.borrow_mut();
        cache_use.cache_written_bytes += bytes;
        if kept {
            cache_use.cached.push(CachedBlock { rdd: rdd.0, partition, bytes, on_disk });
        } else {
            self.unkept.borrow_mut().extend(additions);
        }
        Ok(block)
    }

    /// Waits until every task of this barrier stage has come here, and gives their messages.
    pub fn barrier(&self, message: Option<Vec<u8>>) -> Result<Vec<Vec<u8>>> {
        self.host.barrier(self.barriers_passed.replace(self.barriers_passed.get() + 1), message)
    }

    /// Announces `work` units of input, for the progress report.
    pub fn expect(&self, work: u64) {
        self.status.expect(work);
    }

    /// Reports `work` units done, and fails if the task is to stop. Sources call it for each record.
    #[inline(always)]
    pub fn tick(&self, work: u64) -> Result<()> {
        self.status.advance(work);
        self.workspace.cancel.check()
    }

    /// Fails if the stack is nearly used up. Call it at each step of a recursion over lineage.
    #[inline]
    pub fn check_depth(&self) -> Result<()> {
        if self.stack_base.abs_diff(stack_address()) > STACK_SIZE - STACK_MARGIN {
            return Err(Error::invalid("a stage has too many steps; cut it with a checkpoint"));
        }
        Ok(())
    }

    /// The next of some stored records, counted as progress.
    #[inline(always)]
    pub fn next_record<'r>(
        &self,
        records: &'r mut impl Records,
    ) -> Result<Option<(&'r [u8], &'r [u8])>> {
        if !records.advance()? {
            return Ok(None);
        }
        let (key, value) = records.record();
        self.tick((2 + key.len() + value.len()) as u64).map(|()| Some((key, value)))
    }

    /// Notes that records will come from `file`, and gives the position of its start.
    pub fn enter_file(&self, file: &Path) -> InputPosition {
        self.host.entering(file);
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

    /// Notes that a file has no more records.
    pub fn leave_file(&self) {
        if self.position.get().file > 0 {
            self.last_position.set(self.position.take());
        }
    }

    /// Whether records may be computed before they are asked for.
    pub fn may_read_ahead(&self) -> bool {
        self.may_read_ahead.get()
    }

    /// For a task that stops early: looking for one record more might never end.
    pub fn forbid_reading_ahead(&self) {
        self.may_read_ahead.set(false);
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
        let InputPosition { file, offset } = match self.position.get() {
            InputPosition { file: 0, .. } if !self.position_is_exact.get() => {
                self.last_position.get()
            }
            current => current,
        };
        if error.kind() != ErrorKind::User || file == 0 {
            return error;
        }
        let at = if self.position_is_exact.get() { "at" } else { "at or before" };
        error.at_input(format_args!("{:?} {at} byte {offset}", self.files.borrow()[file - 1]))
    }
}

#[inline(always)]
fn stack_address() -> usize {
    let local = 0u8;
    std::ptr::from_ref(&local).addr()
}

impl InputPosition {
    /// The same file at another offset.
    #[inline(always)]
    #[must_use]
    pub fn at(self, offset: u64) -> Self {
        Self { offset, ..self }
    }
}
