//! How the driver describes a job.

use std::sync::Arc;

use crate::{ExecutorId, JobId, NodeId, RddId, ShuffleId};

/// The most partitions that an RDD may have.
pub const MAX_PARTITIONS: u32 = 10_000_000;

/// A request to compute some partitions of an RDD.
#[derive(Clone, Debug, Default)]
pub struct JobSpec {
    /// The job's name.
    pub id: JobId,
    /// Every ancestor once, parents first, and the job's own RDD last.
    pub lineage: Vec<RddSpec>,
    /// The partitions to compute: all, some or none. One that is named twice is computed once.
    pub partitions: Vec<u32>,
    /// The pool whose share of the slots it uses.
    pub pool: Pool,
    /// The group that it can be cancelled with.
    pub group: Option<String>,
    /// The tags that it can be cancelled by.
    pub tags: Vec<String>,
}

impl JobSpec {
    /// A job with defaults for all else.
    pub fn new(id: JobId, lineage: Vec<RddSpec>, partitions: Vec<u32>) -> Self {
        Self { id, lineage, partitions, ..Self::default() }
    }
}

/// Jobs in one pool run first in, first out, and pools share the slots fairly.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pool {
    /// Tells apart pools with the same settings. Default: empty.
    pub name: String,
    /// Its share of the slots, relative to other pools. Default, and at least: 1.
    pub weight: u32,
    /// How many slots it gets before weights count. Default: 0.
    pub min_share: u32,
}

impl Default for Pool {
    fn default() -> Self {
        Self { name: String::new(), weight: 1, min_share: 0 }
    }
}

/// What the scheduler knows of an RDD.
#[derive(Clone, Debug, Default)]
pub struct RddSpec {
    /// The RDD's name.
    pub id: RddId,
    /// How many partitions it has.
    pub partitions: u32,
    /// What it is computed from. A source or a checkpointed RDD lists nothing.
    pub dependencies: Vec<Dependency>,
    /// Where each partition is cheapest to compute: a row for each, or no rows.
    pub preferred: Arc<[Vec<Place>]>,
    /// Whether tasks keep its partitions as cached blocks.
    pub cached: bool,
    /// Whether its tasks must all run at once.
    pub barrier: bool,
    /// Whether the same input may give other records, as with random keys.
    pub indeterminate: bool,
}

impl RddSpec {
    /// An RDD with defaults for all else.
    pub fn new(id: RddId, partitions: u32, dependencies: Vec<Dependency>) -> Self {
        Self { id, partitions, dependencies, ..Self::default() }
    }
}

/// Where a task would like to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    /// On this executor.
    Executor(ExecutorId),
    /// On any executor of this node.
    Node(NodeId),
}

/// How an RDD reads a parent.
#[derive(Clone, Debug)]
pub enum Dependency {
    /// The parent's partitions are computed inside the same task.
    Narrow {
        /// The RDD that is read.
        parent: RddId,
        /// Which of its partitions are read.
        mapping: Mapping,
    },
    /// Every partition reads from the map output of every partition of the parent.
    Shuffle {
        /// The shuffle's name.
        id: ShuffleId,
        /// The RDD that the map tasks compute.
        parent: RddId,
    },
}

/// Which partitions of its parent a partition reads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mapping {
    /// The one with the same number, as in `map` and `zip`.
    OneToOne,
    /// Partition `n + offset` reads partition `n`, and the others read nothing, as in `union`.
    Offset(u32),
    /// Partition `n` reads those in row `n`, as in `coalesce` and `cartesian`.
    Table(Arc<[Vec<u32>]>),
    /// Any of them. This is always safe, but hides the parent's locations.
    Other,
}
