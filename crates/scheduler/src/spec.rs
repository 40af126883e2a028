//! How the driver describes a job.

use std::sync::Arc;

use crate::{JobId, RddId, ShuffleId};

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
}

impl JobSpec {
    /// A job with defaults for all else.
    pub fn new(id: JobId, lineage: Vec<RddSpec>, partitions: Vec<u32>) -> Self {
        Self { id, lineage, partitions }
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
}

impl RddSpec {
    /// An RDD with defaults for all else.
    pub fn new(id: RddId, partitions: u32, dependencies: Vec<Dependency>) -> Self {
        Self { id, partitions, dependencies }
    }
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
