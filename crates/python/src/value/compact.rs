//! Keys and states in the fold's table.
//!
//! They are kept in the table's slot where they can be. Comparing or adding them then costs no
//! second trip to memory, and the objects themselves are freed while they are still in the cache.

use firesteel::Text;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt, PyString, PyTuple};

use super::{Object, codec, small_int, text, utf8, weight};

/// What a [`Text`] holds without a buffer.
const INLINE: usize = 15;

/// Two keys of the first three kinds are equal only if they are of one kind, with the same bytes.
pub enum Key {
    Int(i64),
    Str(Text),
    /// The encoding of a tuple of strings and integers.
    Tuple(Text),
    Object(Py<PyAny>),
}

impl Key {
    #[inline(always)]
    pub fn of(object: Object, scratch: &mut Vec<u8>) -> Self {
        if let Some(text) = utf8(&object) {
            Self::Str(Text::new(text))
        } else if let Some(int) = exact_int(&object) {
            Self::Int(int)
        } else if encode_plain_tuple(&object, scratch) {
            Self::Tuple(Text::new(scratch))
        } else {
            Self::Object(object.unbind())
        }
    }

    /// Whether the two are equal, if that can be told without Python.
    #[inline(always)]
    pub fn plainly_equal(&self, other: &Self) -> Option<bool> {
        match (self, other) {
            (Self::Str(a), Self::Str(b)) | (Self::Tuple(a), Self::Tuple(b)) => Some(a == b),
            (Self::Int(a), Self::Int(b)) => Some(a == b),
            _ => None,
        }
    }

    pub fn to_object<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        match self {
            Self::Int(int) => int.into_bound_py_any(py),
            Self::Str(bytes) => text(py, bytes),
            Self::Tuple(encoded) => codec::decode(py, encoded),
            Self::Object(object) => Ok(object.bind(py).clone()),
        }
    }

    #[inline]
    pub fn encode(&self, py: Python, out: &mut Vec<u8>) -> PyResult<()> {
        match self {
            Self::Int(int) => codec::encode_int(*int, out),
            Self::Str(text) => codec::encode_str(text, out),
            Self::Tuple(encoded) => out.extend_from_slice(encoded),
            Self::Object(object) => codec::encode(object.bind(py), out)?,
        }
        Ok(())
    }

    #[inline(always)]
    pub fn heap(&self, py: Python) -> usize {
        match self {
            Self::Str(text) | Self::Tuple(text) if text.len() > INLINE => 2 * text.len() + 48,
            Self::Object(object) => weight::of(object.bind(py)),
            _ => 0,
        }
    }
}

/// A value, or what has been folded so far.
pub enum Value {
    Int(i64),
    Float(f64),
    Object(Py<PyAny>),
}

impl Value {
    #[inline(always)]
    pub fn of(object: Object) -> Self {
        match (exact_int(&object), object.cast_exact::<PyFloat>()) {
            (Some(int), _) => Self::Int(int),
            (_, Ok(float)) => Self::Float(float.value()),
            _ => Self::Object(object.unbind()),
        }
    }

    /// Whether its maker cannot change it any more.
    #[inline(always)]
    pub fn is_immutable(&self, py: Python) -> bool {
        if let Self::Object(object) = self { is_immutable(object.bind(py)) } else { true }
    }

    #[inline]
    pub fn into_object(self, py: Python<'_>) -> PyResult<Object<'_>> {
        match self {
            Self::Int(int) => int.into_bound_py_any(py),
            Self::Float(float) => float.into_bound_py_any(py),
            Self::Object(object) => Ok(object.into_bound(py)),
        }
    }

    #[inline]
    pub fn encode(&self, py: Python, out: &mut Vec<u8>) -> PyResult<()> {
        match self {
            Self::Int(int) => codec::encode_int(*int, out),
            Self::Float(float) => codec::encode_float(*float, out),
            Self::Object(object) => codec::encode(object.bind(py), out)?,
        }
        Ok(())
    }

    #[inline(always)]
    pub fn heap(&self, py: Python) -> usize {
        match self {
            Self::Object(object) if !object.is_none(py) => weight::of(object.bind(py)),
            _ => 0,
        }
    }
}

#[inline(always)]
fn exact_int(object: &Object) -> Option<i64> {
    object.is_exact_instance_of::<PyInt>().then(|| small_int(object))?
}

/// Any other tuple could be equal to one with another encoding.
fn encode_plain_tuple(object: &Object, out: &mut Vec<u8>) -> bool {
    let is_plain = |item: &Object| utf8(item).is_some() || exact_int(item).is_some();
    out.clear();
    object
        .cast_exact::<PyTuple>()
        .is_ok_and(|tuple| tuple.iter_borrowed().all(|item| is_plain(&item)))
        && codec::encode(object, out).is_ok()
}

fn is_immutable(value: &Object) -> bool {
    value.is_none()
        || value.is_exact_instance_of::<PyInt>()
        || value.is_exact_instance_of::<PyFloat>()
        || value.is_exact_instance_of::<PyString>()
        || value
            .cast_exact::<PyTuple>()
            .is_ok_and(|tuple| tuple.iter_borrowed().all(|item| is_immutable(&item)))
}
