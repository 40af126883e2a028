//! The driver's account of which node holds what.

use std::collections::{BTreeSet, HashMap};

use firesteel_base::BlockId;
use firesteel_scheduler::{AttemptId, NodeId, RddId, ShuffleId};

use crate::store::{CacheKey, StoreUpdate};

#[derive(Default)]
pub struct Blocks {
    /// Output of attempts that the scheduler has yet to accept or discard.
    offered: HashMap<AttemptId, NodeId>,
    shuffles: HashMap<ShuffleId, Shuffle>,
    caches: HashMap<RddId, Cache>,
}

#[derive(Default)]
struct Shuffle {
    outputs: HashMap<u32, (NodeId, AttemptId)>,
    /// The nodes that have been told where the outputs are.
    readers: BTreeSet<NodeId>,
}

#[derive(Default)]
struct Cache {
    blocks: BTreeSet<(u32, NodeId)>,
    /// Blocks from earlier attempts do not count.
    first_writer: AttemptId,
}

/// Which nodes have to hear of an update.
pub enum Audience {
    All,
    Only(Vec<NodeId>),
}

impl Blocks {
    pub fn offer(&mut self, attempt: AttemptId, node: NodeId) {
        self.offered.insert(attempt, node);
    }

    pub fn cache(&mut self, attempt: AttemptId, key: CacheKey, node: NodeId) {
        let cache = self.caches.entry(key.rdd).or_default();
        if attempt >= cache.first_writer {
            cache.blocks.insert((key.partition, node));
        }
    }

    pub fn evict(&mut self, key: CacheKey, node: NodeId) {
        self.caches.entry(key.rdd).and_modify(|it| _ = it.blocks.remove(&(key.partition, node)));
    }

    pub fn update(&mut self, update: StoreUpdate) -> Audience {
        match update {
            StoreUpdate::Accept { shuffle, map, attempt } => {
                let holder = self.offered.remove(&attempt);
                let outputs = &mut self.shuffles.entry(shuffle).or_default().outputs;
                outputs.extend(holder.map(|node| (map, (node, attempt))));
                return Audience::Only(Vec::from_iter(holder));
            }
            StoreUpdate::Discard(attempt) => {
                return Audience::Only(Vec::from_iter(self.offered.remove(&attempt)));
            }
            StoreUpdate::Remove(BlockId::MapOutput { shuffle, map }) => {
                let concerned = self.shuffles.get_mut(&ShuffleId(shuffle)).map(|shuffle| {
                    let holder = shuffle.outputs.remove(&map).map(|(node, _)| node);
                    std::mem::take(&mut shuffle.readers).into_iter().chain(holder).collect()
                });
                return Audience::Only(concerned.unwrap_or_default());
            }
            StoreUpdate::Remove(BlockId::Cached { rdd, partition }) => {
                let remove = |cache: &mut Cache| cache.blocks.retain(|block| block.0 != partition);
                self.caches.entry(RddId(rdd)).and_modify(remove);
            }
            StoreUpdate::Uncache { rdd, first_writer } => {
                let cache = self.caches.entry(rdd).or_default();
                cache.blocks.clear();
                cache.first_writer = first_writer.max(cache.first_writer);
            }
            StoreUpdate::DropShuffle(shuffle) => drop(self.shuffles.remove(&shuffle)),
            StoreUpdate::DropRdd(rdd) => drop(self.caches.remove(&rdd)),
        }
        Audience::All
    }

    /// The updates that a new node has missed, and still needs.
    pub fn standing_updates(&self) -> impl Iterator<Item = StoreUpdate> {
        let revoked = self.caches.iter().filter(|(_, it)| it.first_writer != AttemptId::default());
        revoked.map(|(&rdd, it)| StoreUpdate::Uncache { rdd, first_writer: it.first_writer })
    }

    /// Where the outputs of a shuffle are. `reader` will hear when that changes.
    pub fn outputs(
        &mut self,
        shuffle: ShuffleId,
        maps: u32,
        reader: NodeId,
    ) -> Vec<Option<(NodeId, AttemptId)>> {
        let shuffle = self.shuffles.get_mut(&shuffle).map(|shuffle| {
            shuffle.readers.insert(reader);
            &shuffle.outputs
        });
        (0..maps).map(|map| shuffle?.get(&map).copied()).collect()
    }

    pub fn holders(&self, CacheKey { rdd, partition }: CacheKey) -> impl Iterator<Item = NodeId> {
        let all = (partition, NodeId(0))..=(partition, NodeId(u32::MAX));
        self.caches
            .get(&rdd)
            .into_iter()
            .flat_map(move |it| it.blocks.range(all.clone()))
            .map(|it| it.1)
    }

    /// The nodes that hold anything.
    pub fn occupied(&self) -> BTreeSet<NodeId> {
        let outputs = self.shuffles.values().flat_map(|it| it.outputs.values()).map(|it| it.0);
        let cached = self.caches.values().flat_map(|it| &it.blocks).map(|it| it.1);
        self.offered.values().copied().chain(outputs).chain(cached).collect()
    }

    pub fn lose(&mut self, node: NodeId) {
        self.offered.retain(|_, holder| *holder != node);
        self.shuffles.values_mut().for_each(|it| it.outputs.retain(|_, output| output.0 != node));
        self.caches.values_mut().for_each(|it| it.blocks.retain(|block| block.1 != node));
    }
}
