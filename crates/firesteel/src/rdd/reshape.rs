//! Operators that rearrange or pair partitions without a shuffle.

use firesteel_base::{Error, ErrorKind, Result, Site};
use firesteel_engine::{Dependency, Driver, JobScope, Plan, Planned, ResultTask, Shared};

use super::actions::count_records;
use super::{Rdd, at_least_one};
use crate::data::{GroupBuilder, Place, codec};
use crate::pipeline::cursor::{self, Either, FlatMap};
use crate::pipeline::{Cursor, code};
use crate::{Data, Pipeline};

impl<T, P: Pipeline<Item = T>> Rdd<T, P> {
    /// The partitions of this RDD, and then those of `other`.
    #[track_caller]
    pub fn union<Q: Pipeline<Item = T>>(
        &self,
        other: &Rdd<T, Q>,
    ) -> Rdd<T, impl Pipeline<Item = T> + use<T, P, Q>> {
        let state = (self.pipeline.clone(), other.pipeline.clone(), self.node.partitions().clone());
        let united = code(state, |(first, second, in_first), partition, task| {
            Ok(match partition.checked_sub(*in_first.get()) {
                None => Either::Left(first.open(partition, task)?),
                Some(partition) => Either::Right(second.open(partition, task)?),
            })
        });
        let plan = |_: &_, parents: &[_]| Ok(Plan::union(parents));
        self.derive(Site::here("union"), vec![self.as_parent(), other.as_parent()], plan, united)
    }

    /// Joins neighbouring partitions until there are at most so many. The order is kept.
    #[track_caller]
    pub fn coalesce(&self, partitions: u32) -> Rdd<T, impl Pipeline<Item = T> + use<T, P>> {
        let site = Site::here("coalesce");
        let state = (self.pipeline.clone(), self.node.partitions().clone(), partitions);
        let joined = code(state, move |(parent, before, after), partition, task| {
            let (parent, task) = (parent.clone(), task.clone());
            let sources = cursor::over(Plan::sources(*before.get(), *after, partition));
            Ok(FlatMap::new(sources, move |source| parent.open(source, &task)))
        });
        let plan = move |_: &_, parents: &[_]| {
            Ok(Plan::coalesced(parents, at_least_one(partitions, site)?))
        };
        self.derive(site, vec![self.as_parent()], plan, joined)
    }

    /// Pairs the records of two RDDs by position. They must have the same number of partitions,
    /// and of records in each.
    #[track_caller]
    pub fn zip<U, Q: Pipeline<Item = U>>(
        &self,
        other: &Rdd<U, Q>,
    ) -> Rdd<(T, U), impl Pipeline<Item = (T, U)> + use<T, P, U, Q>> {
        let site = Site::here("zip");
        let state = (self.pipeline.clone(), other.pipeline.clone(), site);
        let zipped = code(state, |&(ref left, ref right, site), partition, task| {
            let (mut left, mut right) = (left.open(partition, task)?, right.open(partition, task)?);
            Ok(cursor::from_fn(move || match (left.next()?, right.next()?) {
                (Some(left), Some(right)) => Ok(Some((left, right))),
                (None, None) => Ok(None),
                _ => Err(Error::invalid("the two partitions have different numbers of records")
                    .in_operator(site)),
            }))
        });
        let plan =
            move |_: &_, parents: &[_]| Plan::zipped(parents).map_err(|e| e.in_operator(site));
        self.derive(site, vec![self.as_parent(), other.as_parent()], plan, zipped)
    }

    /// Pairs each record with its position, from 0. The first action counts the partitions first.
    #[track_caller]
    pub fn zip_with_index(&self) -> Rdd<(T, u64), impl Pipeline<Item = (T, u64)> + use<T, P>> {
        let (site, starts) = (Site::here("zip_with_index"), Planned::<Vec<u64>>::default());
        let numbered = code(
            (self.pipeline.clone(), starts.clone(), site),
            |(parent, starts, site), partition, task| {
                let (records, starts) =
                    (parent.open(partition, task)?, &starts.get()[partition as usize..]);
                Ok(Numbered { records, next: starts[0], end: starts.get(1).copied(), site: *site })
            },
        );
        let count: Shared<dyn ResultTask> = Shared::new(count_records(self.pipeline.clone()));
        let plan = move |driver: &Driver, parents: &[Dependency]| {
            let partitions = parents[0].partitions();
            let all_but_last = 0..partitions.saturating_sub(1);
            let submit =
                || driver.submit(site, parents[0].parent(), all_but_last.collect(), count.clone());
            let counts: Vec<u64> = JobScope::current().uncounted().run(submit)?.results()?;
            let ends = counts.into_iter().scan(0, |sum, count| {
                *sum += count;
                Some(*sum)
            });
            starts.set([0].into_iter().chain(ends).collect());
            Ok(Plan::of(partitions))
        };
        self.derive(site, vec![self.as_parent()], plan, numbered)
    }

    /// Every pair of a record of this RDD and one of `other`.
    #[track_caller]
    pub fn cartesian<U: Data, Q: Pipeline<Item = U>>(
        &self,
        other: &Rdd<U, Q>,
    ) -> Rdd<(T, U), impl Pipeline<Item = (T, U)> + use<T, P, U, Q>>
    where
        T: Clone,
    {
        let state =
            (self.pipeline.clone(), other.pipeline.clone(), other.node.partitions().clone());
        let product = code(state, |(left, right, columns), partition, task| {
            let (mut kept, mut encoded) = (GroupBuilder::<U>::new(task.workspace()), Vec::new());
            right.open(partition % columns.get(), task)?.drain(|record| {
                encoded.clear();
                codec::encode(&record, &mut encoded)?;
                kept.push_encoded(&encoded)
            })?;
            let (right, task) = (std::rc::Rc::new(kept.finish()?), task.clone());
            Ok(FlatMap::new(left.open(partition / columns.get(), &task)?, move |left: T| {
                task.tick(0)?;
                let (right, mut place) = (right.clone(), Place::default());
                Ok(cursor::from_fn(move || {
                    Ok(right.next_from(&mut place)?.map(|right| (left.clone(), right)))
                }))
            }))
        });
        let plan = |_: &_, parents: &[_]| Ok(Plan::product(parents));
        self.derive(
            Site::here("cartesian"),
            vec![self.as_parent(), other.as_parent()],
            plan,
            product,
        )
    }
}

/// The cursor of `zip_with_index`.
struct Numbered<C> {
    records: C,
    next: u64,
    /// Where the next partition starts. If this one ends elsewhere, indexes repeat or are missing.
    end: Option<u64>,
    site: Site,
}

fn check_end(reached: u64, end: Option<u64>, site: Site) -> Result<()> {
    const CHANGED: &str = "a partition came out differently when computed again, and no longer \
        has the records that were counted; make it deterministic, or checkpoint it";
    if end.is_some_and(|end| end != reached) {
        return Err(Error::new(ErrorKind::User, CHANGED).in_operator(site));
    }
    Ok(())
}

impl<C: Cursor> Cursor for Numbered<C> {
    type Item = (C::Item, u64);

    #[inline]
    fn next(&mut self) -> Result<Option<Self::Item>> {
        let Some(record) = self.records.next()? else {
            return check_end(self.next, self.end, self.site).map(|()| None);
        };
        self.next += 1;
        Ok(Some((record, self.next - 1)))
    }

    #[inline]
    fn drain(self, mut sink: impl FnMut(Self::Item) -> Result<()>) -> Result<()> {
        let reached =
            self.records.fold(self.next, |at, record| sink((record, at)).map(|()| at + 1))?;
        check_end(reached, self.end, self.site)
    }
}
