//! How attempts begin, end, and come to count.

use std::sync::Arc;
use std::time::Duration;

use super::Scheduler;
use crate::shuffle::Output;
use crate::stage::{StageKey, Success};
use crate::timers::Timer;
use crate::{Action, AttemptId, ExecutorId, NodeId, Pool, Task, TaskKind};

pub struct Attempt {
    pub task: Task,
    pub node: NodeId,
    pub started: Duration,
    pool: Arc<Pool>,
    /// A killed attempt is not live. It holds its slot, but its outcome counts for nothing.
    pub live: bool,
}

impl Scheduler {
    /// Books a new attempt, for the caller to launch.
    pub(super) fn begin(
        &mut self,
        key: StageKey,
        partition: u32,
        slot: (ExecutorId, NodeId),
    ) -> Task {
        let ((executor, node), attempt) = (slot, self.next_attempt);
        self.next_attempt.0 += 1;
        let stage = self.stage(key);
        let task = Task {
            attempt,
            executor,
            job: stage.claim.owner.job,
            stage: stage.id.expect("a queued stage has started"),
            kind: key.kind(),
            partition,
            attempt_number: stage.task(partition).launches,
        };
        stage.task(partition).launches += 1;
        stage.task(partition).live.push(attempt);
        let pool = Arc::clone(&stage.pool);
        if let StageKey::Result(job) = key {
            *self.undrained.entry(job).or_default() += 1;
        }
        self.queue.take_slot(&pool);
        self.cluster.update(executor, |executor| executor.attempts.insert(attempt));
        self.attempts.insert(attempt, Attempt { task, node, started: self.now, pool, live: true });
        self.watch_attempt(attempt);
        task
    }

    pub(super) fn live(&self, attempt: AttemptId) -> Option<Task> {
        self.attempts.get(&attempt).filter(|attempt| attempt.live).map(|attempt| attempt.task)
    }

    pub(super) fn watch_attempt(&mut self, attempt: AttemptId) {
        if let Some(timeout) = self.config.task_timeout
            && self.live(attempt).is_some()
        {
            self.start_timer(Timer::AttemptSilence(attempt), timeout);
        }
    }

    pub(super) fn kill(&mut self, id: AttemptId) {
        let attempt = self.attempts.get_mut(&id).expect("only live attempts are killed");
        attempt.live = false;
        let task = attempt.task;
        self.retire(&task);
        self.emit(Action::Kill { executor: task.executor, attempt: id });
    }

    /// Takes a live attempt out of its stage.
    fn retire(&mut self, task: &Task) {
        let stage = self.stage(StageKey::of(task));
        stage.task(task.partition).live.retain(|&other| other != task.attempt);
        stage.pace.unrivalled.remove(&task.attempt);
        self.unsettled.insert(StageKey::of(task));
        self.timers.stop(Timer::AttemptSilence(task.attempt));
    }

    /// Frees an attempt's slot, and lets `outcome` deal with how it ended.
    pub(super) fn finish(&mut self, id: AttemptId, outcome: impl FnOnce(&mut Self, &Attempt)) {
        let Some(attempt) = self.attempts.remove(&id) else { return };
        self.queue.return_slot(&attempt.pool);
        self.cluster.update(attempt.task.executor, |executor| executor.attempts.remove(&id));
        if attempt.live {
            self.retire(&attempt.task);
        }
        outcome(self, &attempt);
        if attempt.task.kind == TaskKind::Result {
            self.drain(attempt.task.job);
        }
    }

    pub(super) fn succeed(&mut self, attempt: AttemptId, digest: Option<u64>) {
        self.finish(attempt, |this, &Attempt { task, node, started, live, .. }| {
            if !live {
                return this.discard(&task);
            }
            this.cluster.update(task.executor, |executor| executor.failures_in_a_row = 0);
            let (time, version) = (this.now - started, this.version);
            let stage = this.stage(StageKey::of(&task));
            stage.pace.done += 1;
            stage.pace.time = stage.pace.time.saturating_add(time);
            match stage.gang {
                Some(_) => this.finish_member(Success { task, node, digest }),
                None => this.commit(Success { task, node, digest }),
            }
            if this.version != version {
                this.jobs
                    .keys()
                    .copied()
                    .collect::<Vec<_>>()
                    .into_iter()
                    .for_each(|job| this.roll_back(job));
            }
        });
    }

    pub(super) fn discard(&mut self, task: &Task) {
        self.emit(Action::Discard { executor: task.executor, attempt: task.attempt });
    }

    /// Makes an attempt the one that counts.
    pub(super) fn commit(&mut self, Success { task, node, digest }: Success) {
        let (key, Task { attempt, job, partition, .. }) = (StageKey::of(&task), task);
        while let Some(&rival) = self.stage(key).task(partition).live.first() {
            self.kill(rival);
        }
        let tasks = &mut self.stage(key).tasks;
        tasks.remove(&partition);
        let last = tasks.is_empty();
        match task.kind {
            TaskKind::Result => {
                self.jobs.entry(job).and_modify(|job| job.has_delivered = true);
                self.emit(Action::Deliver { job, partition, attempt });
                if last {
                    self.end_job(job, Ok(()));
                }
            }
            TaskKind::Map(shuffle) => {
                let output = Output { attempt, node, digest, first_reader: self.next_attempt };
                if self.shuffle(shuffle).accept(partition, output) {
                    self.version.0 += 1;
                    self.shuffle(shuffle).version = self.version;
                }
                self.emit(Action::MapOutputAccepted { shuffle, map: partition, attempt });
                if last {
                    self.close(key);
                    self.notify_readers(shuffle);
                }
            }
        }
    }
}
