//! Values that tasks add to, and the driver reads.

use std::any::Any;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex, Weak};

use firesteel_base::{Result, catch, lock};
use serde::{Deserialize, Serialize};

use crate::Shippable;
use crate::lineage::next_id;
use crate::work::unusable;

/// What an [`Accumulator`] can hold. The default must be neutral, and merging associative. Tasks
/// are merged in the order in which they end.
pub trait Merge: Shippable + Default + Clone {
    /// Adds `other` to `self`.
    fn merge(&mut self, other: Self);
}

macro_rules! sums {
    ($($number:ty),*) => {$(
        impl Merge for $number {
            #[inline]
            fn merge(&mut self, other: Self) {
                *self += other;
            }
        }
    )*};
}

sums!(i32, i64, i128, u32, u64, u128, usize, f32, f64);

impl<T: Shippable + Clone> Merge for Vec<T> {
    fn merge(&mut self, other: Self) {
        self.extend(other);
    }
}

/// A total that tasks add to. Each partition counts once in each action that computes it, whatever
/// attempts fail or race; one that is cached or shuffled counts once for good.
#[derive(Clone, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Accumulator<T> {
    id: u64,
    /// Only the driver has it.
    #[serde(skip)]
    total: Option<Arc<Total<T>>>,
    value: PhantomData<T>,
}

struct Total<T> {
    id: u64,
    value: Mutex<T>,
}

/// What one attempt added to each accumulator, encoded.
pub(crate) type Additions = Vec<(u64, Vec<u8>)>;

trait AnyTotal: Send + Sync {
    fn add_encoded(&self, bytes: &[u8]) -> Result<()>;
}

trait AnyPart: Any {
    fn encode(&self) -> Result<Vec<u8>>;
}

type Parts = Vec<(u64, Box<dyn AnyPart>)>;

static TOTALS: Mutex<BTreeMap<u64, Weak<dyn AnyTotal>>> = Mutex::new(BTreeMap::new());

thread_local! {
    /// What the task on this thread has added so far.
    static PARTS: RefCell<Option<Parts>> = const { RefCell::new(None) };
}

impl<T: Merge> Accumulator<T> {
    /// An accumulator that holds the default.
    pub fn new() -> Self {
        let total = Arc::new(Total { id: next_id(), value: Mutex::new(T::default()) });
        lock(&TOTALS).insert(total.id, Arc::<Total<T>>::downgrade(&total));
        Self { id: total.id, total: Some(total), value: PhantomData }
    }

    /// Adds `amount`, on the driver or on a task's own thread.
    #[inline]
    pub fn add(&self, amount: T) {
        PARTS.with_borrow_mut(|parts| {
            let Some(parts) = parts else { return lock(self.total()).merge(amount) };
            match parts.iter_mut().find(|(id, _)| *id == self.id) {
                Some((_, part)) => {
                    let part: &mut dyn Any = &mut **part;
                    part.downcast_mut::<T>().expect("an id has one type").merge(amount);
                }
                None => parts.push((self.id, Box::new(amount))),
            }
        });
    }

    /// The total so far. Tasks cannot read it, and panic if they try.
    pub fn value(&self) -> T {
        assert!(PARTS.with_borrow(Option::is_none), "a task cannot read an accumulator");
        lock(self.total()).clone()
    }

    /// The total so far, which then starts again from the default. Only on the driver.
    pub fn take(&self) -> T {
        std::mem::take(&mut lock(self.total()))
    }

    fn total(&self) -> &Mutex<T> {
        &self.total.as_ref().expect("an accumulator is used on the driver or in a task").value
    }
}

impl<T: Merge> Default for Accumulator<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Merge> AnyTotal for Total<T> {
    fn add_encoded(&self, bytes: &[u8]) -> Result<()> {
        lock(&self.value).merge(postcard::from_bytes(bytes).map_err(unusable::<T>)?);
        Ok(())
    }
}

impl<T> Drop for Total<T> {
    fn drop(&mut self) {
        lock(&TOTALS).remove(&self.id);
    }
}

impl<T: Merge> AnyPart for T {
    fn encode(&self) -> Result<Vec<u8>> {
        postcard::to_stdvec(self).map_err(unusable::<T>)
    }
}

/// Runs `work`, and gives what it added apart from what the code around it adds.
pub(crate) fn collect_additions<R>(work: impl FnOnce() -> Result<R>) -> Result<(R, Additions)> {
    let outer = PARTS.replace(Some(Vec::new()));
    let outcome = catch(work);
    let parts = PARTS.replace(outer).unwrap_or_default();
    let encoded = parts.iter().map(|(id, part)| Ok((*id, part.encode()?)));
    Ok((outcome?, encoded.collect::<Result<_>>()?))
}

/// Adds to the totals that someone can still read.
pub(crate) fn apply(additions: &Additions) -> Result<()> {
    additions.iter().try_for_each(|(id, bytes)| {
        let total = lock(&TOTALS).get(id).and_then(Weak::upgrade);
        total.map_or(Ok(()), |total| catch(|| total.add_encoded(bytes)))
    })
}
