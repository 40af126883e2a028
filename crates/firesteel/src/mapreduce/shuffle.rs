//! [`Shuffle`]: all that happens between mappers and reducers.

use std::hash::Hash;

use firesteel_base::{Error, Result, Site};
use firesteel_engine::Shared;
use firesteel_mapreduce::{Graph, Maps};
use firesteel_shuffle::{CollectorOptions, Order, RangeBounds, Sample};

use super::collect::Collecting;
use super::fold::Join;
use super::job::{Planning, Side};
use super::keys::{ByPart, Direct, Grouping};
use super::reduce::{Given, Reducing, Reduction};
use super::user::Closure;
use super::{Emitter, Job, KeyOrder, Outcome, Reducer, Values, check};
use crate::pipeline::{UserFn, code};
use crate::rdd::at_least_one;
use crate::rdd::sort::{FENCES_FOR_A_PARTITION, MOST_SAMPLES, SAMPLES_FOR_A_PARTITION};
use crate::{Data, Key};

/// Pairs of `K` and `V` on their way to reducers, in the order `O`.
///
/// Whatever is set here, the records of one group reach one reducer, unless a partitioner of the
/// user's own sends them to several.
#[must_use = "a job does nothing until it is saved"]
pub struct Shuffle<K: 'static, V: 'static, O: 'static> {
    mappers: Job<(K, V)>,
    collecting: Collecting<K, V, O>,
    grouping: Option<Shared<dyn Grouping<K, V>>>,
    reducers: Option<u32>,
    total_order: bool,
    check_combiner: bool,
    site: Site,
}

impl<K: Data, V: Data, O: KeyOrder<K>> Shuffle<K, V, O> {
    pub(super) fn new(mappers: Job<(K, V)>, order: O, site: Site) -> Self {
        let options = CollectorOptions::new(1);
        Self {
            mappers,
            collecting: Collecting {
                order,
                options,
                partitioner: None,
                combiner: None,
                fold: None,
            },
            grouping: None,
            reducers: None,
            total_order: false,
            check_combiner: false,
            site,
        }
    }

    /// Sets the number of reduce tasks, and so of parts. By default there is one for each thread.
    pub fn reducers(self, count: u32) -> Self {
        Self { reducers: Some(count), ..self }
    }

    /// Sends each key to the reducer that `place` chooses, given their number. By default a hash
    /// chooses; after [`sort_with`](Job::sort_with), ranges of keys do.
    #[track_caller]
    pub fn partition_by(mut self, place: impl Fn(&K, u32) -> u32 + Send + Sync + 'static) -> Self {
        let place = Direct(UserFn::new(Site::here("partition_by"), place));
        self.collecting.partitioner = Some(Shared::new(place));
        self
    }

    /// Gives each reducer a range of keys of about equal size, so that the parts are in order too.
    pub fn total_order(self) -> Self {
        Self { total_order: true, ..self }
    }

    /// Makes one group of the keys that have the same `part`, which must be what they are sorted by
    /// first. The rest of the key then orders a group's values: a secondary sort.
    #[track_caller]
    pub fn group_by<G: Hash + Eq>(
        mut self,
        part: impl Fn(&K) -> G + Send + Sync + 'static,
    ) -> Self {
        let part = UserFn::new(Site::here("group_by"), part);
        self.collecting.partitioner.get_or_insert_with(|| Shared::new(ByPart(part.clone())));
        Self { grouping: Some(Shared::new(ByPart(part))), ..self }
    }

    /// Makes one group of neighbouring keys for which `same_group` holds. With more than one
    /// reducer, [`partition_by`](Self::partition_by) must keep them together.
    #[track_caller]
    pub fn group_with(self, same_group: impl Fn(&K, &K) -> bool + Send + Sync + 'static) -> Self {
        let same_group = Direct(UserFn::new(Site::here("group_with"), same_group));
        Self { grouping: Some(Shared::new(same_group)), ..self }
    }

    /// Shrinks each map task's pairs with `combine`, a reducer that runs on the values of equal
    /// keys: at least once, and as often as the task spills. It may emit any keys.
    #[track_caller]
    pub fn combine<F>(self, combine: F) -> Self
    where
        F: Fn(&K, Values<K, V>, &mut Emitter<(K, V)>) -> Outcome + Send + Sync + 'static,
    {
        self.combine_with(Closure::new(UserFn::new(Site::here("combine"), combine)))
    }

    /// The same with a [`Reducer`].
    #[track_caller]
    pub fn combine_with(
        mut self,
        combiner: impl Reducer<Key = K, Value = V, Output = (K, V)>,
    ) -> Self {
        self.collecting.combiner = Some(Shared::new(Given(combiner, Site::here("combine"))));
        self.collecting.fold = None;
        self
    }

