//! On a cluster, has `firesteel._witness` check the hashes of keys that are not of built-in types.

use std::cell::RefCell;
use std::collections::HashSet;

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyFloat, PyInt};

use super::Object;

/// With more distinct keys than this, some are checked twice.
const MOST_REMEMBERED: usize = 1 << 20;

thread_local! {
    /// The hashes that the running task has passed on, if they need checking.
    static NOTED: RefCell<Option<HashSet<i64>>> = const { RefCell::new(None) };
}

pub fn begin_task(is_on_a_cluster: bool) {
    NOTED.set(is_on_a_cluster.then(HashSet::new));
}

#[inline]
pub fn note(key: &Object, hash: i64) -> PyResult<()> {
    let is_plain = key.is_exact_instance_of::<PyInt>()
        || key.is_exact_instance_of::<PyFloat>()
        || key.is_exact_instance_of::<PyBytes>()
        || key.is_exact_instance_of::<PyBool>();
    if is_plain { Ok(()) } else { note_other(key, hash) }
}

#[cold]
fn note_other(key: &Object, hash: i64) -> PyResult<()> {
    let is_new = |noted: &mut HashSet<_>| {
        if noted.len() >= MOST_REMEMBERED {
            noted.clear();
        }
        noted.insert(hash)
    };
    if NOTED.with_borrow_mut(|noted| noted.as_mut().is_some_and(is_new)) {
        key.py().import("firesteel._witness")?.call_method1("note", (key, hash))?;
    }
    Ok(())
}

/// Fails if a key of a task that would have `succeeded` has an unstable hash.
pub fn end_task(py: Python, succeeded: bool) -> PyResult<()> {
    if NOTED.take().is_some_and(|noted| !noted.is_empty()) {
        py.import("firesteel._witness")?.call_method0(if succeeded {
            "check"
        } else {
            "forget"
        })?;
    }
    Ok(())
}
