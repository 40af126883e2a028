//! Operators that only move records, and so do not sort.

use std::any::TypeId;

use firesteel_base::{Result, Site};
use firesteel_engine::Plan;
use firesteel_shuffle::{Collector, CollectorOptions, Merger, Slice, Unordered};

use super::exchange::{collect_all, decode_values};
use super::{Placement, Rdd, at_least_one};
use crate::data::{codec, hash};
use crate::pipeline::{UserFn, code};
use crate::{Data, Key, Pipeline};

impl<T: Data, P: Pipeline<Item = T>> Rdd<T, P> {
    /// Deals the records out evenly into so many partitions.
    #[track_caller]
    pub fn repartition(&self, partitions: u32) -> Rdd<T, impl Pipeline<Item = T> + use<T, P>> {
        let in_turn = |_: &T, turn: u64, partitions: u32| (turn % u64::from(partitions)) as u32;
        self.scatter(Site::here("repartition"), partitions, in_turn)
    }

    /// Sends each record where `place` says, given the record, its turn and the number of
    /// partitions. Each task's turns start elsewhere, so that small ones do not all pick the same.
    fn scatter<F>(
        &self,
        site: Site,
        partitions: u32,
        place: F,
    ) -> Rdd<T, impl Pipeline<Item = T> + use<T, P, F>>
    where
        F: Fn(&T, u64, u32) -> u32 + Send + Sync + 'static,
    {
        let state = (
            self.pipeline.clone(),
            UserFn::new(site, place),
            partitions,
            self.node.partitions().clone(),
        );
        let map = code(state, |&(ref parent, ref place, partitions, ref maps), map, task| {
            let mut turn = u64::from(map) * u64::from(partitions.div_ceil(*maps.get()));
            let collector =
                Collector::new(Unordered, CollectorOptions::new(partitions), task.workspace());
            collect_all(parent.open(map, task)?, collector, place.site(), task, |record, out| {
                codec::encode(&record, &mut out.value)?;
                turn += 1;
                place.call(|place| place(&record, turn - 1, partitions))
            })
        });
        let (dependency, shuffle) = self.shuffle(site, map);
        let gathered = code(shuffle, |shuffle, partition, task| -> Result<_> {
            let slices = task.fetch(shuffle, partition)?;
            task.expect(slices.iter().map(Slice::size).sum());
            Ok(decode_values::<T>(Merger::open(Unordered, slices, task.workspace())?, task.clone()))
        });
        let plan = move |_: &_, _: &[_]| at_least_one(partitions, site).map(Plan::of);
        self.derive(site, vec![dependency], plan, gathered).shuffled()
    }
}

impl<K: Data, V: Data, P: Pipeline<Item = (K, V)>> Rdd<(K, V), P> {
    /// Places the pairs by the hash of their keys, as the keyed operators do. Those then need no
    /// shuffle for this RDD, which pays if it is cached and used again.
    #[track_caller]
    pub fn partition_by(
        &self,
        partitions: u32,
    ) -> Rdd<(K, V), impl Pipeline<Item = (K, V)> + use<K, V, P>>
    where
        K: Key,
    {
        let by_hash = |(key, _): &(K, V), _, partitions| hash::partition(hash::of(key), partitions);
        self.scatter(Site::here("partition_by"), partitions, by_hash).placed(Some(Placement::Hash))
    }

    /// Places each pair in partition `f(key) % partitions`. Equal keys must give equal numbers.
    ///
    /// RDDs that are placed by the same function, which captures nothing, join without a shuffle.
    #[track_caller]
    pub fn partition_by_fn<F>(
        &self,
        partitions: u32,
        f: F,
    ) -> Rdd<(K, V), impl Pipeline<Item = (K, V)> + use<K, V, P, F>>
    where
        F: Fn(&K) -> u64 + Send + Sync + 'static,
    {
        let placement = Placement::Function { code: TypeId::of::<F>(), partitions };
        let by_function =
            move |(key, _): &(K, V), _, partitions| (f(key) % u64::from(partitions)) as u32;
        self.scatter(Site::here("partition_by_fn"), partitions, by_function)
            .placed((size_of::<F>() == 0).then_some(placement))
    }
}