    /// The quickest combiner: `join` makes one value of an earlier and a later one, and must be
    /// associative. It runs in a hash table, so that only distinct keys are sorted.
    #[track_caller]
    pub fn fold(self, join: impl Fn(V, V) -> V + Send + Sync + 'static) -> Self
    where
        K: Key,
    {
        let join = Join::new(UserFn::new(Site::here("fold"), join));
        let mut shuffle = self.combine_with(join.clone());
        shuffle.collecting.fold = Some(Shared::new(join));
        shuffle
    }

    /// Before the job runs, reduces a sample after no, one and several passes of the combiner. If
    /// the results differ, the job fails with a key that shows it.
    pub fn check_combiner(self) -> Self {
        Self { check_combiner: true, ..self }
    }

    /// The job that calls `reduce` for each group, with its first key and its values.
    #[track_caller]
    pub fn reduce<T: Data, F>(self, reduce: F) -> Job<T>
    where
        F: Fn(&K, Values<K, V>, &mut Emitter<T>) -> Outcome + Send + Sync + 'static,
    {
        self.reduce_with(Closure::new(UserFn::new(Site::here("reduce"), reduce)))
    }

    /// The same with a [`Reducer`], which has state, `setup` and `cleanup`.
    #[track_caller]
    pub fn reduce_with<R: Reducer<Key = K, Value = V>>(self, reducer: R) -> Job<R::Output> {
        let reduction = Reduction {
            order: self.collecting.order.clone(),
            grouping: self.grouping.clone(),
            reducer: Shared::new(Given(reducer, Site::here("reduce"))),
        };
        let context = self.mappers.context.clone();
        let plan = move |planning: &mut Planning| {
            let (reducers, by_ranges) = self.placement()?;
            let Self { mappers, mut collecting, check_combiner, .. } = self;
            match by_ranges {
                true => collecting.options.fences = reducers.saturating_mul(FENCES_FOR_A_PARTITION),
                false => collecting.options.partitions = reducers,
            }
            let (stages, graph) = ((mappers.plan)(planning)?, &planning.graph);
            if check_combiner {
                check::combiner(graph, &stages, &collecting, &reduction)?;
            }
            let maps = graph.maps(stages.into_iter().map(|stage| {
                let state = (stage.tasks, collecting.clone());
                let map = code(state, |(tasks, collecting), partition, task| {
                    tasks.run(partition, task, |_, feed| collecting.run(feed, task))
                });
                (stage.node, map)
            }));
            let bounds = by_ranges.then(|| choose_bounds(graph, &maps, collecting.order, reducers));
            let code = Reducing { reduction, maps: maps.outputs(), bounds: bounds.transpose()? };
            let node = graph.after(&maps, reducers);
            Ok(vec![planning.stage(Side::Reduce, node, code)?])
        };
        Job { context, plan: Box::new(plan) }
    }

    /// How many reducers there are, and whether each takes a range of keys.
    fn placement(&self) -> Result<(u32, bool)> {
        let refuse = |why| Err(Error::invalid(why).in_operator(self.site));
        let (is_placed, is_grouped) =
            (self.collecting.partitioner.is_some(), self.grouping.is_some());
        let could_split_groups = is_grouped && !is_placed;
        let usual = if could_split_groups { 1 } else { self.mappers.context.config().slots() };
        let reducers = at_least_one(self.reducers.unwrap_or(usual), self.site)?;
        if self.total_order && (is_placed || is_grouped) {
            return refuse("total_order cannot be used with a partitioner or a grouping");
        } else if could_split_groups && reducers > 1 {
            return refuse("group_with needs partition_by, or a group could reach two reducers");
        } else if self.check_combiner && self.collecting.combiner.is_none() {
            return refuse("check_combiner needs a combiner");
        }
        // A comparator may find keys equal whose bytes, and so whose hashes, differ.
        let needs_ranges = self.total_order || O::ORDER == Order::Custom && !is_placed;
        Ok((reducers, needs_ranges && reducers > 1))
    }
}

/// Runs the map stages, and cuts what they wrote into even ranges.
fn choose_bounds<K>(
    graph: &Graph,
    maps: &Maps,
    order: impl KeyOrder<K>,
    reducers: u32,
) -> Result<RangeBounds> {
    let choose = code((maps.outputs(), order, reducers), |(maps, order, reducers), _, task| {
        let limit = MOST_SAMPLES.min(SAMPLES_FOR_A_PARTITION * *reducers as usize);
        RangeBounds::choose(order, Sample::of_runs(&maps.fetch(task, 0)?, limit), *reducers)
    });
    Ok(graph.probe(&graph.after(maps, 1), [0], choose)?.remove(0))
}
