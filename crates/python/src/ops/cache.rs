//! Keeping partitions. They are kept encoded, so each reader gets its own copies.

use std::rc::Rc;
use std::sync::Arc;

use firesteel_base::Error;
use firesteel_engine::{Node, Plan, RddId, Shared, StorageLevel};
use firesteel_shuffle::{Home, Run, RunCursor, RunWriter};
use pyo3::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Graph, Op};
use crate::cursor::{Cursor, decode_values};
use crate::error::{EngineResult, PythonResult};
use crate::ops::monitoring::call_site;
use crate::value::codec;
use crate::worker::Worker;

/// The same records, kept on disk or, if `in_memory`, wherever there is room.
#[pyfunction]
pub fn persist(py: Python, parent: &Graph, in_memory: bool) -> PyResult<Graph> {
    let driver = parent.context.get().driver()?;
    let node = Node::new(&driver, call_site("persist"), vec![parent.as_parent()], |_, parents| {
        Ok(Plan::same(parents))
    });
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

/// The records of a `persisted` RDD, all of whose partitions have been kept, without its lineage.
#[pyfunction]
pub fn cut_lineage(py: Python, persisted: &Graph) -> PyResult<Graph> {
    let node = persisted.node.heir(&*persisted.context.get().driver()?);
    let op =
        Shared::new(Cached { parent: None, rdd: node.id(), level: StorageLevel::MemoryAndDisk });
    Ok(Graph { context: persisted.context.clone_ref(py), node, op })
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
