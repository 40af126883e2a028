//! Executors and their slots.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::{AttemptId, ExecutorId};

#[derive(Default)]
pub struct Cluster {
    executors: BTreeMap<ExecutorId, Executor>,
    /// Executors with a free slot, the emptiest first, so that tasks spread out.
    free: BTreeSet<(Reverse<usize>, ExecutorId)>,
}

struct Executor {
    slots: usize,
    attempts: BTreeSet<AttemptId>,
}

impl Cluster {
    pub fn add(&mut self, id: ExecutorId, slots: u32) {
        let new = Executor { slots: slots as usize, attempts: BTreeSet::new() };
        self.executors.entry(id).or_insert(new);
        self.update(id, |_| ());
    }

    /// Gives the attempts that ran there.
    pub fn remove(&mut self, id: ExecutorId) -> BTreeSet<AttemptId> {
        self.update(id, |executor| executor.slots = 0);
        self.executors.remove(&id).map(|executor| executor.attempts).unwrap_or_default()
    }

    pub fn free(&self) -> impl Iterator<Item = ExecutorId> {
        self.free.iter().map(|&(_, id)| id)
    }

    pub fn occupy(&mut self, id: ExecutorId, attempt: AttemptId) {
        self.update(id, |executor| _ = executor.attempts.insert(attempt));
    }

    pub fn vacate(&mut self, id: ExecutorId, attempt: AttemptId) {
        self.update(id, |executor| _ = executor.attempts.remove(&attempt));
    }

    fn update(&mut self, id: ExecutorId, change: impl FnOnce(&mut Executor)) {
        let Some(executor) = self.executors.get_mut(&id) else { return };
        let free = |executor: &Executor| executor.slots.saturating_sub(executor.attempts.len());
        self.free.remove(&(Reverse(free(executor)), id));
        change(executor);
        if free(executor) > 0 {
            self.free.insert((Reverse(free(executor)), id));
        }
    }
}
