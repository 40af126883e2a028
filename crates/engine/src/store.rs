//! Map output and cached partitions. They belong to the node, and outlive whoever made them.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use firesteel_base::{BlockId, Error, ErrorKind, Result, Workspace, lock};
use firesteel_scheduler::{AttemptId, RddId, ShuffleId};
use firesteel_shuffle::{KeyRange, Run, Slice};
use serde::{Deserialize, Serialize};

use crate::accumulator::Additions;
use crate::report::{Report, Uplink};

/// Where the partitions of a persisted RDD are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum StorageLevel {
    /// In memory, and on disk when memory is short.
    MemoryAndDisk,
    /// In memory. When that is short they are dropped, and computed again.
    MemoryOnly,
    /// On disk.
    DiskOnly,
}

/// A partition of a persisted RDD.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct CacheKey {
    pub rdd: RddId,
    pub partition: u32,
}

/// Some runs in a store, by the name that other nodes know them by.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Holding {
    /// It names the attempt, because a reader may hear of a decision before the store does.
    MapOutput {
        shuffle: ShuffleId,
        map: u32,
        attempt: AttemptId,
    },
    Cached(CacheKey),
    /// A result on its way to the driver.
    Result(AttemptId),
}

impl Holding {
    /// The kind of error when it cannot be read.
    pub fn loss(self) -> ErrorKind {
        match self {
            Self::MapOutput { shuffle, map, .. } => {
                ErrorKind::Lost(BlockId::MapOutput { shuffle: shuffle.0, map })
            }
            Self::Cached(CacheKey { rdd, partition }) => {
                ErrorKind::Lost(BlockId::Cached { rdd: rdd.0, partition })
            }
            Self::Result(_) => ErrorKind::Damaged,
        }
    }
}

/// What a task wants of each run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Selection {
    pub partitions: Range<u32>,
    pub keys: KeyRange,
}

impl Selection {
    pub fn of(partitions: Range<u32>) -> Self {
        Self { partitions, keys: KeyRange::default() }
    }

    /// The slices with the numbers of their runs. Of map output, empty ones are left out.
    fn among(&self, runs: &[Arc<Run>], holding: Holding) -> impl Iterator<Item = (u32, Slice)> {
        let all = (0..).zip(runs).flat_map(move |(number, run)| {
            self.partitions.clone().map(move |it| (number, self.keys.narrow(run.partition(it))))
        });
        all.filter(move |(_, slice)| {
            slice.size() > 0 || !matches!(holding, Holding::MapOutput { .. })
        })
        .map(move |(number, slice)| (number, slice.on_damage(holding.loss())))
    }
}

/// What the driver has decided about blocks.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum StoreUpdate {
    /// Reducers are to read what this attempt wrote.
    Accept {
        shuffle: ShuffleId,
        map: u32,
        attempt: AttemptId,
    },
    /// What this attempt wrote is not used.
    Discard(AttemptId),
    /// This block is damaged or out of date.
    Remove(BlockId),
    /// An RDD's blocks go, and only those from `first_writer` or a later attempt are kept again.
    Uncache {
        rdd: RddId,
        first_writer: AttemptId,
    },
    DropShuffle(ShuffleId),
    DropRdd(RddId),
}

/// The blocks of this machine.
pub(crate) struct NodeStore {
    contents: Mutex<Contents>,
    /// The node's memory and scratch folder.
    pub workspace: Workspace,
    uplink: Uplink,
}

#[derive(Default)]
struct Contents {
    /// Map output that the driver has yet to accept, and results that it has yet to fetch.
    offered: HashMap<AttemptId, Vec<Arc<Run>>>,
    shuffles: HashMap<ShuffleId, HashMap<u32, Accepted>>,
    caches: HashMap<RddId, Cache>,
    /// Counts uses of the cache.
    clock: u64,
}

type Accepted = (AttemptId, Vec<Arc<Run>>);

#[derive(Default)]
struct Cache {
    blocks: HashMap<u32, (Arc<Run>, StorageLevel)>,
    /// The partitions that eviction can free.
    in_memory: BTreeSet<u32>,
    first_writer: AttemptId,
    last_used: u64,
}

impl Cache {
    fn remove(&mut self, partition: u32) {
        self.blocks.remove(&partition);
        self.in_memory.remove(&partition);
    }
}

impl NodeStore {
    pub fn new(workspace: Workspace, uplink: Uplink) -> Arc<Self> {
        Arc::new(Self { contents: Mutex::default(), workspace, uplink })
    }

    pub fn offer(&self, attempt: AttemptId, runs: Vec<Arc<Run>>) {
        lock(&self.contents).offered.insert(attempt, runs);
    }

    pub fn update(&self, update: StoreUpdate) {
        let Contents { offered, shuffles, caches, .. } = &mut *lock(&self.contents);
        match update {
            StoreUpdate::Accept { shuffle, map, attempt } => {
                let output = offered.remove(&attempt).map(|runs| (map, (attempt, runs)));
                shuffles.entry(shuffle).or_default().extend(output);
            }
            StoreUpdate::Discard(attempt) => drop(offered.remove(&attempt)),
            StoreUpdate::Remove(BlockId::MapOutput { shuffle, map }) => {
                shuffles.entry(ShuffleId(shuffle)).and_modify(|maps| drop(maps.remove(&map)));
            }
            StoreUpdate::Remove(BlockId::Cached { rdd, partition }) => {
                caches.entry(RddId(rdd)).and_modify(|cache| cache.remove(partition));
            }
            StoreUpdate::Uncache { rdd, first_writer } => {
                let cache = caches.entry(rdd).or_default();
                cache.blocks.clear();
                cache.in_memory.clear();
                cache.first_writer = first_writer.max(cache.first_writer);
            }
            StoreUpdate::DropShuffle(shuffle) => drop(shuffles.remove(&shuffle)),
            StoreUpdate::DropRdd(rdd) => drop(caches.remove(&rdd)),
        }
    }

