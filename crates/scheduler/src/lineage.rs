//! A job's graph of RDDs: checked once, and walked without recursion.

use std::collections::{BTreeMap, BTreeSet};

use firesteel_base::{Error, Result};

use crate::{Dependency, MAX_PARTITIONS, Mapping, RddId, RddSpec, ShuffleId};

/// RDDs in which every parent comes before its children.
pub struct Lineage {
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
        let mut lineage =
            Self { rdds: Vec::new(), positions: BTreeMap::new(), mapped: BTreeMap::new() };
        for rdd in rdds {
            let id = rdd.id;
            lineage.push(rdd).map_err(|fault| Error::invalid(format_args!("RDD {id} {fault}")))?;
        }
        Ok(lineage)
    }

    fn push(&mut self, rdd: RddSpec) -> Result<(), String> {
        if rdd.partitions > MAX_PARTITIONS {
            return Err(format!(
                "has {} partitions; the limit is {MAX_PARTITIONS}",
                rdd.partitions
            ));
        }
        for dependency in &rdd.dependencies {
            let (&Dependency::Narrow { parent, .. } | &Dependency::Shuffle { parent, .. }) =
                dependency;
            if !self.positions.contains_key(&parent) {
                return Err(format!("reads RDD {parent}, which does not come before it"));
            }
            match dependency {
                Dependency::Narrow { mapping, .. } => {
                    if !fits(mapping, rdd.partitions, self.rdd(parent).partitions) {
                        return Err(format!("does not match the partitions of RDD {parent}"));
                    }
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

    /// Every shuffle, with the RDD that its map tasks compute.
    pub fn shuffles(&self) -> impl Iterator<Item = (ShuffleId, &RddSpec)> {
        self.mapped.iter().map(|(&shuffle, &rdd)| (shuffle, self.rdd(rdd)))
    }

    /// The shuffles that a task computing `rdd` may read.
    pub fn inputs(&self, rdd: RddId) -> BTreeSet<ShuffleId> {
        let mut inputs = BTreeSet::new();
        // Taking the last first visits each RDD once, after all its children.
        let mut frontier = BTreeSet::from([self.positions[&rdd]]);
        while let Some(position) = frontier.pop_last() {
            for dependency in &self.rdds[position].dependencies {
                match dependency {
                    Dependency::Narrow { parent, .. } => frontier.insert(self.positions[parent]),
                    Dependency::Shuffle { id, .. } => inputs.insert(*id),
                };
            }
        }
        inputs
    }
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
