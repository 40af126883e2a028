//! What goes into the scheduler and what comes out.

use firesteel_base::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::{AttemptId, ExecutorId, JobId, JobSpec, NodeId, RddId, ShuffleId, StageId};

/// Something that happened. An event about something that has ended, or is unknown, is ignored.
#[derive(Clone, Debug)]
pub enum Event {
    /// An action was called.
    JobSubmitted(JobSpec),
    /// A job is no longer wanted.
    JobCancelled {
        /// The job.
        job: JobId,
        /// The error that it ends with.
        reason: Error,
    },
    /// Some active jobs are no longer wanted.
    JobsCancelled {
        /// Which.
        jobs: Selector,
        /// The error that they end with.
        reason: Error,
    },
    /// An attempt ended well. [`Action::Deliver`], [`Action::MapOutputAccepted`] or
    /// [`Action::Discard`] follows, in a barrier stage when the gang ends, unless
    /// [`Scheduler::task`](crate::Scheduler::task) no longer knew the attempt.
    TaskSucceeded {
        /// The attempt.
        attempt: AttemptId,
        /// A checksum of the map output, if there is one that equal outputs share.
        digest: Option<u64>,
    },
    /// An attempt ended badly, or stopped because it was killed.
    TaskFailed {
        /// The attempt.
        attempt: AttemptId,
        /// Why. Its kind decides what follows.
        error: Error,
    },
    /// An attempt is getting on. See [`Config::task_timeout`](crate::Config::task_timeout).
    TaskProgressed(AttemptId),
    /// An attempt in a barrier stage waits for [`Action::BarrierReleased`].
    BarrierReached {
        /// The attempt.
        attempt: AttemptId,
        /// How many barriers it has passed.
        round: u32,
        /// What it gives to `all_gather`, or `None` in `barrier`.
        message: Option<Vec<u8>>,
    },
    /// An executor is ready for tasks.
    ExecutorAdded {
        /// The executor.
        executor: ExecutorId,
        /// Where it runs.
        node: NodeId,
        /// How many attempts it runs at once.
        slots: u32,
    },
    /// An executor died or left, and its attempts with it. What it wrote stays on its node.
    ExecutorLost {
        /// The executor.
        executor: ExecutorId,
        /// The error that its attempts fail with.
        reason: Error,
    },
    /// An executor is alive. See [`Config::executor_timeout`](crate::Config::executor_timeout).
    Heartbeat(ExecutorId),
    /// A node is gone, with its executors, map output and cached blocks.
    NodeLost {
        /// The node.
        node: NodeId,
        /// The error that its attempts fail with.
        reason: Error,
    },
    /// The backend cannot grow. Stages that could not start with all that it can get fail.
    SlotsRefused {
        /// How many slots it can get.
        capacity: usize,
        /// The error that their jobs end with.
        reason: Error,
    },
    /// An attempt, whose end is not yet reported, put a block into its node's store.
    BlockCached {
        /// The attempt.
        attempt: AttemptId,
        /// The cached RDD.
        rdd: RddId,
        /// The partition.
        partition: u32,
    },
    /// A node no longer has a cached block, in memory or on disk.
    BlockEvicted {
        /// The node.
        node: NodeId,
        /// The cached RDD.
        rdd: RddId,
        /// The partition.
        partition: u32,
    },
    /// An RDD is no longer cached, and its blocks are gone.
    CacheDropped(RddId),
    /// No future job will read this shuffle. It is forgotten once no current job may.
    ShuffleDropped(ShuffleId),
    /// Time passed. See [`Scheduler::next_deadline`](crate::Scheduler::next_deadline).
    Tick,
}

/// How many slots the jobs could use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Demand {
    /// The tasks that run, and those that lack only a slot.
    pub tasks: usize,
    /// The most of them that must run at once: the size of the largest barrier stage.
    pub gang: usize,
}

/// Picks out jobs.
#[derive(Clone, Debug)]
pub enum Selector {
    /// All of them.
    All,
    /// Those in this group.
    Group(String),
    /// Those with this tag.
    Tag(String),
}

