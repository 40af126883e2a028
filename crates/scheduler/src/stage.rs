//! A stage, which exists only while a job needs it and it has tasks left.

use std::collections::{BTreeMap, BTreeSet};

use crate::{AttemptId, JobId, RddId, ShuffleId, StageId, TaskKind};

/// Names a stage by what it makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum StageKey {
    Map(ShuffleId),
    Result(JobId),
}

impl StageKey {
    pub fn kind(self) -> TaskKind {
        match self {
            Self::Map(shuffle) => TaskKind::Map(shuffle),
            Self::Result(_) => TaskKind::Result,
        }
    }
}

/// A job, ordered by when it was submitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Owner {
    pub rank: u64,
    pub job: JobId,
}

pub struct Stage {
    /// Given when it starts.
    pub id: Option<StageId>,
    /// The oldest job that needs it, whose lineage and place in the queue it uses.
    pub owner: Owner,
    pub rdd: RddId,
    /// The shuffles that its tasks need.
    pub inputs: BTreeSet<ShuffleId>,
    /// Those of `inputs` that are incomplete.
    pub awaited: BTreeSet<ShuffleId>,
    /// The tasks that have yet to succeed, by partition.
    pub tasks: BTreeMap<u32, TaskState>,
    /// Those of `tasks` that wait for a slot.
    pub backlog: BTreeSet<u32>,
    /// How often its tasks have found each map output lost.
    pub fetch_failures: BTreeMap<(ShuffleId, u32), u32>,
}

#[derive(Default)]
pub struct TaskState {
    /// The attempts that run and may still count.
    pub live: Vec<AttemptId>,
    pub launches: u32,
    pub failures: u32,
    pub losses: u32,
}

impl Stage {
    pub fn new(owner: Owner, rdd: RddId, partitions: impl Iterator<Item = u32>) -> Self {
        let backlog: BTreeSet<_> = partitions.collect();
        Self {
            id: None,
            owner,
            rdd,
            inputs: BTreeSet::new(),
            awaited: BTreeSet::new(),
            tasks: backlog.iter().map(|&partition| (partition, TaskState::default())).collect(),
            backlog,
            fetch_failures: BTreeMap::new(),
        }
    }
}
