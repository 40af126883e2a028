//! How each event changes the model. One about something unknown changes nothing: the listener may
//! have come late, or missed events.

use super::{Attempt, CachedRdd, ExecutorRecord, Job, MemoryUse, Model, Stage};
use crate::{
    CachedBlock, Counters, Event, JobStart, Kind, Metrics, Outcome, Sample, StageSample,
    StageStart, TaskEnd, TaskStart,
};

const MOST_MEMORY_POINTS: usize = 2048;
/// A stage keeps so many of its failed attempts even when it has no room for others.
const FAILURES_ALWAYS_KEPT: u32 = 8;

impl Model {
    /// Takes in the next event.
    pub fn apply(&mut self, Event { time, kind }: &Event) {
        self.now = self.now.max(*time);
        match kind {
            Kind::ApplicationStarted(application) => self.application = application.clone(),
            Kind::ApplicationEnded => self.ended = true,
            Kind::ExecutorAdded(info) => {
                let record = ExecutorRecord { info: info.clone(), added: *time, removed: None };
                self.executors.insert(info.executor, record);
            }
            Kind::ExecutorRemoved { executor, reason } => self.remove_executor(*executor, reason),
            Kind::JobStarted(job) => self.start_job(job),
            Kind::JobEnded { job, outcome, counters } => self.end_job(*job, outcome, counters),
            Kind::StageStarted(stage) => self.start_stage(stage),
            Kind::StageEnded { stage, completed } => {
                if let Some(stage) = self.stages.get_mut(stage) {
                    (stage.ended, stage.completed) = (Some(self.now), *completed);
                    stage.live = StageSample::default();
                }
            }
            Kind::TaskStarted(task) => self.start_task(*task),
            Kind::TaskEnded(end) => self.end_task(end),
            Kind::BlockEvicted { rdd, partition } => {
                self.cache.entry(*rdd).and_modify(|rdd| _ = rdd.blocks.remove(partition));
            }
            Kind::CacheDropped { rdd } => drop(self.cache.remove(rdd)),
            Kind::Sample(sample) => self.add_sample(sample),
            Kind::Missed { events } => self.missed = self.missed.saturating_add(*events),
            Kind::Unknown => {}
        }
    }

    fn remove_executor(&mut self, executor: u32, reason: &str) {
        self.executors
            .entry(executor)
            .and_modify(|it| it.removed = Some((self.now, reason.into())));
        if self.executors.values().filter(|it| it.removed.is_some()).count() > self.retention.jobs {
            self.executors.extract_if(.., |_, it| it.removed.is_some()).next();
        }
    }

    fn start_job(&mut self, info: &JobStart) {
        let mut job = Job {
            info: info.clone(),
            started: self.now,
            action_started: self.now,
            ended: None,
            outcome: None,
            stages: Vec::new(),
            counters: Counters::new(),
        };
        for shuffle in info.plan.stages.iter().filter_map(|planned| planned.shuffle) {
            let writer = self.writers.get(&shuffle).and_then(|stage| self.stages.get_mut(stage));
            if let Some(stage) = writer.filter(|stage| stage.unclaimed || stage.ended.is_none()) {
                if stage.unclaimed {
                    job.action_started = job.action_started.min(stage.started);
                }
                list(stage, &mut job);
            }
        }
        self.operators_held += operators(&job);
        self.active_jobs.insert(info.job);
        self.jobs.insert(info.job, job);
    }

    fn end_job(&mut self, id: u64, outcome: &Outcome, counters: &Counters) {
        let Some(job) = self.jobs.get_mut(&id) else { return };
        (job.ended, job.outcome) = (Some(self.now), Some(outcome.clone()));
        job.counters = counters.clone();
        self.active_jobs.remove(&id);
        while (self.jobs.len() > self.retention.jobs
            || self.operators_held > self.retention.operators)
            && let Some((_, oldest)) =
                self.jobs.extract_if(..id, |_, job| job.ended.is_some()).next()
        {
            self.operators_held -= operators(&oldest);
            oldest.stages.into_iter().for_each(|stage| self.unlist(stage));
        }
    }

    fn unlist(&mut self, id: u64) {
        let Some(stage) = self.stages.get_mut(&id) else { return };
        stage.listed = stage.listed.saturating_sub(1);
        if stage.listed == 0 {
            if let Some(shuffle) = stage.info.shuffle.filter(|it| self.writers.get(it) == Some(&id))
            {
                self.writers.remove(&shuffle);
            }
            self.attempts_held -= stage.attempts.len();
            self.detailed.remove(&id);
            self.stages.remove(&id);
        }
    }

