//! Keeping partitions. They are kept encoded, so each reader gets its own copies.

use std::rc::Rc;
use std::sync::Arc;

use firesteel_base::{Error, Site};
use firesteel_engine::{Node, Plan, RddId, Shared, StorageLevel};
use firesteel_shuffle::{Home, Run, RunCursor, RunWriter};
use pyo3::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Graph, Op, same_partitions};
use crate::cursor::{Cursor, decode_values};
use crate::error::{EngineResult, PythonResult};
use crate::value::codec;
use crate::worker::Worker;

/// The same records, kept on disk or, if `in_memory`, wherever there is room.
#[pyfunction]
pub fn persist(py: Python, parent: &Graph, in_memory: bool) -> PyResult<Graph> {
    let driver = parent.context.get().driver()?;
    let node = Node::new(&driver, Site::here("persist"), vec![parent.as_parent()], same_partitions);
    node.persist();
    let level = if in_memory { StorageLevel::MemoryAndDisk } else { StorageLevel::DiskOnly };
    let op = Shared::new(Cached { parent: Some(parent.op.clone()), rdd: node.id(), level });
    Ok(Graph { context: parent.context.clone_ref(py), node, op })
}

/// Drops what `persist` has kept, and keeps no more.
#[pyfunction]
pub fn unpersist(persisted: &Graph) {
    persisted.node.unpersist();
}

/// Two RDDs: running the first keeps the records of `parent`, and the second then has them, and no
/// lineage.
#[pyfunction]
pub fn cut_lineage(py: Python, parent: &Graph) -> PyResult<(Graph, Graph)> {
    let (driver, partitions) = (parent.context.get().driver()?, parent.partitions(py)?);
    let node = Node::new(&driver, Site::here("localCheckpoint"), Vec::new(), move |_, _| {
        Ok(Plan::of(partitions))
    });
    let cached = |parent| Cached { parent, rdd: node.id(), level: StorageLevel::MemoryAndDisk };
    let keeping = parent.narrow(py, "localCheckpoint", cached(Some(parent.op.clone())))?;
    Ok((
        keeping,
        Graph { context: parent.context.clone_ref(py), op: Shared::new(cached(None)), node },
    ))
}

#[derive(Serialize, Deserialize)]
struct Cached {
    parent: Option<Shared<dyn Op>>,
    rdd: RddId,
    level: StorageLevel,
}

impl Op for Cached {
    fn open(&self, py: Python, partition: u32, worker: &Rc<Worker>) -> PyResult<Cursor> {
        // What is added to accumulators from here on goes with the block.
        worker.send_updates(py)?;
        let block = worker.task.cached(self.rdd, partition, self.level, || {
            let parent = self
                .parent
                .as_ref()
                .ok_or_else(|| Error::invalid("a partition of a local checkpoint is lost"))?;
            let home =
                if self.level == StorageLevel::DiskOnly { Home::Disk } else { Home::MemoryIfRoom };
            let run = parent
                .open(py, partition, worker)
                .and_then(|records| store(py, records, home, worker));
            run.and_then(|run| worker.send_updates(py).map(|()| run)).for_engine()
        });
        let block = block.in_task()?;
        worker.task.expect(block.size());
        Ok(decode_values(RunCursor::new(block), worker))
    }
}

/// Encodes all `records` as the values of a run.
pub(super) fn store(
    py: Python,
    mut records: Cursor,
    home: Home,
    worker: &Worker,
) -> PyResult<Arc<Run>> {
    let (mut run, mut encoded) = (RunWriter::new(home, 0, worker.task.workspace()), Vec::new());
    while let Some(record) = records(py)? {
        encoded.clear();
        codec::encode(&record, &mut encoded)?;
        run.append(&[], &encoded).in_task()?;
    }
    run.finish_single().in_task()
}
