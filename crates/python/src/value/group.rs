//! The values of one key.

use std::sync::Arc;

use firesteel_shuffle::{Records, Run, RunCursor};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyType};
use pyo3::{PyTraverseError, PyVisit};

use super::{Object, codec};
use crate::cursor::{PartitionIterator, from_fn};
use crate::error::EngineResult;

/// The values of one key. It has a length, and can be iterated again and again. A large one is
/// read from disk each time.
#[pyclass(frozen, generic, subclass, module = "firesteel.resultiterable")]
pub struct ResultIterable(pub Values);

pub enum Values {
    /// A list, or whatever a user made one from.
    Live(Py<PyAny>),
    Spilled(Arc<Run>),
}

impl Values {
    pub fn len(&self, py: Python) -> PyResult<usize> {
        match self {
            Self::Live(values) => values.bind(py).len(),
            Self::Spilled(run) => Ok(run.records() as usize),
        }
    }

    pub fn iter<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        match self {
            Self::Live(values) => Ok(values.bind(py).try_iter()?.into_any()),
            Self::Spilled(run) => {
                let mut values = RunCursor::new(run.partition(0));
                let cursor = from_fn(move |py| {
                    values
                        .advance()
                        .in_task()?
                        .then(|| codec::decode(py, values.record().1))
                        .transpose()
                });
                Ok(Bound::new(py, PartitionIterator::new(cursor))?.into_any())
            }
        }
    }

    pub fn into_object(self, py: Python<'_>) -> PyResult<Object<'_>> {
        Ok(Bound::new(py, ResultIterable(self))?.into_any())
    }
}

#[pymethods]
impl ResultIterable {
    #[new]
    fn new(data: Py<PyAny>) -> Self {
        Self(Values::Live(data))
    }

    /// All values in memory.
    #[getter]
    pub fn data<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        match &self.0 {
            Values::Live(values) => Ok(values.bind(py).clone()),
            spilled => py.get_type::<PyList>().call1((spilled.iter(py)?,)),
        }
    }

    /// PySpark's other name for the length.
    #[getter]
    fn maxindex(&self, py: Python) -> PyResult<usize> {
        self.0.len(py)
    }

    fn __len__(&self, py: Python) -> PyResult<usize> {
        self.0.len(py)
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.0.iter(py)
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> PyResult<(Bound<'py, PyType>, (Object<'py>,))> {
        Ok((this.get_type(), (this.get().data(this.py())?,)))
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        if let Values::Live(values) = &self.0 { visit.call(values) } else { Ok(()) }
    }
}
