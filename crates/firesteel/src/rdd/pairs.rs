//! Narrow operators on pairs of a key and a value.

use firesteel_base::Site;

use super::Rdd;
use crate::Pipeline;

impl<K: 'static, V: 'static, P: Pipeline<Item = (K, V)>> Rdd<(K, V), P> {
    /// Turns each value into another. Keys stay in their partitions, so a join may need no shuffle.
    #[track_caller]
    pub fn map_values<U: 'static, F>(
        &self,
        f: F,
    ) -> Rdd<(K, U), impl Pipeline<Item = (K, U)> + use<K, V, P, U, F>>
    where
        F: Fn(V) -> U + Send + Sync + 'static,
    {
        self.reshape_at(Site::here("map_values"), move |(key, value)| Some((key, f(value))))
    }

    /// Turns each value into any number of others, with the same key.
    #[track_caller]
    pub fn flat_map_values<I, F>(
        &self,
        f: F,
    ) -> Rdd<(K, I::Item), impl Pipeline<Item = (K, I::Item)> + use<K, V, P, I, F>>
    where
        K: Clone,
        I: IntoIterator + 'static,
        F: Fn(V) -> I + Send + Sync + 'static,
    {
        let with_key =
            move |(): &(), (key, value): (K, V)| Ok(std::iter::repeat(key).zip(f(value)));
        self.flat_map_at(Site::here("flat_map_values"), (), with_key).placed(self.placement)
    }

    /// The keys.
    #[track_caller]
    pub fn keys(&self) -> Rdd<K, impl Pipeline<Item = K> + use<K, V, P>> {
        self.keys_at(Site::here("keys"))
    }

    /// The values.
    #[track_caller]
    pub fn values(&self) -> Rdd<V, impl Pipeline<Item = V> + use<K, V, P>> {
        self.filter_map_at(Site::here("values"), (), |(), (_, value)| Ok(Some(value)))
    }

    pub(super) fn keys_at(&self, site: Site) -> Rdd<K, impl Pipeline<Item = K> + use<K, V, P>> {
        self.filter_map_at(site, (), |(), (key, _)| Ok(Some(key)))
    }
}

impl<T, P: Pipeline<Item = T>> Rdd<T, P> {
    /// Each record as a key with no value.
    pub(super) fn as_keys(
        &self,
        site: Site,
    ) -> Rdd<(T, ()), impl Pipeline<Item = (T, ())> + use<T, P>> {
        self.filter_map_at(site, (), |(), record| Ok(Some((record, ()))))
    }
}
