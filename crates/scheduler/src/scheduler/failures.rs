//! Who is to blame for a failure, and whether to try again.

use firesteel_base::{BlockId, Error, ErrorKind};

use super::Scheduler;
use crate::stage::StageKey;
use crate::{AttemptId, RddId, ShuffleId, Task, TaskKind};

impl Scheduler {
    pub(super) fn fail(&mut self, attempt: AttemptId, kind: ErrorKind, error: Error) {
        self.finish(attempt, |this, attempt| {
            if attempt.live {
                this.retry_or_abort(&attempt.task, kind, error);
            }
        });
    }

    pub(super) fn time_out_attempt(&mut self, attempt: AttemptId) {
        if let Some((task, timeout)) = self.live(attempt).zip(self.config.task_timeout) {
            self.kill(attempt);
            let cause = format_args!("the task made no progress for {timeout:?}");
            self.retry_or_abort(&task, ErrorKind::User, Error::new(ErrorKind::User, cause));
        }
    }

    pub(super) fn retry_or_abort(&mut self, task: &Task, kind: ErrorKind, error: Error) {
        let key = StageKey::of(task);
        let lost = self.input_lost(task, kind);
        let may_retry = match lost {
            Some((shuffle, map)) => self.blame_map(task, shuffle, map),
            None => self.blame_task(task, kind),
        };
        let will_change = lost.is_some_and(|(shuffle, _)| self.shuffles[&shuffle].will_change());
        let stage = self.stage(key);
        // A first result from the old output would doom a job that can still start over.
        let start_over = will_change && task.kind == TaskKind::Result && stage.pace.done == 0;
        if !may_retry {
            let mut place = format!("partition {} of stage {}", task.partition, task.stage);
            if let launches @ 2.. = stage.task(task.partition).launches {
                place += &format!(", after {launches} attempts");
            }
            self.abort(key, &error.in_task(place));
        } else if stage.gang.is_some() || start_over {
            self.restart(key);
        } else if stage.task(task.partition).live.is_empty() {
            stage.unplanned.push(task.partition);
        }
        // The plan may count on cached blocks in place of this shuffle, but the task found none.
        if let Some((shuffle, _)) = lost.filter(|_| may_retry) {
            self.require(key, shuffle);
        }
        // One event can bring many failures, and each must find the stages in order.
        self.settle();
    }

    /// The map output that a task could not fetch, if it had any business with it.
    fn input_lost(&self, task: &Task, kind: ErrorKind) -> Option<(ShuffleId, u32)> {
        let ErrorKind::Lost(BlockId::MapOutput { shuffle, map }) = kind else { return None };
        let (stage, id) = (&self.stages[&StageKey::of(task)], ShuffleId(shuffle));
        let reads = stage.inputs.contains(&id)
            || self.jobs[&stage.claim.owner.job].lineage.reads(stage.rdd, id);
        (reads && map < self.shuffles[&id].maps).then_some((id, map))
    }

    fn blame_map(&mut self, task: &Task, shuffle: ShuffleId, map: u32) -> bool {
        let output = self.shuffle(shuffle).outputs().get(&map);
        if output.is_none_or(|output| task.attempt < output.first_reader) {
            return true;
        }
        self.revoke(shuffle, map);
        let owner = self.stage(StageKey::of(task)).claim.owner.job;
        let job = self.jobs.get_mut(&owner).expect("a settled stage's owner is active");
        let count = job.fetch_failures.entry((shuffle, map)).or_default();
        *count += 1;
        *count < self.config.max_attempts_lost
    }

    fn blame_task(&mut self, task: &Task, kind: ErrorKind) -> bool {
        let stage = self.stages.get_mut(&StageKey::of(task)).expect("it is open");
        let strikes = match &mut stage.gang {
            Some(gang) => &mut gang.strikes,
            None => &mut stage.task(task.partition).strikes,
        };
        let (count, limit) = match kind {
            ErrorKind::Lost(_) | ErrorKind::Damaged | ErrorKind::ExecutorLost => {
                (&mut strikes.losses, self.config.max_attempts_lost)
            }
            _ => (&mut strikes.faults, self.config.max_attempts),
        };
        *count += 1;
        let may_retry = *count < limit;
        match kind {
            ErrorKind::Lost(BlockId::Cached { rdd, partition }) => {
                self.caches.entry(RddId(rdd)).and_modify(|cache| cache.forget(partition));
            }
            // A task that fails for good would most likely have failed anywhere.
            _ if may_retry => self.blame_executor(task.executor),
            _ => {}
        }
        may_retry
    }
}
