//! The graph of RDDs, as far as the engine needs to know it.

mod dependency;
mod plan;
mod stages;

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, TryLockError};
use std::thread;
use std::time::Duration;

use firesteel_base::{Error, Result, Site};
use firesteel_scheduler::{self as scheduler, Mapping, RddId, RddSpec};
use serde::Serialize;

pub use self::dependency::{Dependency, Shuffle, ShuffleRef};
pub use self::plan::{Plan, Planned, share};
pub use self::stages::Step;
use crate::backend::Hosts;
use crate::driver::{Mailbox, Message};
use crate::{Driver, JobScope};

/// How often an action that waits for another's planning looks whether it was cancelled.
const PLANNING_POLL: Duration = Duration::from_millis(2);

pub(crate) fn next_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Relaxed)
}

/// Finds a node's plan once its parents have theirs. It may list files, and run jobs.
type Planner = dyn Fn(&Driver, &[Dependency]) -> Result<Plan> + Send + Sync;

/// One RDD: its parents, and how to find its partitions. Its records are the door's business.
pub struct Node {
    id: RddId,
    site: Site,
    dependencies: Vec<Dependency>,
    planner: Box<Planner>,
    partitions: Planned<u32>,
    plan: OnceLock<Plan>,
    planning: Mutex<()>,
    /// How many nodes the longest way to a source has.
    depth: usize,
    /// Why no job can run on it, which is known before any ancestor is planned.
    refusal: OnceLock<Error>,
    cached: AtomicBool,
    steps: OnceLock<Vec<Step>>,
    expected_shuffles: OnceLock<Vec<bool>>,
    /// Set when its id and blocks have gone to an [`heir`](Self::heir).
    has_heir: AtomicBool,
    mailbox: Mailbox,
}

impl Node {
    /// A node of `driver`'s, with `planner` to find its partitions.
    pub fn new(
        driver: &Driver,
        site: Site,
        dependencies: Vec<Dependency>,
        planner: impl Fn(&Driver, &[Dependency]) -> Result<Plan> + Send + Sync + 'static,
    ) -> Arc<Self> {
        Self::with_id(RddId(next_id()), driver, site, dependencies, Box::new(planner))
    }

    fn with_id(
        id: RddId,
        driver: &Driver,
        site: Site,
        dependencies: Vec<Dependency>,
        planner: Box<Planner>,
    ) -> Arc<Self> {
        let refusal = dependencies.iter().map(Dependency::parent).find_map(|parent| {
            let mixed = || Error::invalid("RDDs of different contexts cannot be combined");
            let foreign = !parent.mailbox.is(driver.mailbox());
            parent.refusal.get().cloned().or_else(|| foreign.then(|| mixed().in_operator(site)))
        });
        Arc::new(Self {
            id,
            site,
            refusal: refusal.map_or_else(OnceLock::new, OnceLock::from),
            has_heir: AtomicBool::new(false),
            depth: dependencies.iter().map(|d| d.parent().depth).max().unwrap_or(0) + 1,
            dependencies,
            planner,
            partitions: Planned::default(),
            plan: OnceLock::new(),
            planning: Mutex::new(()),
            cached: AtomicBool::new(false),
            steps: OnceLock::new(),
            expected_shuffles: OnceLock::new(),
            mailbox: driver.mailbox().clone(),
        })
    }

    /// A node without parents, which takes over the id and cached blocks of this planned one.
    pub fn heir(&self, driver: &Driver) -> Arc<Self> {
        let partitions = *self.partitions.get();
        self.has_heir.store(true, Relaxed);
        let planner = Box::new(move |_: &Driver, _: &[_]| Ok(Plan::of(partitions)));
        Self::with_id(self.id, driver, self.site, Vec::new(), planner)
    }

    /// This node or, if `code` cannot go to the executors, one in its place that refuses all jobs.
    pub fn if_shippable(self: Arc<Self>, driver: &Driver, code: &impl Serialize) -> Arc<Self> {
        let Err(refusal) = driver.check_shippable(code) else { return self };
        let node = Self::new(driver, self.site, vec![Dependency::Narrow(self)], |_, _| {
            unreachable!("a node that refuses jobs is not planned")
        });
        node.refusal.get_or_init(|| refusal);
        node
    }

    /// The node's id, which also names its cached blocks.
    pub fn id(&self) -> RddId {
        self.id
    }

    /// The operator that made it.
    pub fn site(&self) -> Site {
        self.site
    }

    /// How many nodes the longest way to a source has.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// Tells the scheduler that tasks keep this node's partitions, and need no parents once they
    /// have.
    pub fn persist(&self) {
        self.cached.store(true, Relaxed);
    }

