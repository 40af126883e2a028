//! Sorts. All are stable, and give partitions that follow one another in order.

use std::cmp::Ordering;
use std::marker::PhantomData;

use firesteel_base::{Result, Site};
use firesteel_engine::{Driver, Plan, Planned, ResultTask, Shared};
use firesteel_shuffle::{
    ByBytes, Collector, CollectorOptions, KeyPolicy, Merger, Order, RangeBounds, Sample, Slice,
};

use super::exchange::{Encoded, MOST_PARTITIONS_FOR_A_SLOT, partitions_for};
use super::{Rdd, at_least_one};
use crate::data::codec;
use crate::pipeline::{Cursor, State, UserFn, code, cursor};
use crate::{Data, Pipeline, SortKey};
use serde::{Deserialize, Serialize};

/// In each run. A task reads up to an eighth more than its share to find its ends.
pub(crate) const FENCES_FOR_A_PARTITION: u32 = 8;
pub(crate) const SAMPLES_FOR_A_PARTITION: usize = 256;
pub(crate) const MOST_SAMPLES: usize = 1 << 18;

impl<T: Data, P: Pipeline<Item = T>> Rdd<T, P> {
    /// The records in ascending order.
    #[track_caller]
    pub fn sort(&self) -> Rdd<T, impl Pipeline<Item = T> + use<T, P>>
    where
        T: SortKey,
    {
        let site = Site::here("sort");
        self.as_keys(site).sort_at(site, ByKey, ByBytes).keys_at(site)
    }

    /// The records in the order of the key that `f` gives each.
    ///
    /// ```
    /// use std::cmp::Reverse;
    ///
    /// # let context = firesteel::Context::new()?;
    /// let scores = context.parallelize([('b', 1.5), ('c', 9.0), ('a', 1.5)]);
    /// let best_first = scores.sort_by(|&(name, score)| (Reverse(score), name));
    /// assert_eq!(best_first.keys().collect()?, ['c', 'a', 'b']);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn sort_by<K: SortKey, F>(&self, f: F) -> Rdd<T, impl Pipeline<Item = T> + use<T, P, K, F>>
    where
        F: Fn(&T) -> K + Send + Sync + 'static,
    {
        let site = Site::here("sort_by");
        let write_key = move |record: &T, out: &mut Vec<u8>| f(record).write_sort_key(out);
        self.sort_at(site, ByFunction(UserFn::new(site, write_key)), ByBytes)
    }

    /// The records in the order that `compare` gives, such as `Ord::cmp`. It decodes both records
    /// for each comparison, so [`sort_by`](Self::sort_by) is several times quicker.
    #[track_caller]
    pub fn sort_with<F>(&self, compare: F) -> Rdd<T, impl Pipeline<Item = T> + use<T, P, F>>
    where
        F: Fn(&T, &T) -> Ordering + Send + Sync + 'static,
    {
        let site = Site::here("sort_with");
        self.sort_at(site, Whole, Comparator(UserFn::new(site, compare), PhantomData))
    }

    fn sort_at<L: Layout<T>, O: KeyPolicy + State>(
        &self,
        site: Site,
        layout: L,
        order: O,
    ) -> Rdd<T, impl Pipeline<Item = T> + use<T, P, L, O>> {
        let (named, slots) = (self.shuffle_partitions, self.context.config().slots());
        let most = named.unwrap_or(slots * MOST_PARTITIONS_FOR_A_SLOT);

        let state = (self.pipeline.clone(), site, layout, order.clone(), most);
        let map = code(state, |(parent, site, layout, order, most), partition, task| {
            let fences = most.saturating_mul(FENCES_FOR_A_PARTITION);
            let options = CollectorOptions { fences, ..CollectorOptions::new(1) };
            let mut collector = Collector::new(order.clone(), options, task.workspace());
            let mut scratch = Encoded::default();
            parent.open(partition, task)?.drain(|record| {
                site.run(|| {
                    scratch.key.clear();
                    scratch.value.clear();
                    let (key, value) = layout.encode(&record, &mut scratch)?;
                    task.check_size(key.len().max(value.len()))?;
                    collector.collect(0, key, value)
                })
            })?;
            site.run(|| collector.finish())
        });
        let (dependency, shuffle) = self.shuffle(site, map);

        let choose: Shared<dyn ResultTask> =
            Shared::new(code((shuffle.clone(), order.clone(), named, slots), |state, _, task| {
                let (shuffle, order, named, slots) = state;
                let runs = task.fetch(shuffle, 0)?;
                let partitions = named
                    .unwrap_or_else(|| partitions_for(runs.iter().map(Slice::size).sum(), *slots));
                let limit = MOST_SAMPLES.min(SAMPLES_FOR_A_PARTITION * partitions as usize);
                Ok((
                    partitions,
                    RangeBounds::choose(order, Sample::of_runs(&runs, limit), partitions)?,
                ))
            }));
        let bounds = Planned::<RangeBounds>::default();
        let sorted =
            code((shuffle, order, bounds.clone()), |(shuffle, order, bounds), partition, task| {
                let runs = task.fetch_keys(shuffle, bounds.get().keys(order, partition))?;
                let slices = bounds.get().cut(order, runs, partition, task.workspace())?;
                task.expect(slices.iter().map(Slice::size).sum());
                let (mut merged, task) =
                    (Merger::open(order.clone(), slices, task.workspace())?, task.clone());
                Ok(cursor::from_fn(move || {
                    task.next_record(&mut merged)?.map(|(k, v)| L::decode(k, v)).transpose()
                }))
            });

        let plan = move |driver: &Driver, parents: &[_]| {
            Plan::of(at_least_one(most, site)?).checked(site)?;
            let (partitions, chosen): (u32, _) =
                driver.after_map_stages(site, parents, choose.clone())?;
            bounds.set(chosen);
            Ok(Plan::of(partitions))
        };
        self.derive(site, vec![dependency], plan, sorted).shuffled()
    }
}

