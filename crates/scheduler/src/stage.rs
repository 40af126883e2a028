//! A stage, which exists only while a job needs it and it has tasks left.
//!
//! ```text
//! unplanned ──▶ backlog ──▶ live attempts ──▶ done
//!     ▲                          │
//!     └───────── failure ────────┘
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use crate::backlog::Backlog;
use crate::{AttemptId, JobId, NodeId, Pool, RddId, RddSpec, ShuffleId};
use crate::{Speculation, StageId, Task, TaskKind};

/// Names a stage by what it makes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum StageKey {
    Map(ShuffleId),
    Result(JobId),
}

impl StageKey {
    pub fn of(task: &Task) -> Self {
        match task.kind {
            TaskKind::Map(shuffle) => Self::Map(shuffle),
            TaskKind::Result => Self::Result(task.job),
        }
    }

    pub fn kind(self) -> TaskKind {
        match self {
            Self::Map(shuffle) => TaskKind::Map(shuffle),
            Self::Result(_) => TaskKind::Result,
        }
    }
}

/// The oldest job that needs a stage. The stage uses its lineage, its pool and its turn.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Owner {
    /// How many jobs were submitted before it.
    pub rank: u64,
    pub job: JobId,
}

/// A stage's claim to a slot or to a shuffle. Older jobs come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Claim {
    pub owner: Owner,
    pub stage: StageKey,
}

pub struct Stage {
    /// Given when it starts.
    pub id: Option<StageId>,
    pub claim: Claim,
    pub pool: Arc<Pool>,
    pub rdd: RddId,

    /// The shuffles that its tasks need.
    pub inputs: BTreeSet<ShuffleId>,
    /// Those of `inputs` that are incomplete.
    pub awaited: BTreeSet<ShuffleId>,

    /// The tasks that are not done, by partition.
    pub tasks: BTreeMap<u32, TaskState>,
    /// Those whose inputs and places have yet to be worked out.
    pub unplanned: Vec<u32>,
    pub backlog: Backlog,
    /// When it stops waiting for slots near its data. It is set at the first refusal.
    pub patient_until: Option<Duration>,
    pub pace: Pace,
    /// Present in a barrier stage.
    pub gang: Option<Gang>,
}

#[derive(Default)]
pub struct TaskState {
    /// The attempts that run and may still count.
    pub live: Vec<AttemptId>,
    pub launches: u32,
    pub strikes: Strikes,
}

#[derive(Default)]
pub struct Strikes {
    pub faults: u32,
    pub losses: u32,
}

/// How fast a stage's tasks go.
#[derive(Default)]
pub struct Pace {
    pub done: u32,
    pub time: Duration,
    /// Live attempts that may get a rival, oldest first.
    pub unrivalled: BTreeSet<AttemptId>,
}

/// A barrier stage's tasks start together, succeed together and fail together.
#[derive(Default)]
pub struct Gang {
    pub strikes: Strikes,
    pub members: Vec<Task>,
    /// How many barriers they have passed.
    pub round: u32,
    /// Who waits at the next one, with what message.
    pub waiting: BTreeMap<u32, Option<Vec<u8>>>,
    /// Successes that count once all have succeeded.
    pub finished: Vec<Success>,
}

pub struct Success {
    pub task: Task,
    pub node: NodeId,
    pub digest: Option<u64>,
}

impl Stage {
    pub fn new(claim: Claim, pool: Arc<Pool>, rdd: &RddSpec, partitions: Vec<u32>) -> Self {
        Self {
            id: None,
            claim,
            pool,
            rdd: rdd.id,
            inputs: BTreeSet::new(),
            awaited: BTreeSet::new(),
            tasks: partitions.iter().map(|&partition| (partition, TaskState::default())).collect(),
            unplanned: partitions,
            backlog: Backlog::default(),
            patient_until: None,
            pace: Pace::default(),
            gang: rdd.barrier.then(Gang::default),
        }
    }

    pub fn task(&mut self, partition: u32) -> &mut TaskState {
        self.tasks.get_mut(&partition).expect("only unfinished tasks are referred to")
    }

    /// How many tasks must run at once, if it is a barrier stage, or else 0.
    pub fn gang_size(&self) -> usize {
        if self.gang.is_some() { self.tasks.len() } else { 0 }
    }

    /// How long an attempt must run to get a rival, once enough tasks are done to tell.
    pub fn straggling_after(&self, speculation: Option<Speculation>) -> Option<Duration> {
        let Speculation { quantile, multiplier, min_runtime } = speculation?;
        let done = f64::from(self.pace.done);
        if self.pace.unrivalled.is_empty() || done < quantile * (done + self.tasks.len() as f64) {
            return None;
        }
        let mean = self.pace.time.checked_div(self.pace.done)?;
        Some(Duration::try_from_secs_f64(mean.as_secs_f64() * multiplier).ok()?.max(min_runtime))
    }
}
