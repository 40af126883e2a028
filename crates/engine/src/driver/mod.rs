//! The driver: takes jobs from any thread, and hands their results back.

mod event_loop;
mod listeners;
mod monitoring;
mod recorder;
mod scope;
mod tally;
mod waiter;

use std::cell::OnceCell;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};
use std::thread::{self, JoinHandle};

use crossbeam_channel::Sender;
use firesteel_base::{CancelFlag, Error, PathContext, Result, Scratch, Site, lock};
use firesteel_events::JobStart;
use firesteel_scheduler::{AttemptId, Event, JobId, JobSpec, NodeId, RddId, Selector, ShuffleId};
use serde::Serialize;

use self::event_loop::{EventLoop, Job};
use self::monitoring::Monitor;
pub use self::monitoring::Monitoring;
pub use self::scope::JobScope;
pub use self::waiter::{Series, Waiter};
use crate::accumulator::Additions;
use crate::backend::{self, Hosts, Success};
use crate::report::{Report, Uplink};
use crate::store::CacheKey;
use crate::{Config, Dependency, Executors, Node, Plan, ResultTask, Shared, ship};

/// Everything that the event loop is told.
pub(crate) enum Message {
    Submit(Box<JobSpec>, Box<Job>, Box<JobStart>),
    /// For the scheduler, as it is.
    Event(Event),
    TaskEnded {
        attempt: AttemptId,
        outcome: Result<Success>,
    },
    BlockCached {
        attempt: AttemptId,
        key: CacheKey,
        additions: Additions,
    },
    BlockEvicted(NodeId, CacheKey),
    Unpersist(RddId),
    ShuffleDropped(ShuffleId),
    RddDropped(RddId),
    Record(recorder::Request),
    /// No task can run any more.
    BackendFailed(Error),
    /// The backend wants to be polled.
    Wake,
    Stop,
}

impl Message {
    pub fn of(node: NodeId, report: Report) -> Self {
        Self::Event(match report {
            Report::Added(executor) => Event::ExecutorAdded { executor, node, slots: 1 },
            Report::Heartbeat(executor) => Event::Heartbeat(executor),
            Report::Lost(executor, reason) => Event::ExecutorLost { executor, reason },
            Report::BarrierReached { attempt, round, message } => {
                Event::BarrierReached { attempt, round, message }
            }
            Report::Failed(error) => return Self::BackendFailed(error),
            Report::BlockCached { attempt, key, additions } => {
                return Self::BlockCached { attempt, key, additions };
            }
            Report::BlockEvicted(key) => return Self::BlockEvicted(node, key),
        })
    }
}

thread_local! {
    /// The driver whose tasks this thread runs.
    static OWNER: OnceCell<Mailbox> = const { OnceCell::new() };
}

/// The way into the event loop. What is sent after it has stopped is dropped.
#[derive(Clone)]
pub(crate) struct Mailbox(Sender<Message>);

impl Mailbox {
    pub fn send(&self, message: Message) {
        let _ = self.0.send(message);
    }

    /// For a node in this process.
    pub fn uplink(&self, node: NodeId) -> Uplink {
        let mailbox = self.clone();
        Arc::new(move |report| mailbox.send(Message::of(node, report)))
    }

    pub fn is(&self, other: &Self) -> bool {
        self.0.same_channel(&other.0)
    }

    /// Marks this thread as a slot. A job that it waited for might need that very slot.
    pub fn claim_thread(&self) {
        OWNER.with(|owner| drop(owner.set(self.clone())));
    }

    pub fn owns_thread(&self) -> bool {
        OWNER.with(|owner| owner.get().is_some_and(|owner| owner.is(self)))
    }
}

/// Owns the event loop and the backend, and stops them when it is dropped.
pub struct Driver {
    config: Config,
    scratch: Arc<Scratch>,
    mailbox: Mailbox,
    hosts: Hosts,
    jobs_submitted: AtomicU64,
    /// Actions that are being planned, and may have no job to cancel just now.
    planning: Mutex<Vec<Weak<JobScope>>>,
    monitor: Monitor,
    thread: Option<JoinHandle<()>>,
}

impl Driver {
    /// Starts a driver.
    pub fn start(mut config: Config) -> Result<Self> {
        config.check()?;
        let (sender, messages) = crossbeam_channel::unbounded();
        let mailbox = Mailbox(sender);
        let scratch = Scratch::new(std::path::absolute(&config.tmp_dir)?);
        scratch.sweep();
        let (hosts, most_slots) = (Hosts::default(), config.most_slots());
        let backend = backend::start(&mut config, scratch.clone(), mailbox.clone(), hosts.clone())?;
        config.storage = config.storage.with_buffer(config.task_memory() / 4);
        let (monitor, recorder) = Monitor::start(&config)?;
        let event_loop = EventLoop::new(&config, most_slots, backend, recorder);
        let thread = thread::Builder::new().name("firesteel-driver".into());
        let thread = Some(thread.spawn(move || event_loop.run(messages))?);
        Ok(Self {
            config,
            scratch,
            mailbox,
            hosts,
            jobs_submitted: AtomicU64::new(0),
            planning: Mutex::default(),
            monitor,
            thread,
        })
    }

