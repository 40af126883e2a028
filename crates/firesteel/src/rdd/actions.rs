//! Actions that bring results to the driver.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, VecDeque};
use std::ops::Range;

use firesteel_base::{Error, Result, Site, catch};
use firesteel_engine::{ResultTask, Returned, Series, Shared, Stored, Waiter, Work};
use firesteel_shuffle::{Home, Records, RunCursor};

use super::Rdd;
use super::cache::store;
use crate::data::codec;
use crate::pipeline::{Cursor, UserFn, code};
use crate::{Data, Failure, Key, Pipeline};

pub(super) fn count_records<P: Pipeline>(pipeline: P) -> impl Work<Output = u64> {
    code(pipeline, |pipeline, partition, task| {
        pipeline.open(partition, task)?.fold(0u64, |count, _| Ok(count + 1))
    })
}

impl<T, P: Pipeline<Item = T>> Rdd<T, P> {
    /// Runs `code` on every partition.
    pub(super) fn run<W: Work<Output: Returned>>(
        &self,
        site: Site,
        code: W,
    ) -> Result<Vec<W::Output>> {
        self.context.driver().check_shippable(&code)?;
        self.submit(site, 0..self.num_partitions()?, Shared::new(code))?.results()
    }

    fn submit(
        &self,
        site: Site,
        partitions: Range<u32>,
        code: Shared<dyn ResultTask>,
    ) -> Result<Waiter> {
        self.context.driver().submit(site, &self.node, partitions.collect(), code)
    }

    /// How many records there are.
    #[track_caller]
    pub fn count(&self) -> Result<u64> {
        Ok(self.run(Site::here("count"), count_records(self.pipeline.clone()))?.iter().sum())
    }

    /// Calls `f` on each record, in the tasks. A task that is tried again calls it again.
    #[track_caller]
    pub fn for_each(&self, f: impl Fn(T) + Send + Sync + 'static) -> Result<()> {
        self.for_each_at(Site::here("for_each"), move |record| {
            f(record);
            Ok(())
        })
    }

    /// Like [`for_each`](Self::for_each), but `f` may fail the job.
    #[track_caller]
    pub fn try_for_each<E: Failure>(
        &self,
        f: impl Fn(T) -> Result<(), E> + Send + Sync + 'static,
    ) -> Result<()> {
        self.for_each_at(Site::here("try_for_each"), move |record| f(record).map_err(Error::user))
    }

    fn for_each_at(
        &self,
        site: Site,
        f: impl Fn(T) -> Result<()> + Send + Sync + 'static,
    ) -> Result<()> {
        let each = code(
            (self.pipeline.clone(), UserFn::new(site, f)),
            |(pipeline, f), partition, task| {
                pipeline.open(partition, task)?.drain(|record| f.try_call(|f| f(record)))
            },
        );
        self.run(site, each).map(drop)
    }

    /// Adds the records of each partition to a neutral `zero`, and merges the results in order.
    #[track_caller]
    pub fn aggregate<C: Data>(
        &self,
        zero: C,
        add: impl Fn(C, T) -> C + Send + Sync + 'static,
        merge: impl Fn(C, C) -> C,
    ) -> Result<C> {
        let site = Site::here("aggregate");
        let parts = self.fold_partitions(site, zero.clone(), &UserFn::new(site, add))?;
        Ok(merge_on_driver(site, parts, merge)?.unwrap_or(zero))
    }

    fn fold_partitions<C: Data, F>(&self, site: Site, zero: C, add: &UserFn<F>) -> Result<Vec<C>>
    where
        F: Fn(C, T) -> C + Send + Sync + 'static,
    {
        let fold = code(
            (self.pipeline.clone(), zero, add.clone()),
            |(pipeline, zero, add), partition, task| {
                pipeline
                    .open(partition, task)?
                    .fold(zero.clone(), |state, record| add.call(|add| add(state, record)))
            },
        );
        self.run(site, fold)
    }
}

/// A panic here is reported as one in a task would be.
fn merge_on_driver<C>(site: Site, parts: Vec<C>, merge: impl Fn(C, C) -> C) -> Result<Option<C>> {
    catch(|| site.run(|| Ok(parts.into_iter().reduce(merge))))
}

impl<T: Data, P: Pipeline<Item = T>> Rdd<T, P> {
    /// All records, in order. They are outside the budget; [`iter`](Self::iter) stays within it.
    #[track_caller]
    pub fn collect(&self) -> Result<Vec<T>> {
        self.collect_at(Site::here("collect"))
    }

    fn collect_at(&self, site: Site) -> Result<Vec<T>> {
        let gather = code(self.pipeline.clone(), |pipeline, partition, task| {
            let mut records = Vec::new();
            pipeline.open(partition, task)?.drain(|record| {
                records.push(record);
                Ok(())
            })?;
            Ok(records)
        });
        Ok(self.run(site, gather)?.into_iter().flatten().collect())
    }

