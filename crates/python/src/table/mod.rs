//! Tables as frames. The formats are in `firesteel-table`; here their values become objects.

#[cfg(feature = "parquet")]
pub mod arrow;
mod objects;
pub mod read;
mod schema;
pub mod write;

use pyo3::import_exception;
use pyo3::prelude::*;
use serde::de::DeserializeOwned;

import_exception!(firesteel.errors, AnalysisException);

/// Options, which the package hands over as JSON.
fn from_json<T: DeserializeOwned>(json: &str) -> PyResult<T> {
    serde_json::from_str(json).map_err(refusal)
}

/// What Spark raises for a mistake that shows before any row is read or written.
fn refusal(why: impl ToString) -> PyErr {
    AnalysisException::new_err(why.to_string())
}
