//! Python objects as the engine needs them: as bytes, hashed, ordered and weighed.

pub mod codec;
pub mod compact;
pub mod group;
pub mod hash;
pub mod order;
pub mod row;
pub mod weight;
pub mod witness;
pub mod writable;

use pyo3::exceptions::PyValueError;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};

pub type Object<'py> = Bound<'py, PyAny>;

/// The value of an `int`, if it fits.
#[inline(always)]
pub fn small_int(int: &Object) -> Option<i64> {
    let mut overflow = 0;
    // SAFETY: the object is alive. For an `int`, overflow is the only failure, and sets no error.
    let value = unsafe { ffi::PyLong_AsLongLongAndOverflow(int.as_ptr(), &mut overflow) };
    (overflow == 0).then_some(value)
}

/// The text that `bytes` hold, with U+FFFD for what is not UTF-8.
#[inline]
pub fn text<'py>(py: Python<'py>, bytes: &[u8]) -> PyResult<Object<'py>> {
    // SAFETY: the pointer and length are a slice's, and the result is a new reference or an error.
    unsafe {
        let text = ffi::PyUnicode_DecodeUTF8(
            bytes.as_ptr().cast(),
            bytes.len() as isize,
            c"replace".as_ptr(),
        );
        Bound::from_owned_ptr_or_err(py, text)
    }
}

/// The UTF-8 of an exact `str` that has no lone surrogates.
#[inline(always)]
pub fn utf8<'o>(object: &'o Object) -> Option<&'o [u8]> {
    object.cast_exact::<PyString>().ok()?.to_str().ok().map(str::as_bytes)
}

#[inline]
pub fn pair<'py>(first: Object<'py>, second: Object<'py>) -> PyResult<Object<'py>> {
    Ok(PyTuple::new(first.py(), [first, second])?.into_any())
}

/// `record[at]`.
#[inline(always)]
pub fn item<'py>(record: &Object<'py>, at: usize) -> PyResult<Object<'py>> {
    match record.cast_exact::<PyTuple>() {
        Ok(tuple) => tuple.get_item(at),
        Err(_) => record.get_item(at),
    }
}

/// `key, value = record`.
#[inline(always)]
pub fn unpair<'py>(record: &Object<'py>) -> PyResult<(Object<'py>, Object<'py>)> {
    match record.cast_exact::<PyTuple>() {
        Ok(tuple) if tuple.len() == 2 => Ok((tuple.get_item(0)?, tuple.get_item(1)?)),
        _ => unpair_iterable(record),
    }
}

#[cold]
fn unpair_iterable<'py>(record: &Object<'py>) -> PyResult<(Object<'py>, Object<'py>)> {
    let items: Vec<_> = record.try_iter()?.take(3).collect::<PyResult<_>>()?;
    match <[_; 2]>::try_from(items) {
        Ok([key, value]) => Ok((key, value)),
        Err(items) if items.len() > 2 => {
            Err(PyValueError::new_err("too many values to unpack (expected 2)"))
        }
        Err(items) => Err(PyValueError::new_err(format!(
            "not enough values to unpack (expected 2, got {})",
            items.len()
        ))),
    }
}
