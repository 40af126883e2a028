//! A job's graph of RDDs: checked once, and walked without recursion.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use firesteel_base::{Error, Result};

use crate::cache::Caches;
use crate::shuffle::Version;
use crate::{Dependency, MAX_PARTITIONS, Mapping, Place, RddId, RddSpec, ShuffleId};

/// RDDs in which every parent comes before its children.
#[derive(Default)]
pub struct Lineage {
    /// Each has inherited `barrier` and `indeterminate` from its narrow parents.
    rdds: Vec<RddSpec>,
    positions: BTreeMap<RddId, usize>,
    /// The RDD that each shuffle's map tasks compute.
    mapped: BTreeMap<ShuffleId, RddId>,
}

impl Lineage {
    pub fn new(rdds: Vec<RddSpec>) -> Result<Self> {
        if rdds.is_empty() {
            return Err(Error::invalid("the job has no RDD"));
        }
        let mut lineage = Self::default();
        for rdd in rdds {
            let id = rdd.id;
            lineage.push(rdd).map_err(|fault| Error::invalid(format_args!("RDD {id} {fault}")))?;
        }
        Ok(lineage)
    }

    fn push(&mut self, mut rdd: RddSpec) -> Result<(), String> {
        if rdd.partitions > MAX_PARTITIONS {
            return Err(format!(
                "has {} partitions; the limit is {MAX_PARTITIONS}",
                rdd.partitions
            ));
        }
        if ![0, rdd.partitions as usize].contains(&rdd.preferred.len()) {
            return Err("has preferred places for another number of partitions".into());
        }
        for dependency in &rdd.dependencies {
            let (&Dependency::Narrow { parent, .. } | &Dependency::Shuffle { parent, .. }) =
                dependency;
            if !self.positions.contains_key(&parent) {
                return Err(format!("reads RDD {parent}, which does not come before it"));
            }
            match dependency {
                Dependency::Narrow { mapping, .. } => {
                    let parent = self.rdd(parent);
                    if !fits(mapping, rdd.partitions, parent.partitions) {
                        return Err(format!("does not match the partitions of RDD {}", parent.id));
                    }
                    rdd.barrier |= parent.barrier;
                    rdd.indeterminate |= parent.indeterminate;
                }
                Dependency::Shuffle { id, .. } => {
                    if *self.mapped.entry(*id).or_insert(parent) != parent {
                        return Err(format!("gives shuffle {id} a second parent"));
                    }
                }
            }
        }
        if self.positions.insert(rdd.id, self.rdds.len()).is_some() {
            return Err("is listed twice".into());
        }
        self.rdds.push(rdd);
        Ok(())
    }

    pub fn rdd(&self, id: RddId) -> &RddSpec {
        &self.rdds[self.positions[&id]]
    }

    /// The job's own RDD.
    pub fn last(&self) -> &RddSpec {
        &self.rdds[self.rdds.len() - 1]
    }

    pub fn cached(&self) -> impl Iterator<Item = RddId> {
        self.rdds.iter().filter(|rdd| rdd.cached).map(|rdd| rdd.id)
    }

    /// Every shuffle, with the RDD that its map tasks compute.
    pub fn shuffles(&self) -> impl Iterator<Item = (ShuffleId, &RddSpec)> {
        self.mapped.iter().map(|(&shuffle, &rdd)| (shuffle, self.rdd(rdd)))
    }

    /// `rdd`, and all that a task computes along with it.
    pub fn pipeline(&self, rdd: RddId) -> impl Iterator<Item = &RddSpec> {
        // Taking the last first visits each RDD once, after all its children.
        let mut frontier = BTreeSet::from([self.positions[&rdd]]);
        std::iter::from_fn(move || {
            let rdd = &self.rdds[frontier.pop_last()?];
            frontier.extend(narrow(rdd).map(|(parent, _)| self.positions[&parent]));
            Some(rdd)
        })
    }

    /// Whether a task that computes `rdd` may read `shuffle`.
    pub fn reads(&self, rdd: RddId, shuffle: ShuffleId) -> bool {
        self.pipeline(rdd).flat_map(shuffles).any(|(id, _)| id == shuffle)
    }

    /// Whether each task of `rdd` computes just its own partition of each RDD, and meets barriers
    /// along one path only.
    pub fn suits_a_gang(&self, rdd: RddId) -> bool {
        self.pipeline(rdd).all(|rdd| {
            narrow(rdd).all(|(_, mapping)| *mapping == Mapping::OneToOne)
                && narrow(rdd).filter(|&(parent, _)| self.rdd(parent).barrier).count() <= 1
        })
    }

