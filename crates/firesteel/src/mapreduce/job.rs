//! [`Job`], and the tasks that run mappers and write output.

use std::cmp::Ordering;
use std::marker::PhantomData;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use firesteel_base::{Error, Result, Site};
use firesteel_engine::{Counters, Erases, Node, Shared, Shippable, Task};
use firesteel_mapreduce::{Graph, Output, counters};
use firesteel_shuffle::ByBytes;
use serde::{Deserialize, Serialize};

use super::emitter::{Named, Reporter, Sink};
use super::user::Closure;
use super::{Emitter, KeyOrder, Mapper, Outcome, Shuffle};
use crate::format::{OutputFile, OutputFormat};
use crate::pipeline::{Cursor, UserFn, code};
use crate::rdd::sort::Comparator;
use crate::{Context, Data, Pipeline, Rdd, SortKey};

/// Mappers or reducers that emit records of type `T`, and all that comes before them.
///
/// [`save`](Self::save) runs it. If the records are pairs, [`sort`](Self::sort) leads to reducers;
/// and since those are a job again, jobs chain without files between them.
#[must_use = "a job does nothing until it is saved"]
pub struct Job<T: 'static> {
    pub(super) context: Context,
    pub(super) plan: Box<Planner<T>>,
}

/// Adds a job's stages to a graph, and gives those whose records are the job's.
type Planner<T> = dyn FnOnce(&mut Planning) -> Result<Vec<Stage<T>>> + Send;

pub(super) struct Planning<'d> {
    pub graph: Graph<'d>,
    /// How many tasks of each [`Side`] there are so far.
    tasks: [u32; 2],
}

#[derive(Clone, Copy)]
pub(super) enum Side {
    Map,
    Reduce,
}

impl Planning<'_> {
    pub fn stage<T>(
        &mut self,
        side: Side,
        node: Arc<Node>,
        code: impl Emits<T> + Shippable,
    ) -> Result<Stage<T>> {
        let (size, first) = (self.graph.size(&node)?, self.tasks[side as usize]);
        self.tasks[side as usize] += size;
        let (letter, output) = (['m', 'r'][side as usize], self.graph.output());
        Ok(Stage { node, size, tasks: Tasks { code: Shared::new(code), letter, first, output } })
    }
}

pub(super) struct Stage<T: 'static> {
    pub node: Arc<Node>,
    pub size: u32,
    pub tasks: Tasks<T>,
}

/// A stage's mappers or reducers, whatever becomes of their records.
#[derive(Clone, Serialize, Deserialize)]
#[serde(bound = "")]
pub(super) struct Tasks<T: 'static> {
    code: Shared<dyn Emits<T>>,
    /// With the first task's number, it keeps apart the named outputs of a job's stages.
    letter: char,
    first: u32,
    output: Output,
}

impl<T: Data> Tasks<T> {
    /// Runs one task. `write` is given its files, and a way to run it with any sink.
    pub fn run<R>(
        &self,
        partition: u32,
        task: &Rc<Task>,
        write: impl FnOnce(&firesteel_storage::AttemptOutput, &Feed<T>) -> Result<R>,
    ) -> Result<R> {
        let files = self.output.begin(task);
        let name = format!("part-{}-{:05}", self.letter, self.first + partition);
        let written = write(&files, &|sink| {
            let mut sink = |batch: &mut Vec<T>| task.lagging(|| sink(batch));
            let out = Emitter::new(Reporter::of(task), Named::Written(&files, &name), &mut sink);
            self.code.run(partition, task, None, out)
        })?;
        self.output.offer(files).map(|()| written)
    }

    /// What one task emits for its first records, up to `most`.
    pub fn sample(
        &self,
        partition: u32,
        task: &Rc<Task>,
        records: u64,
        most: usize,
    ) -> Result<Vec<T>> {
        let mut sample = Vec::new();
        let mut keep = |batch: &mut Vec<T>| {
            sample.extend(batch.drain(..).take(most.saturating_sub(sample.len())));
            Ok(())
        };
        let out = Emitter::new(Reporter::of(task), Named::Dropped, &mut keep);
        self.code.run(partition, task, Some(records), out).map(|()| sample)
    }
}

/// Runs a task's mapper or reducer into a sink.
pub(super) type Feed<'f, T> = dyn Fn(&mut Sink<T>) -> Result<()> + 'f;

/// A mapper or a reducer with its input.
pub(super) trait Emits<T>: Send + Sync {
    /// Runs it on one partition, or on `limit` of its records, and counts the task.
    fn run(
        &self,
        partition: u32,
        task: &Rc<Task>,
        limit: Option<u64>,
        out: Emitter<T>,
    ) -> Result<()>;
}

impl<T: 'static, E: Emits<T> + Shippable> Erases<E> for dyn Emits<T> {
    fn erase(code: Arc<E>) -> Arc<Self> {
        code
    }
}

