//! The driver's own data, and operators that rearrange partitions without a shuffle.

use std::rc::Rc;

use firesteel_base::Error;
use firesteel_engine::{Mapping, Plan, Planned, Shared};
use firesteel_shuffle::RunCursor;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::cache::store;
use super::{Graph, Op, partitions_of};
use crate::context::Context;
use crate::cursor::{Cursor, chain, decode_values, from_fn};
use crate::value::codec::{self, Decoder};
use crate::value::{Object, pair};
use crate::worker::Worker;

/// The first `sizes[0]` of `records`, the next `sizes[1]`, and so on, as they are now.
#[pyfunction]
pub fn parallelize(
    context: &Bound<Context>,
    records: &Object,
    sizes: Vec<usize>,
) -> PyResult<Graph> {
    let (mut records, mut partitions) = (records.try_iter()?, Vec::new());
    for size in sizes {
        let mut encoded = Vec::new();
        records.by_ref().take(size).try_for_each(|record| codec::encode(&record?, &mut encoded))?;
        partitions.push(ByteBuf::from(encoded));
    }
    let count = partitions.len() as u64;
    Graph::new(
        context,
        "parallelize",
        Vec::new(),
        move |_, _| Ok(Plan::of(count)),
        Values(Shared::new(partitions)),
    )
}

#[derive(Serialize, Deserialize)]
struct Values(Shared<Vec<ByteBuf>>);

impl Op for Values {
    fn open(&self, _: Python, partition: u32, _: &Rc<Worker>) -> PyResult<Cursor> {
        let (partitions, mut taken) = (self.0.clone(), 0);
        Ok(from_fn(move |py| {
            let bytes = &partitions[partition as usize];
            let mut decoder = Decoder(&bytes[taken..]);
            let record = (!decoder.0.is_empty()).then(|| decoder.object(py)).transpose();
            taken = bytes.len() - decoder.0.len();
            record
        }))
    }
}

/// Each partition is some partitions of the parents, one after another.
#[derive(Serialize, Deserialize)]
struct Concatenation {
    parents: Vec<Shared<dyn Op>>,
    /// For each partition, its parts: a parent's number, and a partition of that.
    parts: Planned<Vec<Vec<(usize, u32)>>>,
}

impl Op for Concatenation {
    fn open(&self, py: Python, partition: u32, worker: &Rc<Worker>) -> PyResult<Cursor> {
        let parts = &self.parts.get()[partition as usize];
        if let [(parent, partition)] = parts[..] {
            return self.parents[parent].open(py, partition, worker);
        }
        let parts: Vec<_> =
            parts.iter().map(|&(parent, at)| (self.parents[parent].clone(), at)).collect();
        let (mut parts, worker) = (parts.into_iter(), worker.clone());
        Ok(chain(move |py| {
            parts.next().map(|(parent, at)| parent.open(py, at, &worker)).transpose()
        }))
    }
}

/// The partitions of all `parents` in turn or, if they are `aligned`, those of one number together.
#[pyfunction]
pub fn union(py: Python, parents: Vec<PyRef<Graph>>, aligned: bool) -> PyResult<Graph> {
    let parts = Planned::default();
    let op = Concatenation {
        parents: parents.iter().map(|parent| parent.op.clone()).collect(),
        parts: parts.clone(),
    };
    let plan = move |_: &_, parents: &[_]| {
        let (mut all, mut mappings) = (Vec::<Vec<_>>::new(), Vec::new());
        for (number, parent) in parents.iter().enumerate() {
            let offset = if aligned { 0 } else { all.len() };
            all.resize(all.len().max(offset + partitions_of(parent) as usize), Vec::new());
            (0..partitions_of(parent)).for_each(|at| all[offset + at as usize].push((number, at)));
            mappings.push(Mapping::Offset(offset as u32));
        }
        Ok(Plan { mappings, ..Plan::of(parts.set(all).len() as u64) })
    };
    Graph::new(
        parents[0].context.bind(py),
        "union",
        parents.iter().map(|p| p.as_parent()).collect(),
        plan,
        op,
    )
}

