//! Operators that work on one record, or one partition, at a time.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use firesteel_base::{Error, Result, Site};
use firesteel_engine::Task;

use super::Rdd;
use crate::data::hash;
use crate::pipeline::cursor::FlatMap;
use crate::pipeline::{Cursor, FilterMap, State, UserFn, code};
use crate::{Data, Failure, Pipeline, Records};

impl<T, P: Pipeline<Item = T>> Rdd<T, P> {
    /// Turns each record into another.
    #[track_caller]
    pub fn map<U: 'static, F>(&self, f: F) -> Rdd<U, impl Pipeline<Item = U> + use<T, P, U, F>>
    where
        F: Fn(T) -> U + Send + Sync + 'static,
    {
        self.filter_map_at(Site::here("map"), (), move |(), record| Ok(Some(f(record))))
    }

    /// Turns each record into another, or fails the job.
    #[track_caller]
    pub fn try_map<U: 'static, E: Failure, F>(
        &self,
        f: F,
    ) -> Rdd<U, impl Pipeline<Item = U> + use<T, P, U, E, F>>
    where
        F: Fn(T) -> Result<U, E> + Send + Sync + 'static,
    {
        self.filter_map_at(Site::here("try_map"), (), move |(), record| {
            f(record).map(Some).map_err(Error::user)
        })
    }

    /// Like [`map`](Self::map), with a `value` that is passed to `f` rather than captured by it.
    ///
    /// A closure that captures nothing can run in another process; this is how it gets its data.
    #[track_caller]
    pub fn map_with<C: Data, U: 'static, F>(
        &self,
        value: C,
        f: F,
    ) -> Rdd<U, impl Pipeline<Item = U> + use<T, P, C, U, F>>
    where
        F: Fn(&C, T) -> U + Send + Sync + 'static,
    {
        self.filter_map_at(Site::here("map_with"), Arc::new(value), move |value, record| {
            Ok(Some(f(value, record)))
        })
    }

    /// Keeps the records for which `f` is true.
    #[track_caller]
    pub fn filter<F>(&self, f: F) -> Rdd<T, impl Pipeline<Item = T> + use<T, P, F>>
    where
        F: Fn(&T) -> bool + Send + Sync + 'static,
    {
        self.filter_at(Site::here("filter"), (), move |(), record| Ok(f(record)))
    }

    /// Keeps the records for which `f` is true, or fails the job.
    #[track_caller]
    pub fn try_filter<E: Failure, F>(
        &self,
        f: F,
    ) -> Rdd<T, impl Pipeline<Item = T> + use<T, P, E, F>>
    where
        F: Fn(&T) -> Result<bool, E> + Send + Sync + 'static,
    {
        self.filter_at(Site::here("try_filter"), (), move |(), record| {
            f(record).map_err(Error::user)
        })
    }

    /// Like [`filter`](Self::filter), with a `value` as in [`map_with`](Self::map_with).
    #[track_caller]
    pub fn filter_with<C: Data, F>(
        &self,
        value: C,
        f: F,
    ) -> Rdd<T, impl Pipeline<Item = T> + use<T, P, C, F>>
    where
        F: Fn(&C, &T) -> bool + Send + Sync + 'static,
    {
        self.filter_at(Site::here("filter_with"), Arc::new(value), move |value, record| {
            Ok(f(value, record))
        })
    }

    /// Turns each record into any number of others.
    #[track_caller]
    pub fn flat_map<I, F>(
        &self,
        f: F,
    ) -> Rdd<I::Item, impl Pipeline<Item = I::Item> + use<T, P, I, F>>
    where
        I: IntoIterator + 'static,
        F: Fn(T) -> I + Send + Sync + 'static,
    {
        self.flat_map_at(Site::here("flat_map"), (), move |(), record| Ok(f(record)))
    }

    /// Turns each record into any number of others, or fails the job.
    #[track_caller]
    pub fn try_flat_map<I, E: Failure, F>(
        &self,
        f: F,
    ) -> Rdd<I::Item, impl Pipeline<Item = I::Item> + use<T, P, I, E, F>>
    where
        I: IntoIterator + 'static,
        F: Fn(T) -> Result<I, E> + Send + Sync + 'static,
    {
        self.flat_map_at(Site::here("try_flat_map"), (), move |(), record| {
            f(record).map_err(Error::user)
        })
    }

    /// Like [`flat_map`](Self::flat_map), with a `value` as in [`map_with`](Self::map_with).
    #[track_caller]
    pub fn flat_map_with<C: Data, I, F>(
        &self,
        value: C,
        f: F,
    ) -> Rdd<I::Item, impl Pipeline<Item = I::Item> + use<T, P, C, I, F>>
    where
        I: IntoIterator + 'static,
        F: Fn(&C, T) -> I + Send + Sync + 'static,
    {
        self.flat_map_at(Site::here("flat_map_with"), Arc::new(value), move |value, record| {
            Ok(f(value, record))
        })
    }

    /// Turns the iterator over each partition into another.
    #[track_caller]
    pub fn map_partitions<I, F>(
        &self,
        f: F,
    ) -> Rdd<I::Item, impl Pipeline<Item = I::Item> + use<T, P, I, F>>
    where
        I: IntoIterator + 'static,
        F: Fn(Records<P>) -> I + Send + Sync + 'static,
    {
        self.map_partitions_at(Site::here("map_partitions"), (), move |(), _, records| f(records))
    }

    /// Like [`map_partitions`](Self::map_partitions), with the partition's number first.
    #[track_caller]
    pub fn map_partitions_with_index<I, F>(
        &self,
        f: F,
    ) -> Rdd<I::Item, impl Pipeline<Item = I::Item> + use<T, P, I, F>>
    where
        I: IntoIterator + 'static,
        F: Fn(u32, Records<P>) -> I + Send + Sync + 'static,
    {
        let site = Site::here("map_partitions_with_index");
        self.map_partitions_at(site, (), move |(), index, records| f(index, records))
    }

    /// Like [`map_partitions`](Self::map_partitions), with a `value` as in
    /// [`map_with`](Self::map_with).
    #[track_caller]
    pub fn map_partitions_with<C: Data, I, F>(
        &self,
        value: C,
        f: F,
    ) -> Rdd<I::Item, impl Pipeline<Item = I::Item> + use<T, P, C, I, F>>
    where
        I: IntoIterator + 'static,
        F: Fn(&C, Records<P>) -> I + Send + Sync + 'static,
    {
        self.map_partitions_at(
            Site::here("map_partitions_with"),
            Arc::new(value),
            move |value, _, records| f(value, records),
        )
    }

    /// Pairs each record with the key that `f` gives it.
    #[track_caller]
    pub fn key_by<K: 'static, F>(
        &self,
        f: F,
    ) -> Rdd<(K, T), impl Pipeline<Item = (K, T)> + use<T, P, K, F>>
    where
        F: Fn(&T) -> K + Send + Sync + 'static,
    {
        self.filter_map_at(Site::here("key_by"), (), move |(), record| {
            Ok(Some((f(&record), record)))
        })
    }

    /// Keeps each record with the probability `fraction`. The same seed gives the same sample.
    #[track_caller]
    pub fn sample(&self, fraction: f64, seed: u64) -> Rdd<T, impl Pipeline<Item = T> + use<T, P>> {
        let site = Site::here("sample");
        let state = (self.pipeline.clone(), site, fraction, seed);
        let sampled = code(state, |&(ref parent, site, fraction, seed), partition, task| {
            if !(0.0..=1.0).contains(&fraction) {
                let cause = format_args!("the fraction {fraction} is not between 0 and 1");
                return Err(Error::invalid(cause).in_operator(site));
            }
            let random = fastrand::Rng::with_seed(hash::of(&(seed, partition)).get());
            let keep = move |random: &RefCell<fastrand::Rng>, record: T| {
                Ok((random.borrow_mut().f64() < fraction).then_some(record))
            };
            let (parent, function) = (parent.open(partition, task)?, UserFn::new(site, keep));
            Ok(FilterMap { parent, state: RefCell::new(random), function })
        });
        self.narrow(site, sampled).placed(self.placement)
    }

    pub(crate) fn filter_map_at<C: State, U: 'static, F>(
        &self,
        site: Site,
        value: C,
        f: F,
    ) -> Rdd<U, impl Pipeline<Item = U> + use<T, P, C, U, F>>
    where
        F: Fn(&C, T) -> Result<Option<U>> + Send + Sync + 'static,
    {
        let (parent, function) = (self.pipeline.clone(), UserFn::new(site, f));
        self.narrow(site, FilterMap { parent, state: value, function })
    }

    /// A map of our own, which leaves any keys where they are.
    pub(super) fn reshape_at<U: 'static, F>(
        &self,
        site: Site,
        f: F,
    ) -> Rdd<U, impl Pipeline<Item = U> + use<T, P, U, F>>
    where
        F: Fn(T) -> Option<U> + Send + Sync + 'static,
    {
        self.filter_map_at(site, (), move |(), record| Ok(f(record))).placed(self.placement)
    }

    fn filter_at<C: State, F>(
        &self,
        site: Site,
        value: C,
        f: F,
    ) -> Rdd<T, impl Pipeline<Item = T> + use<T, P, C, F>>
    where
        F: Fn(&C, &T) -> Result<bool> + Send + Sync + 'static,
    {
        self.filter_map_at(site, value, move |value, record| {
            Ok(f(value, &record)?.then_some(record))
        })
        .placed(self.placement)
    }

    pub(super) fn flat_map_at<C: State, I, F>(
        &self,
        site: Site,
        value: C,
        f: F,
    ) -> Rdd<I::Item, impl Pipeline<Item = I::Item> + use<T, P, C, I, F>>
    where
        I: IntoIterator + 'static,
        F: Fn(&C, T) -> Result<I> + Send + Sync + 'static,
    {
        let state = (self.pipeline.clone(), value, UserFn::new(site, f));
        let mapped = code(state, |(parent, value, f), partition, task| {
            let (records, value, f, task) =
                (parent.open(partition, task)?, value.clone(), f.clone(), task.clone());
            Ok(FlatMap::new(records, move |record| {
                let items = f.try_call(|f| Ok(f(&value, record)?.into_iter()))?;
                Ok(UsersIterator::new(items, &f, &task))
            }))
        });
        self.narrow(site, mapped)
    }

    fn map_partitions_at<C: State, I, F>(
        &self,
        site: Site,
        value: C,
        f: F,
    ) -> Rdd<I::Item, impl Pipeline<Item = I::Item> + use<T, P, C, I, F>>
    where
        I: IntoIterator + 'static,
        F: Fn(&C, u32, Records<P>) -> I + Send + Sync + 'static,
    {
        let state = (self.pipeline.clone(), value, UserFn::new(site, f));
        let mapped = code(state, |(parent, value, f), partition, task| {
            let records = Records(Some(parent.open(partition, task)?));
            let items = f.call(|f| f(value, partition, records).into_iter())?;
            Ok(UsersIterator::new(items, f, task))
        });
        self.narrow(site, mapped)
    }
}

/// A user's iterator runs their code at every step, and may never end.
pub(super) struct UsersIterator<I> {
    items: I,
    site: Site,
    task: Rc<Task>,
}

impl<I> UsersIterator<I> {
    #[inline(always)]
    pub fn new<F>(items: I, made_by: &UserFn<F>, task: &Rc<Task>) -> Self {
        Self { items, site: made_by.site(), task: task.clone() }
    }
}

impl<I: Iterator + 'static> Cursor for UsersIterator<I> {
    type Item = I::Item;

    #[inline(always)]
    fn next(&mut self) -> Result<Option<I::Item>> {
        self.task.workspace().cancel.check()?;
        self.site.run(
            #[inline(always)]
            || Ok(self.items.next()),
        )
    }

    /// The iterator drives the loop, so its adapters and the sink compile into one function.
    #[inline(always)]
    fn drain(mut self, mut sink: impl FnMut(I::Item) -> Result<()>) -> Result<()> {
        let cancel = &self.task.workspace().cancel;
        self.site.run(
            #[inline(always)]
            || {
                Ok(self.items.try_for_each(
                    #[inline(always)]
                    |item| {
                        cancel.check()?;
                        sink(item)
                    },
                ))
            },
        )?
    }
}
