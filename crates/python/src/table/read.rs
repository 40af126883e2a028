//! Tables as RDDs of rows.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use firesteel_engine::{Driver, Plan};
use firesteel_storage::Split;
use firesteel_table::frame::{self, Listing};
use firesteel_table::{Field, Value};
use pyo3::prelude::*;
use serde::{Deserialize, Serialize};

use super::objects::{Cell, row_type};
use super::{from_json, refusal, schema};
use crate::context::{Context, Scope};
use crate::cursor::{Cursor, chain};
use crate::error::EngineResult;
use crate::ops::files::{Partitioning, tracked};
use crate::ops::monitoring::call_site;
use crate::ops::{Graph, Op};
use crate::worker::Worker;

/// Where a table is.
#[derive(FromPyObject)]
pub struct Whereabouts {
    paths: Vec<PathBuf>,
    base: Option<PathBuf>,
    recursive: bool,
    /// Says whether a file of some name is part of the table.
    keep: Option<Py<PyAny>>,
}

/// Files that have been listed, with their schema.
#[pyclass(frozen)]
pub struct Table {
    context: Py<Context>,
    table: Arc<frame::Table>,
    tasks: Arc<Vec<Vec<Split>>>,
}

#[pymethods]
impl Table {
    /// Lists the files and, without a `schema`, looks into them.
    #[new]
    fn new(
        context: Bound<Context>,
        scope: &Scope,
        whereabouts: Whereabouts,
        options: &str,
        schema: Option<&str>,
        cores: u64,
    ) -> PyResult<Self> {
        let (py, driver) = (context.py(), context.get().driver()?);
        let (options, schema) = (from_json(options)?, schema.map(schema::parse).transpose()?);
        let Whereabouts { paths, base, recursive, keep } = whereabouts;
        let is_kept = |path: &Path| {
            let (Some(keep), Some(name)) = (&keep, path.file_name()) else { return true };
            Python::attach(|py| keep.call1(py, (name,))?.is_truthy(py)).unwrap_or(true)
        };
        let list = || Listing::new(&driver, &paths, base.as_deref(), recursive, is_kept);
        let listing = py.detach(list).map_err(refusal)?;
        let site = call_site("read");
        let (table, tasks) = context.get().wait_for(py, scope, |driver| {
            let cut =
                |files| Partitioning::Packed { cores }.apply(files, driver.config().max_record);
            frame::Table::open(driver, site, listing, options, schema, cut)
        })?;
        Ok(Self { context: context.unbind(), table: table.into(), tasks: tasks.into() })
    }

    /// The JSON of its `StructType`.
    fn schema(&self) -> String {
        schema::describe(&self.table.fields)
    }

    /// Rows of the columns at the distinct positions `columns`.
    fn rows(&self, py: Python, columns: Vec<usize>) -> PyResult<Graph> {
        let (table, tasks) = (self.table.clone(), self.tasks.clone());
        let op = Scan { table, tasks: tasks.clone(), columns };
        let plan = move |_: &Driver, _: &[_]| Ok(Plan::reading(&*tasks));
        Graph::new(self.context.bind(py), "read", Vec::new(), plan, op)
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Scan {
    table: Arc<frame::Table>,
    tasks: Arc<Vec<Vec<Split>>>,
    columns: Vec<usize>,
}

impl Op for Scan {
    fn open(&self, _: Python, partition: u32, worker: &Rc<Worker>) -> PyResult<Cursor> {
        let splits = self.tasks[partition as usize].clone();
        worker.task.expect(splits.iter().map(|split| split.len).sum());
        let (mut splits, scan, worker) = (splits.into_iter(), self.clone(), worker.clone());
        Ok(chain(move |py| splits.next().map(|split| scan.read(py, &split, &worker)).transpose()))
    }
}

impl Scan {
    fn read(&self, py: Python, split: &Split, worker: &Rc<Worker>) -> PyResult<Cursor> {
        let fields = Vec::from_iter(self.columns.iter().map(|&at| self.table.fields[at].clone()));
        let mut slots = Slots::new(py, &fields, &self.columns, self.table.fields.len())?;
        let wanted = Vec::from_iter(slots.places.iter().map(Option::is_some));
        let (row, max_record) = (row_type(py, &fields)?, worker.task.max_record());
        let rows = self.table.rows(split, &wanted, max_record, &mut |at, value: &Value| {
            slots.put(py, at, value);
        });
        let mut rows = rows.in_task()?;
        Ok(tracked(split, worker, false, move |py| {
            let offset = rows.next(&mut |at, value: &Value| slots.put(py, at, value)).in_task()?;
            if let Some(error) = &slots.failure {
                return Err(error.clone_ref(py));
            }
            let objects = slots.objects.iter().map(|object| object.bind(py).clone());
            offset.map(|offset| Ok((offset, row.build(py, objects)?))).transpose()
        }))
    }
}

/// The objects of the row in the making. One that is not replaced goes into the next row too.
struct Slots {
    /// For each column of the table, its place in a row.
    places: Vec<Option<usize>>,
    cells: Vec<Cell>,
    objects: Vec<Py<PyAny>>,
    failure: Option<PyErr>,
}

impl Slots {
    fn new(py: Python, fields: &[Field], columns: &[usize], width: usize) -> PyResult<Self> {
        let mut places = vec![None; width];
        columns.iter().enumerate().for_each(|(place, &at)| places[at] = Some(place));
        let objects = fields.iter().map(|_| py.None()).collect();
        Ok(Self { places, cells: Cell::for_each(py, fields)?, objects, failure: None })
    }

    #[inline(always)]
    fn put(&mut self, py: Python, column: usize, value: &Value) {
        let Some(place) = self.places[column] else { return };
        match self.cells[place].object(py, value) {
            Ok(object) => std::mem::replace(&mut self.objects[place], object.unbind()).drop_ref(py),
            Err(error) => self.failure = Some(error),
        }
    }
}
