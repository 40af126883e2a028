//! What is known of a shuffle: one entry for each map, and none for reducers.

use std::collections::{BTreeMap, BTreeSet};

use crate::stage::Claim;
use crate::{AttemptId, NodeId, RddId, RddSpec};

/// Counts the times that any shuffle's output changed after it could have been read.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u64);

#[derive(Default)]
pub struct Shuffle {
    /// The RDD that its map tasks compute.
    pub rdd: RddId,
    pub maps: u32,
    pub barrier: bool,
    indeterminate: bool,

    outputs: BTreeMap<u32, Output>,
    /// Each map's digest when the shuffle was last complete, and so could have been read. It is
    /// empty if all that was made from it is out of date already.
    published: Vec<Option<u64>>,
    /// When its output last changed.
    pub version: Version,
    /// What its output was computed from.
    pub basis: Version,

    /// The stages that cannot run without it. The first one's owner owns its map stage.
    pub readers: BTreeSet<Claim>,
    /// How many active jobs have it in their lineage.
    pub jobs: usize,
    /// Whether to forget it when they have ended.
    pub dropped: bool,
}

pub struct Output {
    pub attempt: AttemptId,
    pub node: NodeId,
    pub digest: Option<u64>,
    /// Attempts before this one were launched too early to say anything about the output.
    pub first_reader: AttemptId,
}

impl Shuffle {
    pub fn new(rdd: &RddSpec) -> Self {
        let &RddSpec { id: rdd, partitions: maps, barrier, indeterminate, .. } = rdd;
        Self { rdd, maps, barrier, indeterminate, ..Self::default() }
    }

    pub fn outputs(&self) -> &BTreeMap<u32, Output> {
        &self.outputs
    }

    pub fn is_complete(&self) -> bool {
        self.outputs.len() == self.maps as usize
    }

    /// Whether what could have been read is likely to be replaced by something else.
    pub fn will_change(&self) -> bool {
        self.indeterminate && !self.is_complete()
    }

    pub fn missing(&self) -> impl Iterator<Item = u32> {
        (0..self.maps).filter(|map| !self.outputs.contains_key(map))
    }

    /// Says whether the output may differ from one that could have been read.
    pub fn accept(&mut self, map: u32, output: Output) -> bool {
        let changed = self.published.get(map as usize).is_some_and(|old| {
            old.zip(output.digest).map_or(self.indeterminate, |(old, new)| old != new)
        });
        if changed {
            self.unpublish();
        }
        self.outputs.insert(map, output);
        if self.is_complete() && self.published.is_empty() {
            self.published = self.outputs.values().map(|output| output.digest).collect();
        }
        changed
    }

    pub fn revoke(&mut self, map: u32) -> Option<Output> {
        self.outputs.remove(&map)
    }

    pub fn unpublish(&mut self) {
        self.published.clear();
    }
}
