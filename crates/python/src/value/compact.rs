//! Keys and states in the fold's table.

use firesteel::Text;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyInt;

use super::{Object, codec, small_int, text, utf8, weight};

/// The longest text that is kept in the slot.
const SHORT: usize = 15;

/// An object that is kept in the table's slot where it can be. Comparing or adding it then costs no
/// second trip to memory, and the object itself is freed while it is still in the cache.
pub enum Compact {
    Int(i64),
    Str(Text),
    Object(Py<PyAny>),
}

impl Compact {
    #[inline(always)]
    pub fn key(object: Object) -> Self {
        match utf8(&object) {
            Some(text) if text.len() <= SHORT => Self::Str(Text::new(text)),
            _ => Self::value(object),
        }
    }

    #[inline(always)]
    pub fn value(object: Object) -> Self {
        match object.is_exact_instance_of::<PyInt>().then(|| small_int(&object)) {
            Some(Some(int)) => Self::Int(int),
            _ => Self::Object(object.unbind()),
        }
    }

    #[inline]
    pub fn to_object<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        match self {
            Self::Int(int) => int.into_bound_py_any(py),
            Self::Str(bytes) => text(py, bytes),
            Self::Object(object) => Ok(object.bind(py).clone()),
        }
    }

    #[inline]
    pub fn into_object(self, py: Python<'_>) -> PyResult<Object<'_>> {
        match self {
            Self::Object(object) => Ok(object.into_bound(py)),
            compact => compact.to_object(py),
        }
    }

    #[inline]
    pub fn encode(&self, py: Python, out: &mut Vec<u8>) -> PyResult<()> {
        match self {
            Self::Int(int) => codec::encode_int(*int, out),
            Self::Str(text) => codec::encode_str(text, out),
            Self::Object(object) => codec::encode(object.bind(py), out)?,
        }
        Ok(())
    }

    #[inline(always)]
    pub fn heap(&self, py: Python) -> usize {
        if let Self::Object(object) = self { weight::of(object.bind(py)) } else { 0 }
    }
}
