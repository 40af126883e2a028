//! Operators that fold the values of each key: first in each map task, then across them.

use std::marker::PhantomData;
use std::mem::needs_drop;
use std::num::NonZeroU64;
use std::rc::Rc;
use std::sync::Arc;

use firesteel_base::{Error, Result, Site};
use firesteel_engine::{Shared, Task};
use firesteel_shuffle::{
    ByHash, Collector, CollectorOptions, Fold, FoldingCollector, Groups, MapOutput,
};
use serde::{Deserialize, Serialize};

use super::Rdd;
use super::keyed::{by_hash, decode_key, next_value};
use crate::data::{codec, hash, weight};
use crate::pipeline::{Cursor, UserFn, code, cursor};
use crate::{Data, Failure, Key, Pipeline};

/// How values of `V` are folded into a state of `C`. `Z` is the zero value, where there is one.
trait Folding<Z, V, C>: Send + Sync + 'static {
    fn start(&self, zero: &Z, value: V) -> Result<C>;
    fn add(&self, state: C, value: V) -> Result<C>;
    fn merge(&self, earlier: C, later: C) -> Result<C>;
}

/// One function for values and states alike, with or without a zero.
struct Reduce<F>(F);

impl<V: Clone, F: Fn(V, V) -> Result<V> + Send + Sync + 'static> Folding<Option<V>, V, V>
    for Reduce<F>
{
    #[inline(always)]
    fn start(&self, zero: &Option<V>, value: V) -> Result<V> {
        match zero {
            Some(zero) => self.0(zero.clone(), value),
            None => Ok(value),
        }
    }

    #[inline(always)]
    fn add(&self, state: V, value: V) -> Result<V> {
        self.0(state, value)
    }

    #[inline(always)]
    fn merge(&self, earlier: V, later: V) -> Result<V> {
        self.0(earlier, later)
    }
}

// These two are no closures in the operators, whose types would name all the operators before.
fn infallible<V>(f: impl Fn(V, V) -> V) -> impl Fn(V, V) -> Result<V> {
    move |a, b| Ok(f(a, b))
}

fn keep_first((): (), (): ()) {}

/// A function for each step. The first is given the zero and the second.
struct Combine<S, A, M>(S, A, M);

impl<Z, V, C, S, A, M> Folding<Z, V, C> for Combine<S, A, M>
where
    S: Fn(&Z, &A, V) -> C + Send + Sync + 'static,
    A: Fn(C, V) -> C + Send + Sync + 'static,
    M: Fn(C, C) -> C + Send + Sync + 'static,
{
    #[inline(always)]
    fn start(&self, zero: &Z, value: V) -> Result<C> {
        Ok(self.0(zero, &self.1, value))
    }

    #[inline(always)]
    fn add(&self, state: C, value: V) -> Result<C> {
        Ok(self.1(state, value))
    }

    #[inline(always)]
    fn merge(&self, earlier: C, later: C) -> Result<C> {
        Ok(self.2(earlier, later))
    }
}

impl<K: Key, V: Data, P: Pipeline<Item = (K, V)>> Rdd<(K, V), P> {
    /// Reduces the values of each key with `f`, which must be associative. Values are taken in
    /// their order, so it need not be commutative.
    #[track_caller]
    pub fn reduce_by_key<F>(
        &self,
        f: F,
    ) -> Rdd<(K, V), impl Pipeline<Item = (K, V)> + use<K, V, P, F>>
    where
        F: Fn(V, V) -> V + Send + Sync + 'static,
    {
        self.reduce_by_key_at(Site::here("reduce_by_key"), infallible(f))
    }

    /// Like [`reduce_by_key`](Self::reduce_by_key), but `f` may fail the job.
    #[track_caller]
    pub fn try_reduce_by_key<E: Failure, F>(
        &self,
        f: F,
    ) -> Rdd<(K, V), impl Pipeline<Item = (K, V)> + use<K, V, P, E, F>>
    where
        F: Fn(V, V) -> Result<V, E> + Send + Sync + 'static,
    {
        self.reduce_by_key_at(Site::here("try_reduce_by_key"), move |a, b| {
            f(a, b).map_err(Error::user)
        })
    }

