//! A partition's records as live objects. They are pulled one at a time, so `take` is as lazy as
//! in PySpark, and each step sees a record before its maker can change it again.

use std::cell::RefCell;
use std::rc::Rc;

use firesteel_shuffle::Records;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::error::EngineResult;
use crate::value::{Object, codec};
use crate::worker::Worker;

/// Gives the next record. After the last one it is not asked again.
pub type Cursor = Box<dyn for<'py> FnMut(Python<'py>) -> PyResult<Option<Object<'py>>>>;

pub fn from_fn(
    next: impl for<'py> FnMut(Python<'py>) -> PyResult<Option<Object<'py>>> + 'static,
) -> Cursor {
    Box::new(next)
}

/// The items of the cursors that `next_part` opens, one after another.
pub fn chain(mut next_part: impl FnMut(Python) -> PyResult<Option<Cursor>> + 'static) -> Cursor {
    let mut part: Option<Cursor> = None;
    from_fn(move |py| {
        loop {
            if let Some(part) = &mut part
                && let found @ Some(_) = part(py)?
            {
                return Ok(found);
            }
            part = None;
            let Some(next) = next_part(py)? else { return Ok(None) };
            part = Some(next);
        }
    })
}

/// The cursor over records that are encoded whole as values.
pub fn decode_values(mut records: impl Records + 'static, worker: &Rc<Worker>) -> Cursor {
    let worker = worker.clone();
    from_fn(move |py| {
        worker
            .task
            .next_record(&mut records)
            .in_task()?
            .map(|(_, value)| codec::decode(py, value))
            .transpose()
    })
}

/// A cursor as a Python iterator, for `mapPartitions`.
#[pyclass(frozen)]
pub struct PartitionIterator(RefCell<Option<Cursor>>);

// SAFETY: users hand these to helper threads. Every use holds the interpreter lock, which the
// task's own thread holds too whenever it touches what the cursor shares with it.
unsafe impl Send for PartitionIterator {}
// SAFETY: as above.
unsafe impl Sync for PartitionIterator {}

impl PartitionIterator {
    pub fn new(cursor: Cursor) -> Self {
        Self(RefCell::new(Some(cursor)))
    }

    /// Lets go of the task. Gives false if a thread is still inside.
    pub fn close(&self) -> bool {
        self.0.try_borrow_mut().map(|mut cursor| cursor.take()).is_ok()
    }
}

#[pymethods]
impl PartitionIterator {
    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__<'py>(&self, py: Python<'py>) -> PyResult<Option<Object<'py>>> {
        let busy = |_| PyValueError::new_err("a partition's iterator is already executing");
        let mut cursor = self.0.try_borrow_mut().map_err(busy)?;
        let next = cursor.as_mut().map_or(Ok(None), |cursor| cursor(py))?;
        if next.is_none() {
            *cursor = None;
        }
        Ok(next)
    }
}
