//! The driver's own data, and operators that rearrange partitions without a shuffle.

use std::rc::Rc;

use firesteel_engine::{Plan, Planned, Shared};
use firesteel_shuffle::RunCursor;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::cache::store;
use super::{Graph, Op};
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

/// The partitions of all `parents` in turn or, if they are `aligned`, those of one number together.
#[pyfunction]
pub fn union(py: Python, parents: Vec<PyRef<Graph>>, aligned: bool) -> PyResult<Graph> {
    let ops = parents.iter().map(|parent| (parent.op.clone(), parent.node.partitions().clone()));
    let op = Union { parents: ops.collect(), aligned };
    let plan = move |_: &_, parents: &[_]| {
        Ok(if aligned { Plan::same(parents) } else { Plan::union(parents) })
    };
    Graph::new(
        parents[0].context.bind(py),
        "union",
        parents.iter().map(|p| p.as_parent()).collect(),
        plan,
        op,
    )
}

#[derive(Serialize, Deserialize)]
struct Union {
    /// Each with its number of partitions.
    parents: Vec<(Shared<dyn Op>, Planned<u32>)>,
    aligned: bool,
}

impl Op for Union {
    fn open(&self, py: Python, mut partition: u32, worker: &Rc<Worker>) -> PyResult<Cursor> {
        if self.aligned {
            let parts: Vec<_> =
                self.parents.iter().map(|(op, _)| (op.clone(), partition)).collect();
            return Ok(in_turn(parts.into_iter(), worker));
        }
        for (parent, partitions) in &self.parents {
            match partition.checked_sub(*partitions.get()) {
                None => return parent.open(py, partition, worker),
                Some(later) => partition = later,
            }
        }
        unreachable!("the union has no more partitions than its parents")
    }
}

/// The records of some partitions, one after another.
fn in_turn(
    mut parts: impl Iterator<Item = (Shared<dyn Op>, u32)> + 'static,
    worker: &Rc<Worker>,
) -> Cursor {
    let worker = worker.clone();
    chain(move |py| parts.next().map(|(op, partition)| op.open(py, partition, &worker)).transpose())
}

/// Neighbouring partitions joined, until there are at most so many.
#[pyfunction]
pub fn coalesce(py: Python, parent: &Graph, partitions: u32) -> PyResult<Graph> {
    let op = Coalesced {
        parent: parent.op.clone(),
        before: parent.node.partitions().clone(),
        at_most: partitions,
    };
    let plan = move |_: &_, parents: &[_]| Ok(Plan::coalesced(parents, partitions));
    Graph::new(parent.context.bind(py), "coalesce", vec![parent.as_parent()], plan, op)
}

#[derive(Serialize, Deserialize)]
struct Coalesced {
    parent: Shared<dyn Op>,
    before: Planned<u32>,
    at_most: u32,
}

impl Op for Coalesced {
    fn open(&self, _: Python, partition: u32, worker: &Rc<Worker>) -> PyResult<Cursor> {
        let sources = Plan::sources(*self.before.get(), self.at_most, partition);
        Ok(in_turn(std::iter::repeat(self.parent.clone()).zip(sources), worker))
    }
}

/// The records of two RDDs paired by position.
#[pyfunction]
pub fn zip(py: Python, left: &Graph, right: &Graph) -> PyResult<Graph> {
    let plan = |_: &_, parents: &[_]| Plan::zipped(parents);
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
    let plan = |_: &_, parents: &[_]| Ok(Plan::product(parents));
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
