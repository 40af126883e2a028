//! Executors and their slots.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::{AttemptId, ExecutorId, NodeId, Place};

#[derive(Default)]
pub struct Cluster {
    executors: BTreeMap<ExecutorId, Executor>,
    nodes: BTreeSet<(NodeId, ExecutorId)>,
    /// Executors that can take a task, the emptiest first, so that tasks spread out.
    free: BTreeSet<(Reverse<usize>, ExecutorId, NodeId)>,
    slots: Slots,
}

#[derive(Clone, Copy, Default)]
pub struct Slots {
    pub total: usize,
    /// Those of executors that are not excluded.
    pub usable: usize,
    /// Those of `usable` that run nothing.
    pub free: usize,
}

#[derive(Default)]
pub struct Executor {
    node: NodeId,
    slots: usize,
    pub attempts: BTreeSet<AttemptId>,
    pub failures_in_a_row: u32,
    pub excluded: bool,
}

impl Executor {
    pub fn slots(&self) -> Slots {
        let usable = if self.excluded { 0 } else { self.slots };
        Slots { total: self.slots, usable, free: usable.saturating_sub(self.attempts.len()) }
    }
}

impl Cluster {
    pub fn add(&mut self, id: ExecutorId, node: NodeId, slots: u32) {
        if !self.has(Place::Executor(id)) {
            self.executors.insert(id, Executor { node, ..Executor::default() });
            self.nodes.insert((node, id));
            self.update(id, |executor| executor.slots = slots as usize);
        }
    }

    pub fn remove(&mut self, id: ExecutorId) -> Option<Executor> {
        self.update(id, |executor| executor.slots = 0);
        self.executors.remove(&id).inspect(|executor| _ = self.nodes.remove(&(executor.node, id)))
    }

    /// Changes an executor, if it is known, and keeps the sums right.
    pub fn update<T>(
        &mut self,
        id: ExecutorId,
        change: impl FnOnce(&mut Executor) -> T,
    ) -> Option<T> {
        let executor = self.executors.get_mut(&id)?;
        let old = executor.slots();
        let changed = change(executor);
        let new = executor.slots();
        self.slots = Slots {
            total: self.slots.total + new.total - old.total,
            usable: self.slots.usable + new.usable - old.usable,
            free: self.slots.free + new.free - old.free,
        };
        self.free.remove(&(Reverse(old.free), id, executor.node));
        if new.free > 0 {
            self.free.insert((Reverse(new.free), id, executor.node));
        }
        Some(changed)
    }

    pub fn slots(&self) -> Slots {
        self.slots
    }

    pub fn free(&self) -> impl Iterator<Item = (ExecutorId, NodeId)> {
        self.free.iter().map(|&(_, id, node)| (id, node))
    }

    pub fn excluded(&self) -> Vec<ExecutorId> {
        self.executors.iter().filter(|(_, it)| it.excluded).map(|(&id, _)| id).collect()
    }

    pub fn on(&self, node: NodeId) -> impl Iterator<Item = ExecutorId> {
        self.nodes.range((node, ExecutorId(0))..=(node, ExecutorId(u32::MAX))).map(|&(_, id)| id)
    }

    pub fn has(&self, place: Place) -> bool {
        match place {
            Place::Executor(id) => self.executors.contains_key(&id),
            Place::Node(node) => self.on(node).next().is_some(),
        }
    }
}
