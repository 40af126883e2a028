//! The lineage as stages, for events and for `explain`.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use firesteel_base::{CancelFlag, ErrorKind, Result, Site};
use firesteel_events::{Operator, PlannedStage, StagePlan};
use firesteel_scheduler::RddId;

use super::{Dependency, Node, next_id};
use crate::{Driver, JobScope};

/// A loop's lineage grows with each job. Only so many of its latest nodes are described.
const MOST_NODES: usize = 1000;

/// One of the user's operators that a door runs within another node.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    id: RddId,
    site: Site,
}

impl Step {
    /// The step that `site` made. Its copies are the same RDD, whichever node runs them.
    pub fn new(site: Site) -> Self {
        Self { id: RddId(next_id()), site }
    }
}

/// Tells map stages apart: a shuffle's id and 0, or a node's id and which parent it will shuffle.
type Key = (u64, usize);

/// A stage, before it is described.
#[derive(Clone, Copy)]
struct End<'n> {
    node: &'n Node,
    shuffle: Option<u64>,
    site: Option<Site>,
}

impl Node {
    /// Says that the node stands for these operators.
    pub fn set_steps(&self, steps: Vec<Step>) {
        self.steps.get_or_init(|| steps);
    }

    /// Says which of the node's narrow dependencies its planner is expected to make shuffles.
    pub fn expect_shuffles(&self, for_each_parent: Vec<bool>) {
        self.expected_shuffles.get_or_init(|| for_each_parent);
    }

    /// The stages that an action would run. It lists files, but runs no task.
    pub fn explain(self: &Arc<Self>, driver: &Driver) -> Result<StagePlan> {
        self.plan_without_jobs(driver).map(|()| self.stages(None))
    }

    /// Plans what can be planned without running a job.
    pub(super) fn plan_without_jobs(self: &Arc<Self>, driver: &Driver) -> Result<()> {
        self.refusal.get().cloned().map_or(Ok(()), Err)?;
        let no_jobs = CancelFlag::default();
        no_jobs.cancel();
        for node in self.ancestors(|node| !node.partitions.is_set()) {
            if node.dependencies.iter().all(|it| it.parent().partitions.is_set()) {
                let scope = JobScope::current();
                match scope.clone().until(no_jobs.clone()).run(|| node.plan_alone(driver, &scope)) {
                    Err(error) if error.kind() == ErrorKind::Cancelled => scope.check()?,
                    planned => planned?,
                }
            }
        }
        Ok(())
    }

    /// The stages of the `action` on this node, as far as they are known.
    pub(crate) fn stages(&self, action: Option<Site>) -> StagePlan {
        let mut ends = vec![End { node: self, shuffle: None, site: action }];
        let (mut found, mut stages, mut room) = (HashMap::new(), Vec::new(), MOST_NODES);
        while let Some(&End { node, shuffle, site }) = ends.get(stages.len()).filter(|_| room > 0) {
            let (operators, inputs) = node.pipeline(&mut room);
            let parents = inputs.into_iter().map(|(key, end)| {
                *found.entry(key).or_insert_with(|| {
                    ends.push(end);
                    ends.len() - 1
                })
            });
            let stage = PlannedStage {
                shuffle,
                site: site.map(Into::into).unwrap_or_default(),
                partitions: node.partitions.is_set().then(|| *node.partitions.get()),
                parents: parents.collect(),
                operators,
            };
            stages.push((node.depth, stage));
        }
        StagePlan { stages: parents_first(stages), truncated: room == 0 }
    }

    /// The operators that a task runs to compute this node, and the stages that they read.
    fn pipeline(&self, room: &mut usize) -> (Vec<Operator>, Vec<(Key, End<'_>)>) {
        // What lies behind a cache is visited last, so that any other way to it comes first.
        let (mut ahead, mut behind) = (vec![self], Vec::new());
        let (mut seen, mut nodes, mut inputs) = (HashSet::new(), Vec::new(), Vec::new());
        let mut behind_cache = false;
        while *room > 0 {
            behind_cache |= ahead.is_empty();
            let Some(node) = ahead.pop().or_else(|| behind.pop()) else { break };
            if !seen.insert(node.id) {
                continue;
            }
            *room -= 1;
            let mut source = node.dependencies().is_empty();
            for (at, dependency) in node.dependencies().iter().enumerate() {
                let (shuffle, site) = match dependency {
                    Dependency::Shuffle(shuffle) => (Some(shuffle.id.0), shuffle.site),
                    Dependency::Narrow(_) if node.will_shuffle(at) => (None, node.site),
                    Dependency::Narrow(parent) => {
                        if node.cached.load(Relaxed) { &mut behind } else { &mut ahead }
                            .push(&**parent);
                        continue;
                    }
                };
                source = true;
                let key = shuffle.map_or((node.id.0, at + 1), |shuffle| (shuffle, 0));
                inputs.push((key, End { node: dependency.parent(), shuffle, site: Some(site) }));
            }
            nodes.push((node, source, behind_cache));
        }
        // A node is made after its parents, so its id is higher.
        nodes.sort_unstable_by_key(|(node, ..)| node.id);
        let mut operators: Vec<Operator> = Vec::new();
        for (node, source, behind_cache) in nodes {
            let own = [Step { id: node.id, site: node.site }];
            let steps = node.steps.get().map_or(&own[..], Vec::as_slice);
            let steps = &steps[steps.len().saturating_sub(*room + 1)..];
            *room -= steps.len().saturating_sub(1);
            for step in steps {
                let (site, cached) = (step.site.into(), node.cached.load(Relaxed));
                // One call of the user's may make several nodes, of which the last is its RDD.
                let same = operators.pop_if(|last| last.site == site && !last.cached && !source);
                let source = source || same.is_some_and(|same| same.source);
                operators.push(Operator { rdd: step.id.0, site, source, cached, behind_cache });
            }
        }
        (operators, inputs)
    }

    fn will_shuffle(&self, parent: usize) -> bool {
        self.plan.get().is_none() && self.expected_shuffles.get().is_some_and(|all| all[parent])
    }
}

/// Orders `stages` by the depth of their last node, and leaves out parents that are not among them.
fn parents_first(stages: Vec<(usize, PlannedStage)>) -> Vec<PlannedStage> {
    let mut stages = Vec::from_iter(stages.into_iter().enumerate());
    stages.sort_by_key(|(_, (depth, _))| *depth);
    let places: HashMap<_, _> =
        stages.iter().enumerate().map(|(new, (old, _))| (*old, new)).collect();
    let renumbered = stages.into_iter().map(|(_, (_, mut stage))| {
        stage.parents = stage.parents.iter().filter_map(|old| places.get(old).copied()).collect();
        stage.parents.sort_unstable();
        stage.parents.dedup();
        stage
    });
    renumbered.collect()
}