impl<K: Data + SortKey, V: Data, P: Pipeline<Item = (K, V)>> Rdd<(K, V), P> {
    /// The pairs in ascending order of their keys.
    #[track_caller]
    pub fn sort_by_key(&self) -> Rdd<(K, V), impl Pipeline<Item = (K, V)> + use<K, V, P>> {
        self.sort_at(Site::here("sort_by_key"), ByKey, ByBytes)
    }
}

/// How a record becomes the key and value that are sorted, and back.
trait Layout<T>: State {
    fn encode<'r>(&self, record: &'r T, scratch: &'r mut Encoded) -> Result<(&'r [u8], &'r [u8])>;
    fn decode(key: &[u8], value: &[u8]) -> Result<T>;
}

/// The sort key, and the value. The key is stored again only if it cannot be restored.
#[derive(Clone, Serialize, Deserialize)]
struct ByKey;

impl<K: Data + SortKey, V: Data> Layout<(K, V)> for ByKey {
    #[inline(always)]
    fn encode<'r>(
        &self,
        pair: &'r (K, V),
        scratch: &'r mut Encoded,
    ) -> Result<(&'r [u8], &'r [u8])> {
        match K::restorer() {
            Some(_) => codec::encode(&pair.1, &mut scratch.value)?,
            None => codec::encode(pair, &mut scratch.value)?,
        }
        Ok((pair.0.whole_sort_key(&mut scratch.key), &scratch.value))
    }

    #[inline(always)]
    fn decode(key: &[u8], value: &[u8]) -> Result<(K, V)> {
        match K::restorer() {
            Some(restore) => Ok((restore(key), codec::decode(value)?)),
            None => codec::decode(value),
        }
    }
}

/// The sort key that a function writes, and the record.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
struct ByFunction<F>(UserFn<F>);

impl<F> Clone for ByFunction<F> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Data, F: Fn(&T, &mut Vec<u8>) + Send + Sync + 'static> Layout<T> for ByFunction<F> {
    #[inline(always)]
    fn encode<'r>(&self, record: &'r T, scratch: &'r mut Encoded) -> Result<(&'r [u8], &'r [u8])> {
        self.0.call(|write_key| write_key(record, &mut scratch.key))?;
        codec::encode(record, &mut scratch.value)?;
        Ok((&scratch.key, &scratch.value))
    }

    #[inline(always)]
    fn decode(_: &[u8], value: &[u8]) -> Result<T> {
        codec::decode(value)
    }
}

/// The record as the key, for a [`Comparator`].
#[derive(Clone, Serialize, Deserialize)]
struct Whole;

impl<T: Data> Layout<T> for Whole {
    fn encode<'r>(&self, record: &'r T, scratch: &'r mut Encoded) -> Result<(&'r [u8], &'r [u8])> {
        codec::encode(record, &mut scratch.key)?;
        Ok((&scratch.key, &[]))
    }

    fn decode(key: &[u8], _: &[u8]) -> Result<T> {
        codec::decode(key)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub(crate) struct Comparator<T, F>(pub UserFn<F>, pub PhantomData<fn(T)>);

impl<T, F> Clone for Comparator<T, F> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<T: Data, F: Fn(&T, &T) -> Ordering + Send + Sync + 'static> KeyPolicy for Comparator<T, F> {
    const ORDER: Order = Order::Custom;

    fn compare(&self, a: &[u8], b: &[u8]) -> Result<Ordering> {
        self.0.try_call(|compare| Ok(compare(&codec::decode(a)?, &codec::decode(b)?)))
    }
}
