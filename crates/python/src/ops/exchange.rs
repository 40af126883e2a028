//! What the wide operators share: a map side, and the way to its output.

use std::rc::Rc;

use firesteel_base::Result;
use firesteel_engine::{Dependency, Shared, Shippable, Shuffle, ShuffleRef, Task, Work};
use firesteel_shuffle::{Collector, CollectorOptions, KeyPolicy, MapOutput, Slice};
use pyo3::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Graph, Op};
use crate::cursor::Cursor;
use crate::error::EngineResult;
use crate::function::{Function, call};
use crate::ops::monitoring::call_site;
use crate::value::Object;
use crate::worker::Worker;

/// Collects a partition's records.
pub trait MapSide: Shippable + Clone {
    /// Whether another map stage has computed the same records for the same operator.
    fn is_repeat(&self) -> bool {
        false
    }
    fn collect(
        &self,
        py: Python,
        records: Cursor,
        partition: u32,
        worker: &Rc<Worker>,
    ) -> PyResult<MapOutput>;
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "M: MapSide")]
pub struct MapStage<M> {
    parent: Shared<dyn Op>,
    map: M,
}

impl<M: MapSide> MapStage<M> {
    fn collect(&self, py: Python, partition: u32, worker: &Rc<Worker>) -> PyResult<MapOutput> {
        self.map.collect(py, self.parent.open(py, partition, worker)?, partition, worker)
    }
}

impl<M: MapSide> Work for MapStage<M> {
    type Output = MapOutput;

    fn run(&self, partition: u32, task: &Rc<Task>) -> Result<MapOutput> {
        Worker::run(task, partition, |py, worker| {
            worker.is_repeat.set(self.map.is_repeat());
            self.collect(py, partition, worker)
        })
    }
}

/// Where a task gets the records of one parent.
#[derive(Serialize, Deserialize)]
#[serde(bound = "M: MapSide")]
pub enum Exchange<M> {
    Shuffled(ShuffleRef),
    /// The keys are in the right partition already. The task runs the map side itself.
    Local(MapStage<M>),
}

impl<M: MapSide> Exchange<M> {
    pub fn new(name: &'static str, parent: &Graph, map: M, local: bool) -> (Dependency, Self) {
        if local {
            return (parent.as_parent(), Self::Local(MapStage { parent: parent.op.clone(), map }));
        }
        let (dependency, shuffle) = shuffle(name, parent, map);
        (dependency, Self::Shuffled(shuffle))
    }

    pub fn slices(&self, py: Python, partition: u32, worker: &Rc<Worker>) -> PyResult<Vec<Slice>> {
        let slices = match self {
            Self::Shuffled(shuffle) => worker.task.fetch(shuffle, partition).in_task()?,
            Self::Local(stage) => stage
                .collect(py, partition, worker)?
                .runs
                .iter()
                .map(|run| run.partition(0))
                .collect(),
        };
        worker.task.expect(slices.iter().map(Slice::size).sum());
        Ok(slices)
    }
}

pub fn shuffle(name: &'static str, parent: &Graph, map: impl MapSide) -> (Dependency, ShuffleRef) {
    let stage = Shared::new(MapStage { parent: parent.op.clone(), map });
    let shuffle = Shuffle::new(call_site(name), parent.node.clone(), stage);
    (Dependency::Shuffle(shuffle.clone()), shuffle.reference())
}

/// How keys are placed: by a function, or else by their portable hash.
#[derive(Clone, FromPyObject, Serialize, Deserialize)]
pub struct Partitioner(pub u32, Option<Function>);

impl Partitioner {
    /// What a map side uses, which has one partition if it is `local`.
    pub fn unless(&self, local: bool) -> Self {
        if local { Self(1, None) } else { self.clone() }
    }

    pub fn load<'py>(&self, py: Python<'py>) -> PyResult<Placer<'py>> {
        Ok(Placer {
            partitions: self.0,
            function: self.1.as_ref().map(|f| f.load(py)).transpose()?,
        })
    }
}

pub struct Placer<'py> {
    pub partitions: u32,
    function: Option<Object<'py>>,
}

impl<'py> Placer<'py> {
    /// The partition of a key with this portable `hash`. The key is made only if it is needed.
    #[inline]
    pub fn place(
        &self,
        hash: impl FnOnce() -> PyResult<i64>,
        key: impl FnOnce() -> PyResult<Object<'py>>,
    ) -> PyResult<u32> {
        match &self.function {
            None => Ok(hash()?.rem_euclid(self.partitions.into()) as u32),
            Some(function) => call(function, &key()?)?.rem(self.partitions)?.extract(),
        }
    }
}

pub fn collector<P: KeyPolicy>(policy: P, partitions: u32, worker: &Worker) -> Collector<P> {
    Collector::new(policy, CollectorOptions::new(partitions), worker.task.workspace())
}

/// Space to encode one record in.
#[derive(Default)]
pub struct Encoded {
    pub key: Vec<u8>,
    pub value: Vec<u8>,
}

/// Collects all `records`. For each, `encode` fills the key and value and gives the partition.
pub fn collect_all<'py>(
    py: Python<'py>,
    records: &mut Cursor,
    collector: &mut Collector<impl KeyPolicy>,
    worker: &Worker,
    mut encode: impl FnMut(Object<'py>, &mut Encoded) -> PyResult<u32>,
) -> PyResult<()> {
    let mut encoded = Encoded::default();
    while let Some(record) = records(py)? {
        encoded.key.clear();
        encoded.value.clear();
        let partition = encode(record, &mut encoded)?;
        worker.task.check_size(encoded.key.len().max(encoded.value.len())).in_task()?;
        collector.collect(partition, &encoded.key, &encoded.value).in_task()?;
    }
    Ok(())
}
