//! Nodes and executors that come and go.

use std::fmt::Display;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use firesteel_base::{Error, ErrorKind};
use firesteel_scheduler::{Event, ExecutorId, NodeId};

use super::Ray;
use super::bridge::{ActorId, Cluster, LeaseId, News, Order, RayNode};
use super::protocol::{Opening, ToNode};
use crate::driver::Message;
use crate::ship::Recipient;

/// An actor may be killed as it starts, like any other. One that never starts ends all jobs.
const TRIES_TO_START: u32 = 4;
/// Ray may have to install a runtime environment first, and gives that ten minutes.
const START_TIMEOUT: Duration = Duration::from_secs(660);

/// A node that has an actor.
pub struct Member {
    pub actor: ActorId,
    /// Whether it has shown that it is this build, and so can be sent messages.
    pub is_set_up: bool,
    pub address: Option<SocketAddr>,
    has_had_an_executor: bool,
    pub sent: Recipient,
    pub kept_memory: u64,
    last_heard: Instant,
}

impl Ray {
    pub(super) fn on_news(&mut self, news: News) {
        // What comes from an actor that has been stopped is ignored.
        let node_of =
            |actor| self.members.iter().find(|(_, it)| it.actor == actor).map(|(id, _)| *id);
        match news {
            News::Cluster(cluster) => self.on_cluster(cluster),
            News::Granted { lease, nodes } => self.on_granted(lease, &nodes),
            News::Started { actor, identity } if let Some(node) = node_of(actor) => {
                self.on_started(node, &identity);
            }
            News::Said { actor, messages } if let Some(node) = node_of(actor) => {
                self.member(node).last_heard = Instant::now();
                for message in messages {
                    // One of them may be the end of it.
                    if self.members.contains_key(&node) {
                        self.hear(node, message);
                    }
                }
            }
            News::Lost { actor, why } if let Some(node) = node_of(actor) => {
                self.on_lost(node, &why)
            }
            News::Failed { why } => {
                for node in Vec::from_iter(self.members.keys().copied()) {
                    self.lose(node, &why);
                }
                self.messages.push_front(Message::BackendFailed(Error::new(ErrorKind::Io, why)));
            }
            _ => {}
        }
    }

    /// This is also the clock.
    pub(super) fn on_cluster(&mut self, cluster: Cluster) {
        cluster.nodes.iter().for_each(|node| _ = self.id_of(node));
        self.cluster = cluster;
        let silent = self.members.iter().filter_map(|(&node, member)| {
            let timeout = if member.is_set_up { self.setup.timeout } else { START_TIMEOUT };
            (member.last_heard.elapsed() > timeout).then_some((node, timeout))
        });
        for (node, timeout) in Vec::from_iter(silent) {
            self.on_lost(node, format_args!("it was silent for {timeout:?}"));
        }
        let capacity = self.capacity();
        self.leases.shrink(self.demand, capacity, |order| self.bridge.order(order));
        self.give_up_if_too_small(capacity);
        for lease in
            self.leases.idle(self.settings.idle_time, self.demand, || self.blocks.occupied())
        {
            self.give_back(lease);
        }
        let occupied = std::cell::LazyCell::new(|| self.blocks.occupied());
        let unused = self.members.keys().copied().filter(|node| {
            self.leases.slots().all(|(_, slot)| slot.node != *node) && !occupied.contains(node)
        });
        for node in Vec::from_iter(unused) {
            self.lose(node, "it was idle");
        }
    }

    /// How many slots the cluster has, whoever holds them.
    pub(super) fn capacity(&self) -> usize {
        self.cluster.nodes.iter().map(|node| node.cpus.min(node.memory / self.slot_memory)).sum()
    }

    fn give_up_if_too_small(&mut self, capacity: usize) {
        let Some(needed) = self.leases.lacking(self.demand).filter(|it| *it > capacity) else {
            return self.too_small_since = None;
        };
        let waited = self.too_small_since.get_or_insert_with(Instant::now).elapsed();
        if waited >= self.settings.wait_for(needed, &self.cluster) {
            let what = match needed {
                1 => "a task needs 1 CPU".into(),
                _ => format!("a barrier stage needs {needed} CPUs at once, each"),
            };
            let reason = Error::invalid(format_args!(
                "{what} with {} MiB of memory, but the Ray cluster has {capacity} such, and did not \
                 grow in {} s; add nodes, ask for less, or set FIRESTEEL_RAY_WAIT to wait longer",
                self.slot_memory >> 20,
                waited.as_secs(),
            ));
            self.too_small_since = None;
            self.messages.push_back(Message::Event(Event::SlotsRefused { capacity, reason }));
        }
    }

