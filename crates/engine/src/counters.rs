//! Named sums, as Hadoop has them.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use firesteel_base::lock;
use serde::{Deserialize, Serialize};

/// The totals of a job, by group and name. Each task counts once, however often it was tried.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counters(BTreeMap<(String, String), i64>);

impl Counters {
    /// The value of one counter, if any task had it.
    pub fn get(&self, group: &str, name: &str) -> Option<i64> {
        self.0.get(&(group.into(), name.into())).copied()
    }

    /// Each counter's group, name and value, in that order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str, i64)> {
        self.0.iter().map(|((group, name), value)| (&**group, &**name, *value))
    }

    /// Adds to one counter.
    pub fn add(&mut self, group: &str, name: &str, amount: i64) {
        let value = self.0.entry((group.into(), name.into())).or_default();
        *value = value.wrapping_add(amount);
    }

    /// Adds all of `other`.
    pub fn add_all(&mut self, other: &Self) {
        other.iter().for_each(|(group, name, value)| self.add(group, name, value));
    }
}

/// One counter of one attempt. Clones are the same counter, on any thread.
#[derive(Clone, Debug, Default)]
pub struct Counter(Arc<AtomicI64>);

impl Counter {
    /// Adds `amount`.
    #[inline]
    pub fn add(&self, amount: i64) {
        self.0.fetch_add(amount, Relaxed);
    }
}

/// The counters of one attempt. Clones are the same counters, on any thread.
#[derive(Clone, Debug, Default)]
pub struct TaskCounters(Arc<Mutex<BTreeMap<(String, String), Counter>>>);

impl TaskCounters {
    /// The counter of this group and name, which starts at 0.
    pub fn counter(&self, group: &str, name: &str) -> Counter {
        lock(&self.0).entry((group.into(), name.into())).or_default().clone()
    }

    pub(crate) fn totals(&self) -> Counters {
        Counters(lock(&self.0).iter().map(|(name, c)| (name.clone(), c.0.load(Relaxed))).collect())
    }
}