/// Something for the driver to do, in the order given.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Action {
    /// Run this attempt, and report its end.
    Launch(Task),
    /// Stop this attempt. It keeps its slot until its end, or its executor's, is reported.
    Kill {
        /// Where it runs.
        executor: ExecutorId,
        /// The attempt.
        attempt: AttemptId,
    },
    /// This attempt's result is the partition's result. It comes once for each job and partition.
    Deliver {
        /// The job.
        job: JobId,
        /// The partition of the job's RDD.
        partition: u32,
        /// The attempt.
        attempt: AttemptId,
    },
    /// This attempt's output is now the output of that map.
    MapOutputAccepted {
        /// The shuffle.
        shuffle: ShuffleId,
        /// The partition that the map task read.
        map: u32,
        /// The attempt.
        attempt: AttemptId,
    },
    /// An accepted output no longer counts, and what is left of it can go.
    MapOutputRevoked {
        /// The shuffle.
        shuffle: ShuffleId,
        /// The partition that the map task read.
        map: u32,
        /// The attempt that wrote it.
        attempt: AttemptId,
    },
    /// This attempt succeeded but is not used, so its output can go.
    Discard {
        /// Where it ran.
        executor: ExecutorId,
        /// The attempt.
        attempt: AttemptId,
    },
    /// Cached blocks of this RDD must not be read again, even if they have yet to be written.
    CacheRevoked {
        /// The cached RDD.
        rdd: RddId,
        /// Only blocks from this attempt and later ones count.
        first_writer: AttemptId,
    },
    /// All tasks of a barrier stage, by partition. Their launches come next.
    GangStarted(Vec<Task>),
    /// All attempts of a gang have reached the barrier, and may go on.
    BarrierReleased {
        /// The gang, by partition.
        gang: Vec<Task>,
        /// How many barriers they had passed before.
        round: u32,
        /// What each gave to `all_gather`, by partition. It is empty for `barrier`.
        messages: Vec<Vec<u8>>,
    },
    /// This executor fell silent and counts as lost. Make sure that it stops.
    ExecutorTimedOut(ExecutorId),
    /// This executor keeps failing, and gets no new tasks for now.
    ExecutorExcluded(ExecutorId),
    /// This executor gets tasks again.
    ExecutorReadmitted(ExecutorId),
    /// A stage's inputs are ready, and its tasks now wait for slots.
    StageStarted {
        /// A job that needs it.
        job: JobId,
        /// The stage.
        stage: StageId,
        /// What its tasks make.
        kind: TaskKind,
        /// The RDD that its tasks compute.
        rdd: RddId,
        /// How many tasks it starts with.
        tasks: u32,
    },
    /// A stage that started is over.
    StageEnded {
        /// The stage.
        stage: StageId,
        /// Whether all its tasks succeeded. If not, it failed or no job needs it any more.
        completed: bool,
    },
    /// A job is over. It comes once for each job.
    JobEnded {
        /// The job.
        job: JobId,
        /// `Ok` if every partition was delivered.
        result: Result<()>,
    },
    /// No attempt of an ended job's result stage still runs, so it is safe to clean up. It comes
    /// once for each job.
    JobDrained {
        /// The job.
        job: JobId,
    },
}

/// One attempt at a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Task {
    /// The attempt's name.
    pub attempt: AttemptId,
    /// Where it runs.
    pub executor: ExecutorId,
    /// A job that was active at the launch, and has the stage in its lineage.
    pub job: JobId,
    /// The stage.
    pub stage: StageId,
    /// What it makes.
    pub kind: TaskKind,
    /// The partition that it computes.
    pub partition: u32,
    /// How many attempts at this task came before it, from 0.
    pub attempt_number: u32,
}

/// What a task makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum TaskKind {
    /// A map output of this shuffle.
    Map(ShuffleId),
    /// A part of its job's result.
    Result,
}
