//! What all wide operators share: writing records for a shuffle, and finding them again.

use std::rc::Rc;
use std::sync::Arc;

use firesteel_base::{Error, ErrorKind, Result, Site};
use firesteel_engine::{Dependency, MapTask, Plan, Shuffle, ShuffleRef, Task};
use firesteel_shuffle::{ByHash, Collector, CollectorOptions, Groups, KeyPolicy, Records, Slice};

use super::{Placement, Rdd, at_least_one};
use crate::data::{codec, hash};
use crate::pipeline::{Cursor, code, cursor};
use crate::{Data, Key, Pipeline};

/// Where a keyed operator's tasks get the records of one parent.
#[derive(Clone)]
pub(super) enum Exchange {
    Shuffled(ShuffleRef),
    /// The keys are in the right partition already. The task runs the map side itself, into a
    /// single partition, only to bring equal keys together.
    Local(Arc<dyn MapTask>),
}

impl Exchange {
    fn slices(&self, partition: u32, task: &Rc<Task>) -> Result<Vec<Slice>> {
        match self {
            Self::Shuffled(shuffle) => task.fetch(shuffle, partition),
            Self::Local(map) => {
                Ok(map.run(partition, task)?.runs.iter().map(|run| run.partition(0)).collect())
            }
        }
    }
}

/// The groups of one partition. Within a key, records come in the order of `parents`.
pub(super) fn open_groups<K: Key>(
    parents: &[&Exchange],
    partition: u32,
    task: &Rc<Task>,
) -> Result<Groups<ByHash>> {
    let mut slices = Vec::new();
    for parent in parents {
        slices.extend(parent.slices(partition, task)?);
    }
    task.expect(slices.iter().map(Slice::size).sum());
    Groups::open(by_hash::<K>(), slices, task.workspace())
}

/// The next value of the current group.
#[inline(always)]
pub(super) fn next_value<'g>(
    groups: &'g mut Groups<ByHash>,
    task: &Task,
) -> Result<Option<&'g [u8]>> {
    Ok(next_record(groups, task)?.map(|(_, value)| value))
}

/// The next record, counted as progress.
#[inline(always)]
pub(super) fn next_record<'r>(
    records: &'r mut impl Records,
    task: &Task,
) -> Result<Option<(&'r [u8], &'r [u8])>> {
    if !records.advance()? {
        return Ok(None);
    }
    let (key, value) = records.record();
    task.tick((2 + key.len() + value.len()) as u64).map(|()| Some((key, value)))
}

/// The cursor over records that are encoded whole as values.
pub(super) fn decode_values<T: Data>(
    mut records: impl Records + 'static,
    task: Rc<Task>,
) -> impl Cursor<Item = T> {
    cursor::from_fn(move || {
        next_record(&mut records, &task)?.map(|(_, value)| codec::decode(value)).transpose()
    })
}

pub(super) fn by_hash<K: Key>() -> ByHash {
    ByHash::new(|a, b| Ok(codec::decode::<K>(a)? == codec::decode::<K>(b)?))
}

#[inline]
pub(super) fn decode_key<K: Key>(key: &[u8]) -> Result<K> {
    codec::decode(ByHash::without_hash(key))
}

#[inline(always)]
pub(super) fn check_size(bytes: usize, task: &Task) -> Result<()> {
    #[cold]
    fn too_large(bytes: usize, limit: usize) -> Error {
        let cause =
            format_args!("a record of {bytes} bytes is over the limit of {limit} (max_record)");
        Error::new(ErrorKind::User, cause)
    }
    if bytes > task.max_record() { Err(too_large(bytes, task.max_record())) } else { Ok(()) }
}

/// Space to encode one record in.
#[derive(Default)]
pub(super) struct Encoded {
    pub key: Vec<u8>,
    pub value: Vec<u8>,
}

/// Collects all `records`. For each, `encode` fills the key and value and gives the partition.
#[inline(always)]
pub(super) fn collect_all<C: Cursor, K: KeyPolicy>(
    records: C,
    mut collector: Collector<K>,
    site: Site,
    task: &Task,
    mut encode: impl FnMut(C::Item, &mut Encoded) -> Result<u32>,
) -> Result<firesteel_shuffle::MapOutput> {
    let mut encoded = Encoded::default();
    records.drain(|record| {
        site.run(|| {
            encoded.key.clear();
            encoded.value.clear();
            let partition = encode(record, &mut encoded)?;
            check_size(encoded.key.len() + encoded.value.len(), task)?;
            collector.collect(partition, &encoded.key, &encoded.value)
        })
    })?;
    site.run(|| collector.finish())
}

impl<T, P: Pipeline<Item = T>> Rdd<T, P> {
    pub(super) fn shuffle(
        &self,
        site: Site,
        map: impl MapTask + 'static,
    ) -> (Dependency, ShuffleRef) {
        let shuffle = Shuffle::new(site, self.node.clone(), Arc::new(map));
        (Dependency::Shuffle(shuffle.clone()), shuffle.reference())
    }

    /// The RDD with the partitions of `placement`, which `pipeline` computes.
    pub(super) fn wide<U, Q: Pipeline<Item = U>>(
        &self,
        site: Site,
        dependencies: Vec<Dependency>,
        placement: Placement,
        pipeline: Q,
    ) -> Rdd<U, Q> {
        let plan = move |_: &_, _: &[_]| at_least_one(placement.partitions, site).map(Plan::of);
        self.derive(site, dependencies, plan, pipeline).placed(Some(placement))
    }

    /// Where a keyed operator on this RDD alone puts its keys.
    pub(super) fn target(&self) -> Placement {
        let (named, slots) = (self.shuffle_partitions, self.context.config().slots());
        (self.placement.filter(|placed| named.is_none_or(|named| named == placed.partitions)))
            .unwrap_or(Placement { partitions: named.unwrap_or(slots), function: None })
    }

    /// Brings the records to `target`, by the map task that `map` makes for so many partitions.
    pub(super) fn exchange<M: MapTask + 'static>(
        &self,
        site: Site,
        target: Placement,
        map: impl FnOnce(u32) -> M,
    ) -> (Dependency, Exchange) {
        if self.placement == Some(target) {
            return (self.as_parent(), Exchange::Local(Arc::new(map(1))));
        }
        let (dependency, shuffle) = self.shuffle(site, map(target.partitions));
        (dependency, Exchange::Shuffled(shuffle))
    }
}

impl<K: Key, V: Data, P: Pipeline<Item = (K, V)>> Rdd<(K, V), P> {
    /// Brings the pairs to `target` as they are. Each value starts with `side`, if there is one.
    pub(super) fn exchange_pairs(
        &self,
        site: Site,
        target: Placement,
        side: Option<u8>,
    ) -> (Dependency, Exchange) {
        self.exchange(site, target, |partitions| {
            let state = (self.pipeline.clone(), site, partitions, side);
            code(state, |&(ref parent, site, partitions, side), partition, task| {
                let collector = Collector::new(
                    by_hash::<K>(),
                    CollectorOptions::new(partitions),
                    task.workspace(),
                );
                collect_all(
                    parent.open(partition, task)?,
                    collector,
                    site,
                    task,
                    |(key, value), out| {
                        let hash = hash::of(&key);
                        ByHash::start_key(hash.get(), &mut out.key);
                        codec::encode(&key, &mut out.key)?;
                        out.value.extend(side);
                        codec::encode(&value, &mut out.value)?;
                        Ok(hash::partition(hash, partitions))
                    },
                )
            })
        })
    }
}
