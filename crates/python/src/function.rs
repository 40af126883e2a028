//! The user's functions and broadcast values, on their way to the workers.

use std::ptr::null_mut;
use std::sync::OnceLock;

use firesteel_engine::Shared;
use pyo3::exceptions::{PyRuntimeError, PyStopIteration};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::value::Object;

/// A broadcast value up to this size is unpickled for each task, so that no change to it can leak.
const COPIED_FOR_EACH_TASK: usize = 64 << 10;

/// Pickled bytes that each worker is sent once.
#[pyclass(frozen, from_py_object)]
#[derive(Clone, Serialize, Deserialize)]
pub struct Blob(Shared<Pickled>);

#[derive(Serialize, Deserialize)]
struct Pickled {
    bytes: ByteBuf,
    #[serde(skip)]
    value: OnceLock<Py<PyAny>>,
}

#[pymethods]
impl Blob {
    #[new]
    fn new(bytes: &[u8]) -> Self {
        Self(Shared::new(Pickled { bytes: bytes.to_vec().into(), value: OnceLock::new() }))
    }

    /// The value.
    fn load<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let Pickled { bytes, value } = &*self.0;
        if let Some(value) = value.get() {
            return Ok(value.bind(py).clone());
        }
        let loaded = py.import("pickle")?.call_method1("loads", (PyBytes::new(py, bytes),))?;
        if bytes.len() > COPIED_FOR_EACH_TASK {
            value.get_or_init(|| loaded.clone().unbind());
        }
        Ok(loaded)
    }
}

/// Pickled functions, and the broadcasts that they refer to. Each task gets a fresh copy.
#[pyclass(frozen, from_py_object)]
#[derive(Clone, Serialize, Deserialize)]
pub struct Function {
    pickled: ByteBuf,
    broadcasts: Vec<(u64, Blob)>,
}

#[pymethods]
impl Function {
    #[new]
    fn new(pickled: &[u8], broadcasts: Vec<(u64, Blob)>) -> Self {
        Self { pickled: pickled.to_vec().into(), broadcasts }
    }
}

impl Function {
    pub fn load<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let arguments = (PyBytes::new(py, &self.pickled), self.broadcasts.clone());
        py.import("firesteel._pickling")?.call_method1("load_function", arguments)
    }
}

/// `function(a)`.
#[inline(always)]
pub fn call<'py>(function: &Object<'py>, a: &Object<'py>) -> PyResult<Object<'py>> {
    call_with(function, a.as_ptr(), null_mut())
}

/// `function(a, b)`.
#[inline(always)]
pub fn call2<'py>(
    function: &Object<'py>,
    a: &Object<'py>,
    b: &Object<'py>,
) -> PyResult<Object<'py>> {
    call_with(function, a.as_ptr(), b.as_ptr())
}

#[inline(always)]
fn call_with<'py>(
    function: &Object<'py>,
    a: *mut ffi::PyObject,
    b: *mut ffi::PyObject,
) -> PyResult<Object<'py>> {
    let py = function.py();
    // SAFETY: the objects are alive and the list ends in null. Of the stable ABI's calls, only this
    // one makes no tuple of the arguments.
    unsafe {
        let result =
            ffi::PyObject_CallFunctionObjArgs(function.as_ptr(), a, b, null_mut::<ffi::PyObject>());
        Bound::from_owned_ptr_or_err(py, result).map_err(|error| never_stop_iteration(py, error))
    }
}

/// A loop further up would take it for the end of the partition, and silently lose the rest.
#[cold]
fn never_stop_iteration(py: Python, error: PyErr) -> PyErr {
    if !error.is_instance_of::<PyStopIteration>(py) {
        return error;
    }
    let replacement = PyRuntimeError::new_err("a function raised StopIteration");
    replacement.set_cause(py, Some(error));
    replacement
}