    /// Drops a persisted node's partitions, and keeps no more.
    pub fn unpersist(&self) {
        if self.cached.swap(false, Relaxed) {
            self.mailbox.send(Message::Unpersist(self.id));
        }
    }

    /// How many partitions it has, once it is planned.
    pub fn partitions(&self) -> &Planned<u32> {
        &self.partitions
    }

    /// Plans the node and its ancestors, and gives its number of partitions.
    pub fn plan(self: &Arc<Self>, driver: &Driver) -> Result<u32> {
        self.refusal.get().cloned().map_or(Ok(()), Err)?;
        if self.mailbox.owns_thread() {
            return Err(Error::invalid("a task cannot run an action of its own context"));
        }
        if driver.config().monitoring.explain.is_some() {
            self.plan_without_jobs(driver)?;
            if !self.partitions.is_set() {
                driver.stop_to_explain(self, None)?;
            }
        }
        let unplanned = self.ancestors(|node| !node.partitions.is_set());
        if !unplanned.is_empty() {
            let scope = driver.planning_scope();
            scope.run(|| unplanned.iter().try_for_each(|node| node.plan_alone(driver, &scope)))?;
            scope.check()?;
        }
        Ok(*self.partitions.get())
    }

    fn plan_alone(&self, driver: &Driver, scope: &JobScope) -> Result<()> {
        let _planning = loop {
            scope.check()?;
            match self.planning.try_lock() {
                Err(TryLockError::WouldBlock) => thread::sleep(PLANNING_POLL),
                // A poisoned lock is held too.
                held => break held,
            }
        };
        if self.plan.get().is_some() {
            return Ok(());
        }
        let plan = (self.planner)(driver, &self.dependencies)?.checked(self.site)?;
        self.partitions.set(self.plan.get_or_init(|| plan).partitions as u32);
        Ok(())
    }

    fn dependencies(&self) -> &[Dependency] {
        self.plan.get().and_then(|plan| plan.dependencies.as_ref()).unwrap_or(&self.dependencies)
    }

    fn take_dependencies(&mut self) -> impl Iterator<Item = Dependency> + use<> {
        // The planner may hold the parents too.
        self.planner = Box::new(|_, _| unreachable!("the node is being dropped"));
        let planned = self.plan.take().and_then(|plan| plan.dependencies);
        std::mem::take(&mut self.dependencies).into_iter().chain(planned.into_iter().flatten())
    }

    /// This node and its ancestors, parents first, as far as they are `wanted`.
    fn ancestors(self: &Arc<Self>, wanted: impl Fn(&Node) -> bool) -> Vec<&Arc<Node>> {
        let (mut seen, mut ordered) = (HashSet::new(), Vec::new());
        let mut stack = vec![(self, false)];
        while let Some((node, parents_done)) = stack.pop() {
            if parents_done {
                ordered.push(node);
            } else if wanted(node) && seen.insert(node.id) {
                stack.push((node, true));
                stack.extend(node.dependencies().iter().rev().map(|d| (d.parent(), false)));
            }
        }
        ordered
    }

    /// The planned lineage as the scheduler takes it, and the shuffles in it.
    pub(crate) fn describe(self: &Arc<Self>, hosts: &Hosts) -> (Vec<RddSpec>, Vec<Arc<Shuffle>>) {
        let mut shuffles = Vec::new();
        let mut describe = |node: &Arc<Node>| {
            let plan = node.plan.get().expect("the lineage is planned");
            let mut mappings = plan.mappings.iter().cloned();
            let dependencies = node.dependencies().iter().map(|dependency| match dependency {
                Dependency::Narrow(parent) => scheduler::Dependency::Narrow {
                    parent: parent.id,
                    mapping: mappings.next().unwrap_or(Mapping::OneToOne),
                },
                Dependency::Shuffle(shuffle) => {
                    shuffles.push(shuffle.clone());
                    scheduler::Dependency::Shuffle { id: shuffle.id, parent: shuffle.parent.id }
                }
            });
            let spec = RddSpec::new(node.id, *node.partitions.get(), dependencies.collect());
            let (cached, preferred) = (node.cached.load(Relaxed), hosts.places(&plan.hosts));
            RddSpec { cached, preferred, barrier: plan.barrier, ..spec }
        };
        (self.ancestors(|_| true).into_iter().map(&mut describe).collect(), shuffles)
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        if !*self.has_heir.get_mut() {
            self.mailbox.send(Message::RddDropped(self.id));
        }
        // Dropping parents in turn would recurse as deep as the lineage is long.
        let mut orphans: Vec<_> = self.take_dependencies().collect();
        while let Some(dependency) = orphans.pop() {
            let parent = dependency.parent().clone();
            drop(dependency);
            if let Some(mut parent) = Arc::into_inner(parent) {
                orphans.extend(parent.take_dependencies());
            }
        }
    }
}
