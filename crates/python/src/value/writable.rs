//! Objects as Hadoop's Writables. A `dict` is a `MapWritable`.

use firesteel_base::vint;
use firesteel_storage::{Writable, WritableType};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyByteArray, PyBytes, PyDict, PyFloat, PyInt, PyString};

use super::{Object, text};

const MAP: &str = "org.apache.hadoop.io.MapWritable";
const DEEPEST: u32 = 64;
/// A map tags each item with a number for its class. These are Hadoop's, and a map lists others.
const KNOWN_TAGS: [(i8, Class); 10] = {
    use WritableType::*;
    [
        (-126, Class::Basic(Boolean)),
        (-125, Class::Basic(Bytes)),
        (-124, Class::Basic(Float)),
        (-123, Class::Basic(Int)),
        (-122, Class::Basic(Long)),
        (-121, Class::Map),
        (-119, Class::Basic(Null)),
        (-116, Class::Basic(Text)),
        (-114, Class::Basic(VInt)),
        (-113, Class::Basic(VLong)),
    ]
};
/// The one class that is written and has no known tag.
const DOUBLE_TAG: i8 = 1;

/// A Writable class that has a Python counterpart.
#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Basic(WritableType),
    Map,
}

impl Class {
    pub fn named(name: &str) -> PyResult<Self> {
        let class = WritableType::for_class(name).map(Self::Basic);
        class.or((name == MAP).then_some(Self::Map)).ok_or_else(|| {
            PyValueError::new_err(format!(
                "{name} needs the JVM: only Hadoop's basic Writables and MapWritable are supported"
            ))
        })
    }

    /// Appends what Hadoop writes for `object` as this class.
    pub fn encode(self, object: &Object, out: &mut Vec<u8>) -> PyResult<()> {
        self.encode_within(object, DEEPEST, out)
    }

    /// The object that all of `bytes` hold.
    pub fn decode<'py>(self, py: Python<'py>, mut bytes: &[u8]) -> PyResult<Object<'py>> {
        let object = self.decode_next(py, &mut bytes, DEEPEST)?;
        if bytes.is_empty() { Ok(object) } else { Err(malformed()) }
    }

    fn suiting(item: &Object) -> PyResult<Self> {
        Ok(Self::Basic(if item.is_instance_of::<PyDict>() {
            return Ok(Self::Map);
        } else if item.is_none() {
            WritableType::Null
        } else if item.is_instance_of::<PyBool>() {
            WritableType::Boolean
        } else if item.is_instance_of::<PyInt>() {
            if item.extract::<i32>().is_ok() { WritableType::Int } else { WritableType::Long }
        } else if item.is_instance_of::<PyFloat>() {
            WritableType::Double
        } else if item.is_instance_of::<PyString>() {
            WritableType::Text
        } else if item.is_instance_of::<PyBytes>() || item.is_instance_of::<PyByteArray>() {
            WritableType::Bytes
        } else {
            return Err(PyTypeError::new_err(format!("no Writable can hold {}", item.repr()?)));
        }))
    }

    fn encode_within(self, object: &Object, depth: u32, out: &mut Vec<u8>) -> PyResult<()> {
        if let Self::Basic(kind) = self {
            return encode_basic(object, kind, out);
        }
        let (map, depth) = (object.cast::<PyDict>()?, depth.checked_sub(1).ok_or_else(too_deep)?);
        let double = WritableType::Double.class_name();
        out.extend([1, DOUBLE_TAG as u8, 0, double.len() as u8]);
        out.extend(double.bytes().chain((map.len() as u32).to_be_bytes()));
        for item in map.iter().flat_map(<[_; 2]>::from) {
            let class = Self::suiting(&item)?;
            let known = KNOWN_TAGS.iter().find(|known| known.1 == class);
            out.push(known.map_or(DOUBLE_TAG, |known| known.0) as u8);
            class.encode_within(&item, depth, out)?;
        }
        Ok(())
    }

    fn decode_next<'py>(
        self,
        py: Python<'py>,
        rest: &mut &[u8],
        depth: u32,
    ) -> PyResult<Object<'py>> {
        if let Self::Basic(kind) = self {
            let bytes = length_of(kind, rest).and_then(|len| rest.split_off(..len));
            return to_object(
                py,
                bytes.and_then(|bytes| kind.decode(bytes)).ok_or_else(malformed)?,
            );
        }
        let (mut tags, depth) = (KNOWN_TAGS.to_vec(), depth.checked_sub(1).ok_or_else(too_deep)?);
        for _ in 0..i8::from_be_bytes(take(rest)?) {
            let (tag, len) = (i8::from_be_bytes(take(rest)?), u16::from_be_bytes(take(rest)?));
            let name = rest.split_off(..usize::from(len)).ok_or_else(malformed)?;
            tags.push((tag, Self::named(&String::from_utf8_lossy(name))?));
        }
        let (map, entries) = (PyDict::new(py), u32::from_be_bytes(take(rest)?));
        let mut item = || {
            let tag = i8::from_be_bytes(take(rest)?);
            let (_, class) = tags.iter().find(|known| known.0 == tag).ok_or_else(|| {
                PyValueError::new_err("a MapWritable has an item whose class needs the JVM")
            })?;
            class.decode_next(py, rest, depth)
        };
        for _ in 0..entries {
            map.set_item(item()?, item()?)?;
        }
        Ok(map.into_any())
    }
}

