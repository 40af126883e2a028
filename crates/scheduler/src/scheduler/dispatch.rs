//! Hands out free slots: to tasks near their data, to others, and to rivals of slow ones.

use std::time::Duration;

use super::Scheduler;
use crate::stage::StageKey;
use crate::timers::Timer;
use crate::{Action, ExecutorId, NodeId};

/// A stage's answer to the offer of the free slots.
pub enum Answer {
    Taken,
    /// Stages further back may have them.
    Declined,
    /// Nobody may have them, since it is saving up for a gang.
    Reserved,
}

impl Scheduler {
    pub(super) fn dispatch(&mut self) {
        let mut declined = Vec::new();
        while self.cluster.slots().free > 0
            && let Some(key) = self.queue.first()
        {
            let stage = &self.stages[&key];
            let answer = match stage.gang {
                Some(_) => self.offer_to_gang(key),
                None if stage.backlog.is_empty() => self.offer_to_rival(key),
                None => self.offer_to_backlog(key),
            };
            match answer {
                Answer::Taken => self.requeue(key),
                Answer::Declined => {
                    let stage = &self.stages[&key];
                    self.queue.remove(&stage.pool, stage.claim);
                    declined.push(key);
                }
                Answer::Reserved => break,
            }
        }
        declined.into_iter().for_each(|key| self.requeue(key));
    }

    fn offer_to_backlog(&mut self, key: StageKey) -> Answer {
        let stage = self.stages.get_mut(&key).expect("it is open");
        let until =
            stage.patient_until.unwrap_or(self.now.saturating_add(self.config.locality_wait));
        let Some((partition, slot)) = stage.backlog.take(&self.cluster, until <= self.now) else {
            stage.patient_until = Some(until);
            return self.decline_until(key, until);
        };
        let task = self.begin(key, partition, slot);
        if self.config.speculation.is_some() {
            self.stage(key).pace.unrivalled.insert(task.attempt);
        }
        self.emit(Action::Launch(task));
        Answer::Taken
    }

    fn offer_to_rival(&mut self, key: StageKey) -> Answer {
        let stage = &self.stages[&key];
        let elsewhere = |busy: ExecutorId| -> Option<(ExecutorId, NodeId)> {
            self.cluster.free().find(|&(executor, _)| executor != busy)
        };
        let mut attempts = stage.pace.unrivalled.iter().map(|id| &self.attempts[id]);
        let oldest = attempts.find_map(|slow| Some((slow, elsewhere(slow.task.executor)?)));
        let Some(((slow, slot), limit)) =
            oldest.zip(stage.straggling_after(self.config.speculation))
        else {
            return Answer::Declined;
        };
        let (slow, due) = (slow.task, slow.started.saturating_add(limit));
        if self.now < due {
            return self.decline_until(key, due);
        }
        self.stage(key).pace.unrivalled.remove(&slow.attempt);
        let rival = self.begin(key, slow.partition, slot);
        self.emit(Action::Launch(rival));
        Answer::Taken
    }

    fn decline_until(&mut self, key: StageKey, deadline: Duration) -> Answer {
        self.timers.set(Timer::Offer(key), deadline);
        Answer::Declined
    }
}
