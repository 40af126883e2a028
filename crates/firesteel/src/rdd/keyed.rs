//! What the keyed operators share: bringing equal keys together, with as little shuffling as their
//! parents allow, into as many partitions as their data needs.

use std::rc::Rc;
use std::sync::Arc;

use firesteel_base::{Result, Site};
use firesteel_engine::{
    Captureless, Dependency, Driver, MapTask, Node, Plan, Planned, Shared, Shuffle, ShuffleRef,
    Task,
};
use firesteel_shuffle::{ByHash, Collector, CollectorOptions, Groups, Slice};
use serde::{Deserialize, Serialize};

use super::exchange::{MOST_PARTITIONS_FOR_A_SLOT, collect_all, partitions_for};
use super::{Placement, Rdd, at_least_one};
use crate::data::{codec, hash};
use crate::pipeline::cursor::{self, FlatMap};
use crate::pipeline::{Cursor, State, code};
use crate::{Data, Key, Pipeline};

/// Measuring takes a job, which walks the lineage. A loop this deep has settled on its size.
const DEEPEST_MEASURED: usize = 256;
const MOST_MEASURED_BUCKETS: u32 = 64;

/// One parent of a keyed operator.
pub(super) struct Side {
    node: Arc<Node>,
    placement: Option<Placement>,
    named_partitions: Option<u32>,
    /// Makes the map task that collects its records into so many buckets.
    map: Box<dyn Fn(u32) -> Shared<dyn MapTask> + Send + Sync>,
}

/// How an operator's tasks get their records.
#[derive(Serialize, Deserialize)]
struct Gather {
    sources: Vec<Source>,
    /// Buckets are ranges of the hash, so neighbours add up to a partition of a coarser placement.
    buckets_in_a_partition: u32,
}

#[derive(Serialize, Deserialize)]
enum Source {
    Shuffled(ShuffleRef),
    /// The keys are in the right partition already. The task runs the map side itself, into a
    /// single bucket, only to bring equal keys together.
    Local(Shared<dyn MapTask>),
}

impl Gather {
    fn open<K: Key>(&self, bucket: u32, task: &Rc<Task>) -> Result<Groups<ByHash>> {
        let mut slices = Vec::new();
        for source in &self.sources {
            match source {
                Source::Shuffled(shuffle) => slices.extend(task.fetch(shuffle, bucket)?),
                Source::Local(map) => slices
                    .extend(map.run_map(bucket, task)?.runs.iter().map(|run| run.partition(0))),
            }
        }
        task.expect(slices.iter().map(Slice::size).sum());
        let groups = Groups::open(by_hash::<K>(), slices, task.workspace())?;
        Ok(groups.naming_keys(|(key, _)| Ok(codec::describe(&decode_key::<K>(key)?))))
    }
}

impl<T, P: Pipeline<Item = T>> Rdd<T, P> {
    pub(super) fn side(
        &self,
        map: impl Fn(u32) -> Shared<dyn MapTask> + Send + Sync + 'static,
    ) -> Side {
        Side {
            node: self.node.clone(),
            placement: self.placement,
            named_partitions: self.shuffle_partitions,
            map: Box::new(map),
        }
    }

    /// The RDD that `read` makes from groups of keys `K`. In a group, `sides` come in their order.
    pub(super) fn keyed<K: Key, S: State, C: Cursor, R>(
        &self,
        site: Site,
        sides: Vec<Side>,
        state: S,
        read: R,
    ) -> Rdd<C::Item, impl Pipeline<Item = C::Item> + use<T, P, K, S, C, R>>
    where
        R: Fn(&S, Groups<ByHash>, Rc<Task>) -> C + Copy + Send + Sync + 'static,
    {
        let gather = Planned::<Gather>::default();
        let pipeline = gathered::<K, _, _, _>(gather.clone(), state, Captureless::new(site, read));
        let named = sides.iter().find_map(|side| side.named_partitions);
        let placement = match sides[0].placement {
            Some(shared @ Placement::Function { partitions, .. })
                if named.is_none_or(|named| named == partitions)
                    && sides.iter().all(|side| side.placement == Some(shared)) =>
            {
                shared
            }
            _ => Placement::Hash,
        };
        let parents = sides.iter().map(|side| Dependency::Narrow(side.node.clone())).collect();
        let moved = sides.iter().map(|side| side.placement != Some(placement) || named.is_some());
        let moved = moved.collect();
        let planner = Planner { site, sides, named, placement, gather };
        let rdd = self.derive(site, parents, move |driver, _| planner.plan(driver), pipeline);
        rdd.node.expect_shuffles(moved);
        rdd.shuffled().placed(Some(placement))
    }
}

/// It stands apart from `Rdd`, so that its type does not name the operators before the shuffle.
fn gathered<K: Key, S: State, C: Cursor, R>(
    gather: Planned<Gather>,
    state: S,
    read: Captureless<R>,
) -> impl Pipeline<Item = C::Item>
where
    R: Fn(&S, Groups<ByHash>, Rc<Task>) -> C + Copy + Send + Sync + 'static,
{
    code((gather, state, read), |state, partition, task| {
        let ((gather, state, read), task) = (state.clone(), task.clone());
        let each = gather.get().buckets_in_a_partition;
        Ok(FlatMap::new(cursor::over(partition * each..(partition + 1) * each), move |bucket| {
            Ok(read(&state, gather.get().open::<K>(bucket, &task)?, task.clone()))
        }))
    })
}

