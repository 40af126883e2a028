//! Running a reducer, in a reduce task or as a combiner.

use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use firesteel_base::{Error, Result, Site};
use firesteel_engine::{Erases, Shared, Task};
use firesteel_mapreduce::{MapOutputs, ReduceInput, counters};
use firesteel_shuffle::{RangeBounds, Records, Slice};
use serde::{Deserialize, Serialize};

use super::job::Emits;
use super::keys::Grouping;
use super::values::{Entry, Refill, for_each_group};
use super::{BATCH, BATCH_BYTES, Emitter, KeyOrder, Reducer};
use crate::Data;
use crate::data::codec;

/// Any [`Reducer`] from `K` and `V` to `T`.
pub(super) trait Reduces<K, V, T>: Send + Sync {
    /// Reduces all records, and says how many groups they were.
    fn run(&self, records: &mut Refill<K, V>, out: &mut Emitter<T>) -> Result<u64>;
}

/// A reducer, and where it was given.
#[derive(Serialize, Deserialize)]
pub(super) struct Given<R>(pub R, pub Site);

impl<R: Reducer> Reduces<R::Key, R::Value, R::Output> for Given<R> {
    fn run(
        &self,
        records: &mut Refill<R::Key, R::Value>,
        out: &mut Emitter<R::Output>,
    ) -> Result<u64> {
        let (mut reducer, site) = (self.0.clone(), self.1);
        site.run(|| reducer.setup(out).map_err(Error::user))?;
        let groups = for_each_group(records, |key, values| {
            site.run(|| reducer.reduce(key, values, out).map_err(Error::user))
        })?;
        site.run(|| reducer.cleanup(out).map_err(Error::user)).map(|()| groups)
    }
}

impl<R: Reducer> Erases<Given<R>> for dyn Reduces<R::Key, R::Value, R::Output> {
    fn erase(reducer: Arc<Given<R>>) -> Arc<Self> {
        reducer
    }
}

/// Decodes sorted records a batch at a time, and marks where groups start.
pub(super) fn decode<K: Data, V: Data, O: KeyOrder<K>>(
    order: &O,
    grouping: Option<&dyn Grouping<K, V>>,
    records: &mut impl Records,
    mut left: u64,
) -> impl FnMut(&mut VecDeque<Entry<K, V>>) -> Result<()> {
    let (mut last_bytes, mut last_key) = (None::<Vec<u8>>, None);
    move |batch| {
        let mut bytes = 0;
        while batch.len() < BATCH && bytes < BATCH_BYTES && left > 0 {
            if !records.advance()? {
                left = 0;
                break;
            }
            left -= 1;
            let record = records.record();
            bytes += record.0.len() + record.1.len();
            let starts_group = match &last_bytes {
                Some(last) => last != record.0 && !order.equal(last, record.0)?,
                None => true,
            };
            if starts_group {
                record.0.clone_into(last_bytes.get_or_insert_default());
            }
            let (key, value) = O::decode(record)?;
            batch.push_back(Entry { starts_group, key, value });
        }
        if let Some(grouping) = grouping {
            grouping.join_all(last_key.as_ref(), batch.make_contiguous())?;
            last_key = batch.back().map(|entry| entry.key.clone());
        }
        Ok(())
    }
}

/// A job's reducer, with the rules by which it sees groups.
#[derive(Clone, Serialize, Deserialize)]
#[serde(bound = "O: KeyOrder<K>")]
pub(super) struct Reduction<K: 'static, V: 'static, T: 'static, O> {
    pub order: O,
    pub grouping: Option<Shared<dyn Grouping<K, V>>>,
    pub reducer: Shared<dyn Reduces<K, V, T>>,
}

impl<K: Data, V: Data, T: Data, O: KeyOrder<K>> Reduction<K, V, T, O> {
    pub fn run(
        &self,
        slices: Vec<Slice>,
        task: &Task,
        limit: u64,
        mut out: Emitter<T>,
    ) -> Result<()> {
        let mut records = ReduceInput::open(self.order.clone(), slices, task)?
            .naming_keys(|record| Ok(codec::describe(&O::decode::<V>(record)?.0)));
        let mut decoded = decode(&self.order, self.grouping.as_deref(), &mut records, limit);
        let groups = self.reducer.run(&mut decoded, &mut out)?;
        drop(decoded);
        records.finish(groups);
        out.finish().map(|emitted| counters::count_reduce(task, emitted))
    }
}

/// The reduce tasks of a job.
#[derive(Serialize, Deserialize)]
#[serde(bound = "O: KeyOrder<K>")]
pub(super) struct Reducing<K: 'static, V: 'static, T: 'static, O> {
    pub reduction: Reduction<K, V, T, O>,
    pub maps: MapOutputs,
    /// Under a total order, map output has one partition, of which each task cuts out its range.
    pub bounds: Option<RangeBounds>,
}

impl<K: Data, V: Data, T: Data, O: KeyOrder<K>> Emits<T> for Reducing<K, V, T, O> {
    fn run(
        &self,
        partition: u32,
        task: &Rc<Task>,
        limit: Option<u64>,
        out: Emitter<T>,
    ) -> Result<()> {
        let slices = match &self.bounds {
            None => self.maps.fetch(task, partition)?,
            Some(bounds) => {
                let runs = self.maps.fetch(task, 0)?;
                bounds.cut(&self.reduction.order, runs, partition, task.workspace())?
            }
        };
        self.reduction.run(slices, task, limit.unwrap_or(u64::MAX), out)
    }
}
