//! The log's format, the model's limits, credentials and the console, on events made to order.

mod console;
mod log;
mod model;
mod secrets;

use firesteel_events::*;

const SECOND: Micros = 1_000_000;

/// Tells a model of jobs that have one stage, which has the job's number.
struct Script<'m> {
    model: &'m mut Model,
}

impl Script<'_> {
    fn at(&mut self, time: Micros, kind: Kind) {
        self.model.apply(&Event { time, kind });
    }

    fn start(&mut self, job: u64, tasks: u32) {
        let site = CallSite { name: "count".into(), file: "app.py".into(), line: 3 };
        let stages = vec![PlannedStage { operators: vec![Operator::default()], ..<_>::default() }];
        let plan = StagePlan { stages, truncated: false };
        self.at(0, Kind::JobStarted(JobStart { job, plan, ..<_>::default() }));
        self.at(0, Kind::StageStarted(StageStart { stage: job, job, shuffle: None, site, tasks }));
    }

    /// Runs a task after the one before it.
    fn task(&mut self, stage: u64, partition: u32, took: Micros) {
        let (attempt, now) = (stage << 32 | u64::from(partition), self.model.now);
        self.at(now, Kind::TaskStarted(TaskStart { attempt, stage, partition, ..<_>::default() }));
        let metrics = Metrics { input_bytes: 1 << 20, ..<_>::default() };
        let end =
            TaskEnd { attempt, outcome: Outcome::Succeeded, metrics, counters: <_>::default() };
        self.at(now + took, Kind::TaskEnded(end.into()));
    }

    fn end(&mut self, job: u64) {
        self.at(0, Kind::StageEnded { stage: job, completed: true });
        self.at(0, Kind::JobEnded { job, outcome: Outcome::Succeeded, counters: <_>::default() });
    }

    fn job(&mut self, job: u64, durations: &[Micros]) {
        self.start(job, durations.len() as u32);
        (0..).zip(durations).for_each(|(partition, took)| self.task(job, partition, *took));
        self.end(job);
    }
}
