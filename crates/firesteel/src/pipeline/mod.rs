//! How a partition is computed. Narrow operators nest as types, so each stage compiles to one loop.

mod boxed;
pub(crate) mod cursor;

use std::rc::Rc;
use std::sync::Arc;

use firesteel_base::{Result, Site, raise};
use firesteel_engine::{MapTask, ResultTask, Task, TaskResult};
use firesteel_shuffle::MapOutput;

pub use self::boxed::Boxed;
pub use self::cursor::Cursor;

/// The narrow operators since the last shuffle: the second parameter of an [`Rdd`](crate::Rdd).
///
/// Write `Rdd<T, impl Pipeline<Item = T>>` to take or return any RDD of `T`.
pub trait Pipeline: Clone + Send + Sync + 'static {
    /// The records.
    type Item: 'static;

    #[doc(hidden)]
    type Cursor: Cursor<Item = Self::Item>;

    #[doc(hidden)]
    fn open(&self, partition: u32, task: &Rc<Task>) -> Result<Self::Cursor>;
}

/// Work for executors: data, and a function that captures nothing.
///
/// Every operator, map task and action has this form. The function is thus known from the type
/// alone, and only the state would have to travel to another process that runs the same binary.
#[derive(Clone)]
pub(crate) struct Code<S, F> {
    state: S,
    function: F,
}

pub(crate) fn code<S, F, R>(state: S, function: F) -> Code<S, F>
where
    F: Fn(&S, u32, &Rc<Task>) -> Result<R> + Copy,
{
    const { assert!(size_of::<F>() == 0, "what the function needs belongs in the state") };
    Code { state, function }
}

/// What [`Code`] may hold.
pub(crate) trait State: Clone + Send + Sync + 'static {}

impl<S: Clone + Send + Sync + 'static> State for S {}

impl<S: State, F: State + Fn(&S, u32, &Rc<Task>) -> Result<C>, C: Cursor> Pipeline for Code<S, F> {
    type Item = C::Item;
    type Cursor = C;

    #[inline]
    fn open(&self, partition: u32, task: &Rc<Task>) -> Result<C> {
        (self.function)(&self.state, partition, task)
    }
}

impl<S: State, F: State + Fn(&S, u32, &Rc<Task>) -> Result<MapOutput>> MapTask for Code<S, F> {
    fn run(&self, partition: u32, task: &Rc<Task>) -> Result<MapOutput> {
        (self.function)(&self.state, partition, task)
    }
}

impl<S: State, F: State + Fn(&S, u32, &Rc<Task>) -> Result<R>, R: Send + 'static> ResultTask
    for Code<S, F>
{
    fn run(&self, partition: u32, task: &Rc<Task>) -> Result<TaskResult> {
        Ok(Box::new((self.function)(&self.state, partition, task)?))
    }
}

/// A user's function, and where it was given.
pub(crate) struct UserFn<F> {
    function: Arc<F>,
    site: Site,
}

impl<F> UserFn<F> {
    pub fn new(site: Site, function: F) -> Self {
        Self { function: Arc::new(function), site }
    }

    pub fn site(&self) -> Site {
        self.site
    }

    /// Runs `call`, and names the operator if it fails or panics.
    #[inline(always)]
    pub fn try_call<R>(&self, call: impl FnOnce(&F) -> Result<R>) -> Result<R> {
        self.site.run(|| call(&self.function))
    }

    /// Runs `call`, and names the operator if it panics.
    #[inline(always)]
    pub fn call<R>(&self, call: impl FnOnce(&F) -> R) -> Result<R> {
        self.try_call(|function| Ok(call(function)))
    }
}

impl<F> Clone for UserFn<F> {
    fn clone(&self) -> Self {
        Self { function: self.function.clone(), site: self.site }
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
