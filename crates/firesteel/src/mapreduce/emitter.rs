//! Where mappers and reducers put their records, counts and named outputs.

use std::any::Any;
use std::collections::HashMap;

use firesteel_base::{Error, ErrorKind, Result, raise};
use firesteel_engine::{Counter, Status, Task, TaskCounters};
use firesteel_storage::AttemptOutput;

use super::{BATCH, BATCH_BYTES};
use crate::Data;
use crate::data::weight;
use crate::format::{OutputFile, OutputFormat};

/// Empties a batch of records.
pub(super) type Sink<'s, T> = dyn FnMut(&mut Vec<T>) -> Result<()> + 's;

/// Takes what a mapper, a combiner or a reducer makes. If that cannot be written, the task fails.
pub struct Emitter<'e, T> {
    batch: Vec<T>,
    batch_bytes: usize,
    emitted: u64,
    sink: &'e mut Sink<'e, T>,
    reporter: Reporter,
    counters: HashMap<String, HashMap<String, Counter>>,
    named: Named<'e>,
    open: HashMap<String, Box<dyn AnyFile>>,
}

/// A task's counters and status, which a combiner takes to another thread.
#[derive(Clone)]
pub(super) struct Reporter(TaskCounters, Status);

impl Reporter {
    pub fn of(task: &Task) -> Self {
        Self(task.counters().clone(), task.status().clone())
    }
}

/// What becomes of named outputs.
#[derive(Clone, Copy)]
pub(super) enum Named<'e> {
    /// Each is a folder, with a file of this name from this task.
    Written(&'e AttemptOutput, &'e str),
    /// The task only takes a sample.
    Dropped,
    /// A combiner runs any number of times.
    Refused,
}

trait AnyFile: Any {
    fn finish(self: Box<Self>) -> Result<u64>;
}

impl<T: 'static, F: OutputFormat<T>> AnyFile for OutputFile<T, F> {
    fn finish(self: Box<Self>) -> Result<u64> {
        OutputFile::finish(*self)
    }
}

impl<'e, T: Data> Emitter<'e, T> {
    /// Emits a record.
    #[inline(always)]
    pub fn emit(&mut self, record: T) {
        self.batch_bytes += weight::heap(&record);
        self.batch.push(record);
        if self.batch.len() == BATCH || self.batch_bytes > BATCH_BYTES {
            self.flush().unwrap_or_else(|error| raise(error));
        }
    }

    /// Emits each of `records`.
    #[inline(always)]
    pub fn extend(&mut self, records: impl IntoIterator<Item = T>) {
        records.into_iter().for_each(
            #[inline(always)]
            |record| self.emit(record),
        );
    }

    /// Adds to a counter. The job's total counts each task once, however often it was tried.
    pub fn count(&mut self, group: &str, name: &str, amount: i64) {
        if let Some(counter) = self.counters.get(group).and_then(|group| group.get(name)) {
            return counter.add(amount);
        }
        let counter = self.reporter.0.counter(group, name);
        counter.add(amount);
        self.counters.entry(group.into()).or_default().insert(name.into(), counter);
    }

    /// Sets the line that is shown beside the task's progress.
    pub fn set_status(&self, line: impl Into<String>) {
        self.reporter.1.set(line);
    }

    /// Writes a record to the named output `name`: a subfolder of the job's output, which is
    /// committed with it. The `format` that a task first gives for a name stays.
    pub fn write_to<U: 'static, F: OutputFormat<U>>(&mut self, name: &str, format: &F, record: &U) {
        self.try_write_to(name, format, record).unwrap_or_else(|error| raise(error));
    }

    fn try_write_to<U: 'static, F: OutputFormat<U>>(
        &mut self,
        name: &str,
        format: &F,
        record: &U,
    ) -> Result<()> {
        let refuse = |why| Error::new(ErrorKind::User, format_args!("the output {name:?} {why}"));
        let (attempt, file) = match self.named {
            Named::Written(attempt, file) => (attempt, file),
            Named::Dropped => return Ok(()),
            Named::Refused => return Err(refuse("cannot be written by a combiner")),
        };
        let open: &mut dyn Any = match self.open.get_mut(name) {
            Some(open) => &mut **open,
            None => {
                let new = OutputFile::create(attempt, &format!("{name}/{file}"), format)?;
                &mut **self.open.entry(name.into()).or_insert(Box::new(new))
            }
        };
        let open = open.downcast_mut::<OutputFile<U, F>>();
        open.ok_or_else(|| refuse("is written with two types of record or format"))?.write(record)
    }

    pub(super) fn new(reporter: Reporter, named: Named<'e>, sink: &'e mut Sink<'e, T>) -> Self {
        let (counters, open) = Default::default();
        let batch = Vec::with_capacity(BATCH);
        Self { batch, batch_bytes: 0, emitted: 0, sink, reporter, counters, named, open }
    }

    /// Hands on the last records, ends the named outputs, and says how many records there were.
    pub(super) fn finish(mut self) -> Result<u64> {
        self.flush()?;
        self.open.into_values().try_for_each(|file| file.finish().map(drop))?;
        Ok(self.emitted)
    }

    #[inline(never)]
    fn flush(&mut self) -> Result<()> {
        self.emitted += self.batch.len() as u64;
        self.batch_bytes = 0;
        let taken = (self.sink)(&mut self.batch);
        self.batch.clear();
        taken
    }
}
