//! The map side of a shuffle.

use firesteel_base::Result;
use firesteel_engine::{Shared, Task};
use firesteel_mapreduce::{Combine, Emit, collector, counters};
use firesteel_shuffle::{CollectorOptions, MapOutput, Records};
use serde::{Deserialize, Serialize};

use super::emitter::{Named, Reporter};
use super::fold::Folds;
use super::job::Feed;
use super::keys::Partitioner;
use super::reduce::{Reduces, decode};
use super::{BATCH, Emitter, KeyOrder};
use crate::Data;
use crate::data::hash;

type Combines<K, V> = Shared<dyn Reduces<K, V, (K, V)>>;

/// How pairs become map output.
#[derive(Clone, Serialize, Deserialize)]
#[serde(bound = "O: KeyOrder<K>")]
pub(super) struct Collecting<K: 'static, V: 'static, O: 'static> {
    pub order: O,
    pub options: CollectorOptions,
    /// Without one, keys are placed by the hash of their bytes.
    pub partitioner: Option<Shared<dyn Partitioner<K, V>>>,
    pub combiner: Option<Combines<K, V>>,
    /// A quicker way to the same result as the combiner's.
    pub fold: Option<Shared<dyn Folds<K, V, O>>>,
}

impl<K: Data, V: Data, O: KeyOrder<K>> Collecting<K, V, O> {
    pub fn run(&self, feed: &Feed<(K, V)>, task: &Task) -> Result<MapOutput> {
        if let Some(fold) = &self.fold {
            return fold.run(self, feed, task);
        }
        let combiner = self.combiner(task);
        let mut collector = collector(self.order.clone(), combiner, self.options, task.workspace());
        let (mut space, mut bytes) = (Default::default(), 0);
        feed(&mut |batch| {
            self.encode(batch, &mut space, |partition, key: &[u8], value: &[u8]| {
                task.check_size(key.len().max(value.len()))?;
                bytes += key.len() + value.len();
                collector.collect(partition, key, value)
            })
        })?;
        collector.finish().inspect(|output| counters::count_collected(task, bytes as u64, output))
    }

    pub fn combiner(&self, task: &Task) -> Option<Combiner<K, V, O>> {
        let combiner = self.combiner.clone()?;
        Some(Combiner { collecting: self.clone(), combiner, reporter: Reporter::of(task) })
    }

    /// Emits the partition and the bytes of each pair in a batch.
    #[inline(always)]
    pub fn encode(
        &self,
        batch: &[(K, V)],
        space: &mut [Vec<u8>; 2],
        mut emit: impl Emit,
    ) -> Result<()> {
        let mut places = [0; BATCH];
        if let Some(partitioner) = &self.partitioner {
            partitioner.place_all(batch, self.options.partitions, &mut places)?;
        }
        for ((key, value), place) in batch.iter().zip(places) {
            space.iter_mut().for_each(Vec::clear);
            let (key, value) = O::encode((key, value), space)?;
            emit(if self.partitioner.is_some() { place } else { self.by_hash(key) }, key, value)?;
        }
        Ok(())
    }

    #[inline(always)]
    pub fn by_hash(&self, key: &[u8]) -> u32 {
        match self.options.partitions {
            1 => 0,
            partitions => hash::partition(hash::of(&key), partitions),
        }
    }
}

pub(super) struct Combiner<K: 'static, V: 'static, O: 'static> {
    collecting: Collecting<K, V, O>,
    combiner: Combines<K, V>,
    reporter: Reporter,
}

impl<K: Data, V: Data, O: KeyOrder<K>> Combine for Combiner<K, V, O> {
    fn combine(&mut self, records: &mut impl Records, mut emit: impl Emit) -> Result<()> {
        let mut space = Default::default();
        let mut sink = |batch: &mut Vec<_>| self.collecting.encode(batch, &mut space, &mut emit);
        let mut out = Emitter::new(self.reporter.clone(), Named::Refused, &mut sink);
        self.combiner
            .run(&mut decode(&self.collecting.order, None, records, u64::MAX), &mut out)?;
        out.finish().map(drop)
    }
}
