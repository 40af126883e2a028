//! Stages whose tasks all run at once, and can wait for each other.

use std::rc::Rc;

use firesteel_base::{Error, Result, Site};
use firesteel_engine::{Plan, Task};

use super::Rdd;
use super::narrow::UsersIterator;
use crate::data::codec;
use crate::pipeline::{UserFn, code};
use crate::{Data, Failure, Pipeline, Records};

/// One task's view of the gang that it runs in. See [`Rdd::barrier_map_partitions`].
pub struct Gang {
    partition: u32,
    size: u32,
    task: Rc<Task>,
}

impl Gang {
    /// This task's partition.
    pub fn partition(&self) -> u32 {
        self.partition
    }

    /// How many tasks there are.
    pub fn size(&self) -> u32 {
        self.size
    }

    /// How many times the whole gang was tried before.
    pub fn attempt(&self) -> u32 {
        self.task.attempt_number()
    }

    /// Waits until every task has called this as often.
    pub fn barrier(&self) -> Result<()> {
        self.task.barrier(None).map(drop)
    }

    /// Waits as [`barrier`](Self::barrier) does, and gives every task's `value`, by partition.
    pub fn all_gather<V: Data>(&self, value: &V) -> Result<Vec<V>> {
        let mut message = Vec::new();
        codec::encode(value, &mut message)?;
        self.task.barrier(Some(message))?.iter().map(|message| codec::decode(message)).collect()
    }
}

impl<T, P: Pipeline<Item = T>> Rdd<T, P> {
    /// Like [`map_partitions`](Self::map_partitions), in a stage whose tasks start together. If one
    /// fails, all are tried again.
    ///
    /// A job is refused if the stage has more partitions than there are threads, or if its tasks
    /// are not its partitions, as after `union` or `coalesce`, or in `take`.
    ///
    /// ```
    /// # use firesteel::{Config, Context, Result};
    /// # let context = Context::with_config(Config::default().with_threads(2))?;
    /// let shares = context.range_in(1..5, 2).barrier_map_partitions(|gang, numbers| -> Result<_> {
    ///     let mine: u64 = numbers.sum();
    ///     let total: u64 = gang.all_gather(&mine)?.iter().sum();
    ///     Ok([100 * mine / total])
    /// });
    /// assert_eq!(shares.collect()?, [30, 70]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn barrier_map_partitions<I, E: Failure, F>(
        &self,
        f: F,
    ) -> Rdd<I::Item, impl Pipeline<Item = I::Item> + use<T, P, I, E, F>>
    where
        I: IntoIterator + 'static,
        F: Fn(Gang, Records<P>) -> Result<I, E> + Send + Sync + 'static,
    {
        let site = Site::here("barrier_map_partitions");
        let state = (self.pipeline.clone(), UserFn::new(site, f), self.node.partitions().clone());
        let mapped = code(state, |(parent, f, size), partition, task| {
            let gang = Gang { partition, size: *size.get(), task: task.clone() };
            let records = Records(Some(parent.open(partition, task)?));
            let items = f.try_call(|f| Ok(f(gang, records).map_err(Error::user)?.into_iter()))?;
            Ok(UsersIterator::new(items, f, task))
        });
        let plan = |_: &_, parents: &[_]| Ok(Plan { barrier: true, ..Plan::same(parents) });
        self.derive(site, vec![self.as_parent()], plan, mapped)
    }
}