fn malformed() -> PyErr {
    PyValueError::new_err("a Writable is malformed")
}

fn too_deep() -> PyErr {
    PyValueError::new_err(format!("a MapWritable is nested more than {DEEPEST} deep"))
}

fn take<const N: usize>(rest: &mut &[u8]) -> PyResult<[u8; N]> {
    Ok(rest.split_off(..N).ok_or_else(malformed)?.try_into()?)
}

/// How long the value is that `bytes` start with.
fn length_of(kind: WritableType, bytes: &[u8]) -> Option<usize> {
    use WritableType::*;
    Some(match kind {
        Null => 0,
        Boolean | Byte => 1,
        Short => 2,
        Int | Float => 4,
        Long | Double => 8,
        VInt | VLong => vint::read(bytes)?.1,
        Bytes => 4 + u32::from_be_bytes(*bytes.first_chunk()?) as usize,
        Text => {
            let (len, start) = vint::read(bytes)?;
            start + usize::try_from(len).ok()?
        }
    })
}

fn encode_basic(object: &Object, kind: WritableType, out: &mut Vec<u8>) -> PyResult<()> {
    let copy;
    let writable = match kind {
        WritableType::Text => Writable::Text(object.cast::<PyString>()?.to_str()?.as_bytes()),
        WritableType::Bytes => Writable::Bytes(match object.cast::<PyByteArray>() {
            Ok(array) => {
                copy = array.to_vec();
                &copy
            }
            Err(_) => object.cast::<PyBytes>()?.as_bytes(),
        }),
        WritableType::Boolean => Writable::Boolean(object.extract()?),
        WritableType::Byte => Writable::Byte(object.extract()?),
        WritableType::Short => Writable::Short(object.extract()?),
        WritableType::Int => Writable::Int(object.extract()?),
        WritableType::Long => Writable::Long(object.extract()?),
        WritableType::VInt => Writable::VInt(object.extract()?),
        WritableType::VLong => Writable::VLong(object.extract()?),
        WritableType::Float => Writable::Float(object.extract()?),
        WritableType::Double => Writable::Double(object.extract()?),
        WritableType::Null if object.is_none() => Writable::Null,
        WritableType::Null => {
            return Err(PyValueError::new_err(format!(
                "{} is not None, as the first record has it",
                object.repr()?
            )));
        }
    };
    writable.encode(out);
    Ok(())
}

fn to_object<'py>(py: Python<'py>, writable: Writable) -> PyResult<Object<'py>> {
    match writable {
        Writable::Text(bytes) => text(py, bytes),
        Writable::Bytes(bytes) => Ok(PyByteArray::new(py, bytes).into_any()),
        Writable::Boolean(flag) => flag.into_bound_py_any(py),
        Writable::Byte(number) => number.into_bound_py_any(py),
        Writable::Short(number) => number.into_bound_py_any(py),
        Writable::Int(number) | Writable::VInt(number) => number.into_bound_py_any(py),
        Writable::Long(number) | Writable::VLong(number) => number.into_bound_py_any(py),
        Writable::Float(number) => number.into_bound_py_any(py),
        Writable::Double(number) => number.into_bound_py_any(py),
        Writable::Null => Ok(py.None().into_bound(py)),
    }
}
