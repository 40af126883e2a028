//! A stage's tasks that wait for a slot, indexed by where they would like to run.

use std::collections::{BTreeMap, BTreeSet};

use crate::cluster::Cluster;
use crate::{ExecutorId, NodeId, Place};

#[derive(Default)]
pub struct Backlog {
    places: BTreeMap<u32, BTreeSet<Place>>,
    by_place: BTreeSet<(Place, u32)>,
    /// Tasks with no place worth waiting for.
    anywhere: BTreeSet<u32>,
}

impl Backlog {
    pub fn insert(&mut self, partition: u32, places: BTreeSet<Place>, cluster: &Cluster) {
        if !places.iter().any(|&place| cluster.has(place)) {
            self.anywhere.insert(partition);
        }
        self.by_place.extend(places.iter().map(|&place| (place, partition)));
        self.places.insert(partition, places);
    }

    /// Takes out a task, and names a free executor for it. Only when `impatient` may that be far
    /// from the task's data.
    pub fn take(
        &mut self,
        cluster: &Cluster,
        impatient: bool,
    ) -> Option<(u32, (ExecutorId, NodeId))> {
        let (partition, slot) = self.local(cluster).or_else(|| {
            let any = self.places.keys().next().filter(|_| impatient);
            self.anywhere.first().or(any).copied().zip(cluster.free().next())
        })?;
        self.anywhere.remove(&partition);
        for place in self.places.remove(&partition)? {
            self.by_place.remove(&(place, partition));
        }
        Some((partition, slot))
    }

    fn local(&self, cluster: &Cluster) -> Option<(u32, (ExecutorId, NodeId))> {
        if self.by_place.is_empty() {
            return None;
        }
        let first_at = |place| self.by_place.range((place, 0)..=(place, u32::MAX)).next();
        cluster.free().find_map(|slot @ (executor, node)| {
            let found = first_at(Place::Executor(executor)).or_else(|| first_at(Place::Node(node)));
            found.map(|&(_, partition)| (partition, slot))
        })
    }

    pub fn into_partitions(self) -> impl Iterator<Item = u32> {
        self.places.into_keys()
    }

    pub fn len(&self) -> usize {
        self.places.len()
    }

    pub fn is_empty(&self) -> bool {
        self.places.is_empty()
    }
}
