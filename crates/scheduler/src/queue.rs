//! Which stage gets the next slot: the oldest job's, in the pool that is furthest below its share.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::Pool;
use crate::stage::{Claim, StageKey};

#[derive(Default)]
pub struct Queue {
    /// Pools that have a stage in the queue, or an attempt running.
    pools: BTreeMap<Arc<Pool>, Usage>,
    /// The first stage of each pool.
    heads: BTreeSet<(Load, Claim)>,
}

#[derive(Default)]
struct Usage {
    running: u64,
    stages: BTreeSet<Claim>,
}

/// Running attempts over the minimum share or over the weight, in fixed point.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Load {
    BelowMinimum(u64),
    Weighted(u64),
}

impl Usage {
    fn head(&self, pool: &Pool) -> Option<(Load, Claim)> {
        let load = if self.running < pool.min_share.into() {
            Load::BelowMinimum((self.running << 32) / u64::from(pool.min_share))
        } else {
            Load::Weighted((self.running << 32) / u64::from(pool.weight.max(1)))
        };
        Some((load, *self.stages.first()?))
    }
}

impl Queue {
    pub fn first(&self) -> Option<StageKey> {
        self.heads.first().map(|(_, claim)| claim.stage)
    }

    pub fn insert(&mut self, pool: &Arc<Pool>, claim: Claim) {
        self.update(pool, |usage| _ = usage.stages.insert(claim));
    }

    pub fn remove(&mut self, pool: &Arc<Pool>, claim: Claim) {
        self.update(pool, |usage| _ = usage.stages.remove(&claim));
    }

    pub fn take_slot(&mut self, pool: &Arc<Pool>) {
        self.update(pool, |usage| usage.running += 1);
    }

    pub fn return_slot(&mut self, pool: &Arc<Pool>) {
        self.update(pool, |usage| usage.running -= 1);
    }

    pub fn is_unused(&self) -> bool {
        self.pools.is_empty() && self.heads.is_empty()
    }

    fn update(&mut self, pool: &Arc<Pool>, change: impl FnOnce(&mut Usage)) {
        let usage = self.pools.entry(Arc::clone(pool)).or_default();
        if let Some(head) = usage.head(pool) {
            self.heads.remove(&head);
        }
        change(usage);
        match usage.head(pool) {
            Some(head) => _ = self.heads.insert(head),
            None if usage.running == 0 => _ = self.pools.remove(pool),
            None => {}
        }
    }
}
