//! What has become of recent jobs and stages.

use std::collections::BTreeMap;

use firesteel_base::Site;

/// How many jobs are remembered after their end.
const REMEMBERED_JOBS: usize = 1000;

/// The running jobs and the latest that have ended, and their stages, by id.
#[derive(Clone, Debug, Default)]
pub struct History {
    /// The jobs.
    pub jobs: BTreeMap<u64, JobRecord>,
    /// The stages that they started.
    pub stages: BTreeMap<u64, StageRecord>,
}

/// One job.
#[derive(Clone, Debug)]
pub struct JobRecord {
    /// Its group.
    pub group: Option<String>,
    /// The stages that were started for it.
    pub stages: Vec<u64>,
    /// Whether it succeeded, once it has ended.
    pub succeeded: Option<bool>,
}

/// One stage.
#[derive(Clone, Debug)]
pub struct StageRecord {
    /// The operator that it ends in.
    pub site: Site,
    /// How many tasks it has.
    pub tasks: u32,
    /// How many attempts are running.
    pub running: u32,
    /// How many tasks are done.
    pub finished: u32,
    /// How many attempts have failed.
    pub failed: u32,
    /// Whether it is over.
    pub ended: bool,
}

impl History {
    pub(super) fn job_started(&mut self, job: u64, group: Option<String>) {
        self.jobs.insert(job, JobRecord { group, stages: Vec::new(), succeeded: None });
    }

    pub(super) fn job_ended(&mut self, job: u64, succeeded: bool) {
        self.jobs.entry(job).and_modify(|job| job.succeeded = Some(succeeded));
        if self.jobs.len() > REMEMBERED_JOBS
            && let Some((_, oldest)) =
                self.jobs.extract_if(.., |_, job| job.succeeded.is_some()).next()
        {
            for stage in oldest.stages {
                self.stages.remove(&stage);
            }
        }
    }

    pub(super) fn stage_started(&mut self, job: u64, stage: u64, site: Site, tasks: u32) {
        let Some(job) = self.jobs.get_mut(&job) else { return };
        job.stages.push(stage);
        self.stages.insert(
            stage,
            StageRecord { site, tasks, running: 0, finished: 0, failed: 0, ended: false },
        );
    }

    pub(super) fn update_stage(&mut self, stage: u64, update: impl FnOnce(&mut StageRecord)) {
        self.stages.entry(stage).and_modify(update);
    }
}