#[derive(Serialize, Deserialize)]
struct Mapping<P, M>(P, M, Site);

impl<P: Pipeline, M: Mapper<Input = P::Item>> Emits<M::Output> for Mapping<P, M> {
    fn run(
        &self,
        partition: u32,
        task: &Rc<Task>,
        limit: Option<u64>,
        mut out: Emitter<M::Output>,
    ) -> Result<()> {
        let Self(input, mapper, site) = self;
        let (mut records, mut mapper, mut read) = (input.open(partition, task)?, mapper.clone(), 0);
        site.run(|| mapper.setup(&mut out).map_err(Error::user))?;
        let mut map = |record| {
            read += 1;
            site.run(|| mapper.map(record, &mut out).map_err(Error::user))
        };
        match limit {
            None => records.drain(map)?,
            Some(limit) => (std::iter::from_fn(|| records.next().transpose()))
                .take(limit as usize)
                .try_for_each(|record| map(record?))?,
        }
        site.run(|| mapper.cleanup(&mut out).map_err(Error::user))?;
        out.finish().map(|emitted| counters::count_map(task, read, emitted))
    }
}

impl<T: Data> Job<T> {
    /// The job that calls `map` for each record of `input`. Each partition is a map task.
    #[track_caller]
    pub fn map<I, F>(input: &Rdd<I, impl Pipeline<Item = I>>, map: F) -> Self
    where
        F: Fn(I, &mut Emitter<T>) -> Outcome + Send + Sync + 'static,
    {
        Self::map_with(input, Closure::new(UserFn::new(Site::here("map"), map)))
    }

    /// The same with a [`Mapper`], which has state, `setup` and `cleanup`.
    #[track_caller]
    pub fn map_with<I>(
        input: &Rdd<I, impl Pipeline<Item = I>>,
        mapper: impl Mapper<Input = I, Output = T>,
    ) -> Self {
        let code = Mapping(input.pipeline.clone(), mapper, Site::here("map"));
        let node = input.node.clone();
        let plan =
            move |planning: &mut Planning| Ok(vec![planning.stage(Side::Map, node, code)?]);
        Self { context: input.context().clone(), plan: Box::new(plan) }
    }

    /// The records of this job, and then those of `other`: several inputs, each with its mapper.
    pub fn and(self, other: Self) -> Self {
        let (first, second) = (self.plan, other.plan);
        let plan = |planning: &mut Planning| {
            Ok(first(planning)?.into_iter().chain(second(planning)?).collect())
        };
        Self { context: self.context, plan: Box::new(plan) }
    }

    /// Runs the job, and gives its counters. Each of its last tasks writes a part of the new folder
    /// `dir`, which appears whole or not at all.
    #[track_caller]
    pub fn save(self, dir: impl AsRef<Path>, format: impl OutputFormat<T>) -> Result<Counters> {
        let site = Site::here("save");
        let graph = Graph::new(self.context.driver(), site, dir.as_ref())?;
        let mut planning = Planning { graph, tasks: [0; 2] };
        let (stages, mut graph) = ((self.plan)(&mut planning)?, planning.graph);
        // With more than 100,000 parts, all names grow, so that they still sort in order.
        let parts: u32 = stages.iter().map(|stage| stage.size).sum();
        let (digits, mut first) = (parts.saturating_sub(1).to_string().len().max(5), 0);
        for Stage { node, size, tasks } in stages {
            let state = (tasks, format.clone(), first, digits);
            let write = code(state, |(tasks, format, first, digits), partition, task| {
                tasks.run(partition, task, |files, feed| {
                    let name = format!("part-{:0digits$}", first + partition);
                    let mut file = OutputFile::create(files, &name, format)?;
                    feed(&mut |batch| batch.iter().try_for_each(|record| file.write(record)))?;
                    file.finish().map(|bytes| counters::BYTES_WRITTEN.add(task, bytes))
                })
            });
            graph.run(&node, write)?;
            first += size;
        }
        graph.commit()
    }
}

impl<K: Data, V: Data> Job<(K, V)> {
    /// Brings the pairs to reducers, in the order of their keys.
    #[track_caller]
    pub fn sort(self) -> Shuffle<K, V, impl KeyOrder<K>>
    where
        K: SortKey,
    {
        Shuffle::new(self, ByBytes, Site::here("sort"))
    }

    /// The same in the order that `compare` gives, such as `Ord::cmp`. Keys that it finds equal are
    /// one group. It decodes two keys for each comparison, so a [`SortKey`] is several times quicker.
    #[track_caller]
    pub fn sort_with<F>(self, compare: F) -> Shuffle<K, V, impl KeyOrder<K>>
    where
        F: Fn(&K, &K) -> Ordering + Send + Sync + 'static,
    {
        let site = Site::here("sort_with");
        Shuffle::new(self, Comparator(UserFn::new(site, compare), PhantomData), site)
    }
}
