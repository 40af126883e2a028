//! Values as Python objects, and back. Dates, times and decimals are left to `firesteel.sql._cells`.

use std::cell::RefCell;

use firesteel_base::Result;
use firesteel_table::{Field, Flaw, Type, Value};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyDict, PyList, PyString, PyTuple};
use pyo3::{IntoPyObjectExt, intern};

use crate::cursor::Cursor;
use crate::error::EngineResult;
use crate::value::Object;
use crate::value::row::RowType;

/// Enough for eleven years.
const KEPT_DATES: usize = 4096;

/// Days since 1970, and their object.
type KeptDate = (i32, Py<PyAny>);

/// How the objects of one column are made and taken apart.
pub struct Cell {
    kind: Type,
    /// From a number to an object, and back, for a type that needs Python's help.
    helpers: Option<[Py<PyAny>; 2]>,
    row: Option<RowType>,
    parts: Vec<Cell>,
    /// Dates that have been made, each in the place that its number picks.
    dates: RefCell<Vec<Option<KeptDate>>>,
}

impl Cell {
    pub fn for_each(py: Python, fields: &[Field]) -> PyResult<Vec<Self>> {
        fields.iter().map(|field| Self::new(py, &field.kind)).collect()
    }

    fn new(py: Python, kind: &Type) -> PyResult<Self> {
        let mut cell = Self {
            kind: kind.clone(),
            helpers: None,
            row: None,
            parts: Vec::new(),
            dates: <_>::default(),
        };
        match kind {
            Type::List(item) => cell.parts = vec![Self::new(py, item)?],
            Type::Map(entry) => {
                cell.parts = vec![Self::new(py, &entry[0])?, Self::new(py, &entry[1])?]
            }
            Type::Struct(fields) => {
                (cell.row, cell.parts) = (Some(row_type(py, fields)?), Self::for_each(py, fields)?);
            }
            _ => {
                let module = py.import(intern!(py, "firesteel.sql._cells"))?;
                cell.helpers = module.call_method1("helpers", (kind.to_string(),))?.extract()?;
            }
        }
        Ok(cell)
    }

