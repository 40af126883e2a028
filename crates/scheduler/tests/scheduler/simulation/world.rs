//! A pretend cluster with a pretend clock, and a network that delays and repeats.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use firesteel_base::{Error, ErrorKind};
use firesteel_scheduler::*;

use super::Harness;
use super::audit::Audit;
use super::executors::Run;
use super::graph::{Graph, Value};

pub enum Happening {
    Arrival(Event),
    /// An attempt reaches its next barrier, or its end.
    Step(AttemptId),
    Join(NodeId),
    Mishap,
    Pulse,
}

pub struct World<'a> {
    harness: Harness,
    pub rng: Rng,
    pub graph: &'a Graph,
    pub config: Config,
    pub audit: Audit<'a>,
    scheduler: Scheduler,
    now: Duration,
    agenda: BTreeMap<(Duration, u64), Happening>,
    sequence: u64,
    jobs_to_come: u64,

    /// The executors that really live, whatever the scheduler believes.
    pub executors: BTreeMap<ExecutorId, NodeId>,
    executors_started: u32,
    pub runs: BTreeMap<AttemptId, Run>,
    pub blocks: BTreeMap<(RddId, u32), (NodeId, Value)>,
    pub first_writers: BTreeMap<RddId, AttemptId>,
    /// How many more tasks may fail by chance. It runs out, so that chance ends no endless loop.
    pub flukes: u32,
    /// This executor fails so many tasks in a row.
    pub sick: (ExecutorId, u32),
    /// Whatever computes this partition fails, or writes what cannot be read.
    pub cursed: Option<(RddId, u32, ErrorKind)>,
}

const MOST_STEPS: usize = 20_000;

pub fn simulate(seed: u64, harness: Harness) {
    let mut rng = Rng::with_seed(seed);
    let graph = Graph::random(&mut rng);
    let config = random_config(&mut rng);
    let curse = [ErrorKind::User, ErrorKind::Damaged][rng.usize(..2)];
    let mut world = World {
        harness,
        graph: &graph,
        audit: Audit::new(&graph, config.clone()),
        scheduler: Scheduler::new(config.clone()),
        config,
        now: Duration::ZERO,
        agenda: BTreeMap::new(),
        sequence: 0,
        jobs_to_come: rng.u64(1..9),
        executors: BTreeMap::new(),
        executors_started: 0,
        runs: BTreeMap::new(),
        blocks: BTreeMap::new(),
        first_writers: BTreeMap::new(),
        flukes: rng.u32(..4),
        sick: (ExecutorId(0), 0),
        cursed: (rng.u8(..10) == 0).then(|| (graph.pick(&mut rng), 0, curse)),
        rng,
    };
    world.prepare();
    world.run();
    world.close();
}

fn random_config(rng: &mut Rng) -> Config {
    let watchful = rng.u8(..4) == 0;
    Config {
        max_attempts: [1, 4, 8][rng.usize(..3)],
        max_attempts_lost: [2, 4, 8][rng.usize(..3)],
        locality_wait: Duration::from_millis(rng.u64(..3) * 50),
        speculation: rng.bool().then(|| Speculation { quantile: 0.3, ..Speculation::default() }),
        exclusion: rng
            .bool()
            .then(|| Exclusion { failures: rng.u32(1..4), ..Exclusion::default() }),
        executor_timeout: watchful.then_some(Duration::from_secs(2)),
        task_timeout: watchful.then_some(Duration::from_secs(4)),
        ..Config::default()
    }
}

