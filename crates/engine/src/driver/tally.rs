//! Decides which of the things that attempts counted take effect.

use std::collections::{HashMap, HashSet};

use firesteel_base::Result;
use firesteel_scheduler::{RddId, ShuffleId, Task, TaskKind};

use crate::Counters;
use crate::accumulator::{self, Additions};
use crate::backend::Success;
use crate::store::CacheKey;

/// Map output and cached blocks count the first time that they are made. Making them again after a
/// loss then changes no total.
#[derive(Default)]
pub(super) struct Ledger {
    shuffles: HashMap<ShuffleId, Maps>,
    blocks: HashMap<RddId, HashSet<u32>>,
}

#[derive(Default)]
struct Maps {
    digests: HashMap<u32, Option<u64>>,
    counters: Counters,
    /// How often a map that ran again gave other output.
    changes: u64,
}

impl Ledger {
    pub fn count_map(&mut self, shuffle: ShuffleId, map: u32, success: &Success) -> Result<()> {
        let maps = self.shuffles.entry(shuffle).or_default();
        if let Some(earlier) = maps.digests.insert(map, success.digest) {
            maps.changes += u64::from(earlier != success.digest);
            return Ok(());
        }
        maps.counters.add_all(&success.tallies.counters);
        accumulator::apply(&success.tallies.additions)
    }

    /// Whether `task` only makes lost map output again.
    pub fn is_repair(&self, task: &Task) -> bool {
        let TaskKind::Map(shuffle) = task.kind else { return false };
        self.shuffles.get(&shuffle).is_some_and(|maps| maps.digests.contains_key(&task.partition))
    }

    pub fn changes_of(&self, shuffle: ShuffleId) -> u64 {
        self.shuffles.get(&shuffle).map_or(0, |maps| maps.changes)
    }

    pub fn count_block(&mut self, key: CacheKey, additions: &Additions) -> Result<()> {
        if additions.is_empty() || !self.blocks.entry(key.rdd).or_default().insert(key.partition) {
            return Ok(());
        }
        accumulator::apply(additions)
    }

    pub fn counters_of(&self, shuffle: ShuffleId) -> Option<&Counters> {
        self.shuffles.get(&shuffle).map(|maps| &maps.counters)
    }

    pub fn forget_shuffle(&mut self, shuffle: ShuffleId) {
        self.shuffles.remove(&shuffle);
    }

    pub fn forget_rdd(&mut self, rdd: RddId) {
        self.blocks.remove(&rdd);
    }
}
