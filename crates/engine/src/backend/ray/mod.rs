//! The backend that runs tasks on a Ray cluster.
//!
//! ```text
//! driver ── bridge ══ Ray ══ actor ── node ── executors       one actor and one node for each
//!                                      │ HTTP      │          machine that has granted a slot
//!                              actor ── node ── executors
//! ```
//!
//! Ray reserves a CPU for each executor, starts the actors, carries orders, code and files to them,
//! and says when they die. Only blocks pass between machines directly. All decisions are made here,
//! on the event loop's thread, so none can cross one of the scheduler's.

mod blocks;
mod bridge;
mod hosts;
mod leases;
mod membership;
mod node;
mod protocol;
mod results;
mod settings;

use std::collections::{HashMap, VecDeque};
use std::net::SocketAddr;
use std::sync::Arc;

use std::time::Instant;

use firesteel_base::{Result, Scratch};
use firesteel_scheduler::{
    self as scheduler, AttemptId, Demand, Event, ExecutorId, JobId, NodeId, Scheduler,
};

use self::blocks::{Audience, Blocks};
use self::bridge::{Bridge, Cluster, Order, RayNode};
pub(crate) use self::hosts::Hosts;
use self::leases::Leases;
use self::membership::Member;
pub use self::node::serve_node;
use self::protocol::{FromNode, Made, Setup, ToNode};
use self::results::Results;
use self::settings::Settings;
use super::process::{Allowance, Product};
use super::{Backend, Launch, SHARED, node_workspace};
use crate::Config;
use crate::driver::{Mailbox, Message};
use crate::report::Report;
use crate::store::{Holding, StoreUpdate};
use crate::task::{Snapshot, Tallies};
use crate::transfer::{Client, Secret};
use crate::work::StageCode;

pub(super) struct Ray {
    bridge: Bridge,
    settings: Settings,
    setup: Setup,
    identity: String,
    slot_memory: usize,

    cluster: Cluster,
    /// Every node that the cluster has had, at its [`NodeId`], and how often its actor did not start.
    known: Vec<(RayNode, u32)>,
    hosts: Hosts,
    members: HashMap<NodeId, Member>,
    actors_started: u32,

    leases: Leases,
    demand: Demand,
    /// Since when a stage has needed more slots than the cluster has.
    too_small_since: Option<Instant>,

    blocks: Blocks,
    /// Of each executor that runs an attempt.
    running: HashMap<ExecutorId, Running>,
    /// The newest job that the shared folder has been looked at for.
    shared_for: Option<JobId>,
    results: Results,
    /// For the event loop, ahead of any further news.
    messages: VecDeque<Message>,
}

struct Running {
    attempt: AttemptId,
    code: StageCode,
    status: Snapshot,
}

impl Ray {
    pub fn start(
        config: &mut Config,
        scratch: Arc<Scratch>,
        mailbox: Mailbox,
        hosts: Hosts,
    ) -> Result<Self> {
        let (settings, interpreter) = (Settings::of(config)?, config.launcher.interpreter()?);
        let (bridge, cluster) =
            Bridge::connect(&settings, interpreter.as_ref(), &scratch, mailbox.clone())?;
        let results_memory = config.kept_memory();
        let (most_slots, slot_memory) = (config.most_slots(), settings::fit(config, &cluster));
        let setup = Setup {
            allowance: Allowance::of(&config.clone().with_threads(1).with_memory(slot_memory)),
            secret: Secret::new()?,
            timeout: config.executor_timeout,
            ports: settings.ports.clone(),
            shared_folder: scratch.dir()?.join(SHARED).into(),
        };
        let client = Client::new(setup.secret.clone(), setup.timeout, 0);
        let mut ray = Self {
            bridge,
            settings,
            setup,
            identity: protocol::identity(interpreter.as_ref()),
            slot_memory,
            cluster: Cluster { nodes: Vec::new(), most_cpus: None },
            known: Vec::new(),
            hosts,
            members: HashMap::new(),
            actors_started: 0,
            leases: Leases::new(slot_memory, most_slots),
            demand: Demand::default(),
            too_small_since: None,
            blocks: Blocks::default(),
            running: HashMap::new(),
            shared_for: None,
            results: Results {
                client,
                workspace: node_workspace(results_memory, scratch),
                mailbox,
            },
            messages: VecDeque::new(),
        };
        ray.on_cluster(cluster);
        Ok(ray)
    }

    fn tell(&self, node: NodeId, message: &ToNode) {
        // One that has yet to start holds nothing, and is told what it needs when it has.
        if let Some(member) = self.members.get(&node).filter(|member| member.is_set_up) {
            self.bridge.send(member.actor, message);
        }
    }

    /// An order for an executor that has gone is void: its loss is on the way to the scheduler.
    fn tell_executor(&mut self, executor: ExecutorId, message: &ToNode) {
        if let Some(&mut slot) = self.leases.slot(executor) {
            self.tell(slot.node, message);
        }
    }

    fn address(&self, node: NodeId) -> Option<SocketAddr> {
        self.members.get(&node)?.address
    }