impl World<'_> {
    fn prepare(&mut self) {
        for _ in 0..self.rng.u8(1..5) {
            let node = NodeId(self.rng.u32(..3));
            self.join(node);
        }
        let span = [200, 700, 3000][self.rng.usize(..3)];
        for id in 0..self.jobs_to_come {
            let rdd = self.graph.pick(&mut self.rng);
            let all = self.rng.u8(..4) > 0;
            let partitions =
                (0..self.graph[rdd].spec.partitions).filter(|_| all || self.rng.bool());
            let mut job = JobSpec::new(JobId(id), self.graph.lineage(rdd), partitions.collect());
            job.pool =
                Pool { weight: self.rng.u32(1..3), min_share: self.rng.u32(..2), ..job.pool };
            job.tags.push(self.rng.u8(..3).to_string());
            self.within(span, Happening::Arrival(Event::JobSubmitted(job)));
        }
        for _ in 0..self.rng.u8(..24) {
            self.within(span + 300, Happening::Mishap);
        }
        if self.config.executor_timeout.is_some() {
            self.within(1000, Happening::Pulse);
        }
    }

    fn run(&mut self) {
        for _ in 0..MOST_STEPS {
            if self.jobs_to_come == 0 && !self.audit.is_busy() {
                return;
            }
            let next = self.agenda.first_key_value().map_or(Duration::MAX, |(key, _)| key.0);
            if let Some(deadline) = self.scheduler.next_deadline().filter(|&it| it < next) {
                self.now = self.now.max(deadline);
                self.deliver(Event::Tick);
                continue;
            }
            let (_, happening) = self.agenda.pop_first().expect("a job never ends");
            self.now = next;
            match happening {
                Happening::Arrival(event) => self.deliver(event),
                Happening::Step(attempt) => self.step(attempt),
                Happening::Join(node) => self.join(node),
                Happening::Mishap => self.mishap(),
                Happening::Pulse => self.pulse(),
            }
        }
        panic!("a job never ends");
    }

    fn close(mut self) {
        self.audit.close();
        assert!(self.scheduler.is_idle(), "bookkeeping is left");
        for id in 0..self.graph.vertices.len() as u64 {
            self.deliver(Event::ShuffleDropped(ShuffleId(id)));
            self.deliver(Event::CacheDropped(RddId(id)));
        }
        for executor in (0..self.executors_started).map(ExecutorId) {
            self.deliver(Event::ExecutorLost { executor, reason: died() });
        }
        assert!(self.scheduler.is_empty(), "bookkeeping is left");
        assert_eq!(self.scheduler.next_deadline(), None, "bookkeeping is left");
    }

    pub fn within(&mut self, millis: u64, happening: Happening) {
        let time = self.now + Duration::from_millis(self.rng.u64(..millis));
        self.sequence += 1;
        self.agenda.insert((time, self.sequence), happening);
    }

    /// Sends a message over the network.
    pub fn send(&mut self, event: Event) {
        if self.rng.u8(..16) == 0 {
            self.within(400, Happening::Arrival(event.clone()));
        }
        let delay = if self.rng.u8(..16) == 0 { 400 } else { 3 };
        self.within(delay, Happening::Arrival(event));
    }

    pub fn deliver(&mut self, event: Event) {
        if self.harness.trace {
            println!("{:?} {event:?}", self.now);
        }
        self.jobs_to_come -= u64::from(matches!(event, Event::JobSubmitted(_)));
        self.audit.event(&event);
        self.scheduler.handle(self.now, (self.harness.event)(event));
        while let Some(action) = self.scheduler.poll_action() {
            for action in (self.harness.action)(action) {
                if self.harness.trace {
                    println!("    {action:?}");
                }
                self.audit.action(&action);
                self.perform(action);
            }
        }
        self.audit.pause();
    }

    fn join(&mut self, node: NodeId) {
        let executor = ExecutorId(self.executors_started);
        self.executors_started += 1;
        self.executors.insert(executor, node);
        let slots = self.rng.u32(1..5);
        self.deliver(Event::ExecutorAdded { executor, node, slots });
    }

    fn pulse(&mut self) {
        let executors = self.executors.keys().map(|&executor| Event::Heartbeat(executor));
        let runs = self.runs.iter().filter(|(_, run)| !run.hung);
        let events: Vec<_> =
            executors.chain(runs.map(|(&id, _)| Event::TaskProgressed(id))).collect();
        events.into_iter().for_each(|event| self.send(event));
        self.within(1000, Happening::Pulse);
    }

    fn mishap(&mut self) {
        let Some((&executor, &node)) = self.rng.choice(&self.executors) else { return };
        match self.rng.u8(..16) {
            0 => {
                let job = JobId(self.rng.u64(..8));
                self.send(Event::JobCancelled { job, reason: Error::cancelled() });
            }
            1 if self.rng.bool() => {
                let jobs = Selector::Tag(self.rng.u8(..3).to_string());
                self.send(Event::JobsCancelled { jobs, reason: Error::cancelled() });
            }
            2 | 3 => {
                self.stop(executor);
                if self.config.executor_timeout.is_none() || self.rng.bool() {
                    self.send(Event::ExecutorLost { executor, reason: died() });
                }
                self.replace(node);
            }
            4 | 5 => self.lose_node(node),
            6 => self.sick = (executor, self.rng.u32(1..6)),
            7 => self.within(100, Happening::Join(node)),
            8 | 9 => {
                let Some((&(rdd, partition), &(node, _))) = self.rng.choice(&self.blocks) else {
                    return;
                };
                self.blocks.remove(&(rdd, partition));
                if self.rng.bool() {
                    self.send(Event::BlockEvicted { node, rdd, partition });
                }
            }
            _ => {
                if let Some(&attempt) = self.rng.choice(self.audit.written.keys()) {
                    self.audit.written.remove(&attempt);
                }
            }
        }
    }

    fn lose_node(&mut self, node: NodeId) {
        for (executor, _) in self.executors.clone().into_iter().filter(|&(_, on)| on == node) {
            self.stop(executor);
        }
        self.agenda.retain(|_, happening| !matches!(happening, Happening::Join(on) if *on == node));
        self.audit.written.retain(|_, &mut (on, _)| on != node);
        self.blocks.retain(|_, &mut (on, _)| on != node);
        self.send(Event::NodeLost { node, reason: died() });
        self.replace(NodeId(3 + self.sequence as u32));
    }

    fn replace(&mut self, node: NodeId) {
        if self.executors.is_empty() || self.rng.u8(..4) > 0 {
            self.within(200, Happening::Join(node));
        }
    }

    pub fn stop(&mut self, executor: ExecutorId) {
        self.executors.remove(&executor);
        self.runs.retain(|_, run| run.task.executor != executor);
    }
}

fn died() -> Error {
    Error::new(ErrorKind::ExecutorLost, "it died")
}