/// Neighbouring partitions joined, until there are at most so many.
#[pyfunction]
pub fn coalesce(py: Python, parent: &Graph, partitions: u64) -> PyResult<Graph> {
    let parts = Planned::default();
    let op = Concatenation { parents: vec![parent.op.clone()], parts: parts.clone() };
    let plan = move |_: &_, parents: &[_]| {
        let before = u64::from(partitions_of(&parents[0]));
        let after = partitions.min(before);
        let start = |partition: u64| (partition * before / after) as u32;
        let table: Vec<Vec<u32>> =
            (0..after).map(|at| (start(at)..start(at + 1)).collect()).collect();
        parts.set(table.iter().map(|row| row.iter().map(|&at| (0, at)).collect()).collect());
        Ok(Plan { mappings: vec![Mapping::Table(table.into())], ..Plan::of(after) })
    };
    Graph::new(parent.context.bind(py), "coalesce", vec![parent.as_parent()], plan, op)
}

/// The records of two RDDs paired by position.
#[pyfunction]
pub fn zip(py: Python, left: &Graph, right: &Graph) -> PyResult<Graph> {
    let plan = |_: &_, parents: &[_]| match (partitions_of(&parents[0]), partitions_of(&parents[1]))
    {
        (left, right) if left == right => Ok(Plan::of(left)),
        (left, right) => {
            Err(Error::invalid(format_args!("cannot zip {left} partitions with {right}")))
        }
    };
    Graph::new(
        left.context.bind(py),
        "zip",
        vec![left.as_parent(), right.as_parent()],
        plan,
        Zip(left.op.clone(), right.op.clone()),
    )
}

#[derive(Serialize, Deserialize)]
struct Zip(Shared<dyn Op>, Shared<dyn Op>);

impl Op for Zip {
    fn open(&self, py: Python, partition: u32, worker: &Rc<Worker>) -> PyResult<Cursor> {
        let (mut left, mut right) =
            (self.0.open(py, partition, worker)?, self.1.open(py, partition, worker)?);
        Ok(from_fn(move |py| match (left(py)?, right(py)?) {
            (Some(left), Some(right)) => pair(left, right).map(Some),
            (None, None) => Ok(None),
            _ => Err(PyValueError::new_err(
                "cannot zip partitions with different numbers of records",
            )),
        }))
    }
}

/// Every pair of a record of `left` and one of `right`.
#[pyfunction]
pub fn cartesian(py: Python, left: &Graph, right: &Graph) -> PyResult<Graph> {
    let op = Product {
        left: left.op.clone(),
        right: right.op.clone(),
        columns: right.node.partitions().clone(),
    };
    let plan = |_: &_, parents: &[_]| {
        let partitions =
            u64::from(partitions_of(&parents[0])) * u64::from(partitions_of(&parents[1]));
        Ok(Plan { mappings: vec![Mapping::Other; 2], ..Plan::of(partitions) })
    };
    Graph::new(
        left.context.bind(py),
        "cartesian",
        vec![left.as_parent(), right.as_parent()],
        plan,
        op,
    )
}

#[derive(Serialize, Deserialize)]
struct Product {
    left: Shared<dyn Op>,
    right: Shared<dyn Op>,
    columns: Planned<u32>,
}

impl Op for Product {
    fn open(&self, py: Python, partition: u32, worker: &Rc<Worker>) -> PyResult<Cursor> {
        let right = self.right.open(py, partition % self.columns.get(), worker)?;
        let right = store(py, right, firesteel_shuffle::Home::MemoryIfRoom, worker)?;
        let (mut left, worker) =
            (self.left.open(py, partition / self.columns.get(), worker)?, worker.clone());
        Ok(chain(move |py| {
            Ok(left(py)?.map(Bound::unbind).map(|left| {
                let mut right = decode_values(RunCursor::new(right.partition(0)), &worker);
                from_fn(move |py| {
                    right(py)?.map(|right| pair(left.bind(py).clone(), right)).transpose()
                })
            }))
        }))
    }
}
