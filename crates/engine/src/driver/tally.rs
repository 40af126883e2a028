//! Decides which of the things that attempts counted take effect.

use std::collections::{HashMap, HashSet};

use firesteel_base::Result;
use firesteel_scheduler::{RddId, ShuffleId};

use crate::Counters;
use crate::accumulator::{self, Additions};
use crate::store::CacheKey;
use crate::task::Tallies;

/// Map output and cached blocks count the first time that they are made. Making them again after a
/// loss then changes no total.
#[derive(Default)]
pub(super) struct Ledger {
    shuffles: HashMap<ShuffleId, (HashSet<u32>, Counters)>,
    blocks: HashMap<RddId, HashSet<u32>>,
}

impl Ledger {
    pub fn count_map(&mut self, shuffle: ShuffleId, map: u32, tallies: &Tallies) -> Result<()> {
        let (counted, counters) = self.shuffles.entry(shuffle).or_default();
        if !counted.insert(map) {
            return Ok(());
        }
        counters.add_all(&tallies.counters);
        accumulator::apply(&tallies.additions)
    }

    pub fn count_block(&mut self, key: CacheKey, additions: &Additions) -> Result<()> {
        if additions.is_empty() || !self.blocks.entry(key.rdd).or_default().insert(key.partition) {
            return Ok(());
        }
        accumulator::apply(additions)
    }

    pub fn counters_of(&self, shuffle: ShuffleId) -> Option<&Counters> {
        self.shuffles.get(&shuffle).map(|(_, counters)| counters)
    }

    pub fn forget_shuffle(&mut self, shuffle: ShuffleId) {
        self.shuffles.remove(&shuffle);
    }

    pub fn forget_rdd(&mut self, rdd: RddId) {
        self.blocks.remove(&rdd);
    }
}
