//! Which keys are one, and where they go.

use std::num::NonZeroU64;

use firesteel_shuffle::ByHash;
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyString, PyTuple};

use super::{Object, codec, witness};
use crate::error::PythonResult;

/// The hash by which PySpark places a key: Python's, but the same for `None` in every process.
#[pyfunction]
pub fn portable_hash(x: &Object) -> PyResult<i64> {
    if x.is_exact_instance_of::<PyString>() {
        return Ok(x.hash()? as i64);
    }
    if let Ok(tuple) = x.cast::<PyTuple>() {
        let mut hash: i64 = 0x34_5678;
        for item in tuple.iter_borrowed() {
            hash = (hash ^ portable_hash(&item)?).wrapping_mul(1_000_003) & i64::MAX;
        }
        return Ok(hash ^ tuple.len() as i64);
    }
    // Python hashes each NaN by its address, which would make groups depend on partitioning.
    let is_nan = x.cast::<PyFloat>().is_ok_and(|float| float.value().is_nan());
    if x.is_none() || is_nan {
        return Ok(0);
    }
    let hash = x.hash()? as i64;
    witness::note(x, hash).map(|()| hash)
}

/// Spreads a portable hash over all bits. That of a small `int` is the number itself.
#[inline(always)]
pub fn mixed(hash: i64) -> NonZeroU64 {
    let product = u128::from(hash as u64 ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
    NonZeroU64::MIN | (product as u64 ^ (product >> 64) as u64)
}

/// Python's equality, under which keys with a NaN in the same place are equal too.
pub fn equal(a: &Object, b: &Object) -> PyResult<bool> {
    if a.is(b) || a.eq(b)? {
        return Ok(true);
    }
    let (mut first, mut second) = (Vec::new(), Vec::new());
    codec::encode(a, &mut first)?;
    codec::encode(b, &mut second)?;
    Ok(first == second)
}

/// The collector's policy for Python keys.
pub fn policy() -> ByHash {
    ByHash::new(|a, b| {
        Python::attach(|py| codec::decode(py, a)?.eq(codec::decode(py, b)?)).for_engine()
    })
}
