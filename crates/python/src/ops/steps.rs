//! The user's narrow functions, in one chain.

use std::rc::Rc;

use firesteel_engine::{Plan, Planned, Shared};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyList, PyTuple};
use serde::{Deserialize, Serialize};

use super::{Graph, Op};
use crate::cursor::{Cursor, from_fn};
use crate::error::EngineResult;
use crate::function::{Function, call2};
use crate::shortcut::Unary;
use crate::value::{Object, item, pair, unpair};
use crate::worker::Worker;

/// Applies a pickled list of `(kind, function)` to each partition of `parent`.
#[pyfunction]
pub fn steps(py: Python, parent: &Graph, steps: Function, barrier: bool) -> PyResult<Graph> {
    let gang = barrier.then(|| parent.node.partitions().clone());
    let plan = move |_: &_, parents: &[_]| Ok(Plan { barrier, ..Plan::same(parents) });
    Graph::new(
        parent.context.bind(py),
        "map",
        vec![parent.as_parent()],
        plan,
        Steps { parent: parent.op.clone(), steps, gang },
    )
}

#[derive(Serialize, Deserialize)]
struct Steps {
    parent: Shared<dyn Op>,
    steps: Function,
    /// How many tasks there are, in a barrier stage.
    gang: Option<Planned<u32>>,
}

impl Op for Steps {
    fn open(&self, py: Python, partition: u32, worker: &Rc<Worker>) -> PyResult<Cursor> {
        if let Some(gang) = &self.gang {
            py.import("firesteel._worker")?.call_method1("join_gang", (*gang.get(),))?;
        }
        let mut records = self.parent.open(py, partition, worker)?;
        // A collection that one `mapPartitions` returns reaches the next as it is, as in PySpark.
        let mut collection = None;
        for step in self.steps.load(py)?.try_iter()? {
            let (kind, f): (String, Py<PyAny>) = step?.extract()?;
            let (given, unary) = (collection.take(), Unary::new(f.bind(py))?);
            records = match &*kind {
                "same" => records,
                "map" => map(records, move |record| unary.call(&record)),
                "keys" => map(records, |record| item(&record, 0)),
                "values" => map(records, |record| item(&record, 1)),
                "asPairs" => map(records, as_pair),
                "keyBy" => map(records, move |record| pair(unary.call(&record)?, record)),
                "mapValues" => map(records, move |record| {
                    pair(item(&record, 0)?, unary.call(&item(&record, 1)?)?)
                }),
                "filter" => filter(records, unary),
                "flatMap" => flat_map(records, unary, false, worker),
                "flatMapValues" => flat_map(records, unary, true, worker),
                _ => {
                    let input = match given {
                        Some(collection) => collection,
                        None => worker.iterator(py, records)?.into_any(),
                    };
                    let index = partition.into_pyobject(py)?.into_any();
                    let result = call2(f.bind(py), &index, &input)?;
                    collection = (!result.is_instance_of::<PyIterator>()).then(|| result.clone());
                    items_of(result, worker)?
                }
            };
        }
        Ok(records)
    }
}

/// A plain tuple in place of any other record with two items.
fn as_pair(record: Object) -> PyResult<Object> {
    if record.is_exact_instance_of::<PyTuple>() || !record.len().is_ok_and(|len| len == 2) {
        return Ok(record);
    }
    let (key, value) = unpair(&record)?;
    pair(key, value)
}

fn map(mut records: Cursor, f: impl Fn(Object) -> PyResult<Object> + 'static) -> Cursor {
    from_fn(move |py| records(py)?.map(&f).transpose())
}

fn filter(mut records: Cursor, f: Unary) -> Cursor {
    from_fn(move |py| {
        while let Some(record) = records(py)? {
            if f.call(&record)?.is_truthy()? {
                return Ok(Some(record));
            }
        }
        Ok(None)
    })
}

/// What a function returned, as it is iterated.
enum Items {
    /// The usual case, which needs no iterator object.
    List(Py<PyList>, usize),
    Iterator(Py<PyIterator>),
}

impl Items {
    #[inline]
    fn of(iterable: Object) -> PyResult<Self> {
        Ok(match iterable.cast_into_exact::<PyList>() {
            Ok(list) => Self::List(list.unbind(), 0),
            Err(other) => Self::Iterator(other.into_inner().try_iter()?.unbind()),
        })
    }

    #[inline(always)]
    fn next<'py>(&mut self, py: Python<'py>) -> PyResult<Option<Object<'py>>> {
        match self {
            Self::List(list, taken) => {
                *taken += 1;
                (*taken <= list.bind(py).len())
                    .then(|| list.bind(py).get_item(*taken - 1))
                    .transpose()
            }
            Self::Iterator(items) => items.bind(py).clone().next().transpose(),
        }
    }
}

fn flat_map(mut records: Cursor, f: Unary, by_value: bool, worker: &Rc<Worker>) -> Cursor {
    let worker = worker.clone();
    // The items of one record, and its key if they are values.
    let mut current: Option<(Option<Py<PyAny>>, Items)> = None;
    from_fn(move |py| {
        loop {
            if let Some((key, items)) = &mut current
                && let Some(item) = items.next(py)?
            {
                worker.task.workspace().cancel.check().in_task()?;
                return Ok(Some(match key {
                    Some(key) => pair(key.bind(py).clone(), item)?,
                    None => item,
                }));
            }
            current = None;
            let Some(record) = records(py)? else { return Ok(None) };
            let (key, argument) = if by_value {
                (Some(item(&record, 0)?.unbind()), item(&record, 1)?)
            } else {
                (None, record)
            };
            current = Some((key, Items::of(f.call(&argument)?)?));
        }
    })
}

/// The cursor over what a `mapPartitions` function returned.
fn items_of(result: Object, worker: &Rc<Worker>) -> PyResult<Cursor> {
    // These two end early if their function raises StopIteration, but give themselves away by going on.
    let builtins = result.py().import("builtins")?;
    let may_resume = result.get_type().is(builtins.getattr("map")?)
        || result.get_type().is(builtins.getattr("filter")?);
    let (mut items, worker) = (Items::of(result)?, worker.clone());
    Ok(from_fn(move |py| {
        worker.task.workspace().cancel.check().in_task()?;
        match items.next(py)? {
            None if may_resume && items.next(py)?.is_some() => {
                Err(PyRuntimeError::new_err("a function raised StopIteration in mid-partition"))
            }
            next => Ok(next),
        }
    }))
}
