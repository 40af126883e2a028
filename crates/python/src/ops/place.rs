//! Shuffles that only move records.

use std::rc::Rc;

use firesteel_engine::{Plan, Planned};
use firesteel_shuffle::{MapOutput, Merger, Unordered};
use pyo3::prelude::*;
use serde::{Deserialize, Serialize};

use super::exchange::{Exchange, MapSide, Partitioner, collect_all, collector};
use super::{Graph, Op};
use crate::cursor::{Cursor, decode_values};
use crate::error::EngineResult;
use crate::value::hash::portable_hash;
use crate::value::{codec, pair, unpair};
use crate::worker::Worker;

/// The pairs, each in the partition of its key.
#[pyfunction]
pub fn partition_by(py: Python, parent: &Graph, partitioner: Partitioner) -> PyResult<Graph> {
    moved(py, "partitionBy", parent, partitioner.0, ByKey(partitioner))
}

/// The records, dealt out evenly.
#[pyfunction]
pub fn repartition(py: Python, parent: &Graph, partitions: u32) -> PyResult<Graph> {
    moved(
        py,
        "repartition",
        parent,
        partitions,
        InTurn { partitions, maps: parent.node.partitions().clone() },
    )
}

fn moved(
    py: Python,
    name: &'static str,
    parent: &Graph,
    partitions: u32,
    map: impl MapSide,
) -> PyResult<Graph> {
    let (dependency, exchange) = Exchange::new(name, parent, map, false);
    Graph::new(
        parent.context.bind(py),
        name,
        vec![dependency],
        move |_, _| Ok(Plan::of(partitions)),
        Moved(exchange),
    )
}

#[derive(Clone, Serialize, Deserialize)]
struct ByKey(Partitioner);

impl MapSide for ByKey {
    fn collect(
        &self,
        py: Python,
        mut records: Cursor,
        _: u32,
        worker: &Rc<Worker>,
    ) -> PyResult<MapOutput> {
        let placer = self.0.load(py)?;
        let mut collector = collector(Unordered, placer.partitions, worker);
        collect_all(py, &mut records, &mut collector, worker, |record, out| {
            let (key, value) = unpair(&record)?;
            let partition = placer.place(|| portable_hash(&key), || Ok(key.clone()))?;
            codec::encode(&pair(key, value)?, &mut out.value).map(|()| partition)
        })?;
        collector.finish().in_task()
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct InTurn {
    partitions: u32,
    maps: Planned<u32>,
}

impl MapSide for InTurn {
    fn collect(
        &self,
        py: Python,
        mut records: Cursor,
        map: u32,
        worker: &Rc<Worker>,
    ) -> PyResult<MapOutput> {
        // Each task starts elsewhere, so that small ones do not all pick the same partitions.
        let start = u64::from(map) * u64::from(self.partitions.div_ceil(*self.maps.get()));
        let mut turns = (start..).map(|turn| (turn % u64::from(self.partitions)) as u32);
        let mut collector = collector(Unordered, self.partitions, worker);
        collect_all(py, &mut records, &mut collector, worker, |record, out| {
            codec::encode(&record, &mut out.value).map(|()| turns.next().expect("turns never end"))
        })?;
        collector.finish().in_task()
    }
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "M: MapSide")]
struct Moved<M>(Exchange<M>);

impl<M: MapSide> Op for Moved<M> {
    fn open(&self, py: Python, partition: u32, worker: &Rc<Worker>) -> PyResult<Cursor> {
        let slices = self.0.slices(py, partition, worker)?;
        Ok(decode_values(
            Merger::open(Unordered, slices, worker.task.workspace()).in_task()?,
            worker,
        ))
    }
}
