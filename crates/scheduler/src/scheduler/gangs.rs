//! Barrier stages.

use std::mem::take;

use firesteel_base::{Error, ErrorKind, Result};

use super::Scheduler;
use super::dispatch::Answer;
use crate::lineage::Lineage;
use crate::stage::{Gang, StageKey, Success};
use crate::timers::Timer;
use crate::{Action, AttemptId, RddSpec, Task};

impl Scheduler {
    /// Refuses a barrier stage that could never start, or whose tasks could never meet.
    pub(super) fn admit_gang(&self, lineage: &Lineage, rdd: &RddSpec, tasks: usize) -> Result<()> {
        if !rdd.barrier {
            Ok(())
        } else if self.config.dynamic_allocation {
            Err(Error::invalid("a barrier stage cannot run with dynamic allocation turned on"))
        } else if tasks != rdd.partitions as usize || !lineage.suits_a_gang(rdd.id) {
            Err(Error::invalid(
                "a barrier stage needs one task for each partition, which rules out union, \
                 coalesce, first, take and zipping two barrier RDDs; put a shuffle in between",
            ))
        } else if tasks <= self.config.standing_slots {
            Ok(())
        } else {
            self.room_for(tasks)
        }
    }

    fn room_for(&self, tasks: usize) -> Result<()> {
        match self.cluster.slots().total {
            slots if slots < tasks => Err(Error::invalid(format_args!(
                "a barrier stage needs {tasks} slots at once, but the executors have {slots}"
            ))),
            _ => Ok(()),
        }
    }

    pub(super) fn time_out_gang(&mut self, key: StageKey) {
        if let Err(error) = self.room_for(self.stages[&key].tasks.len()) {
            self.abort(key, &error);
            self.settle();
        }
    }

    pub(super) fn offer_to_gang(&mut self, key: StageKey) -> Answer {
        let size = self.stage(key).tasks.len();
        if size > self.cluster.slots().total {
            if !self.timers.is_set(Timer::Gang(key)) {
                self.start_timer(Timer::Gang(key), self.config.gang_wait);
            }
            return Answer::Declined;
        }
        self.timers.stop(Timer::Gang(key));
        if size > self.cluster.slots().usable {
            self.readmit_all();
        }
        if size > self.cluster.slots().free {
            return Answer::Reserved;
        }
        self.revoke_partial_caches(key);
        let mut backlog = take(&mut self.stage(key).backlog);
        let mut members = Vec::new();
        while let Some((partition, slot)) = backlog.take(&self.cluster, true) {
            members.push(self.begin(key, partition, slot));
        }
        members.sort_by_key(|task| task.partition);
        self.emit(Action::GangStarted(members.clone()));
        self.actions.extend(members.iter().copied().map(Action::Launch));
        self.gang(key).members = members;
        Answer::Taken
    }

    /// A task that found its block cached would skip the barriers at which the others wait.
    fn revoke_partial_caches(&mut self, key: StageKey) {
        let stage = &self.stages[&key];
        let pipeline = self.jobs[&stage.claim.owner.job].lineage.pipeline(stage.rdd);
        let partial = pipeline.filter(|rdd| rdd.barrier).filter(|rdd| {
            let cache = self.caches.get(&rdd.id);
            cache.is_some_and(|it| (0..rdd.partitions).any(|n| it.nodes(n).next().is_none()))
        });
        for rdd in partial.map(|rdd| rdd.id).collect::<Vec<_>>() {
            self.revoke_cache(rdd);
        }
    }

    pub(super) fn meet(&mut self, attempt: AttemptId, round: u32, message: Option<Vec<u8>>) {
        let Some(task) = self.live(attempt) else { return };
        let Some(gang) = &mut self.stage(StageKey::of(&task)).gang else {
            return self.break_up(&task, "barrier and all_gather work only in a barrier stage");
        };
        if round != gang.round {
            return;
        }
        if !gang.finished.is_empty() {
            return self.break_up(&task, UNEVEN);
        }
        if gang.waiting.values().next().is_some_and(|other| other.is_some() != message.is_some()) {
            return self.break_up(&task, "one task called barrier where another called all_gather");
        }
        gang.waiting.insert(task.partition, message);
        if gang.waiting.len() == gang.members.len() {
            gang.round += 1;
            let messages = take(&mut gang.waiting).into_values().flatten().collect();
            let gang = gang.members.clone();
            self.emit(Action::BarrierReleased { gang, round, messages });
        }
    }

    pub(super) fn finish_member(&mut self, success: Success) {
        let task = success.task;
        let gang = self.gang(StageKey::of(&task));
        gang.finished.push(success);
        if gang.finished.len() == gang.members.len() {
            take(&mut gang.finished).into_iter().for_each(|success| self.commit(success));
        } else if !gang.waiting.is_empty() {
            self.break_up(&task, UNEVEN);
        }
    }

    /// Fails a task that would leave others, or itself, waiting for ever.
    fn break_up(&mut self, task: &Task, cause: &str) {
        if self.live(task.attempt).is_some() {
            self.kill(task.attempt);
        }
        self.retry_or_abort(task, ErrorKind::User, Error::new(ErrorKind::User, cause));
    }

    /// Forgets how far a gang had come, if the stage has one.
    pub(super) fn disband(&mut self, key: StageKey) {
        let Some(gang) = &mut self.stage(key).gang else { return };
        let Gang { strikes, finished, .. } = take(gang);
        gang.strikes = strikes;
        finished.iter().for_each(|success| self.discard(&success.task));
    }

    fn gang(&mut self, key: StageKey) -> &mut Gang {
        self.stage(key).gang.as_mut().expect("it is a barrier stage")
    }
}

const UNEVEN: &str = "one task of a barrier stage ended while another waited for it at a barrier";
