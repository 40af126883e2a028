//! Frames to and from other libraries, through Arrow's PyCapsule interface.

use std::ffi::CStr;
use std::rc::Rc;

use firesteel_base::Result;
use firesteel_engine::{Shared, Task, Work};
use firesteel_table::Field;
use firesteel_table::arrow::{CStream, Encoder, Import, export};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyList};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::objects::{Cell, for_each_row, row_type};
use super::{refusal, schema};
use crate::context::Scope;
use crate::job::{Series, run};
use crate::ops::monitoring::call_site;
use crate::ops::{Graph, Op};
use crate::worker::Worker;

const CAPSULE_NAME: &CStr = c"arrow_array_stream";

#[derive(Serialize, Deserialize)]
struct Encode {
    op: Shared<dyn Op>,
    fields: Vec<Field>,
}

impl Work for Encode {
    type Output = ByteBuf;

    fn run(&self, partition: u32, task: &Rc<Task>) -> Result<ByteBuf> {
        let mut encoder = Encoder::new(&self.fields)?;
        Worker::run(task, partition, |py, worker| {
            let rows = self.op.open(py, partition, worker)?;
            for_each_row(py, rows, &self.fields, |row| encoder.write(row))
        })?;
        encoder.finish().map(ByteBuf::from)
    }
}

/// Each partition's batches, until a stream takes them.
#[pyclass]
pub struct Batches(Vec<Vec<u8>>);

/// Runs the job that turns rows into batches.
#[pyfunction]
pub fn collect_arrow(py: Python, graph: &Graph, scope: &Scope, schema: &str) -> PyResult<Batches> {
    let work = Encode { op: graph.op.clone(), fields: schema::parse(schema)? };
    let site = call_site("toArrow");
    let partitions = graph
        .context
        .get()
        .wait_for(py, scope, |driver| run(driver, graph, site, None, &Series::default(), work))?;
    Ok(Batches(partitions.into_iter().map(ByteBuf::into_vec).collect()))
}

/// A capsule with a stream, which calls `collect` from whichever thread first pulls a batch.
#[pyfunction]
pub fn export_arrow<'py>(
    py: Python<'py>,
    schema: &str,
    collect: Py<PyAny>,
) -> PyResult<Bound<'py, PyCapsule>> {
    let stream = export(&schema::parse(schema)?, move || {
        Python::attach(|py| {
            let batches = collect.into_bound(py).call0()?;
            Ok(std::mem::take(&mut batches.cast::<Batches>()?.borrow_mut().0))
        })
        .map_err(|error: PyErr| error.to_string())
    });
    PyCapsule::new_with_value(py, stream, CAPSULE_NAME)
}

/// The schema and the rows of the stream in `capsule`.
#[pyfunction]
pub fn import_arrow<'py>(
    capsule: &Bound<'py, PyCapsule>,
) -> PyResult<(String, Bound<'py, PyList>)> {
    let (py, pointer) = (capsule.py(), capsule.pointer_checked(Some(CAPSULE_NAME))?);
    // SAFETY: by the protocol, a capsule of this name holds a stream that its consumer may move
    // out. What is left behind is marked as released.
    let stream = unsafe { CStream::from_raw(pointer.cast().as_ptr()) };
    // The producer may have threads of its own that need the interpreter.
    let mut import = py.detach(|| Import::new(stream)).map_err(refusal)?;
    let (cells, row) = (Cell::for_each(py, &import.fields)?, row_type(py, &import.fields)?);
    let rows = PyList::empty(py);
    while let Some(len) = py.detach(|| import.next_batch()).map_err(refusal)? {
        for at in 0..len {
            let objects = cells.iter().zip(import.row(at)).map(|(cell, v)| cell.object(py, &v));
            rows.append(row.build(py, objects.collect::<PyResult<Vec<_>>>()?)?)?;
        }
    }
    Ok((schema::describe(&import.fields), rows))
}
