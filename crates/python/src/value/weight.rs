//! Estimates the memory that an object takes.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyInt, PyList, PySet, PyString, PyTuple};

use super::Object;
use super::group::{ResultIterable, Values};

const NUMBER: usize = 32;
const HEADER: usize = 64;
/// Of a larger collection, so many items stand for all.
const SAMPLED: usize = 8;
const DEEPEST: u32 = 4;

#[inline]
pub fn of(object: &Object) -> usize {
    within(object, DEEPEST).unwrap_or(HEADER)
}

fn within(object: &Object, depth: u32) -> PyResult<usize> {
    if object.is_exact_instance_of::<PyInt>() || object.is_exact_instance_of::<PyFloat>() {
        Ok(NUMBER)
    } else if object.is_exact_instance_of::<PyString>() {
        Ok(HEADER + object.len()?)
    } else if depth == 0 || object.is_none() {
        Ok(8)
    } else if let Ok(tuple) = object.cast::<PyTuple>() {
        items(tuple.iter(), tuple.len(), 8, depth)
    } else if let Ok(list) = object.cast::<PyList>() {
        items(list.iter(), list.len(), 10, depth)
    } else if let Ok(dict) = object.cast::<PyDict>() {
        items(dict.iter().flat_map(<[_; 2]>::from), 2 * dict.len(), 24, depth)
    } else if let Ok(set) = object.cast::<PySet>() {
        items(set.iter(), set.len(), 48, depth)
    } else if let Ok(ResultIterable(Values::Live(values))) =
        object.cast::<ResultIterable>().map(Bound::get)
    {
        within(values.bind(object.py()), depth - 1)
    } else {
        let py = object.py();
        // A view of a NumPy array owns no data by its own account, but keeps it alive.
        let size = object
            .getattr(intern!(py, "nbytes"))
            .or_else(|_| object.call_method0(intern!(py, "__sizeof__")));
        let fields = object
            .getattr(intern!(py, "__dict__"))
            .map_or(Ok(0), |fields| within(&fields, depth - 1))?;
        Ok(HEADER + size?.extract::<usize>()? + fields)
    }
}

fn items<'py>(
    items: impl Iterator<Item = Object<'py>>,
    count: usize,
    slot: usize,
    depth: u32,
) -> PyResult<usize> {
    let sample: usize =
        items.take(SAMPLED).map(|item| within(&item, depth - 1)).sum::<PyResult<_>>()?;
    Ok(HEADER + count * slot + sample * count / count.clamp(1, SAMPLED))
}
