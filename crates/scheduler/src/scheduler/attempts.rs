//! How attempts begin and end.

use firesteel_base::{BlockId, Error, ErrorKind};

use super::Scheduler;
use crate::shuffle::Output;
use crate::stage::{StageKey, TaskState};
use crate::{Action, AttemptId, ExecutorId, ShuffleId, Task, TaskKind};

pub struct Attempt {
    pub task: Task,
    /// A killed attempt holds its slot, but whatever it reports counts for nothing.
    killed: bool,
}

fn stage_of(task: &Task) -> StageKey {
    match task.kind {
        TaskKind::Map(shuffle) => StageKey::Map(shuffle),
        TaskKind::Result => StageKey::Result(task.job),
    }
}

impl Scheduler {
    pub(super) fn dispatch(&mut self) {
        while let Some(&(owner, key)) = self.queue.first() {
            let Some(executor) = self.cluster.free().next() else { return };
            let attempt = self.next_attempt;
            self.next_attempt.0 += 1;
            let stage = self.stage(key);
            let partition = stage.backlog.pop_first().expect("a queued stage has a backlog");
            let state = stage.tasks.entry(partition).or_default();
            let task = Task {
                attempt,
                executor,
                job: owner.job,
                stage: stage.id.expect("a queued stage has started"),
                kind: key.kind(),
                partition,
                attempt_number: state.launches,
            };
            state.launches += 1;
            state.live.push(attempt);
            if let StageKey::Result(job) = key {
                *self.undrained.entry(job).or_default() += 1;
            }
            self.cluster.occupy(executor, attempt);
            self.attempts.insert(attempt, Attempt { task, killed: false });
            self.emit(Action::Launch(task));
            self.requeue(key);
        }
    }

    pub(super) fn kill(&mut self, attempt: AttemptId) {
        if let Some(Attempt { task, killed }) = self.attempts.get_mut(&attempt) {
            *killed = true;
            self.actions.push_back(Action::Kill { executor: task.executor, attempt });
        }
    }

    /// Frees an attempt's slot, and lets `then` deal with its outcome.
    fn finish(&mut self, id: AttemptId, then: impl FnOnce(&mut Self, Attempt)) {
        let Some(attempt @ Attempt { task, killed }) = self.attempts.remove(&id) else { return };
        self.cluster.vacate(task.executor, id);
        if !killed {
            self.state_of(&task).live.retain(|&other| other != id);
        }
        then(self, attempt);
        if task.kind == TaskKind::Result {
            self.drain(task.job);
        }
    }

    fn state_of(&mut self, task: &Task) -> &mut TaskState {
        let tasks = &mut self.stage(stage_of(task)).tasks;
        tasks.get_mut(&task.partition).expect("a live attempt's task is unfinished")
    }

    pub(super) fn succeed(&mut self, attempt: AttemptId) {
        self.finish(attempt, |this, Attempt { task, killed }| match killed {
            true => this.emit(Action::Discard { executor: task.executor, attempt }),
            false => this.commit(&task),
        });
    }

    fn commit(&mut self, task: &Task) {
        let &Task { attempt, job, partition, .. } = task;
        let key = stage_of(task);
        let tasks = &mut self.stage(key).tasks;
        tasks.remove(&partition);
        let last = tasks.is_empty();
        match task.kind {
            TaskKind::Result => {
                self.emit(Action::Deliver { job, partition, attempt });
                if last {
                    self.end_job(job, Ok(()));
                }
            }
            TaskKind::Map(shuffle) => {
                let output = Output { attempt, first_reader: self.next_attempt };
                self.shuffle(shuffle).outputs.insert(partition, output);
                self.emit(Action::MapOutputAccepted { shuffle, map: partition, attempt });
                if last {
                    self.close(key);
                    self.notify_readers(shuffle);
                }
            }
        }
    }

    pub(super) fn fail(&mut self, attempt: AttemptId, error: Error) {
        self.fail_as(attempt, error.kind(), error);
    }

    pub(super) fn lose_executor(&mut self, executor: ExecutorId, reason: &Error) {
        for attempt in self.cluster.remove(executor) {
            self.fail_as(attempt, ErrorKind::ExecutorLost, reason.clone());
        }
    }

    fn fail_as(&mut self, attempt: AttemptId, kind: ErrorKind, error: Error) {
        self.finish(attempt, |this, Attempt { task, killed }| {
            if killed {
                return;
            }
            let key = stage_of(&task);
            if this.may_retry(&task, kind) {
                this.stage(key).backlog.insert(task.partition);
                return this.requeue(key);
            }
            let mut place = format!("partition {} of stage {}", task.partition, task.stage);
            if let launches @ 2.. = this.state_of(&task).launches {
                place += &format!(", after {launches} attempts");
            }
            this.abort(key, &error.in_task(place));
        });
    }

    /// Charges a failure to whoever is to blame, and says whether they can bear another.
    fn may_retry(&mut self, task: &Task, kind: ErrorKind) -> bool {
        if let ErrorKind::Lost(BlockId::MapOutput { shuffle, map }) = kind
            && let shuffle = ShuffleId(shuffle)
            && self.stage(stage_of(task)).inputs.contains(&shuffle)
            && map < self.shuffle(shuffle).maps
        {
            return self.fetch_failed(task, shuffle, map);
        }
        let state = self.state_of(task);
        if let ErrorKind::Lost(_) | ErrorKind::Damaged | ErrorKind::ExecutorLost = kind {
            state.losses += 1;
            state.losses < self.config.max_attempts_lost
        } else {
            state.failures += 1;
            state.failures < self.config.max_attempts
        }
    }

    fn fetch_failed(&mut self, task: &Task, shuffle: ShuffleId, map: u32) -> bool {
        let output = self.shuffle(shuffle).outputs.get(&map);
        if output.is_none_or(|output| task.attempt < output.first_reader) {
            return true;
        }
        self.revoke(shuffle, map);
        let count = self.stage(stage_of(task)).fetch_failures.entry((shuffle, map)).or_default();
        *count += 1;
        *count < self.config.max_attempts_lost
    }

    fn revoke(&mut self, shuffle: ShuffleId, map: u32) {
        let was_complete = self.shuffle(shuffle).is_complete();
        let Some(Output { attempt, .. }) = self.shuffle(shuffle).outputs.remove(&map) else {
            return;
        };
        self.emit(Action::MapOutputRevoked { shuffle, map, attempt });
        if let Some(stage) = self.stages.get_mut(&StageKey::Map(shuffle)) {
            stage.tasks.insert(map, TaskState::default());
            stage.backlog.insert(map);
            self.requeue(StageKey::Map(shuffle));
        }
        if was_complete {
            self.notify_readers(shuffle);
        }
    }
}
