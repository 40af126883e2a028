//! The values of one group.

use std::collections::VecDeque;

use firesteel_base::{Result, raise};

/// A decoded record of the shuffle.
pub(super) struct Entry<K, V> {
    pub starts_group: bool,
    pub key: K,
    pub value: V,
}

/// Fills an empty batch with the next records, unless there are none.
pub(super) type Refill<'r, K, V> = dyn FnMut(&mut VecDeque<Entry<K, V>>) -> Result<()> + 'r;

/// The values of a group: by key, then by map task, then as they were emitted. They are read as
/// they are asked for, so a group may be larger than memory.
pub struct Values<'g, K, V> {
    first_key: &'g K,
    first_value: Option<V>,
    batch: &'g mut VecDeque<Entry<K, V>>,
    refill: &'g mut Refill<'g, K, V>,
}

impl<'g, K, V> Values<'g, K, V> {
    /// Each value with its own key. Keys differ within a group under a secondary sort.
    pub fn with_keys(mut self) -> impl Iterator<Item = (K, V)> + use<'g, K, V>
    where
        K: Clone,
    {
        let first = self.first_value.take().map(|value| (self.first_key.clone(), value));
        let later = std::iter::from_fn(move || self.later().map(|entry| (entry.key, entry.value)));
        first.into_iter().chain(later)
    }

    #[inline(always)]
    fn later(&mut self) -> Option<Entry<K, V>> {
        if self.batch.is_empty() {
            (self.refill)(self.batch).unwrap_or_else(|error| raise(error));
        }
        self.batch.pop_front_if(|entry| !entry.starts_group)
    }
}

impl<K, V> Iterator for Values<'_, K, V> {
    type Item = V;

    #[inline(always)]
    fn next(&mut self) -> Option<V> {
        self.first_value.take().or_else(|| self.later().map(|entry| entry.value))
    }
}

/// Gives `reduce` each group, and says how many there were.
#[inline(always)]
pub(super) fn for_each_group<K, V>(
    refill: &mut Refill<K, V>,
    mut reduce: impl FnMut(&K, Values<K, V>) -> Result<()>,
) -> Result<u64> {
    let (mut batch, mut groups) = (VecDeque::new(), 0);
    loop {
        if batch.is_empty() {
            refill(&mut batch)?;
        }
        let Some(Entry { starts_group, key, value }) = batch.pop_front() else { return Ok(groups) };
        if starts_group {
            groups += 1;
            let (first_value, batch) = (Some(value), &mut batch);
            reduce(&key, Values { first_key: &key, first_value, batch, refill })?;
        }
    }
}
