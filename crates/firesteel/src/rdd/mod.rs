//! [`Rdd`] and its operators, one family to a file.

// An operator's signature spells out its records, which an alias would hide from the reader.
#![allow(clippy::type_complexity)]

mod actions;
mod barrier;
mod cache;
mod checkpoint;
pub(crate) mod exchange;
mod fold;
mod group;
mod join;
mod keyed;
mod narrow;
mod pairs;
mod partition;
mod reshape;
mod save;
pub(crate) mod sort;

use std::any::TypeId;
use std::marker::PhantomData;

use std::sync::Arc;

use firesteel_base::{Error, Result, Site};
use firesteel_engine::{Dependency, Driver, Node, Plan};

pub use self::barrier::Gang;
use crate::{Boxed, Context, Data, Pipeline, PlanFormat};

/// Records of type `T` in partitions, and the recipe to compute them.
///
/// Transformations are lazy, and leave the RDD that they are called on usable. Actions, which
/// return a [`Result`], run jobs. `P` is the fused chain of operators, as in an iterator's type;
/// [`boxed`](Self::boxed) turns any of them into a plain `Rdd<T>`.
///
/// If a function panics, or one given to a `try_` operator returns an error, the action fails with
/// the cause, the operator's source line and the position in the input.
#[must_use = "an RDD does nothing until an action is called"]
pub struct Rdd<T: 'static, P = Boxed<T>> {
    pub(crate) node: Arc<Node>,
    pub(crate) pipeline: P,
    placement: Option<Placement>,
    /// What [`shuffle_into`](Self::shuffle_into) asked for.
    shuffle_partitions: Option<u32>,
    context: Context,
    records: PhantomData<fn() -> T>,
}

/// The rule that an RDD's keys are known to be placed by. Equal rules need no shuffle.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Placement {
    /// By hash, into the RDD's partitions.
    Hash,
    /// By a user's function of this type.
    Function { code: TypeId, partitions: u32 },
}

impl<T, P: Clone> Clone for Rdd<T, P> {
    fn clone(&self) -> Self {
        Self {
            node: self.node.clone(),
            pipeline: self.pipeline.clone(),
            context: self.context.clone(),
            ..*self
        }
    }
}

impl<T, P: Pipeline<Item = T>> Rdd<T, P> {
    pub(crate) fn new(context: &Context, node: Arc<Node>, pipeline: P) -> Self {
        let (node, context) = (node.if_shippable(context.driver(), &pipeline), context.clone());
        Self {
            node,
            pipeline,
            placement: None,
            shuffle_partitions: None,
            context,
            records: PhantomData,
        }
    }

    /// The context that this RDD belongs to.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// How many partitions there are. Finding out may list files, or run a shuffle's map stage.
    pub fn num_partitions(&self) -> Result<u32> {
        self.node.plan(self.context.driver())
    }

    /// The stages that an action would run. It lists files, but runs no task.
    ///
    /// ```
    /// use firesteel::PlanFormat;
    ///
    /// # let context = firesteel::Context::new()?;
    /// let sums = context.range_in(0..100, 4).map(|n| (n % 3, n)).reduce_by_key(|a, b| a + b);
    /// assert!(sums.explain(PlanFormat::Text)?.starts_with("Stage 0: 4 tasks"));
    /// assert!(sums.explain(PlanFormat::Mermaid)?.contains("s0 --> s1"));
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    pub fn explain(&self, format: PlanFormat) -> Result<String> {
        Ok(self.node.explain(self.context.driver())?.render(format))
    }

    /// The same RDD as a plain `Rdd<T>`, for a variable that a loop assigns or a struct's field.
    ///
    /// ```
    /// # let context = firesteel::Context::new()?;
    /// let mut numbers = context.range(0..4).boxed();
    /// for _ in 0..10 {
    ///     numbers = numbers.map(|n| 2 * n).boxed();
    /// }
    /// assert_eq!(numbers.collect()?, [0, 1024, 2048, 3072]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    pub fn boxed(&self) -> Rdd<T>
    where
        T: Data,
    {
        self.child(self.node.clone(), Boxed::new(self.pipeline.clone())).placed(self.placement)
    }

    /// Names the number of partitions for the next shuffle, such as `reduce_by_key` or `sort_by`.
    ///
    /// Otherwise a keyed operator keeps the partitions of an RDD that is placed by key already, or
    /// chooses by the size of its data, as a sort does.
    pub fn shuffle_into(&self, partitions: u32) -> Self {
        Self { shuffle_partitions: Some(partitions), ..self.clone() }
    }

    /// The RDD that `pipeline` computes from `dependencies`, partitioned as `plan` finds.
    fn derive<U, Q: Pipeline<Item = U>>(
        &self,
        site: Site,
        dependencies: Vec<Dependency>,
        plan: impl Fn(&Driver, &[Dependency]) -> Result<Plan> + Send + Sync + 'static,
        pipeline: Q,
    ) -> Rdd<U, Q> {
        self.child(Node::new(self.context.driver(), site, dependencies, plan), pipeline)
    }

    /// An RDD made from this one. What `shuffle_into` asked for still holds.
    fn child<U, Q: Pipeline<Item = U>>(&self, node: Arc<Node>, pipeline: Q) -> Rdd<U, Q> {
        Rdd {
            shuffle_partitions: self.shuffle_partitions,
            ..Rdd::new(&self.context, node, pipeline)
        }
    }

    /// The output of a shuffle, which has used up what `shuffle_into` asked for.
    fn shuffled(self) -> Self {
        Self { shuffle_partitions: None, ..self }
    }

    /// The RDD each of whose partitions `pipeline` computes from the same one of this RDD.
    fn narrow<U, Q: Pipeline<Item = U>>(&self, site: Site, pipeline: Q) -> Rdd<U, Q> {
        self.derive(site, vec![self.as_parent()], |_, parents| Ok(Plan::same(parents)), pipeline)
    }

    fn as_parent(&self) -> Dependency {
        Dependency::Narrow(self.node.clone())
    }

    fn placed(self, placement: Option<Placement>) -> Self {
        Self { placement, ..self }
    }
}

pub(crate) fn at_least_one(partitions: u32, site: Site) -> Result<u32> {
    if partitions == 0 {
        return Err(Error::invalid("the number of partitions must be at least 1").in_operator(site));
    }
    Ok(partitions)
}
