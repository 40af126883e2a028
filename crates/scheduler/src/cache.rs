//! Which nodes hold the blocks of a cached RDD. This is a hint: a task may find a block gone.

use std::collections::{BTreeMap, BTreeSet};

use crate::shuffle::Version;
use crate::{AttemptId, NodeId, RddId};

pub type Caches = BTreeMap<RddId, Cache>;

#[derive(Default)]
pub struct Cache {
    pub blocks: BTreeSet<(u32, NodeId)>,
    /// What the blocks were computed from.
    pub basis: Version,
    /// Blocks from attempts before this one do not count.
    pub first_writer: AttemptId,
}

impl Cache {
    pub fn nodes(&self, partition: u32) -> impl Iterator<Item = NodeId> {
        let all = (partition, NodeId(0))..=(partition, NodeId(u32::MAX));
        self.blocks.range(all).map(|&(_, node)| node)
    }

    pub fn forget(&mut self, partition: u32) {
        for node in self.nodes(partition).collect::<Vec<_>>() {
            self.blocks.remove(&(partition, node));
        }
    }
}