    fn id_of(&mut self, node: &RayNode) -> NodeId {
        let known = self.known.iter().position(|(known, _)| known.id == node.id);
        let id = NodeId(known.unwrap_or(self.known.len()) as u32);
        if known.is_none() {
            self.known.push((node.clone(), 0));
            self.hosts.add(node.host.clone(), id);
            self.hosts.add(node.address.to_string(), id);
        }
        id
    }

    fn member(&mut self, node: NodeId) -> &mut Member {
        self.members.get_mut(&node).expect("it has an actor")
    }

    fn on_granted(&mut self, lease: LeaseId, nodes: &[RayNode]) {
        if !self.leases.grant(lease) {
            return;
        }
        for ray_node in nodes {
            let node = self.id_of(ray_node);
            self.members.entry(node).or_insert_with(|| {
                self.actors_started += 1;
                let (actor, sent) = (self.actors_started, Recipient::default());
                self.bridge.order(Order::Start { actor, node: ray_node.id.clone() });
                Member {
                    actor,
                    is_set_up: false,
                    address: None,
                    has_had_an_executor: false,
                    sent,
                    kept_memory: 0,
                    last_heard: Instant::now(),
                }
            });
            let executor = self.leases.fill(lease, node);
            self.tell(node, &ToNode::StartExecutor(executor));
        }
    }

    fn on_started(&mut self, node: NodeId, identity: &str) {
        if identity != self.identity {
            let ours = self.identity.clone();
            return self.refuse(node, format_args!(
                "it has {identity}, but the driver has {ours}; install the same wheel, with the same Python, on all nodes"
            ));
        }
        let opening: Opening = (self.known[node.0 as usize].0.address, self.setup.clone());
        let member = self.member(node);
        (member.is_set_up, member.last_heard) = (true, Instant::now());
        let actor = member.actor;
        self.bridge.send(actor, &opening);
        self.blocks.standing_updates().for_each(|update| self.tell(node, &ToNode::Update(update)));
        for (executor, _) in self.leases.slots().filter(|(_, slot)| slot.node == node) {
            self.tell(node, &ToNode::StartExecutor(executor));
        }
    }

    pub(super) fn on_serving(&mut self, node: NodeId, address: SocketAddr) {
        self.member(node).address = Some(address);
    }

    pub(super) fn on_executor_added(&mut self, node: NodeId) {
        self.member(node).has_had_an_executor = true;
        self.known[node.0 as usize].1 = 0;
    }

    /// The node may get another actor, unless several in a row have come to nothing.
    pub(super) fn on_lost(&mut self, node: NodeId, why: impl Display) {
        let is_false_start = !self.member(node).has_had_an_executor;
        let false_starts = &mut self.known[node.0 as usize].1;
        *false_starts += u32::from(is_false_start);
        if *false_starts >= TRIES_TO_START {
            self.refuse(node, &why);
        }
        self.lose(node, why);
    }

    /// Fails all jobs: leaving the node out would hide that the cluster is set up wrongly.
    fn refuse(&mut self, node: NodeId, why: impl Display) {
        let cause = format_args!(
            "the Ray node {} cannot run this job: {why}",
            self.known[node.0 as usize].0.address
        );
        self.messages.push_back(Message::BackendFailed(Error::invalid(cause)));
    }

    /// Puts a new executor in the slot of one that has ended.
    pub(super) fn replace(&mut self, executor: ExecutorId) {
        self.running.remove(&executor);
        if let Some(slot) = self.leases.vacate(executor) {
            let successor = self.leases.fill(slot.lease, slot.node);
            self.tell(slot.node, &ToNode::StartExecutor(successor));
        }
    }

    fn lose(&mut self, node: NodeId, why: impl Display) {
        let Some(member) = self.members.remove(&node) else { return };
        self.bridge.order(Order::Stop { actor: member.actor });
        let cause =
            format_args!("the node {} was lost: {why}", self.known[node.0 as usize].0.address);
        let reason = Error::new(ErrorKind::ExecutorLost, cause);
        self.blocks.lose(node);
        self.messages.push_back(Message::Event(Event::NodeLost { node, reason }));
        for executor in self.leases.lose(node, |order| self.bridge.order(order)) {
            self.running.remove(&executor);
        }
    }

    fn give_back(&mut self, lease: LeaseId) {
        for (executor, slot) in self.leases.release(lease, |order| self.bridge.order(order)) {
            self.tell(slot.node, &ToNode::KillExecutor(executor));
            let reason = Error::new(ErrorKind::ExecutorLost, "it was released while idle");
            self.messages.push_back(Message::Event(Event::ExecutorLost { executor, reason }));
        }
    }
}
