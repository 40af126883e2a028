//! How jobs begin and end.

use firesteel_base::{Error, Result};

use super::Scheduler;
use crate::lineage::Lineage;
use crate::shuffle::Shuffle;
use crate::stage::{Owner, Stage, StageKey};
use crate::{Action, JobId, JobSpec, ShuffleId};

pub struct Job {
    pub lineage: Lineage,
}

impl Scheduler {
    pub(super) fn submit(&mut self, spec: JobSpec) {
        let JobSpec { id: job, lineage, partitions } = spec;
        if self.jobs.contains_key(&job) || self.undrained.contains_key(&job) {
            return;
        }
        let lineage = match Lineage::new(lineage).and_then(|it| self.admit(it, &partitions)) {
            Ok(lineage) if !partitions.is_empty() => lineage,
            nothing_to_run => return self.announce_end(job, nothing_to_run.map(drop)),
        };
        for (id, rdd) in lineage.shuffles() {
            self.shuffles.entry(id).or_insert_with(|| Shuffle::new(rdd)).jobs += 1;
        }
        let owner = Owner { rank: self.next_rank, job };
        self.next_rank += 1;
        let stage = Stage::new(owner, lineage.last().id, partitions.into_iter());
        self.jobs.insert(job, Job { lineage });
        self.open(StageKey::Result(job), stage);
    }

    fn admit(&self, lineage: Lineage, partitions: &[u32]) -> Result<Lineage> {
        let count = lineage.last().partitions;
        if let Some(partition) = partitions.iter().find(|&&partition| partition >= count) {
            let cause = format_args!("there is no partition {partition}: the RDD has {count}");
            return Err(Error::invalid(cause));
        }
        for (id, rdd) in lineage.shuffles() {
            let known = self.shuffles.get(&id);
            if known.is_some_and(|known| (known.rdd, known.maps) != (rdd.id, rdd.partitions)) {
                return Err(Error::invalid(format_args!("shuffle {id} had another parent before")));
            }
        }
        Ok(lineage)
    }

    pub(super) fn end_job(&mut self, job: JobId, result: Result<()>) {
        let Some(Job { lineage }) = self.jobs.remove(&job) else { return };
        self.close(StageKey::Result(job));
        for (id, _) in lineage.shuffles() {
            self.shuffle(id).jobs -= 1;
            if self.shuffle(id).dropped {
                self.drop_shuffle(id);
            }
        }
        self.announce_end(job, result);
    }

    fn announce_end(&mut self, job: JobId, result: Result<()>) {
        self.emit(Action::JobEnded { job, result });
        if !self.undrained.contains_key(&job) {
            self.emit(Action::JobDrained { job });
        }
    }

    /// Notes that one of a job's result attempts no longer runs.
    pub(super) fn drain(&mut self, job: JobId) {
        let running = self.undrained.get_mut(&job).expect("it was counted at its launch");
        *running -= 1;
        if *running == 0 {
            self.undrained.remove(&job);
            if !self.jobs.contains_key(&job) {
                self.emit(Action::JobDrained { job });
            }
        }
    }

    pub(super) fn drop_shuffle(&mut self, id: ShuffleId) {
        let Some(shuffle) = self.shuffles.get_mut(&id) else { return };
        shuffle.dropped = true;
        if shuffle.jobs == 0 {
            self.close(StageKey::Map(id));
            self.shuffles.remove(&id);
        }
    }
}
