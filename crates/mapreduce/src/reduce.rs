//! What a reducer reads.

use firesteel_base::Result;
use firesteel_engine::Task;
use firesteel_shuffle::{Groups, KeyPolicy, Records, Slice};

use crate::counters;

/// The merged records of one partition. It keeps the task's progress and its input counters.
pub struct ReduceInput<'t, P> {
    groups: Groups<P>,
    task: &'t Task,
    records: u64,
    keys: u64,
}

impl<'t, P: KeyPolicy> ReduceInput<'t, P> {
    /// Merges `slices`.
    pub fn open(order: P, slices: Vec<Slice>, task: &'t Task) -> Result<Self> {
        let bytes = slices.iter().map(Slice::size).sum();
        task.expect(bytes);
        counters::REDUCE_SHUFFLE_BYTES.add(task, bytes);
        Ok(Self {
            groups: Groups::open(order, slices, task.workspace())?,
            task,
            records: 0,
            keys: 0,
        })
    }

    /// See [`Groups::naming_keys`].
    #[must_use]
    pub fn naming_keys(self, name: impl Fn((&[u8], &[u8])) -> Result<String> + 'static) -> Self {
        Self { groups: self.groups.naming_keys(name), ..self }
    }

    /// How many distinct keys there have been.
    pub fn keys(&self) -> u64 {
        self.keys
    }

    /// Ends the reading, in which the reducer has seen so many `groups`.
    pub fn finish(self, groups: u64) {
        counters::REDUCE_INPUT_RECORDS.add(self.task, self.records);
        // Hadoop counts each record again when a reducer reads it back.
        counters::SPILLED_RECORDS.add(self.task, self.records);
        counters::REDUCE_INPUT_GROUPS.add(self.task, groups);
    }
}

impl<P: KeyPolicy> Records for ReduceInput<'_, P> {
    #[inline(always)]
    fn advance(&mut self) -> Result<bool> {
        while !self.groups.advance()? {
            if !self.groups.next_group()? {
                return Ok(false);
            }
            self.keys += 1;
        }
        self.records += 1;
        let (key, value) = self.groups.record();
        self.task.tick((2 + key.len() + value.len()) as u64).map(|()| true)
    }

    #[inline(always)]
    fn record(&self) -> (&[u8], &[u8]) {
        self.groups.record()
    }
}
