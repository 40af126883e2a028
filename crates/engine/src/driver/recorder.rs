//! Turns what the event loop does into events, for the driver's own model and for all listeners.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crossbeam_channel::Sender;
use firesteel_base::{Error, ErrorKind, Result, lock};
use firesteel_events::{
    self as events, Event, Executor, Kind, Metrics, Micros, Model, Outcome, Redactor, Sample,
    StageSample, TaskEnd, TaskStart,
};
use firesteel_scheduler::{self as scheduler, AttemptId, ExecutorId, JobId, NodeId, RddId};

use super::listeners::Subscription;
use crate::Counters;
use crate::backend::Backend;
use crate::task::Tallies;

const SAMPLE_INTERVAL: Duration = Duration::from_millis(100);
/// How long a driver that stops waits for its listeners to catch up.
const LAST_WAIT: Duration = Duration::from_secs(10);

/// What others ask of the recorder. Each `Sender` is dropped when that is done.
pub(crate) enum Request {
    Listen(Subscription),
    Flush(Sender<()>),
    Sample(Sender<()>),
    /// A setting, which may hold a credential.
    Conceal(String, String),
}

pub(super) struct Recorder {
    started: Instant,
    model: Arc<Mutex<Model>>,
    redactor: Redactor,
    listeners: Vec<Subscription>,
    /// Told of each sample, so that progress is drawn.
    console: Option<Sender<()>>,
    executors: BTreeMap<ExecutorId, Lanes>,
    /// The attempts whose end has yet to be told.
    attempts: HashMap<AttemptId, Open>,
    jobs: BTreeSet<JobId>,
    next_sample: Option<Instant>,
}

/// Gives each attempt of an executor the lowest number that is free.
#[derive(Default)]
struct Lanes {
    node: NodeId,
    used: u32,
    free: BTreeSet<u32>,
}

struct Open {
    task: scheduler::Task,
    slot: u32,
    /// What it reported, while the scheduler decides whether it counts.
    report: Option<(Metrics, events::Counters)>,
}

impl Recorder {
    pub fn new(model: Arc<Mutex<Model>>, console: Option<Sender<()>>) -> Self {
        let mut redactor = Redactor::default();
        for (name, value) in std::env::vars_os() {
            redactor.learn(&name.to_string_lossy(), &value.to_string_lossy());
        }
        Self {
            started: Instant::now(),
            model,
            redactor,
            listeners: Vec::new(),
            console,
            executors: BTreeMap::new(),
            attempts: HashMap::new(),
            jobs: BTreeSet::new(),
            next_sample: None,
        }
    }

    pub fn emit(&mut self, mut kind: Kind) {
        self.redactor.clean(&mut kind);
        let event = Event { time: self.started.elapsed().as_micros() as Micros, kind };
        lock(&self.model).apply(&event);
        if !self.listeners.is_empty() {
            let event = Arc::new(event);
            self.listeners.retain_mut(|listener| listener.send(&event));
        }
    }

    pub fn serve(&mut self, request: Request, backend: &dyn Backend) {
        match request {
            Request::Listen(listener) => self.add_listener(listener),
            Request::Flush(receipt) => {
                self.listeners.iter().for_each(|it| it.flush(receipt.clone()))
            }
            Request::Sample(_receipt) => self.sample(backend),
            Request::Conceal(name, value) => self.redactor.learn(&name, &value),
        }
    }

    /// However late a listener comes, it first hears of the application and its executors.
    pub fn add_listener(&mut self, mut listener: Subscription) {
        let model = lock(&self.model);
        listener.send(
            &Event { time: 0, kind: Kind::ApplicationStarted(model.application.clone()) }.into(),
        );
        for executor in model.executors.values().filter(|it| it.removed.is_none()) {
            let kind = Kind::ExecutorAdded(executor.info.clone());
            listener.send(&Event { time: executor.added, kind }.into());
        }
        self.listeners.push(listener);
    }

    /// Sees each event before the scheduler does.
    pub fn observe(&mut self, event: &scheduler::Event, backend: &dyn Backend) {
        match *event {
            scheduler::Event::ExecutorAdded { executor, node, slots } => {
                self.executors.insert(executor, Lanes { node, ..Lanes::default() });
                let (executor, node, host) = (executor.0, node.0, backend.host(node));
                self.emit(Kind::ExecutorAdded(Executor { executor, node, host, slots }));
            }
            scheduler::Event::ExecutorLost { executor, ref reason } => {
                self.executor_lost(executor, reason)
            }
            scheduler::Event::NodeLost { node, ref reason } => {
                let there = self.executors.iter().filter(|(_, lanes)| lanes.node == node);
                for executor in Vec::from_iter(there.map(|(executor, _)| *executor)) {
                    self.executor_lost(executor, reason);
                }
            }
            scheduler::Event::TaskFailed { attempt, ref error } => {
                self.task_ended(attempt, outcome(error))
            }
            scheduler::Event::BlockEvicted { rdd: RddId(rdd), partition, .. } => {
                self.emit(Kind::BlockEvicted { rdd, partition });
            }
            scheduler::Event::CacheDropped(rdd) => self.cache_dropped(rdd),
            _ => {}
        }
    }