    /// Part of the output of each of a shuffle's `maps`, in their order, where all are here.
    pub fn fetch(
        &self,
        shuffle: ShuffleId,
        maps: u32,
        selection: &Selection,
    ) -> Result<Vec<Slice>> {
        let contents = lock(&self.contents);
        let outputs = contents.shuffles.get(&shuffle);
        let mut slices = Vec::new();
        for map in 0..maps {
            let output = outputs.and_then(|outputs| outputs.get(&map));
            let &(attempt, ref runs) = output.ok_or_else(|| output_gone(shuffle, map))?;
            let holding = Holding::MapOutput { shuffle, map, attempt };
            slices.extend(selection.among(runs, holding).map(|(_, slice)| slice));
        }
        Ok(slices)
    }

    pub fn runs(&self, holding: Holding) -> Result<Vec<Arc<Run>>> {
        let Contents { offered, shuffles, caches, .. } = &*lock(&self.contents);
        let runs = match holding {
            Holding::MapOutput { shuffle, map, attempt } => {
                let accepted = shuffles.get(&shuffle).and_then(|outputs| outputs.get(&map));
                let accepted = accepted.filter(|it| it.0 == attempt).map(|(_, runs)| runs);
                let runs = accepted.or(offered.get(&attempt)).cloned();
                return runs.ok_or_else(|| output_gone(shuffle, map));
            }
            Holding::Cached(CacheKey { rdd, partition }) => (caches.get(&rdd))
                .and_then(|cache| cache.blocks.get(&partition))
                .map(|(run, _)| vec![run.clone()]),
            Holding::Result(attempt) => offered.get(&attempt).cloned(),
        };
        runs.ok_or_else(|| Error::new(holding.loss(), "a block is gone from its node"))
    }

    /// Part of one holding: slices, with the numbers of their runs.
    pub fn select(&self, holding: Holding, selection: &Selection) -> Result<Vec<(u32, Slice)>> {
        Ok(selection.among(&self.runs(holding)?, holding).collect())
    }

    /// A cached partition. Without one the caller will compute it, so room is made.
    pub fn cached(&self, key: CacheKey) -> Result<Option<Slice>> {
        let mut contents = lock(&self.contents);
        contents.clock += 1;
        let now = contents.clock;
        if let Some(cache) = contents.caches.get_mut(&key.rdd) {
            cache.last_used = now;
            if let Some((run, _)) = cache.blocks.get(&key.partition) {
                return Ok(Some(cached_slice(key, run)));
            }
        }
        drop(contents);
        self.evict_for(key.rdd).map(|()| None)
    }

    /// Keeps a partition, unless another task was quicker, and gives it back with whether it is kept.
    pub fn cache(
        &self,
        attempt: AttemptId,
        key: CacheKey,
        level: StorageLevel,
        run: Arc<Run>,
        additions: Additions,
    ) -> (Slice, bool) {
        let mut contents = lock(&self.contents);
        contents.clock += 1;
        let now = contents.clock;
        let cache = contents.caches.entry(key.rdd).or_default();
        cache.last_used = now;
        let kept = attempt >= cache.first_writer
            && (level != StorageLevel::MemoryOnly || run.path().is_none());
        if !kept {
            return (run.partition(0), false);
        }
        (self.uplink)(Report::BlockCached { attempt, key, additions });
        let (run, _) = cache.blocks.entry(key.partition).or_insert((run, level));
        if run.path().is_none() {
            cache.in_memory.insert(key.partition);
        }
        (cached_slice(key, run), true)
    }

    /// Frees half of the kept memory, from the RDDs that were used longest ago. An RDD's own blocks
    /// stay: pushing out one for the next would gain nothing.
    fn evict_for(&self, rdd: RddId) -> Result<()> {
        let kept = &self.workspace.kept;
        while kept.used() > kept.limit() / 2 {
            let Some((key, run, level)) = lock(&self.contents).oldest_in_memory(rdd) else { break };
            let moved = (level != StorageLevel::MemoryOnly)
                .then(|| run.on_disk(&self.workspace))
                .transpose()?;
            let mut contents = lock(&self.contents);
            let Some(cache) = contents.caches.get_mut(&key.rdd) else { continue };
            if cache.blocks.get(&key.partition).is_some_and(|(held, _)| Arc::ptr_eq(held, &run)) {
                cache.remove(key.partition);
                match moved {
                    Some(moved) => drop(cache.blocks.insert(key.partition, (moved, level))),
                    None => (self.uplink)(Report::BlockEvicted(key)),
                }
            }
        }
        Ok(())
    }
}

impl Contents {
    fn oldest_in_memory(&self, except: RddId) -> Option<(CacheKey, Arc<Run>, StorageLevel)> {
        let candidates =
            self.caches.iter().filter(|(rdd, _)| **rdd != except).filter_map(|(&rdd, cache)| {
                let partition = *cache.in_memory.first()?;
                let (run, level) = &cache.blocks[&partition];
                Some((cache.last_used, (CacheKey { rdd, partition }, run.clone(), *level)))
            });
        candidates.min_by_key(|(last_used, _)| *last_used).map(|(_, block)| block)
    }
}

pub(crate) fn output_gone(shuffle: ShuffleId, map: u32) -> Error {
    let lost = ErrorKind::Lost(BlockId::MapOutput { shuffle: shuffle.0, map });
    Error::new(lost, format_args!("the output of map {map} is gone"))
}

fn cached_slice(key: CacheKey, run: &Arc<Run>) -> Slice {
    run.partition(0).on_damage(Holding::Cached(key).loss())
}
