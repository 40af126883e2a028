//! How many CPUs to hold. Each lease is a placement group: one slot, or all that a gang lacks.
//!
//! Ray's autoscaler sees the leases that it cannot grant yet, and adds nodes for them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use firesteel_scheduler::{Demand, ExecutorId, NodeId};

use super::bridge::{LeaseId, Order};

pub struct Leases {
    slot_memory: usize,
    most_slots: usize,
    next: LeaseId,
    /// The sizes of those that Ray has yet to grant.
    asked: BTreeMap<LeaseId, usize>,
    slots: BTreeMap<ExecutorId, Slot>,
    next_executor: u32,
    /// Those that have lost a node. Ray may have put other CPUs in its place, which we cannot use.
    broken: BTreeSet<LeaseId>,
}

#[derive(Clone, Copy)]
pub struct Slot {
    pub lease: LeaseId,
    pub node: NodeId,
    /// `None` while it runs an attempt.
    pub idle_since: Option<Instant>,
}

impl Leases {
    pub fn new(slot_memory: usize, most_slots: usize) -> Self {
        let (asked, slots, broken) = Default::default();
        Self { slot_memory, most_slots, next: 0, asked, slots, next_executor: 0, broken }
    }

    /// Asks for what `demand` lacks, of a cluster that has `capacity` slots in all.
    pub fn grow(&mut self, demand: Demand, capacity: usize, mut order: impl FnMut(Order)) {
        let (size, count) = self.wanted(demand, capacity);
        if self.asked.values().next().is_some_and(|asked| *asked != size) {
            std::mem::take(&mut self.asked)
                .into_keys()
                .for_each(|lease| order(Order::Release { lease }));
        }
        while self.asked.len() < count {
            self.asked.insert(self.next, size);
            order(Order::Reserve { lease: self.next, slots: size, memory: self.slot_memory });
            self.next += 1;
        }
    }

    /// Withdraws the requests that are no longer needed.
    pub fn shrink(&mut self, demand: Demand, capacity: usize, mut order: impl FnMut(Order)) {
        while self.asked.len() > self.wanted(demand, capacity).1 {
            order(Order::Release { lease: self.asked.pop_last().expect("there is one").0 });
        }
    }

    /// How large the requests should be, and how many.
    fn wanted(&self, demand: Demand, capacity: usize) -> (usize, usize) {
        let held = self.slots.len();
        if demand.gang > held {
            return (demand.gang - held, 1);
        }
        // Beyond the cluster's present size, it at most doubles in one step.
        let step = capacity.saturating_sub(held).max(held).max(1);
        (1, demand.tasks.min(self.most_slots).saturating_sub(held).min(step))
    }

    /// How many slots some stage cannot start without, if more than are held.
    pub fn lacking(&self, demand: Demand) -> Option<usize> {
        Some(demand.gang.max(demand.tasks.min(1))).filter(|needed| *needed > self.slots.len())
    }

    /// Says whether the lease was still wanted.
    pub fn grant(&mut self, lease: LeaseId) -> bool {
        self.asked.remove(&lease).is_some()
    }

    /// Names the executor that is to fill a slot.
    pub fn fill(&mut self, lease: LeaseId, node: NodeId) -> ExecutorId {
        let id = ExecutorId(self.next_executor);
        self.next_executor += 1;
        self.slots.insert(id, Slot { lease, node, idle_since: Some(Instant::now()) });
        id
    }

    pub fn slot(&mut self, executor: ExecutorId) -> Option<&mut Slot> {
        self.slots.get_mut(&executor)
    }

    pub fn vacate(&mut self, executor: ExecutorId) -> Option<Slot> {
        self.slots.remove(&executor)
    }

    /// Takes out the slots of a node, and gives their executors.
    pub fn lose(&mut self, node: NodeId, mut order: impl FnMut(Order)) -> Vec<ExecutorId> {
        let lost = Vec::from_iter(self.slots.extract_if(.., |_, slot| slot.node == node));
        self.broken.extend(lost.iter().map(|(_, slot)| slot.lease));
        let in_use = BTreeSet::from_iter(self.slots.values().map(|slot| slot.lease));
        let unused = self.broken.extract_if(.., |lease| !in_use.contains(lease));
        unused.for_each(|lease| order(Order::Release { lease }));
        lost.into_iter().map(|(executor, _)| executor).collect()
    }

    /// Gives a lease back, and takes out its slots.
    pub fn release(
        &mut self,
        lease: LeaseId,
        order: impl FnOnce(Order),
    ) -> Vec<(ExecutorId, Slot)> {
        order(Order::Release { lease });
        self.broken.remove(&lease);
        self.slots.extract_if(.., |_, slot| slot.lease == lease).collect()
    }

    pub fn slots(&self) -> impl Iterator<Item = (ExecutorId, Slot)> {
        self.slots.iter().map(|(id, slot)| (*id, *slot))
    }

    /// The leases whose slots have all been idle for `time`, on nodes that are not `occupied`.
    pub fn idle(
        &self,
        time: Duration,
        demand: Demand,
        occupied: impl FnOnce() -> BTreeSet<NodeId>,
    ) -> BTreeSet<LeaseId> {
        let is_idle = |slot: &Slot| {
            let is_due =
                |since: Instant| since.elapsed() >= time || self.broken.contains(&slot.lease);
            slot.idle_since.is_some_and(is_due)
        };
        // A gang that has its slots keeps them. One that still lacks some lets go of the others, and
        // asks for all at once: or two applications could each hold half of what they need.
        let is_stalled = demand.gang > self.slots.len();
        let are_needed = !is_stalled && (demand.gang > 0 || demand.tasks >= self.slots.len());
        if are_needed || !self.slots.values().any(is_idle) {
            return BTreeSet::new();
        }
        // A node keeps its blocks without a slot too.
        let occupied = if is_stalled { BTreeSet::new() } else { occupied() };
        let kept = self.slots.values().filter(|it| !is_idle(it) || occupied.contains(&it.node));
        let kept = BTreeSet::from_iter(kept.map(|slot| slot.lease));
        self.slots.values().map(|slot| slot.lease).filter(|it| !kept.contains(it)).collect()
    }
}