    fn start_stage(&mut self, info: &StageStart) {
        let mut stage =
            Stage { info: info.clone(), started: self.now, unclaimed: true, ..Stage::default() };
        for id in &self.active_jobs {
            let Some(job) = self.jobs.get_mut(id) else { continue };
            let mut planned = job.info.plan.stages.iter().filter_map(|planned| planned.shuffle);
            if *id == info.job || info.shuffle.is_some_and(|ours| planned.any(|it| it == ours)) {
                list(&mut stage, job);
            }
        }
        if stage.listed > 0 {
            self.writers.extend(info.shuffle.map(|shuffle| (shuffle, info.stage)));
            self.stages.insert(info.stage, stage);
        }
    }

    fn start_task(&mut self, info: TaskStart) {
        let Some(stage) = self.stages.get_mut(&info.stage) else { return };
        stage.running += 1;
        let metrics = Metrics::default();
        let attempt = Attempt { info, started: self.now, ended: None, outcome: None, metrics };
        self.running.insert(info.attempt, attempt);
    }

    fn end_task(&mut self, TaskEnd { attempt, outcome, metrics, counters }: &TaskEnd) {
        let Some(mut attempt) = self.running.remove(attempt) else { return };
        (attempt.ended, attempt.outcome) = (Some(self.now), Some(outcome.clone()));
        attempt.metrics = metrics.clone();
        metrics.cached.iter().for_each(|block| self.add_block(*block));
        let id = attempt.info.stage;
        let has_room = self.make_room_for_attempt(id);
        let Some(stage) = self.stages.get_mut(&id) else { return };
        stage.running = stage.running.saturating_sub(1);
        // The sample counted this attempt, which now counts as done.
        stage.live.partly_done = (stage.live.partly_done - 1.0).max(0.0);
        stage.live.input_bytes = stage.live.input_bytes.saturating_sub(metrics.input_bytes);
        let failed = matches!(outcome, Outcome::Failed { .. });
        stage.failed += u32::from(failed);
        if *outcome == Outcome::Succeeded {
            stage.add_success(&attempt);
            add_counters(&mut stage.counters, counters);
        }
        if has_room
            || (failed && self.retention.attempts > 0 && stage.failed <= FAILURES_ALWAYS_KEPT)
        {
            stage.attempts.push(attempt);
            self.attempts_held += 1;
            self.detailed.insert(id);
        }
    }

    /// Takes the attempts from earlier stages, oldest first.
    fn make_room_for_attempt(&mut self, stage: u64) -> bool {
        while self.attempts_held >= self.retention.attempts {
            let Some(oldest) = self.detailed.extract_if(..stage, |_| true).next() else {
                return false;
            };
            let attempts = self.stages.get_mut(&oldest).map(|it| std::mem::take(&mut it.attempts));
            self.attempts_held -= attempts.map_or(0, |attempts| attempts.len());
        }
        true
    }

    fn add_block(&mut self, block: CachedBlock) {
        let rdd = self.cache.entry(block.rdd).or_insert_with(|| {
            let stages = self.jobs.values().rev().flat_map(|job| &job.info.plan.stages);
            let operator = stages.flat_map(|stage| &stage.operators).find(|it| it.rdd == block.rdd);
            CachedRdd {
                site: operator.map(|it| it.site.clone()).unwrap_or_default(),
                ..<_>::default()
            }
        });
        rdd.blocks.insert(block.partition, block);
    }

    fn add_sample(&mut self, &Sample { working, kept, ref stages }: &Sample) {
        for live in stages {
            self.stages.entry(live.stage).and_modify(|stage| stage.live = live.clone());
        }
        let point = MemoryUse { time: self.now, working, kept, budget: self.budget_at(self.now) };
        let used = |point: &MemoryUse| point.working.saturating_add(point.kept);
        // All at once, so that the size of a driver does not depend on its age.
        self.memory.reserve_exact(MOST_MEMORY_POINTS - self.memory.len());
        match self.memory.last_mut() {
            Some(last) if point.time - last.time < self.memory_step => {
                if used(&point) > used(last) {
                    *last = MemoryUse { time: last.time, ..point };
                }
            }
            _ => self.memory.push(point),
        }
        if self.memory.len() == MOST_MEMORY_POINTS {
            let peaks =
                self.memory.chunks(2).filter_map(|two| two.iter().copied().max_by_key(used));
            let peaks = Vec::from_iter(peaks);
            self.memory.clear();
            self.memory.extend(peaks);
            self.memory_step = self.now / MOST_MEMORY_POINTS as u64;
        }
    }
}

fn list(stage: &mut Stage, job: &mut Job) {
    stage.listed += 1;
    stage.unclaimed &= job.info.prepares;
    job.stages.push(stage.info.stage);
}

fn operators(job: &Job) -> usize {
    job.info.plan.stages.iter().map(|stage| stage.operators.len()).sum()
}

/// Adds `counters` to `sums`.
pub fn add_counters(sums: &mut Counters, counters: &Counters) {
    for (group, named) in counters {
        let sums = sums.entry(group.clone()).or_default();
        for (name, amount) in named {
            let sum = sums.entry(name.clone()).or_default();
            *sum = sum.wrapping_add(*amount);
        }
    }
}
