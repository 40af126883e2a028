//! Rows of frames: tuples whose class holds their names.

use std::cell::RefCell;

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyTuple, PyType};

use super::{Object, codec};

const MODULE: &str = "firesteel.sql._row";
/// How many classes a thread remembers. A job seldom has more than two or three.
const REMEMBERED: usize = 32;

thread_local! {
    /// The classes last met, newest last, each with the encoding of its names.
    static KNOWN: RefCell<Vec<(RowType, Vec<u8>)>> = const { RefCell::new(Vec::new()) };
}

/// The class of the rows that have certain names.
pub struct RowType(Py<PyType>);

impl RowType {
    pub fn named(py: Python, names: &[impl AsRef<str>]) -> PyResult<Self> {
        Self::of_names(PyTuple::new(py, names.iter().map(AsRef::as_ref))?.as_any())
    }

    fn of_names(names: &Object) -> PyResult<Self> {
        static ROW_TYPE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let class = ROW_TYPE.import(names.py(), MODULE, "row_type")?.call1((names,))?;
        Ok(Self(class.cast_into()?.unbind()))
    }

    /// A row of these values, for the price of a tuple.
    #[inline]
    pub fn build<'py>(
        &self,
        py: Python<'py>,
        values: impl IntoIterator<Item = Object<'py>, IntoIter: ExactSizeIterator>,
    ) -> PyResult<Object<'py>> {
        let tuple = PyTuple::new(py, values)?;
        // All empty tuples are one object.
        if tuple.is_empty() {
            return py.get_type::<PyTuple>().call_method1("__new__", (&self.0,));
        }
        // SAFETY: nothing else has seen the tuple. `row_type` makes subclasses of tuple with no
        // slots, whose instances are laid out and freed as tuples are, and own a reference to their
        // class. A plain tuple owns none to its own.
        unsafe { (*tuple.as_ptr()).ob_type = self.0.clone_ref(py).into_ptr().cast() };
        Ok(tuple.into_any())
    }

    /// The class whose names [`encode_names`] wrote.
    pub fn decode(py: Python, names: &[u8]) -> PyResult<Self> {
        let known = KNOWN.with_borrow(|known| {
            let (class, _) = known.iter().rfind(|(_, encoded)| encoded == names)?;
            Some(class.0.clone_ref(py))
        });
        if let Some(class) = known {
            return Ok(Self(class));
        }
        let class = Self::of_names(&codec::decode(py, names)?)?;
        remember(Self(class.0.clone_ref(py)), names.to_vec());
        Ok(class)
    }
}

/// Hands the encoded names of `tuple` to `write` if it is a row, and says whether it is.
pub fn encode_names(tuple: &Bound<PyTuple>, mut write: impl FnMut(&[u8])) -> PyResult<bool> {
    static ROW: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    let is_known = KNOWN.with_borrow(|known| {
        let found =
            known.iter().rfind(|(class, _)| class.0.as_ptr() == tuple.get_type_ptr().cast());
        found.map(|(_, names)| write(names)).is_some()
    });
    if is_known {
        return Ok(true);
    }
    let (py, class) = (tuple.py(), tuple.get_type());
    // A user's own subclass has no names in its own dictionary, and is left to pickle.
    let is_row = class.is_subclass(ROW.import(py, MODULE, "Row")?)?
        && class.getattr(intern!(py, "__dict__"))?.contains(intern!(py, "__positions__"))?;
    if is_row {
        let mut names = Vec::new();
        let fields =
            py.get_type::<PyTuple>().call1((class.getattr(intern!(py, "__fields__"))?,))?;
        codec::encode(&fields, &mut names)?;
        write(&names);
        remember(RowType(class.unbind()), names);
    }
    Ok(is_row)
}

fn remember(class: RowType, names: Vec<u8>) {
    // Dropping a class can run Python, so that waits until the list is no longer borrowed.
    let _forgotten = KNOWN.with_borrow_mut(|known| {
        known.push((class, names));
        (known.len() > REMEMBERED).then(|| known.remove(0))
    });
}