    /// The records in order, computed a few partitions ahead of the caller.
    #[track_caller]
    pub fn iter(&self) -> Result<impl Iterator<Item = Result<T>> + use<T, P>> {
        let (site, rdd, partitions) = (Site::here("iter"), self.clone(), self.num_partitions()?);
        let keep: Shared<dyn ResultTask> = Shared::new(code(
            (self.pipeline.clone(), site),
            |(pipeline, site), partition, task| {
                store(pipeline.open(partition, task)?, Home::MemoryIfRoom, *site, task).map(Stored)
            },
        ));
        let mut unsubmitted = (0..partitions)
            .map(move |partition| rdd.submit(site, partition..partition + 1, keep.clone()));
        let slots = self.context.config().slots() as usize;
        let mut jobs: VecDeque<_> = unsubmitted.by_ref().take(slots).collect();
        let (mut series, mut records) = (Series::default(), None::<RunCursor>);
        let mut next = move || loop {
            if let Some(records) = &mut records
                && records.advance()?
            {
                return codec::decode(records.record().1).map(Some);
            }
            let Some(job) = jobs.pop_front() else { return Ok(None) };
            records = Some(RunCursor::new(series.results::<Stored>(job?)?[0].0.partition(0)));
            jobs.extend(unsubmitted.next());
        };
        let mut failed = false;
        Ok(std::iter::from_fn(move || {
            (!failed).then(|| next().inspect_err(|_| failed = true))?.transpose()
        }))
    }

    /// Reduces the records, in their order, with an associative `f`. `None` if there are none.
    #[track_caller]
    pub fn reduce(&self, f: impl Fn(T, T) -> T + Send + Sync + 'static) -> Result<Option<T>> {
        let site = Site::here("reduce");
        let f = UserFn::new(site, f);
        let reduce = code((self.pipeline.clone(), f.clone()), |(pipeline, f), partition, task| {
            let mut records = pipeline.open(partition, task)?;
            let first = records.next()?;
            first.map(|first| records.fold(first, |a, b| f.call(|f| f(a, b)))).transpose()
        });
        let parts = self.run(site, reduce)?.into_iter().flatten().collect();
        f.try_call(|f| merge_on_driver(site, parts, f))
    }

    /// Folds the records, in their order, into a neutral `zero` with an associative `f`.
    #[track_caller]
    pub fn fold(&self, zero: T, f: impl Fn(T, T) -> T + Send + Sync + 'static) -> Result<T> {
        let site = Site::here("fold");
        let f = UserFn::new(site, f);
        let parts = self.fold_partitions(site, zero.clone(), &f)?;
        Ok(f.try_call(|f| merge_on_driver(site, parts, f))?.unwrap_or(zero))
    }

    /// The first `count` records. It computes one partition, and more only if that falls short.
    #[track_caller]
    pub fn take(&self, count: usize) -> Result<Vec<T>> {
        self.take_at(Site::here("take"), count)
    }

    /// The first record, if there is one.
    #[track_caller]
    pub fn first(&self) -> Result<Option<T>> {
        Ok(self.take_at(Site::here("first"), 1)?.pop())
    }

    fn take_at(&self, site: Site, count: usize) -> Result<Vec<T>> {
        let (partitions, mut taken, mut tried) = (self.num_partitions()?, Vec::new(), 0);
        let mut series = Series::default();
        while taken.len() < count && tried < partitions {
            let take = code(
                (self.pipeline.clone(), count - taken.len()),
                |(pipeline, count), partition, task| {
                    let mut records = pipeline.open(partition, task)?;
                    task.forbid_reading_ahead();
                    std::iter::from_fn(|| records.next().transpose())
                        .take(*count)
                        .collect::<Result<Vec<T>>>()
                },
            );
            let next = tried..partitions.min(4 * tried + 1);
            tried = next.end;
            let found: Vec<Vec<T>> =
                series.results(self.submit(site, next, Shared::new(take))?)?;
            taken.extend(found.into_iter().flatten().take(count - taken.len()));
        }
        Ok(taken)
    }

    /// The `count` greatest records, the greatest first.
    #[track_caller]
    pub fn top(&self, count: usize) -> Result<Vec<T>>
    where
        T: Ord,
    {
        let site = Site::here("top");
        let greatest =
            code((self.pipeline.clone(), count), |(pipeline, count), partition, task| {
                // Of equal records the earlier is the greater, so the result is that of a stable sort.
                let (mut kept, mut arrival) = (BinaryHeap::new(), 0u64);
                pipeline.open(partition, task)?.drain(|record| {
                    let candidate = (Reverse(record), arrival);
                    arrival += 1;
                    if kept.len() < *count {
                        kept.push(candidate);
                    } else if let Some(mut least) =
                        kept.peek_mut().filter(|least| candidate < **least)
                    {
                        *least = candidate;
                    }
                    Ok(())
                })?;
                Ok(kept
                    .into_sorted_vec()
                    .into_iter()
                    .map(|(Reverse(record), _)| record)
                    .collect::<Vec<T>>())
            });
        let mut all: Vec<T> = self.run(site, greatest)?.into_iter().flatten().collect();
        all.sort_by(|a, b| b.cmp(a));
        all.truncate(count);
        Ok(all)
    }
}

impl<K: Key, V: 'static, P: Pipeline<Item = (K, V)>> Rdd<(K, V), P> {
    /// How many pairs each key has.
    #[track_caller]
    pub fn count_by_key(&self) -> Result<HashMap<K, u64>> {
        let site = Site::here("count_by_key");
        let ones = self.reshape_at(site, |(key, _)| Some((key, 1u64)));
        Ok(ones.reduce_by_key_at(site, |a, b| Ok(a + b)).collect_at(site)?.into_iter().collect())
    }
}
