//! Errors between Python and the engine.
//!
//! In a worker a Python exception stays itself while it passes from step to step, where the user's
//! code may catch it. It becomes text only when it ends the task.

use firesteel_base::{Error, ErrorKind, Result};
use pyo3::exceptions::PyBaseException;
use pyo3::prelude::*;
use pyo3::{create_exception, import_exception};

create_exception!(
    firesteel,
    TaskInterrupted,
    PyBaseException,
    "An error of the engine on its way through a task's Python code, which is not to catch it."
);

import_exception!(firesteel.errors, Py4JJavaError);
import_exception!(firesteel.errors, PythonException);

#[pyclass(frozen)]
struct Carried(Error);

/// Converts the engine's errors, in a task or on the driver.
pub trait EngineResult<T> {
    fn in_task(self) -> PyResult<T>;
    fn on_driver(self) -> PyResult<T>;
}

impl<T> EngineResult<T> for Result<T> {
    #[inline(always)]
    fn in_task(self) -> PyResult<T> {
        self.map_err(interrupt)
    }

    fn on_driver(self) -> PyResult<T> {
        self.map_err(|error| match error.kind() {
            ErrorKind::User => PythonException::new_err(error.to_string()),
            _ => Py4JJavaError::new_err(error.to_string()),
        })
    }
}

#[cold]
pub fn interrupt(error: Error) -> PyErr {
    TaskInterrupted::new_err((Carried(error),))
}

/// Converts Python's errors.
pub trait PythonResult<T> {
    fn for_engine(self) -> Result<T>;
}

impl<T> PythonResult<T> for PyResult<T> {
    #[inline(always)]
    fn for_engine(self) -> Result<T> {
        self.map_err(describe)
    }
}

#[cold]
fn describe(error: PyErr) -> Error {
    Python::attach(|py| {
        let exception = error.clone_ref(py).into_value(py).into_bound(py);
        if error.is_instance_of::<TaskInterrupted>(py)
            && let Ok((carried,)) =
                exception.getattr("args").and_then(|args| args.extract::<(Bound<Carried>,)>())
        {
            return carried.get().0.clone();
        }
        let traceback = (py.import("firesteel._worker"))
            .and_then(|worker| worker.call_method1("describe", (exception,))?.extract::<String>());
        Error::new(ErrorKind::User, traceback.unwrap_or_else(|_| error.to_string()))
    })
}