    /// Folds the values of each key into `zero`, which must be neutral: it is used again for each
    /// map task, and for each spill.
    #[track_caller]
    pub fn fold_by_key<F>(
        &self,
        zero: V,
        f: F,
    ) -> Rdd<(K, V), impl Pipeline<Item = (K, V)> + use<K, V, P, F>>
    where
        F: Fn(V, V) -> V + Send + Sync + 'static,
    {
        self.fold_at(Site::here("fold_by_key"), Some(zero), Bypass::Never, Reduce(infallible(f)))
    }

    /// Adds the values of each key to a neutral `zero` of another type, and merges the results.
    #[track_caller]
    pub fn aggregate_by_key<C: Data, A, M>(
        &self,
        zero: C,
        add: A,
        merge: M,
    ) -> Rdd<(K, C), impl Pipeline<Item = (K, C)> + use<K, V, P, C, A, M>>
    where
        A: Fn(C, V) -> C + Send + Sync + 'static,
        M: Fn(C, C) -> C + Send + Sync + 'static,
    {
        let start = |zero: &C, add: &A, value| add(zero.clone(), value);
        self.fold_at(
            Site::here("aggregate_by_key"),
            zero,
            Bypass::Never,
            Combine(start, add, merge),
        )
    }

    /// Makes a state from a key's first value, adds the others, and merges the states.
    #[track_caller]
    pub fn combine_by_key<C: Data, S, A, M>(
        &self,
        start: S,
        add: A,
        merge: M,
    ) -> Rdd<(K, C), impl Pipeline<Item = (K, C)> + use<K, V, P, C, S, A, M>>
    where
        S: Fn(V) -> C + Send + Sync + 'static,
        A: Fn(C, V) -> C + Send + Sync + 'static,
        M: Fn(C, C) -> C + Send + Sync + 'static,
    {
        let start = move |(): &(), _: &A, value| start(value);
        self.fold_at(Site::here("combine_by_key"), (), Bypass::Allowed, Combine(start, add, merge))
    }

    pub(super) fn reduce_by_key_at<F>(
        &self,
        site: Site,
        f: F,
    ) -> Rdd<(K, V), impl Pipeline<Item = (K, V)> + use<K, V, P, F>>
    where
        F: Fn(V, V) -> Result<V> + Send + Sync + 'static,
    {
        self.fold_at(site, None, Bypass::Allowed, Reduce(f))
    }

    fn fold_at<Z: Data, C: Data, F: Folding<Z, V, C>>(
        &self,
        site: Site,
        zero: Z,
        bypass: Bypass,
        folding: F,
    ) -> Rdd<(K, C), impl Pipeline<Item = (K, C)> + use<K, V, P, Z, C, F>> {
        let (parent, zero, folding) =
            (self.pipeline.clone(), Arc::new(zero), UserFn::new(site, folding));
        let merging = folding.clone();
        let side = self.side(move |buckets| {
            let state = (parent.clone(), folding.clone(), zero.clone(), bypass, buckets);
            Shared::new(code(
                state,
                |&(ref parent, ref folding, ref zero, bypass, buckets), partition, task| {
                    let records = parent.open(partition, task)?;
                    MapSide {
                        folding: folding.clone(),
                        zero: &**zero,
                        bypass,
                        buckets,
                        task,
                        types: PhantomData,
                    }
                    .fold_all(records)
                },
            ))
        });
        self.keyed::<K, _, _, _>(site, vec![side], merging, merged::<K, V, C, Z, F>)
    }
}

