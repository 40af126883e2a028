//! Sort keys: as bytes that sort as Python would sort the objects, or else compared by Python.

use std::cmp::Ordering;

use firesteel::SortKey;
use firesteel_base::Result;
use firesteel_shuffle::{KeyPolicy, Order};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyBytes, PyFloat, PyInt, PyList, PyString, PyTuple};
use serde::{Deserialize, Serialize};

use super::{Object, codec, small_int, utf8};
use crate::error::PythonResult;

const DEEPEST: u32 = 16;

/// The types that have been seen at each place in a sort's keys.
///
/// While they agree, any two keys can be compared and their bytes need no type tags. If they do
/// not, Python has to compare, and raises its own error where that is not possible.
#[derive(Default, Serialize, Deserialize)]
pub struct Shape {
    kind: Option<Kind>,
    parts: Vec<Shape>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Kind {
    Number,
    Str,
    Bytes,
    Tuple,
    List,
    /// A type that the package knows a stand-in for, such as `datetime`.
    StandIn(u8),
}

impl Shape {
    /// Appends the bytes that `key` sorts by. Gives false if Python has to compare it.
    #[inline]
    pub fn encode(&mut self, key: &Object, ascending: bool, out: &mut Vec<u8>) -> PyResult<bool> {
        // Nothing follows, so no end needs marking.
        if ascending && let Some(text) = utf8(key) {
            out.extend_from_slice(text);
            return Ok(self.admit(Kind::Str));
        }
        let encoded = self.encode_part(key, DEEPEST, out)?;
        if !ascending {
            out.iter_mut().for_each(|byte| *byte = !*byte);
        }
        Ok(encoded)
    }

    /// Takes in what another task has seen. Gives false if the two disagree.
    pub fn merge(&mut self, other: &Self) -> bool {
        other.kind.is_none_or(|kind| self.admit(kind))
            && other.parts.iter().enumerate().all(|(at, part)| self.part(at).merge(part))
    }

    #[inline]
    fn admit(&mut self, kind: Kind) -> bool {
        *self.kind.get_or_insert(kind) == kind
    }

    fn part(&mut self, at: usize) -> &mut Self {
        if at == self.parts.len() {
            self.parts.push(Self::default());
        }
        &mut self.parts[at]
    }

    fn encode_part(&mut self, key: &Object, depth: u32, out: &mut Vec<u8>) -> PyResult<bool> {
        if key.is_exact_instance_of::<PyInt>() || key.is_exact_instance_of::<PyBool>() {
            let Some(int) = small_int(key) else { return Ok(false) };
            // The nearest float, and what is left over, so that ints and floats compare exactly.
            (int as f64, (i128::from(int) - int as f64 as i128) as i16).write_sort_key(out);
            Ok(self.admit(Kind::Number))
        } else if let Ok(float) = key.cast_exact::<PyFloat>() {
            // Adding zero makes -0.0 equal to 0.0. NaN comes last.
            (if float.value().is_nan() { f64::NAN } else { float.value() + 0.0 }, 0i16)
                .write_sort_key(out);
            Ok(self.admit(Kind::Number))
        } else if let Ok(text) = key.cast_exact::<PyString>() {
            Ok(text.to_str().map(|text| text.write_sort_key(out)).is_ok() && self.admit(Kind::Str))
        } else if let Ok(bytes) = key.cast_exact::<PyBytes>() {
            bytes.as_bytes().write_sort_key(out);
            Ok(self.admit(Kind::Bytes))
        } else if depth == 0 {
            Ok(false)
        } else if let Ok(tuple) = key.cast_exact::<PyTuple>() {
            Ok(self.admit(Kind::Tuple) && self.encode_items(tuple.iter(), depth, out)?)
        } else if let Ok(list) = key.cast_exact::<PyList>() {
            Ok(self.admit(Kind::List) && self.encode_items(list.iter(), depth, out)?)
        } else {
            self.encode_stand_in(key, depth, out)
        }
    }

    fn encode_items<'py>(
        &mut self,
        items: impl Iterator<Item = Object<'py>>,
        depth: u32,
        out: &mut Vec<u8>,
    ) -> PyResult<bool> {
        for (at, item) in items.enumerate() {
            out.push(1);
            if !self.part(at).encode_part(&item, depth - 1, out)? {
                return Ok(false);
            }
        }
        out.push(0);
        Ok(true)
    }

    fn encode_stand_in(&mut self, key: &Object, depth: u32, out: &mut Vec<u8>) -> PyResult<bool> {
        static STAND_IN: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        match STAND_IN
            .import(key.py(), "firesteel._ordering", "stand_in")?
            .call1((key,))?
            .extract()?
        {
            None::<(u8, Object)> => Ok(false),
            // It compares with built-in values, as a named tuple or a NumPy float does.
            Some((0, plain)) => {
                Ok(!plain.is_instance_of::<PyString>()
                    && self.encode_part(&plain, depth - 1, out)?)
            }
            Some((family, plain)) => Ok(self.admit(Kind::StandIn(family))
                && self.part(0).encode_part(&plain, depth - 1, out)?),
        }
    }
}

/// Decodes two keys and asks Python, which needs only `<`.
#[derive(Clone, Copy)]
pub struct ByPython {
    pub ascending: bool,
}

impl KeyPolicy for ByPython {
    const ORDER: Order = Order::Custom;

    fn compare(&self, a: &[u8], b: &[u8]) -> Result<Ordering> {
        let order = Python::attach(|py| {
            let (a, b) = (codec::decode(py, a)?, codec::decode(py, b)?);
            let is_nan =
                |key: &Object| key.cast::<PyFloat>().is_ok_and(|float| float.value().is_nan());
            Ok(b.lt(&a)?.cmp(&a.lt(&b)?).then(is_nan(&a).cmp(&is_nan(&b))))
        });
        order.map(|order| if self.ascending { order } else { order.reverse() }).for_engine()
    }
}