struct Planner {
    site: Site,
    sides: Vec<Side>,
    named: Option<u32>,
    placement: Placement,
    gather: Planned<Gather>,
}

impl Planner {
    fn plan(&self, driver: &Driver) -> Result<Plan> {
        let slots = driver.config().slots();
        let known = self.named.or_else(|| self.inherited_partitions(slots));
        let buckets = at_least_one(known.unwrap_or(slots * MOST_PARTITIONS_FOR_A_SLOT), self.site)?;
        let (dependencies, sources): (Vec<_>, Vec<_>) = self
            .sides
            .iter()
            .map(|side| {
                if side.placement == Some(self.placement)
                    && known == Some(*side.node.partitions().get())
                {
                    return (Dependency::Narrow(side.node.clone()), Source::Local((side.map)(1)));
                }
                let shuffle = Shuffle::new(self.site, side.node.clone(), (side.map)(buckets));
                (Dependency::Shuffle(shuffle.clone()), Source::Shuffled(shuffle.reference()))
            })
            .unzip();
        let partitions = match known {
            Some(partitions) => partitions,
            None => partitions_for(self.measure(driver, &dependencies, &sources, buckets)?, slots),
        };
        self.gather.set(Gather { sources, buckets_in_a_partition: buckets / partitions });
        Ok(Plan { dependencies: Some(dependencies), ..Plan::of(partitions) })
    }

    /// The partitions of a parent that is placed already, unless a wider parent would be squeezed
    /// into too few to keep the slots busy.
    fn inherited_partitions(&self, slots: u32) -> Option<u32> {
        let partitions = |side: &Side| *side.node.partitions().get();
        let widest = self.sides.iter().map(partitions).max()?.clamp(1, slots);
        let placed = self.sides.iter().filter(|side| side.placement == Some(self.placement));
        let deep = self.sides.iter().any(|side| side.node.depth() > DEEPEST_MEASURED);
        placed.map(partitions).max().filter(|placed| 2 * placed > widest).or(deep.then_some(widest))
    }

    /// Runs the map stages, and gives about the bytes that they wrote.
    fn measure(
        &self,
        driver: &Driver,
        dependencies: &[Dependency],
        sources: &[Source],
        buckets: u32,
    ) -> Result<u64> {
        let shuffles = sources.iter().filter_map(|source| match source {
            Source::Shuffled(shuffle) => Some(shuffle.clone()),
            Source::Local(_) => None,
        });
        let sum = code((shuffles.collect::<Vec<_>>(), buckets), |(shuffles, buckets), _, task| {
            let sizes = |shuffle| {
                // On a large cluster, one task could not look at every slice.
                let some = MOST_MEASURED_BUCKETS.min(*buckets);
                let size: u64 = task.fetch_range(shuffle, 0..some)?.iter().map(Slice::size).sum();
                Ok(size * u64::from(*buckets) / u64::from(some))
            };
            shuffles.iter().map(sizes).sum::<Result<u64>>()
        });
        driver.after_map_stages(self.site, dependencies, Shared::new(sum))
    }
}

impl<K: Key, V: Data, P: Pipeline<Item = (K, V)>> Rdd<(K, V), P> {
    /// The pairs as they are. Each value starts with `tag`, if there is one.
    pub(super) fn pairs_side(&self, site: Site, tag: Option<u8>) -> Side {
        let parent = self.pipeline.clone();
        self.side(move |buckets| {
            Shared::new(code(
                (parent.clone(), site, buckets, tag),
                |&(ref parent, site, buckets, tag), partition, task| {
                    let collector = Collector::new(
                        by_hash::<K>(),
                        CollectorOptions::new(buckets),
                        task.workspace(),
                    );
                    collect_all(
                        parent.open(partition, task)?,
                        collector,
                        site,
                        task,
                        |(key, value), out| {
                            let hash = hash::of(&key);
                            ByHash::start_key(hash.get(), &mut out.key);
                            codec::encode(&key, &mut out.key)?;
                            out.value.extend(tag);
                            codec::encode(&value, &mut out.value)?;
                            Ok(hash::partition(hash, buckets))
                        },
                    )
                },
            ))
        })
    }
}

pub(super) fn by_hash<K: Key>() -> ByHash {
    ByHash::new(|a, b| Ok(codec::decode::<K>(a)? == codec::decode::<K>(b)?))
}

#[inline]
pub(super) fn decode_key<K: Key>(key: &[u8]) -> Result<K> {
    codec::decode(ByHash::without_hash(key))
}

/// The next value of the current group.
#[inline(always)]
pub(super) fn next_value<'g>(
    groups: &'g mut Groups<ByHash>,
    task: &Task,
) -> Result<Option<&'g [u8]>> {
    Ok(task.next_record(groups)?.map(|(_, value)| value))
}
