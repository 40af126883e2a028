//! The one thread that owns the scheduler: messages become events, and actions are carried out.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError};
use firesteel_base::{BlockId, Error, ErrorKind, Result, Site, catch};
use firesteel_events::{JobStart, Kind, Outcome, StageStart};
use firesteel_scheduler::{
    self as scheduler, Action, AttemptId, Event, JobId, JobSpec, Scheduler, Selector, ShuffleId,
    StageId, TaskKind,
};

use super::recorder::Recorder;
use super::tally::Ledger;
use super::waiter::{News, Reporter};
use super::{JobScope, Message};
use crate::accumulator;
use crate::backend::{Backend, Launch, Success, THIS_NODE};
use crate::store::{CacheKey, StoreUpdate};
use crate::work::StageCode;
use crate::{Config, Counters, Executors, Node, ResultTask, Shared, Shuffle};

/// What the driver holds for a job until its last task has stopped.
pub(crate) struct Job {
    pub(super) site: Site,
    pub(super) code: Shared<dyn ResultTask>,
    pub(super) shuffles: HashMap<ShuffleId, Arc<Shuffle>>,
    pub(super) scope: JobScope,
    /// Of its result stage.
    pub(super) counters: Counters,
    pub(super) news: Reporter,
    /// Keeps the blocks of the lineage alive.
    pub(super) lineage: Arc<Node>,
}

struct Running {
    task: scheduler::Task,
    /// A killed attempt may still add blocks. Its RDDs must be dropped after that, or they stay.
    _lineage: Arc<Node>,
}

pub(super) struct EventLoop {
    scheduler: Scheduler,
    backend: Box<dyn Backend>,
    started: Instant,
    /// Events wait here while the actions of an earlier one are carried out.
    events: VecDeque<Event>,
    jobs: HashMap<JobId, Job>,
    stages: HashMap<StageId, StageCode>,
    running: HashMap<AttemptId, Running>,
    /// Attempts that succeeded, until the scheduler says whether they count.
    undecided: HashMap<AttemptId, (scheduler::Task, Success)>,
    ledger: Ledger,
    recorder: Recorder,
    backend_failure: Option<Error>,
}

impl EventLoop {
    pub fn new(
        config: &Config,
        most_slots: usize,
        backend: Box<dyn Backend>,
        recorder: Recorder,
    ) -> Self {
        let rules = scheduler::Config {
            max_attempts: config.attempts,
            speculation: config.speculation.then(Default::default),
            executor_timeout: (config.executors != Executors::Threads)
                .then_some(config.executor_timeout),
            standing_slots: most_slots,
            // A cluster says itself when it cannot grow any further.
            gang_wait: match config.executors {
                Executors::Ray => Duration::MAX,
                _ => scheduler::Config::default().gang_wait,
            },
            ..Default::default()
        };
        Self {
            scheduler: Scheduler::new(rules),
            backend,
            started: Instant::now(),
            events: VecDeque::new(),
            jobs: HashMap::new(),
            stages: HashMap::new(),
            running: HashMap::new(),
            undecided: HashMap::new(),
            ledger: Ledger::default(),
            recorder,
            backend_failure: None,
        }
    }

    pub fn run(mut self, messages: Receiver<Message>) {
        loop {
            self.recorder.sample_if_due(&*self.backend);
            let timer = self.scheduler.next_deadline().and_then(|at| self.started.checked_add(at));
            let received = match timer.into_iter().chain(self.recorder.next_deadline()).min() {
                Some(deadline) => messages.recv_deadline(deadline),
                None => messages.recv().map_err(RecvTimeoutError::from),
            };
            let message = match received {
                Ok(Message::Stop) | Err(RecvTimeoutError::Disconnected) => return self.stop(),
                Ok(message) => message,
                Err(RecvTimeoutError::Timeout) => Message::Event(Event::Tick),
            };
            self.handle(message);
            while let Some(message) = self.backend.poll(&self.scheduler) {
                self.handle(message);
            }
        }
    }

    /// Whoever has asked something since waits until this is done, and the listeners with it.
    fn stop(mut self) {
        self.recorder.end_application();
    }

    fn handle(&mut self, message: Message) {
        // Users' values are dropped here, and may panic. Jobs then fail, and the loop goes on.
        if let Err(reason) = catch(|| self.on_message(message).map(|()| self.schedule())) {
            self.events.push_back(Event::JobsCancelled { jobs: Selector::All, reason });
            self.schedule();
        }
    }

