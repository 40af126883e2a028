//! How keys are ordered, placed and grouped.

use std::hash::Hash;
use std::sync::Arc;

use firesteel_base::Result;
use firesteel_engine::{Erases, Shippable};
use firesteel_shuffle::{ByBytes, KeyPolicy};
use serde::{Deserialize, Serialize};

use super::values::Entry;
use crate::data::{codec, hash};
use crate::pipeline::UserFn;
use crate::rdd::sort::Comparator;
use crate::{Data, SortKey};

/// The order that [`Job::sort`](super::Job::sort) or [`sort_with`](super::Job::sort_with) chose.
pub trait KeyOrder<K>: KeyPolicy + Shippable {
    /// The bytes of a record's key and value, for which `space` is empty.
    #[doc(hidden)]
    fn encode<'r, V: Data>(record: (&'r K, &V), space: &'r mut [Vec<u8>; 2])
    -> Result<Encoded<'r>>;

    #[doc(hidden)]
    fn decode<V: Data>(record: Encoded) -> Result<(K, V)>;
}

type Encoded<'r> = (&'r [u8], &'r [u8]);

/// The key goes with the value too, if it cannot be restored from its sort key.
impl<K: Data + SortKey> KeyOrder<K> for ByBytes {
    #[inline(always)]
    fn encode<'r, V: Data>(
        (key, value): (&'r K, &V),
        [key_bytes, value_bytes]: &'r mut [Vec<u8>; 2],
    ) -> Result<Encoded<'r>> {
        match K::restorer() {
            Some(_) => codec::encode(value, value_bytes)?,
            None => codec::encode(&(key, value), value_bytes)?,
        }
        Ok((key.whole_sort_key(key_bytes), value_bytes))
    }

    #[inline(always)]
    fn decode<V: Data>((key, value): Encoded) -> Result<(K, V)> {
        match K::restorer() {
            Some(restore) => Ok((restore(key), codec::decode(value)?)),
            None => codec::decode(value),
        }
    }
}

impl<K: Data, F> KeyOrder<K> for Comparator<K, F>
where
    F: Fn(&K, &K) -> std::cmp::Ordering + Send + Sync + 'static,
{
    fn encode<'r, V: Data>(
        (key, value): (&'r K, &V),
        [key_bytes, value_bytes]: &'r mut [Vec<u8>; 2],
    ) -> Result<Encoded<'r>> {
        codec::encode(key, key_bytes)?;
        codec::encode(value, value_bytes)?;
        Ok((key_bytes, value_bytes))
    }

    fn decode<V: Data>((key, value): Encoded) -> Result<(K, V)> {
        Ok((codec::decode(key)?, codec::decode(value)?))
    }
}

/// Chooses reducers.
pub(super) trait Partitioner<K, V>: Send + Sync {
    fn place(&self, key: &K, reducers: u32) -> Result<u32>;

    fn place_all(&self, batch: &[(K, V)], reducers: u32, places: &mut [u32]) -> Result<()> {
        for ((key, _), place) in batch.iter().zip(places) {
            *place = self.place(key, reducers)?;
        }
        Ok(())
    }
}

/// Joins neighbouring keys into one group.
pub(super) trait Grouping<K, V>: Send + Sync {
    fn same_group(&self, a: &K, b: &K) -> Result<bool>;

    /// `before` is the key before the batch.
    fn join_all(&self, before: Option<&K>, batch: &mut [Entry<K, V>]) -> Result<()> {
        let mut before = before;
        for Entry { starts_group, key, .. } in batch {
            if let Some(before) = before.replace(key).filter(|_| *starts_group) {
                *starts_group = !self.same_group(before, key)?;
            }
        }
        Ok(())
    }
}

/// A user's function that does the job as it is.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub(super) struct Direct<F>(pub UserFn<F>);

/// A user's function that gives the part of a key that counts.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub(super) struct ByPart<F>(pub UserFn<F>);

impl<K, V, F: Fn(&K, u32) -> u32 + Send + Sync> Partitioner<K, V> for Direct<F> {
    #[inline(always)]
    fn place(&self, key: &K, reducers: u32) -> Result<u32> {
        self.0.try_call(|place| match place(key, reducers) {
            place if place < reducers => Ok(place),
            place => Err(crate::Error::user(format!("it chose reducer {place} of {reducers}"))),
        })
    }
}

impl<K, V, G: Hash, F: Fn(&K) -> G + Send + Sync> Partitioner<K, V> for ByPart<F> {
    #[inline(always)]
    fn place(&self, key: &K, reducers: u32) -> Result<u32> {
        self.0.call(|part| hash::partition(hash::of(&part(key)), reducers))
    }
}

impl<K, V, F: Fn(&K, &K) -> bool + Send + Sync> Grouping<K, V> for Direct<F> {
    #[inline(always)]
    fn same_group(&self, a: &K, b: &K) -> Result<bool> {
        self.0.call(|same_group| same_group(a, b))
    }
}

impl<K, V, G: Eq, F: Fn(&K) -> G + Send + Sync> Grouping<K, V> for ByPart<F> {
    #[inline(always)]
    fn same_group(&self, a: &K, b: &K) -> Result<bool> {
        self.0.call(|part| part(a) == part(b))
    }
}

impl<K: 'static, V: 'static, P: Partitioner<K, V> + Shippable> Erases<P> for dyn Partitioner<K, V> {
    fn erase(partitioner: Arc<P>) -> Arc<Self> {
        partitioner
    }
}

impl<K: 'static, V: 'static, G: Grouping<K, V> + Shippable> Erases<G> for dyn Grouping<K, V> {
    fn erase(grouping: Arc<G>) -> Arc<Self> {
        grouping
    }
}
