//! Map output and cached partitions. They belong to the node, and outlive whoever made them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use firesteel_base::{BlockId, Error, ErrorKind, Result};
use firesteel_scheduler::{AttemptId, RddId, ShuffleId};
use firesteel_shuffle::{MapOutput, Run, Slice};

/// How a task reaches blocks, wherever they are.
pub trait Blocks: Send + Sync {
    /// One partition of the output of each of a shuffle's `maps`, in their order.
    fn fetch(&self, shuffle: ShuffleId, maps: u32, partition: u32) -> Result<Vec<Slice>>;

    /// A cached partition, if there is one.
    fn cached(&self, rdd: RddId, partition: u32) -> Option<Slice>;

    /// Keeps a partition, unless another task was quicker, and gives what is kept.
    fn cache(&self, rdd: RddId, partition: u32, run: Arc<Run>) -> Slice;
}

/// What the driver has decided about blocks.
#[derive(Clone, Copy, Debug)]
pub enum StoreUpdate {
    /// Reducers are to read what this attempt wrote.
    Accept {
        /// The shuffle.
        shuffle: ShuffleId,
        /// The map task.
        map: u32,
        /// The attempt that counts.
        attempt: AttemptId,
    },
    /// What this attempt wrote is not used.
    Discard(AttemptId),
    /// This block is damaged or out of date.
    Remove(BlockId),
    /// This shuffle will not be read again.
    DropShuffle(ShuffleId),
    /// This RDD will not be read again.
    DropRdd(RddId),
}

/// The blocks of this machine.
#[derive(Default)]
pub(crate) struct NodeStore(Mutex<Contents>);

#[derive(Default)]
struct Contents {
    /// Map output that the driver has yet to accept.
    offered: HashMap<AttemptId, MapOutput>,
    shuffles: HashMap<ShuffleId, HashMap<u32, MapOutput>>,
    cached: HashMap<RddId, HashMap<u32, Arc<Run>>>,
}

impl NodeStore {
    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn offer(&self, attempt: AttemptId, output: MapOutput) {
        self.contents().offered.insert(attempt, output);
    }

    pub fn update(&self, update: StoreUpdate) {
        let Contents { offered, shuffles, cached } = &mut *self.contents();
        match update {
            StoreUpdate::Accept { shuffle, map, attempt } => {
                shuffles
                    .entry(shuffle)
                    .or_default()
                    .extend(offered.remove(&attempt).map(|o| (map, o)));
            }
            StoreUpdate::Discard(attempt) => drop(offered.remove(&attempt)),
            StoreUpdate::Remove(BlockId::MapOutput { shuffle, map }) => {
                shuffles.entry(ShuffleId(shuffle)).and_modify(|maps| drop(maps.remove(&map)));
            }
            StoreUpdate::Remove(BlockId::Cached { rdd, partition }) => {
                cached.entry(RddId(rdd)).and_modify(|blocks| drop(blocks.remove(&partition)));
            }
            StoreUpdate::DropShuffle(shuffle) => drop(shuffles.remove(&shuffle)),
            StoreUpdate::DropRdd(rdd) => drop(cached.remove(&rdd)),
        }
    }
}

impl Blocks for NodeStore {
    fn fetch(&self, shuffle: ShuffleId, maps: u32, partition: u32) -> Result<Vec<Slice>> {
        let contents = self.contents();
        let outputs = contents.shuffles.get(&shuffle);
        let mut slices = Vec::new();
        for map in 0..maps {
            let lost = ErrorKind::Lost(BlockId::MapOutput { shuffle: shuffle.0, map });
            let output = (outputs.and_then(|outputs| outputs.get(&map)))
                .ok_or_else(|| Error::new(lost, format_args!("the output of map {map} is gone")))?;
            slices.extend(output.runs.iter().map(|run| run.partition(partition).on_damage(lost)));
        }
        Ok(slices)
    }

    fn cached(&self, rdd: RddId, partition: u32) -> Option<Slice> {
        Some(cached_slice(rdd, partition, self.contents().cached.get(&rdd)?.get(&partition)?))
    }

    fn cache(&self, rdd: RddId, partition: u32, run: Arc<Run>) -> Slice {
        let mut contents = self.contents();
        cached_slice(
            rdd,
            partition,
            contents.cached.entry(rdd).or_default().entry(partition).or_insert(run),
        )
    }
}

fn cached_slice(rdd: RddId, partition: u32, run: &Arc<Run>) -> Slice {
    run.partition(0).on_damage(ErrorKind::Lost(BlockId::Cached { rdd: rdd.0, partition }))
}