/// The reduce side: each key with its states merged.
fn merged<K: Key, V: Data, C: Data, Z: Data, F: Folding<Z, V, C>>(
    folding: &UserFn<F>,
    mut groups: Groups<ByHash>,
    task: Rc<Task>,
) -> impl Cursor<Item = (K, C)> + use<K, V, C, Z, F> {
    let folding = folding.clone();
    cursor::from_fn(move || {
        if !groups.next_group()? {
            return Ok(None);
        }
        folding.try_call(|folding| {
            let first = next_value(&mut groups, &task)?.expect("a group has a record");
            let mut state = codec::decode(first)?;
            while let Some(later) = next_value(&mut groups, &task)? {
                state = folding.merge(state, codec::decode(later)?)?;
            }
            Ok(Some((decode_key::<K>(groups.key())?, state)))
        })
    })
}

impl<T: Key, P: Pipeline<Item = T>> Rdd<T, P> {
    /// One of each set of equal records: the first.
    #[track_caller]
    pub fn distinct(&self) -> Rdd<T, impl Pipeline<Item = T> + use<T, P>> {
        let site = Site::here("distinct");
        self.as_keys(site).reduce_by_key_at(site, infallible(keep_first)).keys_at(site)
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Bypass {
    Allowed,
    Never,
}

/// A [`Folding`] as the collector needs it.
struct MapSide<'t, K, V, C, Z, F> {
    folding: UserFn<F>,
    zero: &'t Z,
    bypass: Bypass,
    buckets: u32,
    task: &'t Task,
    types: PhantomData<(K, V, C)>,
}

impl<K: Key, V: Data, C: Data, Z, F: Folding<Z, V, C>> MapSide<'_, K, V, C, Z, F> {
    fn fold_all(self, records: impl Cursor<Item = (K, V)>) -> Result<MapOutput> {
        let (task, site) = (self.task, self.folding.site());
        let collector =
            Collector::new(by_hash::<K>(), CollectorOptions::new(self.buckets), task.workspace());
        let mut collector = FoldingCollector::new(self, collector, task.workspace())?;
        records.drain(
            #[inline(always)]
            |(key, value)| {
                let hash = hash::of(&key);
                task.lagging(
                    #[inline(always)]
                    || collector.collect(hash, key, value),
                )
            },
        )?;
        task.lagging(|| site.run(|| collector.finish()))
    }
}

impl<K: Key, V: Data, C: Data, Z, F: Folding<Z, V, C>> Fold for MapSide<'_, K, V, C, Z, F> {
    type Key = K;
    type Value = V;
    type State = C;

    fn may_bypass(&self) -> bool {
        self.bypass == Bypass::Allowed
    }

    #[inline(always)]
    fn equal(&self, a: &K, b: &K) -> Result<bool> {
        Ok(a == b)
    }

    #[inline(always)]
    fn start(&self, value: V) -> Result<C> {
        self.folding.try_call(|folding| folding.start(self.zero, value))
    }

    #[inline(always)]
    fn add(&self, state: C, value: V) -> Result<C> {
        self.folding.try_call(|folding| folding.add(state, value))
    }

    #[inline(always)]
    fn key_heap(&self, key: &K) -> usize {
        weight::heap(key)
    }

    #[inline(always)]
    fn state_heap(&self, state: &C) -> usize {
        weight::heap(state)
    }

    #[inline(always)]
    fn growth(&self, value: &V) -> usize {
        // The state may keep the value, in a collection with twice the room that it uses.
        weight::heap(value) + if needs_drop::<C>() { 2 * size_of::<V>().max(8) } else { 0 }
    }

    #[inline]
    fn encode(
        &self,
        hash: NonZeroU64,
        (key, state): (&K, &C),
        out: (&mut Vec<u8>, &mut Vec<u8>),
    ) -> Result<u32> {
        ByHash::start_key(hash.get(), out.0);
        self.folding.site().run(|| {
            codec::encode(key, out.0)?;
            codec::encode(state, out.1)?;
            self.task.check_size(out.0.len() + out.1.len())?;
            Ok(hash::partition(hash, self.buckets))
        })
    }
}