    pub fn executor_lost(&mut self, executor: ExecutorId, reason: &Error) {
        if self.executors.remove(&executor).is_none() {
            return;
        }
        let lost =
            self.attempts.values().filter(|it| it.task.executor == executor && it.report.is_none());
        for attempt in BTreeSet::from_iter(lost.map(|it| it.task.attempt)) {
            self.task_ended(attempt, outcome(reason));
        }
        self.emit(Kind::ExecutorRemoved { executor: executor.0, reason: reason.to_string() });
    }

    pub fn cache_dropped(&mut self, RddId(rdd): RddId) {
        if lock(&self.model).cache.contains_key(&rdd) {
            self.emit(Kind::CacheDropped { rdd });
        }
    }

    pub fn job_started(&mut self, job: events::JobStart) {
        self.jobs.insert(JobId(job.job));
        self.next_sample.get_or_insert_with(|| Instant::now() + SAMPLE_INTERVAL);
        self.emit(Kind::JobStarted(job));
    }

    pub fn job_ended<T>(&mut self, job: JobId, result: &Result<T>, counters: &Counters) {
        self.jobs.remove(&job);
        let outcome = result.as_ref().map_or_else(outcome, |_| Outcome::Succeeded);
        self.emit(Kind::JobEnded { job: job.0, outcome, counters: by_group(counters) });
    }

    pub fn task_started(&mut self, task: scheduler::Task) {
        let lanes = self.executors.entry(task.executor).or_default();
        let slot = lanes.free.pop_first().unwrap_or(lanes.used);
        lanes.used = lanes.used.max(slot + 1);
        self.attempts.insert(task.attempt, Open { task, slot, report: None });
        self.emit(Kind::TaskStarted(TaskStart {
            attempt: task.attempt.0,
            stage: task.stage.0,
            partition: task.partition,
            retry: task.attempt_number,
            executor: task.executor.0,
            slot,
        }));
    }

    pub fn task_reported(&mut self, attempt: AttemptId, tallies: &mut Tallies) {
        if let Some(open) = self.attempts.get_mut(&attempt) {
            open.report =
                Some((std::mem::take(&mut *tallies.metrics), by_group(&tallies.counters)));
        }
    }

    /// Only the first word on an attempt counts: one that is killed then also fails.
    pub fn task_ended(&mut self, attempt: AttemptId, outcome: Outcome) {
        let Some(Open { task, slot, report }) = self.attempts.remove(&attempt) else { return };
        self.executors.entry(task.executor).and_modify(|lanes| _ = lanes.free.insert(slot));
        let (metrics, counters) = report.unwrap_or_default();
        self.emit(Kind::TaskEnded(
            TaskEnd { attempt: attempt.0, outcome, metrics, counters }.into(),
        ));
    }

    /// When [`sample_if_due`](Self::sample_if_due) next has work. An idle driver has none.
    pub fn next_deadline(&self) -> Option<Instant> {
        self.next_sample
    }

    pub fn sample_if_due(&mut self, backend: &dyn Backend) {
        if self.next_sample.is_some_and(|due| due <= Instant::now()) {
            self.sample(backend);
            self.next_sample = (!self.jobs.is_empty()).then(|| Instant::now() + SAMPLE_INTERVAL);
            self.console.iter().for_each(|console| _ = console.try_send(()));
        }
    }

    fn sample(&mut self, backend: &dyn Backend) {
        let (mut working, mut stages) = (0, BTreeMap::<u64, StageSample>::new());
        for Open { task, .. } in self.attempts.values() {
            let status = backend.status(task);
            working += status.working_memory;
            let stage = stages.entry(task.stage.0).or_default();
            stage.stage = task.stage.0;
            stage.partly_done += status.fraction;
            stage.input_bytes += status.input_bytes;
            stage.status = std::mem::take(&mut stage.status).max(status.line);
        }
        let (kept, stages) = (backend.kept_memory(), stages.into_values().collect());
        self.emit(Kind::Sample(Sample { working, kept, stages }));
    }

    /// Ends what still runs, so that nothing shows as running after a stop in good order.
    pub fn end_application(&mut self) {
        for attempt in BTreeSet::from_iter(self.attempts.keys().copied()) {
            self.task_ended(attempt, Outcome::Cancelled);
        }
        let stages = lock(&self.model).progress();
        stages
            .iter()
            .for_each(|it| self.emit(Kind::StageEnded { stage: it.stage, completed: false }));
        while let Some(&job) = self.jobs.first() {
            self.job_ended::<()>(job, &Err(Error::cancelled()), &Counters::default());
        }
        self.emit(Kind::ApplicationEnded);
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        let (receipt, done) = crossbeam_channel::bounded(0);
        self.listeners.drain(..).for_each(|listener| listener.close(receipt.clone()));
        drop(receipt);
        let _ = done.recv_timeout(LAST_WAIT);
    }
}

fn outcome(error: &Error) -> Outcome {
    match error.kind() {
        ErrorKind::Cancelled => Outcome::Cancelled,
        _ => Outcome::Failed { error: error.to_string() },
    }
}

fn by_group(counters: &Counters) -> events::Counters {
    let mut groups = events::Counters::new();
    for (group, name, value) in counters.iter() {
        groups.entry(group.into()).or_default().insert(name.into(), value);
    }
    groups
}
