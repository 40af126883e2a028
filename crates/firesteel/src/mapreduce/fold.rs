//! A combiner that joins two values, and so can run in a hash table before anything is sorted.

use std::cell::{Cell, RefCell};
use std::mem::needs_drop;
use std::num::NonZeroU64;
use std::sync::Arc;

use firesteel_base::Result;
use firesteel_engine::{Erases, Task};
use firesteel_mapreduce::counters;
use firesteel_shuffle::{Collector, Fold, FoldingCollector, MapOutput};
use serde::{Deserialize, Serialize};

use super::collect::Collecting;
use super::job::Feed;
use super::{Emitter, KeyOrder, Outcome, Reducer, Values};
use crate::data::{hash, weight};
use crate::pipeline::UserFn;
use crate::{Data, Key};

/// Runs a whole map task.
pub(super) trait Folds<K, V, O>: Send + Sync {
    fn run(
        &self,
        rules: &Collecting<K, V, O>,
        feed: &Feed<(K, V)>,
        task: &Task,
    ) -> Result<MapOutput>;
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub(super) struct Join<F, K, V>(UserFn<F>, std::marker::PhantomData<fn(K, V)>);

impl<F, K, V> Join<F, K, V> {
    pub fn new(function: UserFn<F>) -> Self {
        Self(function, std::marker::PhantomData)
    }
}

impl<F, K, V> Clone for Join<F, K, V> {
    fn clone(&self) -> Self {
        Self::new(self.0.clone())
    }
}

impl<K: Key, V: Data, O: KeyOrder<K>, F> Folds<K, V, O> for Join<F, K, V>
where
    F: Fn(V, V) -> V + Send + Sync + 'static,
{
    fn run(
        &self,
        rules: &Collecting<K, V, O>,
        feed: &Feed<(K, V)>,
        task: &Task,
    ) -> Result<MapOutput> {
        let (workspace, written, mut read) = (task.workspace(), Cell::new((0, 0)), 0);
        let table =
            Table { join: &self.0, rules, task, space: RefCell::default(), written: &written };
        let collector = Collector::new(rules.order.clone(), rules.options, workspace);
        let mut collector = FoldingCollector::new(table, collector, workspace)?;
        feed(&mut |batch| {
            read += batch.len() as u64;
            batch
                .drain(..)
                .try_for_each(|(key, value)| collector.collect(hash::of(&key), key, value))
        })?;
        let (output, (records, bytes)) = (collector.finish()?, written.get());
        counters::count_collected(task, bytes, &output);
        counters::COMBINE_INPUT_RECORDS.add(task, read);
        counters::COMBINE_OUTPUT_RECORDS.add(task, records);
        Ok(output)
    }
}

impl<K: Key, V: Data, O: KeyOrder<K>, F> Erases<Join<F, K, V>> for dyn Folds<K, V, O>
where
    F: Fn(V, V) -> V + Send + Sync + 'static,
{
    fn erase(join: Arc<Join<F, K, V>>) -> Arc<Self> {
        join
    }
}

/// The same as an ordinary combiner, which is the form that can be checked.
impl<K: Data, V: Data, F: Fn(V, V) -> V + Send + Sync + 'static> Reducer for Join<F, K, V> {
    type Key = K;
    type Value = V;
    type Output = (K, V);

    fn reduce(&mut self, key: &K, values: Values<K, V>, out: &mut Emitter<(K, V)>) -> Outcome {
        out.extend(self.0.call(|join| values.reduce(join))?.map(|value| (key.clone(), value)));
        Ok(())
    }
}

struct Table<'t, K: 'static, V: 'static, O: 'static, F> {
    join: &'t UserFn<F>,
    rules: &'t Collecting<K, V, O>,
    task: &'t Task,
    space: RefCell<[Vec<u8>; 2]>,
    /// The records that have left the table, and their bytes.
    written: &'t Cell<(u64, u64)>,
}

impl<K: Key, V: Data, O: KeyOrder<K>, F: Fn(V, V) -> V> Fold for Table<'_, K, V, O, F> {
    type Key = K;
    type Value = V;
    type State = V;

    fn may_bypass(&self) -> bool {
        true
    }

    #[inline(always)]
    fn equal(&self, a: &K, b: &K) -> Result<bool> {
        Ok(a == b)
    }

    #[inline(always)]
    fn start(&self, value: V) -> Result<V> {
        Ok(value)
    }

    #[inline(always)]
    fn add(&self, state: V, value: V) -> Result<V> {
        self.join.call(|join| join(state, value))
    }

    #[inline(always)]
    fn key_heap(&self, key: &K) -> usize {
        weight::heap(key)
    }

    #[inline(always)]
    fn state_heap(&self, state: &V) -> usize {
        weight::heap(state)
    }

    #[inline(always)]
    fn growth(&self, value: &V) -> usize {
        if needs_drop::<V>() { weight::heap(value) + 2 * size_of::<V>() } else { 0 }
    }

    fn encode(
        &self,
        _: NonZeroU64,
        record: (&K, &V),
        out: (&mut Vec<u8>, &mut Vec<u8>),
    ) -> Result<u32> {
        let mut space = self.space.borrow_mut();
        space.iter_mut().for_each(Vec::clear);
        let (key, value) = O::encode(record, &mut space)?;
        self.task.check_size(key.len().max(value.len()))?;
        self.written
            .update(|(records, bytes)| (records + 1, bytes + (key.len() + value.len()) as u64));
        out.0.extend_from_slice(key);
        out.1.extend_from_slice(value);
        match &self.rules.partitioner {
            Some(partitioner) => partitioner.place(record.0, self.rules.options.partitions),
            None => Ok(self.rules.by_hash(key)),
        }
    }
}
