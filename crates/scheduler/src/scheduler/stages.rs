//! Which stages exist. One rule decides: a shuffle has a map stage while it is incomplete and some
//! stage reads it. Sharing, skipping, resubmitting and cancelling all follow from that.

use std::collections::BTreeSet;
use std::mem::take;
use std::sync::Arc;

use firesteel_base::Error;

use super::Scheduler;
use crate::stage::{Claim, Stage, StageKey};
use crate::timers::Timer;
use crate::{Action, ShuffleId};

impl Scheduler {
    /// Applies the rule until it holds everywhere, and queues the stages that can run.
    pub(super) fn settle(&mut self) {
        while let Some(key) = self.unsettled.pop_last() {
            let open = match key {
                StageKey::Map(id) => self.supply(id),
                StageKey::Result(job) => self.jobs.contains_key(&job),
            };
            if open {
                self.plan(key);
                self.requeue(key);
            }
        }
    }

    /// Opens, closes or hands over a shuffle's map stage. Says whether it is fit to go on.
    fn supply(&mut self, id: ShuffleId) -> bool {
        let key = StageKey::Map(id);
        let shuffle = self.shuffles.get(&id).filter(|shuffle| !shuffle.is_complete());
        let Some((shuffle, reader)) = shuffle.and_then(|it| Some((it, it.readers.first()?))) else {
            self.close(key);
            return false;
        };
        // A reader whose owner has ended is about to go or change hands, which brings us back.
        let Some(job) = self.jobs.get(&reader.owner.job) else { return false };
        let (claim, pool) = (Claim { owner: reader.owner, stage: key }, Arc::clone(&job.pool));
        match self.stages.get(&key) {
            None => {
                let (rdd, maps) = (job.lineage.rdd(shuffle.rdd), shuffle.missing().collect());
                self.stages.insert(key, Stage::new(claim, pool, rdd, maps));
            }
            Some(stage) if stage.claim != claim => {
                self.unplan(key);
                let stage = self.stage(key);
                (stage.claim, stage.pool) = (claim, pool);
            }
            Some(_) => {}
        }
        true
    }

    /// Moves unplanned tasks to the backlog, and asks for the shuffles that they need.
    fn plan(&mut self, key: StageKey) {
        let stage = self.stages.get_mut(&key).expect("it is open");
        let partitions = take(&mut stage.unplanned);
        if partitions.is_empty() {
            return;
        }
        let lineage = &self.jobs[&stage.claim.owner.job].lineage;
        let mut plan = lineage.plan(stage.rdd, &partitions, &self.caches);
        for partition in partitions {
            let places = plan.places.remove(&partition).unwrap_or_default();
            stage.backlog.insert(partition, places, &self.cluster);
        }
        plan.inputs.into_iter().for_each(|shuffle| self.require(key, shuffle));
    }

    pub(super) fn require(&mut self, key: StageKey, id: ShuffleId) {
        let claim = self.stage(key).claim;
        self.stage(key).inputs.insert(id);
        self.shuffle(id).readers.insert(claim);
        if !self.shuffle(id).is_complete() {
            self.stage(key).awaited.insert(id);
            self.unsettled.extend([key, StageKey::Map(id)]);
        }
    }

    /// Withdraws all of a stage's claims, until it is planned again.
    fn unplan(&mut self, key: StageKey) {
        let stage = self.stages.get_mut(&key).expect("it is open");
        self.queue.remove(&stage.pool, stage.claim);
        self.unsettled.insert(key);
        stage.unplanned.extend(take(&mut stage.backlog).into_partitions());
        stage.awaited.clear();
        for id in take(&mut stage.inputs) {
            if let Some(shuffle) = self.shuffles.get_mut(&id) {
                shuffle.readers.remove(&stage.claim);
                self.unsettled.insert(StageKey::Map(id));
            }
        }
    }

    /// Keeps a stage in the queue exactly while it could use a slot.
    pub(super) fn requeue(&mut self, key: StageKey) {
        let stage = self.stages.get_mut(&key).expect("it is open");
        let has_work =
            !stage.backlog.is_empty() || stage.straggling_after(self.config.speculation).is_some();
        if !has_work || !stage.awaited.is_empty() {
            return self.queue.remove(&stage.pool, stage.claim);
        }
        self.queue.insert(&stage.pool, stage.claim);
        if stage.id.is_none() {
            let (job, rdd, tasks) = (stage.claim.owner.job, stage.rdd, stage.tasks.len() as u32);
            let stage = *stage.id.insert(self.next_stage);
            self.next_stage.0 += 1;
            self.emit(Action::StageStarted { job, stage, kind: key.kind(), rdd, tasks });
        }
    }

    /// Tells a shuffle's readers that it has become complete, or incomplete.
    pub(super) fn notify_readers(&mut self, id: ShuffleId) {
        let complete = self.shuffle(id).is_complete();
        for Claim { stage: key, .. } in self.shuffle(id).readers.clone() {
            let stage = self.stage(key);
            _ = if complete { stage.awaited.remove(&id) } else { stage.awaited.insert(id) };
            // The stages before it may have filled caches since it was planned.
            if stage.awaited.is_empty() && stage.id.is_none() {
                self.unplan(key);
            }
            self.unsettled.insert(key);
        }
        self.unsettled.insert(StageKey::Map(id));
    }

    /// Gives up on all of a stage's attempts, so that its unfinished tasks begin again.
    pub(super) fn restart(&mut self, key: StageKey) {
        self.unplan(key);
        let stage = self.stage(key);
        stage.unplanned = stage.tasks.keys().copied().collect();
        let live: Vec<_> = stage.tasks.values().flat_map(|task| &task.live).copied().collect();
        live.into_iter().for_each(|attempt| self.kill(attempt));
        self.disband(key);
    }

    pub(super) fn close(&mut self, key: StageKey) {
        if !self.stages.contains_key(&key) {
            return;
        }
        self.restart(key);
        self.timers.stop(Timer::Offer(key));
        self.timers.stop(Timer::Gang(key));
        if let Some(Stage { id: Some(stage), tasks, .. }) = self.stages.remove(&key) {
            self.emit(Action::StageEnded { stage, completed: tasks.is_empty() });
        }
    }

    /// Fails every job that waits for a stage.
    pub(super) fn abort(&mut self, key: StageKey, error: &Error) {
        let mut seen = BTreeSet::from([key]);
        let mut work = vec![key];
        while let Some(key) = work.pop() {
            if let StageKey::Map(id) = key {
                let readers = self.shuffles[&id].readers.iter().map(|reader| reader.stage);
                work.extend(readers.filter(|&reader| seen.insert(reader)));
            }
        }
        for key in seen {
            if let StageKey::Result(job) = key {
                self.end_job(job, Err(error.clone()));
            }
        }
    }
}
