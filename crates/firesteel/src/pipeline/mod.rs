//! How a partition is computed. Narrow operators nest as types, so each stage compiles to one loop.

mod boxed;
pub(crate) mod cursor;
mod filter_map;

use std::rc::Rc;
use std::sync::Arc;

use firesteel_base::{Result, Site, raise};
use firesteel_engine::{Captureless, Shippable, Task, Work};
use serde::{Deserialize, Serialize};

pub use self::boxed::Boxed;
pub use self::cursor::Cursor;
pub(crate) use self::filter_map::FilterMap;

/// The narrow operators since the last shuffle: the second parameter of an [`Rdd`](crate::Rdd).
///
/// Write `Rdd<T, impl Pipeline<Item = T>>` to take or return any RDD of `T`.
pub trait Pipeline: Clone + Shippable {
    /// The records.
    type Item: 'static;

    #[doc(hidden)]
    type Cursor: Cursor<Item = Self::Item>;

    #[doc(hidden)]
    fn open(&self, partition: u32, task: &Rc<Task>) -> Result<Self::Cursor>;
}

/// Work for executors: data, and a function that captures nothing.
///
/// Every operator, map task and action has this form, and so can go to another process.
#[derive(Clone, Serialize, Deserialize)]
#[serde(bound = "S: State")]
pub(crate) struct Code<S, F> {
    state: S,
    function: Captureless<F>,
}

pub(crate) fn code<S, F, R>(state: S, function: F) -> Code<S, F>
where
    F: Fn(&S, u32, &Rc<Task>) -> Result<R> + Copy,
{
    const { assert!(size_of::<F>() == 0, "what the function needs belongs in the state") };
    Code { state, function: Captureless::new(Site::here("code"), function) }
}

/// What [`Code`] may hold.
pub(crate) trait State: Clone + Shippable {}

impl<S: Clone + Shippable> State for S {}

impl<S: State, F, R> Work for Code<S, F>
where
    F: Fn(&S, u32, &Rc<Task>) -> Result<R> + Send + Sync + 'static,
{
    type Output = R;

    #[inline]
    fn run(&self, partition: u32, task: &Rc<Task>) -> Result<R> {
        (self.function)(&self.state, partition, task)
    }
}

impl<S: State, F, C: Cursor> Pipeline for Code<S, F>
where
    F: Fn(&S, u32, &Rc<Task>) -> Result<C> + Copy + Send + Sync + 'static,
{
    type Item = C::Item;
    type Cursor = C;

    #[inline]
    fn open(&self, partition: u32, task: &Rc<Task>) -> Result<C> {
        self.run(partition, task)
    }
}

/// A user's function, and where it was given.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub(crate) struct UserFn<F>(Arc<Captureless<F>>);

impl<F> UserFn<F> {
    pub fn new(site: Site, function: F) -> Self {
        Self(Arc::new(Captureless::new(site, function)))
    }

    pub fn site(&self) -> Site {
        *self.0.site()
    }

    /// Runs `call`, and names the operator if it fails or panics.
    #[inline(always)]
    pub fn try_call<R>(&self, call: impl FnOnce(&F) -> Result<R>) -> Result<R> {
        self.0.site().run(
            #[inline(always)]
            || call(&self.0),
        )
    }

    /// Runs `call`, and names the operator if it panics.
    #[inline(always)]
    pub fn call<R>(&self, call: impl FnOnce(&F) -> R) -> Result<R> {
        self.try_call(|function| Ok(call(function)))
    }
}

impl<F> Clone for UserFn<F> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// The records of one partition, as [`map_partitions`](crate::Rdd::map_partitions) gets them.
pub struct Records<P: Pipeline>(pub(crate) Option<P::Cursor>);

impl<P: Pipeline> Iterator for Records<P> {
    type Item = P::Item;

    #[inline]
    fn next(&mut self) -> Option<P::Item> {
        let next = self.0.as_mut()?.next().unwrap_or_else(|error| raise(error));
        if next.is_none() {
            self.0 = None;
        }
        next
    }
}
