//! The one thread that owns the scheduler: messages become events, and actions are carried out.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Instant;

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use firesteel_base::{BlockId, Error, ErrorKind, Result, Site};
use firesteel_scheduler::{
    self as scheduler, Action, AttemptId, Event, JobId, Scheduler, ShuffleId, StageId, TaskKind,
};

use super::waiter::News;
use super::{Message, StageProgress};
use crate::{
    Backend, Config, Launch, Node, ResultTask, Shuffle, StoreUpdate, TaskCode, TaskResult,
};

/// What the driver holds for a job until its last task has stopped.
pub(crate) struct Job {
    pub(super) site: Site,
    pub(super) code: Arc<dyn ResultTask>,
    pub(super) shuffles: HashMap<ShuffleId, Arc<Shuffle>>,
    pub(super) news: Sender<News>,
    /// Keeps the blocks of the lineage alive.
    pub(super) _lineage: Arc<Node>,
}

struct Stage {
    code: TaskCode,
    progress: StageProgress,
}

pub(super) struct EventLoop {
    scheduler: Scheduler,
    backend: Box<dyn Backend>,
    started: Instant,
    jobs: HashMap<JobId, Job>,
    stages: BTreeMap<StageId, Stage>,
    running: HashMap<AttemptId, StageId>,
}

impl EventLoop {
    pub fn new(config: &Config, backend: Box<dyn Backend>) -> Self {
        let rules = scheduler::Config { max_attempts: config.attempts, ..Default::default() };
        Self {
            scheduler: Scheduler::new(rules),
            backend,
            started: Instant::now(),
            jobs: HashMap::new(),
            stages: BTreeMap::new(),
            running: HashMap::new(),
        }
    }

    pub fn run(mut self, messages: Receiver<Message>) {
        loop {
            let received = match self.scheduler.next_deadline() {
                Some(deadline) => messages.recv_deadline(self.started + deadline),
                None => messages.recv().map_err(RecvTimeoutError::from),
            };
            match received {
                Ok(Message::Stop) | Err(RecvTimeoutError::Disconnected) => return,
                Ok(message) => self.on_message(message),
                Err(RecvTimeoutError::Timeout) => self.schedule(Event::Tick, None),
            }
        }
    }

    fn on_message(&mut self, message: Message) {
        match message {
            Message::Submit(spec, job) => {
                self.jobs.insert(spec.id, job);
                self.schedule(Event::JobSubmitted(spec), None);
            }
            Message::Event(event) => self.schedule(event, None),
            Message::TaskEnded { attempt, outcome } => self.on_task_ended(attempt, outcome),
            Message::ShuffleDropped(shuffle) => {
                self.schedule(Event::ShuffleDropped(shuffle), None);
                self.backend.update_stores(StoreUpdate::DropShuffle(shuffle));
            }
            Message::RddDropped(rdd) => self.backend.update_stores(StoreUpdate::DropRdd(rdd)),
            Message::Progress(reply) => drop(reply.send(self.progress())),
            Message::Stop => unreachable!("the loop has ended"),
        }
    }

    fn on_task_ended(&mut self, attempt: AttemptId, outcome: Result<Option<TaskResult>>) {
        let stage = self.running.remove(&attempt).and_then(|stage| self.stages.get_mut(&stage));
        match outcome {
            Ok(result) => {
                if let Some(stage) = stage {
                    stage.progress.finished += 1;
                }
                self.schedule(Event::TaskSucceeded { attempt, digest: None }, result);
            }
            Err(error) => {
                if let ErrorKind::Lost(block @ BlockId::Cached { .. }) = error.kind() {
                    self.backend.update_stores(StoreUpdate::Remove(block));
                }
                self.schedule(Event::TaskFailed { attempt, error }, None);
            }
        }
    }

    /// Tells the scheduler of an event, with the `result` of the task that it is about.
    fn schedule(&mut self, event: Event, mut result: Option<TaskResult>) {
        self.scheduler.handle(self.started.elapsed(), event);
        while let Some(action) = self.scheduler.poll_action() {
            self.perform(action, &mut result);
        }
    }

    fn perform(&mut self, action: Action, result: &mut Option<TaskResult>) {
        match action {
            Action::Launch(task) => {
                self.running.insert(task.attempt, task.stage);
                self.backend.launch(Launch { task, code: self.stages[&task.stage].code.clone() });
            }
            Action::Kill { attempt, .. } => self.backend.kill(attempt),
            Action::Deliver { job, partition, .. } => {
                let news = match result.take() {
                    Some(result) => News::Result(partition, result),
                    None => News::Ended(Err(Error::invalid("a result task gave no result"))),
                };
                self.tell(job, news);
            }
            Action::MapOutputAccepted { shuffle, map, attempt } => {
                self.backend.update_stores(StoreUpdate::Accept { shuffle, map, attempt });
            }
            Action::MapOutputRevoked { shuffle, map, .. } => {
                let block = BlockId::MapOutput { shuffle: shuffle.0, map };
                self.backend.update_stores(StoreUpdate::Remove(block));
            }
            Action::Discard { attempt, .. } => {
                self.backend.update_stores(StoreUpdate::Discard(attempt))
            }
            Action::StageStarted { job, stage, kind, tasks, .. } => {
                let job = &self.jobs[&job];
                let (site, code) = match kind {
                    TaskKind::Result => (job.site, TaskCode::Result(job.code.clone())),
                    TaskKind::Map(shuffle) => {
                        let shuffle = &job.shuffles[&shuffle];
                        (shuffle.site, TaskCode::Map(shuffle.code.clone()))
                    }
                };
                let progress =
                    StageProgress { stage: stage.0, site, tasks, finished: 0, fraction: 0.0 };
                self.stages.insert(stage, Stage { code, progress });
            }
            Action::StageEnded { stage, .. } => drop(self.stages.remove(&stage)),
            Action::JobEnded { job, result } => self.tell(job, News::Ended(result)),
            Action::JobDrained { job } => drop(self.jobs.remove(&job)),
            _ => {}
        }
    }

    fn tell(&self, job: JobId, news: News) {
        // A waiter that is gone has cancelled its job.
        let _ = self.jobs[&job].news.send(news);
    }

    fn progress(&self) -> Vec<StageProgress> {
        let of_stage = |(id, Stage { progress, .. }): (&StageId, &Stage)| {
            let running = self.running.iter().filter(|(_, stage)| *stage == id);
            let partly: f64 = running.map(|(attempt, _)| self.backend.progress(*attempt)).sum();
            let fraction =
                (f64::from(progress.finished) + partly) / f64::from(progress.tasks.max(1));
            StageProgress { fraction: fraction.min(1.0), ..progress.clone() }
        };
        self.stages.iter().map(of_stage).collect()
    }
}