    fn on_message(&mut self, message: Message) -> Result<()> {
        match message {
            Message::Submit(spec, job, start) => self.on_submit(*spec, *job, *start),
            Message::Event(event) => self.events.push_back(event),
            Message::TaskEnded { attempt, outcome } => self.on_task_ended(attempt, outcome),
            Message::BlockCached { attempt, key: key @ CacheKey { rdd, partition }, additions } => {
                let Some(&Running { task, .. }) = self.running.get(&attempt) else { return Ok(()) };
                self.events.push_back(Event::BlockCached { attempt, rdd, partition });
                if !self.ledger.is_repair(&task) {
                    let counted = self.ledger.count_block(key, &additions);
                    self.fail_on(counted, task.job);
                }
            }
            Message::BlockEvicted(node, CacheKey { rdd, partition }) => {
                self.events.push_back(Event::BlockEvicted { node, rdd, partition });
            }
            Message::Unpersist(rdd) => {
                self.events.push_back(Event::CacheDropped(rdd));
                self.backend
                    .update_stores(StoreUpdate::Uncache { rdd, first_writer: AttemptId(u64::MAX) });
            }
            Message::ShuffleDropped(shuffle) => {
                self.events.push_back(Event::ShuffleDropped(shuffle));
                self.ledger.forget_shuffle(shuffle);
                self.backend.update_stores(StoreUpdate::DropShuffle(shuffle));
            }
            Message::RddDropped(rdd) => {
                self.events.push_back(Event::CacheDropped(rdd));
                self.ledger.forget_rdd(rdd);
                self.backend.update_stores(StoreUpdate::DropRdd(rdd));
            }
            Message::Record(request) => self.recorder.serve(request, &*self.backend),
            Message::BackendFailed(error) => {
                return Err(self.backend_failure.insert(error).clone());
            }
            Message::Wake => {}
            Message::Stop => unreachable!("the loop has ended"),
        }
        Ok(())
    }

    fn on_submit(&mut self, spec: JobSpec, job: Job, start: JobStart) {
        match self.backend_failure.clone().or(job.scope.check().err()) {
            Some(refusal) => job.news.send(News::Ended(Err(refusal), Counters::default())),
            None => {
                self.recorder.job_started(start);
                self.jobs.insert(spec.id, job);
                self.events.push_back(Event::JobSubmitted(spec));
            }
        }
    }

    fn on_task_ended(&mut self, attempt: AttemptId, outcome: Result<Success>) {
        let running =
            self.running.remove(&attempt).filter(|_| self.scheduler.task(attempt).is_some());
        let Some(Running { task, .. }) = running else {
            return self.backend.update_stores(StoreUpdate::Discard(attempt));
        };
        match outcome {
            Ok(mut success) => {
                self.recorder.task_reported(attempt, &mut success.tallies);
                self.events.push_back(Event::TaskSucceeded { attempt, digest: success.digest });
                self.undecided.insert(attempt, (task, success));
            }
            Err(error) => {
                self.backend.update_stores(StoreUpdate::Discard(attempt));
                if let ErrorKind::Lost(block @ BlockId::Cached { rdd, partition }) = error.kind() {
                    self.backend.update_stores(StoreUpdate::Remove(block));
                    let rdd = scheduler::RddId(rdd);
                    self.events.push_back(Event::BlockEvicted { node: THIS_NODE, rdd, partition });
                }
                self.events.push_back(Event::TaskFailed { attempt, error });
            }
        }
    }

    fn schedule(&mut self) {
        while let Some(event) = self.events.pop_front() {
            if let Event::ExecutorLost { executor, .. } = &event {
                self.running.retain(|_, running| running.task.executor != *executor);
            }
            self.recorder.observe(&event, &*self.backend);
            self.scheduler.handle(self.started.elapsed(), event);
            while let Some(action) = self.scheduler.poll_action() {
                self.perform(action);
            }
        }
    }

