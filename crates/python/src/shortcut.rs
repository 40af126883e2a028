//! The user's functions, done without the interpreter where `firesteel._recognising` knows them.
//!
//! A shortcut takes only values of exact built-in types, and never fails. For anything else the
//! function is called after all, so results, errors and tracebacks are its own.

use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};

use crate::function::{call, call2};
use crate::value::compact::Value;
use crate::value::{Object, pair};

/// A function of one record.
pub struct Unary {
    function: Py<PyAny>,
    /// Its result: one part, or a pair. There are none if it is not known.
    parts: Vec<Part>,
}

/// A path of indexes into the record or, without one, a constant.
#[derive(FromPyObject)]
struct Part(Option<Vec<usize>>, Py<PyAny>);

impl Unary {
    pub fn new(function: &Object) -> PyResult<Self> {
        Ok(Self {
            parts: recognise("projection", function)?.extract()?,
            function: function.clone().unbind(),
        })
    }

    #[inline(always)]
    pub fn call<'py>(&self, record: &Object<'py>) -> PyResult<Object<'py>> {
        match &*self.parts {
            [only] if let Some(only) = only.of(record) => Ok(only),
            [a, b] if let Some((a, b)) = a.of(record).zip(b.of(record)) => pair(a, b),
            _ => call(self.function.bind(record.py()), record),
        }
    }
}

impl Part {
    #[inline(always)]
    fn of<'py>(&self, record: &Object<'py>) -> Option<Object<'py>> {
        let Some(path) = &self.0 else { return Some(self.1.bind(record.py()).clone()) };
        path.iter().try_fold(record.clone(), |whole, &at| match whole.cast_exact::<PyTuple>() {
            Ok(tuple) => tuple.get_item(at).ok(),
            Err(_) => whole.cast_exact::<PyList>().ok()?.get_item(at).ok(),
        })
    }
}

/// A function that makes one value of two.
pub struct Binary {
    function: Py<PyAny>,
    known: Option<Reduction>,
}

#[derive(Clone, Copy)]
enum Reduction {
    Sum,
    Min,
    Max,
}

impl<'py> FromPyObject<'_, 'py> for Binary {
    type Error = PyErr;

    fn extract(function: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let known = match recognise("reduction", &function)?.extract()? {
            Some("sum") => Some(Reduction::Sum),
            Some("min") => Some(Reduction::Min),
            Some("max") => Some(Reduction::Max),
            _ => None,
        };
        Ok(Self { function: function.to_owned().unbind(), known })
    }
}

impl Binary {
    #[inline(always)]
    pub fn call(&self, py: Python, a: Value, b: Value) -> PyResult<Value> {
        use {Reduction::*, Value::*};
        Ok(match (self.known, &a, &b) {
            (Some(Sum), Int(a), Int(b)) if let Some(sum) = a.checked_add(*b) => Int(sum),
            (Some(Sum), Float(a), Float(b)) => Float(a + b),
            (Some(Min), Int(a), Int(b)) => Int(*a.min(b)),
            (Some(Max), Int(a), Int(b)) => Int(*a.max(b)),
            // Python keeps the first unless the second beats it, which decides NaN and -0.0.
            (Some(Min), Float(a), Float(b)) => Float(if b < a { *b } else { *a }),
            (Some(Max), Float(a), Float(b)) => Float(if b > a { *b } else { *a }),
            _ => {
                Value::of(call2(self.function.bind(py), &a.into_object(py)?, &b.into_object(py)?)?)
            }
        })
    }
}

fn recognise<'py>(kind: &str, function: &Object<'py>) -> PyResult<Object<'py>> {
    function.py().import("firesteel._recognising")?.call_method1(kind, (function,))
}
