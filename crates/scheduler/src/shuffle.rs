//! What is known of a shuffle: one entry for each map, and none for reducers.

use std::collections::{BTreeMap, BTreeSet};

use crate::stage::{Owner, StageKey};
use crate::{AttemptId, RddId, RddSpec};

pub struct Shuffle {
    /// The RDD that its map tasks compute.
    pub rdd: RddId,
    pub maps: u32,
    pub outputs: BTreeMap<u32, Output>,
    /// The stages that cannot run without it. The first one's owner owns its map stage.
    pub readers: BTreeSet<(Owner, StageKey)>,
    /// How many active jobs have it in their lineage.
    pub jobs: usize,
    /// Whether to forget it when they have ended.
    pub dropped: bool,
}

pub struct Output {
    pub attempt: AttemptId,
    /// Attempts before this one were launched too early to say anything about the output.
    pub first_reader: AttemptId,
}

impl Shuffle {
    pub fn new(rdd: &RddSpec) -> Self {
        Self {
            rdd: rdd.id,
            maps: rdd.partitions,
            outputs: BTreeMap::new(),
            readers: BTreeSet::new(),
            jobs: 0,
            dropped: false,
        }
    }

    pub fn is_complete(&self) -> bool {
        self.outputs.len() == self.maps as usize
    }

    pub fn missing(&self) -> impl Iterator<Item = u32> {
        (0..self.maps).filter(|map| !self.outputs.contains_key(map))
    }
}
