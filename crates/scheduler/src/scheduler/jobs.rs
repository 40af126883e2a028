//! How jobs begin and end.

use std::collections::BTreeMap;
use std::sync::Arc;

use firesteel_base::{Error, Result};

use super::Scheduler;
use crate::lineage::Lineage;
use crate::shuffle::{Shuffle, Version};
use crate::stage::{Claim, Owner, Stage, StageKey};
use crate::{Action, JobId, JobSpec, Pool, Selector, ShuffleId};

#[derive(Default)]
pub struct Job {
    pub lineage: Lineage,
    pub pool: Arc<Pool>,
    group: Option<String>,
    tags: Vec<String>,
    /// What its results are computed from.
    pub basis: Version,
    pub has_delivered: bool,
    /// How often its stages have found each map output lost.
    pub fetch_failures: BTreeMap<(ShuffleId, u32), u32>,
}

impl Scheduler {
    pub(super) fn submit(&mut self, spec: JobSpec) {
        let JobSpec { id: job, lineage, mut partitions, pool, group, tags } = spec;
        if self.jobs.contains_key(&job) || self.undrained.contains_key(&job) {
            return;
        }
        partitions.sort_unstable();
        partitions.dedup();
        let lineage = match Lineage::new(lineage) {
            Ok(lineage) if !partitions.is_empty() => lineage,
            nothing_to_run => return self.announce_end(job, nothing_to_run.map(drop)),
        };
        if let Err(error) = self.admit(&lineage, &partitions) {
            return self.announce_end(job, Err(error));
        }
        for (id, rdd) in lineage.shuffles() {
            self.shuffles.entry(id).or_insert_with(|| Shuffle::new(rdd)).jobs += 1;
        }
        for rdd in lineage.cached() {
            self.caches.entry(rdd).or_default();
        }
        let pool = Arc::new(pool);
        let claim =
            Claim { owner: Owner { rank: self.next_rank, job }, stage: StageKey::Result(job) };
        self.next_rank += 1;
        self.stages
            .insert(claim.stage, Stage::new(claim, pool.clone(), lineage.last(), partitions));
        self.unsettled.insert(claim.stage);
        self.jobs.insert(job, Job { lineage, pool, group, tags, ..Job::default() });
        self.roll_back(job);
    }

    fn admit(&self, lineage: &Lineage, partitions: &[u32]) -> Result<()> {
        let count = lineage.last().partitions;
        if let Some(partition) = partitions.iter().find(|&&partition| partition >= count) {
            let cause = format_args!("there is no partition {partition}: the RDD has {count}");
            return Err(Error::invalid(cause));
        }
        for (id, rdd) in lineage.shuffles() {
            let known = self.shuffles.get(&id);
            // A checkpoint can take a barrier out of the lineage, but nothing puts one in.
            let same = |known: &Shuffle| {
                (known.rdd, known.maps) == (rdd.id, rdd.partitions) && known.barrier >= rdd.barrier
            };
            if !known.is_none_or(same) {
                return Err(Error::invalid(format_args!("shuffle {id} had another parent before")));
            }
            if !known.is_some_and(Shuffle::is_complete) {
                self.admit_gang(lineage, rdd, rdd.partitions as usize)?;
            }
        }
        self.admit_gang(lineage, lineage.last(), partitions.len())
    }

    pub(super) fn cancel(&mut self, selector: &Selector, reason: &Error) {
        let selected = self.jobs.iter().filter(|(_, job)| match selector {
            Selector::All => true,
            Selector::Group(group) => job.group.as_ref() == Some(group),
            Selector::Tag(tag) => job.tags.contains(tag),
        });
        for job in selected.map(|(&id, _)| id).collect::<Vec<_>>() {
            self.end_job(job, Err(reason.clone()));
        }
    }

    pub(super) fn end_job(&mut self, job: JobId, result: Result<()>) {
        let Some(Job { lineage, .. }) = self.jobs.remove(&job) else { return };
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
}