    /// The settings.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The folder for temporary files.
    pub fn scratch(&self) -> &Arc<Scratch> {
        &self.scratch
    }

    /// A folder whose files, as they are when a job is submitted, its tasks can read on any node:
    /// see [`Task::local_copy`](crate::Task::local_copy). A task may add files to the folder
    /// `published` in it, which then reach the driver and later tasks. Those never change.
    pub fn shared_folder(&self) -> Result<PathBuf> {
        let folder = self.scratch.dir()?.join(backend::SHARED);
        let published = folder.join(backend::PUBLISHED);
        std::fs::create_dir_all(&published).cannot("create", &published)?;
        Ok(folder)
    }

    /// Starts a job that runs `code` on `partitions` of `node`, for the action at `site`, in
    /// this thread's [`JobScope`].
    pub fn submit(
        &self,
        site: Site,
        node: &Arc<Node>,
        partitions: Vec<u32>,
        code: Shared<dyn ResultTask>,
    ) -> Result<Waiter> {
        node.plan(self)?;
        let scope = JobScope::current();
        let site = scope.call_site().unwrap_or(site);
        self.stop_to_explain(node, Some(site))?;
        self.config.storage.properties().iter().for_each(|(name, value)| self.conceal(name, value));
        let id = JobId(self.jobs_submitted.fetch_add(1, Relaxed));
        let (lineage, shuffles) = node.describe(&self.hosts);
        if self.config.executors != Executors::Threads {
            // What cannot be shipped is refused now, and not when its stage is reached.
            for stage in shuffles.iter().map(|shuffle| shuffle.code.cargo()).chain([code.cargo()]) {
                ship::manifest(stage, |_| true)?;
            }
        }
        let (news, waiter) = Waiter::new(id, self.mailbox.clone(), self.monitor.console.clone());
        let shuffles = shuffles.into_iter().map(|shuffle| (shuffle.id, shuffle)).collect();
        let start = scope.describe(id, site, node.stages(Some(site)));
        let spec = scope.apply(JobSpec::new(id, lineage, partitions));
        let job = Job {
            site,
            code,
            shuffles,
            scope,
            counters: Default::default(),
            news,
            lineage: node.clone(),
        };
        self.mailbox.send(Message::Submit(spec.into(), job.into(), start.into()));
        Ok(waiter)
    }

    /// Fails if `code` would have to go to another process, and cannot. It needs no plan, so an
    /// action can ask before planning runs any job.
    pub fn check_shippable(&self, code: &impl Serialize) -> Result<()> {
        if self.config.executors == Executors::Threads { Ok(()) } else { ship::rehearse(code) }
    }

    /// This thread's scope, with a flag that [`cancel`](Self::cancel) sets while it lives.
    pub(crate) fn planning_scope(&self) -> Arc<JobScope> {
        let scope = Arc::new(JobScope::current().until(CancelFlag::default()));
        let mut planning = lock(&self.planning);
        planning.retain(|scope| scope.strong_count() > 0);
        planning.push(Arc::downgrade(&scope));
        scope
    }

    /// Runs the map stages of `shuffles`, as the parents of one task that looks at their output.
    /// `R` is what that gives.
    pub fn after_map_stages<R: 'static>(
        &self,
        site: Site,
        shuffles: &[Dependency],
        look: Shared<dyn ResultTask>,
    ) -> Result<R> {
        let node = Node::new(self, site, shuffles.to_vec(), |_, _| Ok(Plan::of(1u32)));
        let mut waiter =
            JobScope::current().preparing().run(|| self.submit(site, &node, vec![0], look))?;
        Ok(waiter.results()?.remove(0))
    }

    /// Cancels the active jobs that `jobs` picks.
    pub fn cancel(&self, jobs: Selector) {
        lock(&self.planning).iter().filter_map(Weak::upgrade).for_each(|it| it.cancel_if(&jobs));
        self.mailbox
            .send(Message::Event(Event::JobsCancelled { jobs, reason: Error::cancelled() }));
    }

    /// Cancels every job, present and future.
    pub fn stop(&self) {
        self.mailbox.send(Message::Stop);
    }

    pub(crate) fn mailbox(&self) -> &Mailbox {
        &self.mailbox
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        self.stop();
        // A job's code may hold the last handle, and then this is the event loop's own thread.
        if let Some(event_loop) = self.thread.take()
            && event_loop.thread().id() != thread::current().id()
        {
            let _ = event_loop.join();
        }
    }
}