    /// Follows some partitions of `rdd` back to the shuffles, sources and cached blocks they read.
    pub fn plan(&self, rdd: RddId, partitions: &[u32], caches: &Caches) -> Plan {
        let mut plan = Plan::default();
        let start = partitions.iter().map(|&partition| (partition, Some(partition))).collect();
        let mut frontier = BTreeMap::<usize, Vec<Read>>::from([(self.positions[&rdd], start)]);
        while let Some((position, mut reads)) = frontier.pop_last() {
            let rdd = &self.rdds[position];
            if let Some(cache) = caches.get(&rdd.id) {
                reads.retain(|&(partition, task)| {
                    plan.prefer(task, cache.nodes(partition).map(Place::Node));
                    cache.nodes(partition).next().is_none()
                });
            }
            if reads.is_empty() {
                continue;
            }
            if !rdd.preferred.is_empty() {
                for &(partition, task) in &reads {
                    plan.prefer(task, rdd.preferred[partition as usize].iter().copied());
                }
            }
            plan.inputs.extend(shuffles(rdd).map(|(id, _)| id));
            let mut parents = narrow(rdd).peekable();
            while let Some((parent, mapping)) = parents.next() {
                // A plain chain hands the one list on, at a cost that ignores its length.
                let reads = if parents.peek().is_some() { reads.clone() } else { take(&mut reads) };
                let reads = follow(reads, mapping, self.rdd(parent).partitions);
                match frontier.entry(self.positions[&parent]) {
                    Entry::Vacant(entry) => _ = entry.insert(reads),
                    Entry::Occupied(mut entry) => {
                        let others = take(entry.get_mut());
                        entry.insert(distinct(others.into_iter().chain(reads)));
                    }
                }
            }
        }
        plan
    }

    /// For each RDD, the newest `version` among all the shuffles that it descends from.
    pub fn bases(&self, version: impl Fn(ShuffleId) -> Version) -> BTreeMap<RddId, Version> {
        let mut bases = BTreeMap::<RddId, Version>::new();
        for rdd in &self.rdds {
            let piped = narrow(rdd).map(|(parent, _)| bases[&parent]);
            let shuffled = shuffles(rdd).map(|(id, parent)| bases[&parent].max(version(id)));
            bases.insert(rdd.id, piped.chain(shuffled).max().unwrap_or_default());
        }
        bases
    }
}

/// What some tasks need, and where they would like to run.
#[derive(Default)]
pub struct Plan {
    pub inputs: BTreeSet<ShuffleId>,
    pub places: BTreeMap<u32, BTreeSet<Place>>,
}

impl Plan {
    fn prefer(&mut self, task: Option<u32>, places: impl Iterator<Item = Place>) {
        if let Some(task) = task {
            self.places.entry(task).or_default().extend(places);
        }
    }
}

/// A partition of some RDD, and the task that reads it if that is known.
type Read = (u32, Option<u32>);

fn follow(reads: Vec<Read>, mapping: &Mapping, of_parent: u32) -> Vec<Read> {
    match mapping {
        Mapping::OneToOne => reads,
        Mapping::Offset(offset) => reads
            .into_iter()
            .filter_map(|(partition, task)| Some((partition.checked_sub(*offset)?, task)))
            .filter(|&(partition, _)| partition < of_parent)
            .collect(),
        Mapping::Table(rows) => distinct(reads.into_iter().flat_map(|(partition, task)| {
            rows[partition as usize].iter().map(move |&read| (read, task))
        })),
        Mapping::Other => (0..of_parent).map(|partition| (partition, None)).collect(),
    }
}

fn distinct(reads: impl Iterator<Item = Read>) -> Vec<Read> {
    let mut reads: Vec<_> = reads.collect();
    reads.sort();
    reads.dedup();
    reads
}

fn narrow(rdd: &RddSpec) -> impl Iterator<Item = (RddId, &Mapping)> {
    rdd.dependencies.iter().filter_map(|dependency| match dependency {
        Dependency::Narrow { parent, mapping } => Some((*parent, mapping)),
        Dependency::Shuffle { .. } => None,
    })
}

fn shuffles(rdd: &RddSpec) -> impl Iterator<Item = (ShuffleId, RddId)> {
    rdd.dependencies.iter().filter_map(|dependency| match *dependency {
        Dependency::Shuffle { id, parent } => Some((id, parent)),
        Dependency::Narrow { .. } => None,
    })
}

fn fits(mapping: &Mapping, partitions: u32, of_parent: u32) -> bool {
    match mapping {
        Mapping::OneToOne => partitions == of_parent,
        Mapping::Offset(offset) => offset.saturating_add(of_parent) <= partitions,
        Mapping::Table(rows) => {
            rows.len() == partitions as usize && rows.iter().flatten().all(|&read| read < of_parent)
        }
        Mapping::Other => true,
    }
}