    fn hear(&mut self, node: NodeId, message: FromNode) {
        match message {
            FromNode::Serving(address) => self.on_serving(node, address),
            FromNode::Pulse { heard, kept_memory } => {
                self.members.entry(node).and_modify(|member| member.kept_memory = kept_memory);
                for (executor, status) in heard {
                    self.running.entry(executor).and_modify(|running| running.status = status);
                    self.messages.push_back(Message::Event(Event::Heartbeat(executor)));
                }
            }
            FromNode::Report(report) => self.on_report(node, report),
            FromNode::Ended(executor, outcome) => self.on_ended(node, executor, outcome),
            FromNode::WhereAreMaps { shuffle, maps } => {
                let outputs = self.blocks.outputs(shuffle, maps, node).into_iter();
                let locations = outputs
                    .map(|it| it.and_then(|(at, attempt)| Some((self.address(at)?, attempt))));
                self.tell(node, &ToNode::MapsAre(shuffle, locations.collect()));
            }
            FromNode::WhereIsCached(key) => {
                let holder = self.blocks.holders(key).find(|holder| *holder != node);
                self.tell(node, &ToNode::CachedIs(key, holder.and_then(|it| self.address(it))));
            }
        }
    }

    fn on_report(&mut self, node: NodeId, report: Report) {
        match &report {
            Report::Added(executor) if self.leases.slot(*executor).is_none() => {
                return self.tell(node, &ToNode::KillExecutor(*executor));
            }
            Report::Added(_) => self.on_executor_added(node),
            Report::Lost(executor, _) => self.replace(*executor),
            Report::Failed(error) => return self.on_lost(node, error),
            Report::BlockCached { attempt, key, .. } => self.blocks.cache(*attempt, *key, node),
            Report::BlockEvicted(key) => self.blocks.evict(*key, node),
            _ => {}
        }
        self.messages.push_back(Message::of(node, report));
    }

    fn on_ended(&mut self, node: NodeId, executor: ExecutorId, outcome: Result<(Made, Tallies)>) {
        let Some(Running { attempt, code, .. }) = self.running.remove(&executor) else { return };
        self.leases.slot(executor).into_iter().for_each(|it| it.idle_since = Some(Instant::now()));
        if matches!(outcome, Ok((Made::Map { .. } | Made::LargeRun, _))) {
            self.blocks.offer(attempt, node);
        }
        let outcome = match outcome {
            Err(error) => Err(error),
            Ok((Made::Map { digest }, tallies)) => code.success((Product::Map { digest }, tallies)),
            Ok(result) => {
                let holder = (self.address(node).expect("it is serving"), Holding::Result(attempt));
                return self.results.receive(attempt, code, holder, result);
            }
        };
        self.messages.push_back(Message::TaskEnded { attempt, outcome });
    }
}

impl Backend for Ray {
    fn launch(&mut self, Launch { task, code, properties }: Launch) {
        let Some(slot) = self.leases.slot(task.executor) else { return };
        let (node, attempt) = (slot.node, task.attempt);
        let member = self.members.get_mut(&node).expect("a slot's node is a member");
        let delivery = match member.sent.deliver(code.cargo()) {
            Ok(delivery) => delivery,
            Err(error) => {
                return self
                    .messages
                    .push_back(Message::TaskEnded { attempt, outcome: Err(error) });
            }
        };
        slot.idle_since = None;
        if self.shared_for < Some(task.job) {
            self.shared_for = Some(task.job);
            self.bridge.order(Order::Share);
        }
        self.running.insert(task.executor, Running { attempt, code, status: Snapshot::default() });
        self.tell(node, &ToNode::Launch { task, properties, code: delivery });
    }

    fn kill(&mut self, executor: ExecutorId, attempt: AttemptId) {
        self.tell_executor(executor, &ToNode::Cancel(executor, attempt));
    }

    fn kill_executor(&mut self, executor: ExecutorId) {
        self.tell_executor(executor, &ToNode::KillExecutor(executor));
    }

    fn release(&mut self, task: &scheduler::Task, messages: Vec<Vec<u8>>) {
        self.tell_executor(task.executor, &ToNode::Release(task.executor, task.attempt, messages));
    }

    fn update_stores(&mut self, update: StoreUpdate) {
        let audience = match self.blocks.update(update) {
            Audience::All => self.members.keys().copied().collect(),
            Audience::Only(nodes) => nodes,
        };
        audience.into_iter().for_each(|node| self.tell(node, &ToNode::Update(update)));
    }

    fn status(&self, task: &scheduler::Task) -> Snapshot {
        self.running.get(&task.executor).map(|it| it.status.clone()).unwrap_or_default()
    }

    fn kept_memory(&self) -> u64 {
        self.members.values().map(|member| member.kept_memory).sum()
    }

    fn host(&self, node: NodeId) -> String {
        self.known[node.0 as usize].0.host.clone()
    }

    fn poll(&mut self, scheduler: &Scheduler) -> Option<Message> {
        self.demand = scheduler.demand();
        while self.messages.is_empty()
            && let Ok(news) = self.bridge.news.try_recv()
        {
            self.on_news(news);
        }
        if self.messages.is_empty() {
            let capacity = self.capacity();
            self.leases.grow(self.demand, capacity, |order| self.bridge.order(order));
        }
        self.messages.pop_front()
    }
}