    fn help<'py>(
        &self,
        py: Python<'py>,
        way: usize,
        argument: impl IntoPyObject<'py>,
    ) -> PyResult<Object<'py>> {
        self.helpers.as_ref().expect("the value is of the column's type")[way]
            .bind(py)
            .call1((argument,))
    }

    #[inline(always)]
    pub fn object<'py>(&self, py: Python<'py>, value: &Value) -> PyResult<Object<'py>> {
        match *value {
            Value::Null => Ok(py.None().into_bound(py)),
            Value::Int(int) => int.into_bound_py_any(py),
            Value::Double(number) => number.into_bound_py_any(py),
            Value::Text(ref text) => Ok(PyString::new(py, text).into_any()),
            _ => self.rare_object(py, value),
        }
    }

    fn date<'py>(&self, py: Python<'py>, days: i32) -> PyResult<Object<'py>> {
        let place = days as usize % KEPT_DATES;
        if let Some(Some((kept, date))) = self.dates.borrow().get(place)
            && *kept == days
        {
            return Ok(date.bind(py).clone());
        }
        let (date, mut dates) = (self.help(py, 0, days)?, self.dates.borrow_mut());
        dates.resize_with(KEPT_DATES, || None);
        dates[place] = Some((days, date.clone().unbind()));
        Ok(date)
    }

    #[inline(never)]
    fn rare_object<'py>(&self, py: Python<'py>, value: &Value) -> PyResult<Object<'py>> {
        match *value {
            Value::Bool(truth) => truth.into_bound_py_any(py),
            Value::Float(number) => number.into_bound_py_any(py),
            Value::Bytes(ref bytes) => Ok(PyBytes::new(py, bytes).into_any()),
            Value::Decimal(units, scale) => self.help(py, 0, format!("{units}e-{scale}")),
            Value::Date(days) => self.date(py, days),
            Value::Timestamp(micros) | Value::WallTime(micros) | Value::Interval(micros) => {
                self.help(py, 0, micros)
            }
            Value::List(ref items) => {
                let list = PyList::empty(py);
                items.iter().try_for_each(|item| list.append(self.parts[0].object(py, item)?))?;
                Ok(list.into_any())
            }
            Value::Map(ref entries) => {
                let dict = PyDict::new(py);
                for (key, value) in entries {
                    dict.set_item(
                        self.parts[0].object(py, key)?,
                        self.parts[1].object(py, value)?,
                    )?;
                }
                Ok(dict.into_any())
            }
            Value::Struct(ref fields) => {
                let parts = self.parts.iter().zip(fields).map(|(cell, (_, v))| cell.object(py, v));
                let row = self.row.as_ref().expect("the value is of the column's type");
                row.build(py, parts.collect::<PyResult<Vec<_>>>()?)
            }
            Value::Null | Value::Int(_) | Value::Double(_) | Value::Text(_) => {
                self.object(py, value)
            }
        }
    }

    pub fn value<'o>(&self, object: &'o Object) -> PyResult<Value<'o>> {
        let number = || self.help(object.py(), 1, object)?.extract::<i64>();
        let part = |at: usize, part: Object| self.parts[at].value(&part).map(Value::into_owned);
        Ok(match self.kind {
            _ if object.is_none() => Value::Null,
            Type::Null => Value::Null,
            Type::Text => Value::Text(object.cast::<PyString>()?.to_str()?.into()),
            Type::Int(_) | Type::Unsigned => Value::Int(object.extract()?),
            Type::Double => Value::Double(object.extract()?),
            Type::Float => Value::Float(object.extract()?),
            Type::Bool => Value::Bool(object.extract()?),
            Type::Bytes => Value::Bytes(match object.cast::<PyByteArray>() {
                Ok(array) => array.to_vec().into(),
                Err(_) => object.cast::<PyBytes>()?.as_bytes().into(),
            }),
            Type::Decimal(digits, scale) => Value::decimal(object.str()?.to_str()?, digits, scale)
                .ok_or_else(|| PyValueError::new_err(format!("{object} is no {}", self.kind)))?,
            Type::Date => Value::Date(number()? as i32),
            Type::Timestamp => Value::Timestamp(number()?),
            Type::WallTime => Value::WallTime(number()?),
            Type::Interval => Value::Interval(number()?),
            Type::List(_) => {
                Value::List(object.try_iter()?.map(|item| part(0, item?)).collect::<PyResult<_>>()?)
            }
            Type::Map(_) => {
                let entries = object.cast::<PyDict>()?.iter();
                let entries = entries.map(|(key, value)| Ok((part(0, key)?, part(1, value)?)));
                Value::Map(entries.collect::<PyResult<_>>()?)
            }
            Type::Struct(ref fields) => {
                let parts = fields.iter().zip(object.cast::<PyTuple>()?).enumerate();
                let parts = parts.map(|(at, (f, v))| Ok((f.name.clone().into(), part(at, v)?)));
                Value::Struct(parts.collect::<PyResult<_>>()?)
            }
        })
    }
}

pub fn row_type(py: Python, fields: &[Field]) -> PyResult<RowType> {
    RowType::named(py, &Vec::from_iter(fields.iter().map(|field| &field.name)))
}

/// Hands the values of each of `rows` to `write`.
pub fn for_each_row(
    py: Python,
    mut rows: Cursor,
    fields: &[Field],
    mut write: impl FnMut(&[Value]) -> Result<()>,
) -> PyResult<()> {
    let (cells, mut objects) = (Cell::for_each(py, fields)?, Vec::new());
    while let Some(row) = rows(py)? {
        objects.clear();
        objects.extend(row.cast::<PyTuple>()?);
        if objects.len() != cells.len() {
            let why = format_args!("it has {} values for {} columns", objects.len(), cells.len());
            return Err(Flaw::new(why).into()).in_task();
        }
        let values = cells.iter().zip(&objects).map(|(cell, object)| cell.value(object));
        write(&values.collect::<PyResult<Vec<_>>>()?).in_task()?;
    }
    Ok(())
}