    fn perform(&mut self, action: Action) {
        match action {
            Action::Launch(task) => {
                let Job { scope, lineage, .. } = &self.jobs[&task.job];
                let running = Running { task, _lineage: lineage.clone() };
                self.running.insert(task.attempt, running);
                self.recorder.task_started(task);
                let code = self.stages[&task.stage].clone();
                self.backend.launch(Launch { task, code, properties: scope.properties.clone() });
            }
            Action::Kill { executor, attempt } => {
                self.recorder.task_ended(attempt, Outcome::Cancelled);
                self.backend.kill(executor, attempt);
            }
            Action::Deliver { job, partition, attempt } => {
                // A node of a cluster keeps a large result until the driver has its copy.
                self.backend.update_stores(StoreUpdate::Discard(attempt));
                self.deliver(job, partition, attempt);
            }
            Action::MapOutputAccepted { shuffle, map, attempt } => {
                self.backend.update_stores(StoreUpdate::Accept { shuffle, map, attempt });
                let (task, success) = self.accept(attempt);
                let counted = self.ledger.count_map(shuffle, map, &success);
                self.fail_on(counted, task.job);
            }
            Action::MapOutputRevoked { shuffle, map, .. } => {
                let block = BlockId::MapOutput { shuffle: shuffle.0, map };
                self.backend.update_stores(StoreUpdate::Remove(block));
            }
            Action::Discard { attempt, .. } => {
                self.backend.update_stores(StoreUpdate::Discard(attempt));
                self.undecided.remove(&attempt);
                self.recorder.task_ended(attempt, Outcome::Cancelled);
            }
            Action::CacheRevoked { rdd, first_writer } => {
                self.recorder.cache_dropped(rdd);
                self.backend.update_stores(StoreUpdate::Uncache { rdd, first_writer });
            }
            Action::BarrierReleased { gang, messages, .. } => {
                gang.iter().for_each(|task| self.backend.release(task, messages.clone()));
            }
            Action::ExecutorTimedOut(executor) => {
                let silent = Error::new(ErrorKind::ExecutorLost, "the executor fell silent");
                self.recorder.executor_lost(executor, &silent);
                self.backend.kill_executor(executor);
            }
            Action::StageStarted { job, stage, kind, tasks, .. } => {
                self.start_stage(job, stage, kind, tasks)
            }
            Action::StageEnded { stage, completed } => {
                self.recorder.emit(Kind::StageEnded { stage: stage.0, completed });
                self.stages.remove(&stage);
            }
            Action::JobEnded { job, result } => {
                let Job { shuffles, counters, news, .. } = &self.jobs[&job];
                let mut counters = counters.clone();
                shuffles
                    .keys()
                    .filter_map(|id| self.ledger.counters_of(*id))
                    .for_each(|c| counters.add_all(c));
                let result =
                    result.map(|()| shuffles.keys().map(|id| self.ledger.changes_of(*id)).sum());
                self.recorder.job_ended(job, &result, &counters);
                news.send(News::Ended(result, counters));
            }
            Action::JobDrained { job } => drop(self.jobs.remove(&job)),
            // The others only inform.
            _ => {}
        }
    }

    fn start_stage(&mut self, id: JobId, stage: StageId, kind: TaskKind, tasks: u32) {
        let job = &self.jobs[&id];
        let (shuffle, site, code) = match kind {
            TaskKind::Result => (None, job.site, StageCode::Result(job.code.clone())),
            TaskKind::Map(id) => {
                let Shuffle { site, code, .. } = &*job.shuffles[&id];
                (Some(id.0), *site, StageCode::Map(code.clone()))
            }
        };
        self.stages.insert(stage, code);
        let start = StageStart { stage: stage.0, job: id.0, shuffle, site: site.into(), tasks };
        self.recorder.emit(Kind::StageStarted(start));
    }

    fn accept(&mut self, attempt: AttemptId) -> (scheduler::Task, Success) {
        self.recorder.task_ended(attempt, Outcome::Succeeded);
        self.undecided.remove(&attempt).expect("the attempt succeeded")
    }

    fn deliver(&mut self, job: JobId, partition: u32, attempt: AttemptId) {
        let (_, Success { result, tallies, .. }) = self.accept(attempt);
        let Job { scope, counters, news, .. } = self.jobs.get_mut(&job).expect("the job is active");
        counters.add_all(&tallies.counters);
        let counted = if scope.uncounted { Ok(()) } else { accumulator::apply(&tallies.additions) };
        news.send(match counted {
            Ok(()) => News::Result(partition, result.expect("a result task gives a result")),
            Err(error) => News::Ended(Err(error), Counters::default()),
        });
    }

    /// A user's merge function failed.
    fn fail_on(&mut self, outcome: Result<()>, job: JobId) {
        if let Err(reason) = outcome {
            self.events.push_back(Event::JobCancelled { job, reason });
        }
    }
}
