//! Which stages exist. One rule decides: a shuffle has a map stage while it is incomplete and some
//! stage reads it. Sharing, skipping, resubmitting and cancelling all follow from that.

use std::collections::BTreeSet;

use firesteel_base::Error;

use super::Scheduler;
use crate::stage::{Stage, StageKey};
use crate::{Action, ShuffleId};

impl Scheduler {
    /// Applies the rule until it holds everywhere.
    pub(super) fn settle(&mut self) {
        while let Some(id) = self.unsettled.pop_last() {
            let Some(shuffle) = self.shuffles.get(&id) else { continue };
            let key = StageKey::Map(id);
            let Some(&(owner, _)) = shuffle.readers.first().filter(|_| !shuffle.is_complete())
            else {
                self.close(key);
                continue;
            };
            match self.stages.get(&key) {
                // That reader is about to go or to change hands, which brings us back here.
                _ if !self.jobs.contains_key(&owner.job) => {}
                None => self.open(key, Stage::new(owner, shuffle.rdd, shuffle.missing())),
                Some(stage) if stage.owner != owner => {
                    self.detach(key);
                    self.stage(key).owner = owner;
                    self.attach(key);
                }
                Some(_) => {}
            }
        }
    }

    pub(super) fn open(&mut self, key: StageKey, stage: Stage) {
        self.stages.insert(key, stage);
        self.attach(key);
    }

    pub(super) fn close(&mut self, key: StageKey) {
        if !self.stages.contains_key(&key) {
            return;
        }
        self.detach(key);
        let Stage { id, tasks, .. } = self.stages.remove(&key).expect("it is open");
        tasks.values().flat_map(|task| &task.live).for_each(|&attempt| self.kill(attempt));
        if let Some(stage) = id {
            self.emit(Action::StageEnded { stage, completed: tasks.is_empty() });
        }
    }

    /// Makes a stage a reader of the shuffles that it needs.
    fn attach(&mut self, key: StageKey) {
        let Stage { owner, rdd, .. } = *self.stage(key);
        for id in self.jobs[&owner.job].lineage.inputs(rdd) {
            self.shuffle(id).readers.insert((owner, key));
            self.stage(key).inputs.insert(id);
            if !self.shuffle(id).is_complete() {
                self.stage(key).awaited.insert(id);
                self.unsettled.insert(id);
            }
        }
        self.requeue(key);
    }

    fn detach(&mut self, key: StageKey) {
        let stage = self.stage(key);
        stage.awaited.clear();
        let (entry, inputs) = ((stage.owner, key), std::mem::take(&mut stage.inputs));
        self.queue.remove(&entry);
        for id in inputs {
            if let Some(shuffle) = self.shuffles.get_mut(&id) {
                shuffle.readers.remove(&entry);
                self.unsettled.insert(id);
            }
        }
    }

    /// Keeps a stage in the queue exactly while it could use a slot.
    pub(super) fn requeue(&mut self, key: StageKey) {
        let next = self.next_stage;
        let stage = self.stage(key);
        let entry = (stage.owner, key);
        if !stage.awaited.is_empty() || stage.backlog.is_empty() {
            self.queue.remove(&entry);
            return;
        }
        if stage.id.is_none() {
            stage.id = Some(next);
            let (job, rdd, tasks) = (stage.owner.job, stage.rdd, stage.tasks.len() as u32);
            self.emit(Action::StageStarted { job, stage: next, kind: key.kind(), rdd, tasks });
            self.next_stage.0 += 1;
        }
        self.queue.insert(entry);
    }

    /// Tells a shuffle's readers that it has become complete, or incomplete.
    pub(super) fn notify_readers(&mut self, id: ShuffleId) {
        let complete = self.shuffle(id).is_complete();
        for (_, key) in self.shuffle(id).readers.clone() {
            let awaited = &mut self.stage(key).awaited;
            _ = if complete { awaited.remove(&id) } else { awaited.insert(id) };
            self.requeue(key);
        }
        self.unsettled.insert(id);
    }

    /// Fails every job that waits for a stage.
    pub(super) fn abort(&mut self, key: StageKey, error: &Error) {
        let mut seen = BTreeSet::from([key]);
        let mut work = vec![key];
        while let Some(key) = work.pop() {
            if let StageKey::Map(id) = key {
                let readers = self.shuffles[&id].readers.iter().map(|&(_, reader)| reader);
                work.extend(readers.filter(|&reader| seen.insert(reader)));
            }
        }
        for key in seen {
            if let StageKey::Result(job) = key {
                self.end_job(job, Err(error.clone()));
            }
        }
        self.settle();
    }
}
