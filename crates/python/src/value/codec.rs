//! Objects as bytes. The common built-in types are encoded here, and all others by pickle.

use firesteel_base::vint;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyTuple};

use super::group::{ResultIterable, Values};
use super::row::{self, RowType};
use super::{Object, small_int, text, utf8};

const NONE: u8 = 0;
const FALSE: u8 = 1;
const TRUE: u8 = 2;
const INT: u8 = 3;
const FLOAT: u8 = 4;
const STR: u8 = 5;
const BYTES: u8 = 6;
const TUPLE: u8 = 7;
const LIST: u8 = 8;
const DICT: u8 = 9;
const GROUP: u8 = 10;
const ROW: u8 = 11;
const PICKLE: u8 = 12;

/// Anything deeper may contain itself, and is left to pickle.
const DEEPEST: u32 = 24;

/// Appends the encoding of `object`.
#[inline]
pub fn encode(object: &Object, out: &mut Vec<u8>) -> PyResult<()> {
    let start = out.len();
    if !encode_within(object, DEEPEST, out)? {
        out.truncate(start);
        encode_pickle(object, out)?;
    }
    Ok(())
}

#[inline]
pub fn encode_int(int: i64, out: &mut Vec<u8>) {
    tagged(INT, int, out);
}

#[inline]
pub fn encode_float(float: f64, out: &mut Vec<u8>) {
    out.push(FLOAT);
    out.extend_from_slice(&float.to_le_bytes());
}

#[inline]
pub fn encode_str(utf8: &[u8], out: &mut Vec<u8>) {
    sized(STR, utf8, out);
}

#[inline(always)]
fn tagged(tag: u8, number: i64, out: &mut Vec<u8>) {
    out.push(tag);
    vint::write(number, out);
}

#[inline(always)]
fn sized(tag: u8, bytes: &[u8], out: &mut Vec<u8>) {
    tagged(tag, bytes.len() as i64, out);
    out.extend_from_slice(bytes);
}

/// Gives false if the object is nested deeper than `depth`.
fn encode_within(object: &Object, depth: u32, out: &mut Vec<u8>) -> PyResult<bool> {
    if let Some(text) = utf8(object) {
        encode_str(text, out);
    } else if object.is_exact_instance_of::<PyInt>()
        && let Some(int) = small_int(object)
    {
        encode_int(int, out);
    } else if let Ok(float) = object.cast_exact::<PyFloat>() {
        encode_float(float.value(), out);
    } else if let Ok(tuple) = object.cast_exact::<PyTuple>() {
        tagged(TUPLE, tuple.len() as i64, out);
        return encode_all(tuple.iter(), depth, out);
    } else if let Ok(list) = object.cast_exact::<PyList>() {
        tagged(LIST, list.len() as i64, out);
        return encode_all(list.iter(), depth, out);
    } else if object.is_none() {
        out.push(NONE);
    } else if let Ok(flag) = object.cast_exact::<PyBool>() {
        out.push(if flag.is_true() { TRUE } else { FALSE });
    } else if let Ok(bytes) = object.cast_exact::<PyBytes>() {
        sized(BYTES, bytes.as_bytes(), out);
    } else if let Ok(dict) = object.cast_exact::<PyDict>() {
        tagged(DICT, dict.len() as i64, out);
        return encode_all(dict.iter().flat_map(<[_; 2]>::from), depth, out);
    } else if let Ok(group) = object.cast_exact::<ResultIterable>() {
        out.push(GROUP);
        return encode_all([group.get().data(object.py())?].into_iter(), depth, out);
    } else if let Ok(tuple) = object.cast::<PyTuple>()
        && row::encode_names(tuple, |names| sized(ROW, names, out))?
    {
        vint::write(tuple.len() as i64, out);
        return encode_all(tuple.iter(), depth, out);
    } else {
        encode_pickle(object, out)?;
    }
    Ok(true)
}

#[inline(always)]
fn encode_all<'py>(
    items: impl Iterator<Item = Object<'py>>,
    depth: u32,
    out: &mut Vec<u8>,
) -> PyResult<bool> {
    for item in items {
        if depth == 0 || !encode_within(&item, depth - 1, out)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn encode_pickle(object: &Object, out: &mut Vec<u8>) -> PyResult<()> {
    static DUMPS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let pickled =
        DUMPS.import(object.py(), "firesteel._pickling", "dump_record")?.call1((object,))?;
    sized(PICKLE, pickled.cast::<PyBytes>()?.as_bytes(), out);
    Ok(())
}

/// The object that `bytes` start with.
#[inline]
pub fn decode<'py>(py: Python<'py>, bytes: &[u8]) -> PyResult<Object<'py>> {
    Decoder(bytes).object(py)
}

/// Decodes objects one after another. The bytes are our own, and were checked where stored.
pub struct Decoder<'b>(pub &'b [u8]);

impl<'b> Decoder<'b> {
    #[inline(always)]
    fn take(&mut self, len: usize) -> &'b [u8] {
        self.0.split_off(..len).expect("an encoding is whole")
    }

    #[inline(always)]
    fn number(&mut self) -> i64 {
        let (number, len) = vint::read(self.0).expect("an encoding is whole");
        self.take(len);
        number
    }

    #[inline(always)]
    fn sized(&mut self) -> &'b [u8] {
        let len = self.number();
        self.take(len as usize)
    }

    fn items<'py>(&mut self, py: Python<'py>, count: i64) -> PyResult<Vec<Object<'py>>> {
        let mut items = Vec::with_capacity(count as usize);
        for _ in 0..count {
            items.push(self.object(py)?);
        }
        Ok(items)
    }

    pub fn object<'py>(&mut self, py: Python<'py>) -> PyResult<Object<'py>> {
        static LOADS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        match self.take(1)[0] {
            NONE => Ok(py.None().into_bound(py)),
            tag @ (FALSE | TRUE) => (tag == TRUE).into_bound_py_any(py),
            INT => self.number().into_bound_py_any(py),
            FLOAT => f64::from_le_bytes(self.take(8).try_into()?).into_bound_py_any(py),
            STR => text(py, self.sized()),
            BYTES => Ok(PyBytes::new(py, self.sized()).into_any()),
            TUPLE => match self.number() {
                2 => super::pair(self.object(py)?, self.object(py)?),
                count => Ok(PyTuple::new(py, self.items(py, count)?)?.into_any()),
            },
            LIST => {
                let count = self.number();
                Ok(PyList::new(py, self.items(py, count)?)?.into_any())
            }
            DICT => {
                let dict = PyDict::new(py);
                for _ in 0..self.number() {
                    dict.set_item(self.object(py)?, self.object(py)?)?;
                }
                Ok(dict.into_any())
            }
            GROUP => Values::Live(self.object(py)?.unbind()).into_object(py),
            ROW => {
                let (class, count) = (RowType::decode(py, self.sized())?, self.number());
                class.build(py, self.items(py, count)?)
            }
            _ => LOADS.import(py, "pickle", "loads")?.call1((PyBytes::new(py, self.sized()),)),
        }
    }
}
