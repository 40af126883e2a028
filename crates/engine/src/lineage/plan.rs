//! What is found out about a node before its first job, and the plans that all doors have.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use firesteel_base::{Error, Result, Site};
use firesteel_scheduler::{MAX_PARTITIONS, Mapping};
use firesteel_storage::{Split, preferred_hosts};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Dependency;
use crate::ship;

/// A value that is found when a job first needs it, before any task reads it.
#[derive(Debug)]
pub struct Planned<T>(Arc<OnceLock<T>>);

impl<T> Planned<T> {
    /// Sets the value, unless it has been set.
    pub fn set(&self, value: T) -> &T {
        self.0.get_or_init(|| value)
    }

    pub(super) fn is_set(&self) -> bool {
        self.0.get().is_some()
    }

    /// The value.
    pub fn get(&self) -> &T {
        self.0.get().expect("a node is planned before its children, and before its tasks run")
    }
}

impl<T> Default for Planned<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T> Clone for Planned<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Serialize> Serialize for Planned<T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        if ship::is_rehearsal() { to.serialize_unit() } else { self.get().serialize(to) }
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Planned<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        T::deserialize(from).map(|value| Self(Arc::new(value.into())))
    }
}

/// How a node turned out to be partitioned.
pub struct Plan {
    /// How many partitions it has.
    pub partitions: u64,
    /// For each narrow dependency, what each partition reads. One to one where left out.
    pub mappings: Vec<Mapping>,
    /// How it reads its parents, where that could not be said before they were planned.
    pub dependencies: Option<Vec<Dependency>>,
    /// Whether its tasks must all run at once.
    pub barrier: bool,
    /// The names and addresses of the machines that hold each partition's input: a row for each,
    /// or no rows.
    pub hosts: Vec<Vec<Arc<str>>>,
}

impl Plan {
    /// So many partitions, which read their parents one to one.
    pub fn of(partitions: impl Into<u64>) -> Self {
        Self {
            partitions: partitions.into(),
            mappings: Vec::new(),
            dependencies: None,
            barrier: false,
            hosts: Vec::new(),
        }
    }

    /// A partition for each list of splits, near its data.
    pub fn reading<S: AsRef<[Split]>>(tasks: impl IntoIterator<Item = S>) -> Self {
        let hosts = Vec::from_iter(tasks.into_iter().map(|task| preferred_hosts(task.as_ref())));
        let plan = Self::of(hosts.len() as u64);
        if hosts.iter().all(Vec::is_empty) { plan } else { Self { hosts, ..plan } }
    }

    /// The partitions of the one parent.
    pub fn same(parents: &[Dependency]) -> Self {
        Self::of(parents[0].partitions())
    }

    /// The partitions of each parent in turn.
    pub fn union(parents: &[Dependency]) -> Self {
        let mut plan = Self::of(0u32);
        for parent in parents {
            plan.mappings.push(Mapping::Offset(plan.partitions as u32));
            plan.partitions += u64::from(parent.partitions());
        }
        plan
    }

    /// At most so many partitions, each made of neighbours: see [`sources`](Self::sources).
    pub fn coalesced(parents: &[Dependency], at_most: u32) -> Self {
        let before = parents[0].partitions();
        let after = at_most.min(before);
        let table = (0..after).map(|partition| Self::sources(before, after, partition).collect());
        Self { mappings: vec![Mapping::Table(table.collect())], ..Self::of(after) }
    }

    /// Which of the partitions `before` make up `partition`, when coalesced to `at_most`.
    pub fn sources(before: u32, at_most: u32, partition: u32) -> Range<u32> {
        let sources = share(before.into(), at_most.min(before), partition);
        sources.start as u32..sources.end as u32
    }

    /// The partitions that two parents both have.
    pub fn zipped(parents: &[Dependency]) -> Result<Self> {
        match (parents[0].partitions(), parents[1].partitions()) {
            (left, right) if left == right => Ok(Self::of(left)),
            (left, right) => Err(Error::invalid(format_args!(
                "one RDD has {left} partitions and the other {right}"
            ))),
        }
    }

    /// A partition for each pair of two parents' partitions, row by row.
    pub fn product(parents: &[Dependency]) -> Self {
        let partitions = u64::from(parents[0].partitions()) * u64::from(parents[1].partitions());
        Self { mappings: vec![Mapping::Other; 2], ..Self::of(partitions) }
    }

    /// The plan, or an error that names `site` if it has too many partitions.
    pub fn checked(self, site: Site) -> Result<Self> {
        if self.partitions > MAX_PARTITIONS.into() {
            let cause =
                format_args!("{} partitions are more than {MAX_PARTITIONS}", self.partitions);
            return Err(Error::invalid(cause).in_operator(site));
        }
        Ok(self)
    }
}

/// Part number `part` of `0..total`, cut into even `parts`.
pub fn share(total: u64, parts: u32, part: u32) -> Range<u64> {
    let start = |part: u32| (u128::from(total) * u128::from(part) / u128::from(parts)) as u64;
    start(part)..start(part + 1)
}
