//! `groupByKey`, `cogroup` and the joins.

use std::rc::Rc;

use firesteel_base::Workspace;
use firesteel_engine::Plan;
use firesteel_shuffle::{ByHash, Groups, Home, MapOutput, Records, RunWriter};
use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyList, PyTuple};
use serde::{Deserialize, Serialize};

use super::arrival::{Header, open_groups};
use super::exchange::{Exchange, MapSide, Partitioner, collect_all, collector};
use super::{Graph, Op};
use crate::cursor::{Cursor, from_fn};
use crate::error::EngineResult;
use crate::value::group::Values;
use crate::value::{Object, codec, hash, item, pair, unpair};
use crate::worker::Worker;

/// A live object takes about so many times its encoded bytes, and so many more.
const LIVE_FACTOR: usize = 6;
const LIVE_OVERHEAD: usize = 40;

/// A parent, and whether the partitioner has placed it already.
type Side<'py> = (PyRef<'py, Graph>, bool);

/// For each key, a `ResultIterable` of its values, or a tuple of them if there are several `sides`.
#[pyfunction]
pub fn cogroup(py: Python, sides: Vec<Side>, partitioner: Partitioner) -> PyResult<Graph> {
    gather(py, "groupByKey", &sides, &partitioner, CoGroup)
}

/// The pairs of a left and a right value for each key. `outer` says which sides need no match.
#[pyfunction]
pub fn join(
    py: Python,
    left: Side,
    right: Side,
    partitioner: Partitioner,
    outer: (bool, bool),
) -> PyResult<Graph> {
    gather(py, "join", &[left, right], &partitioner, |mut sides| {
        // The right values come first and are held, while the left ones stream past them.
        sides.0.reverse();
        Join { sides, keep_left: outer.0, keep_right: outer.1 }
    })
}

fn gather<O: Op + firesteel_engine::Shippable>(
    py: Python,
    name: &'static str,
    sides: &[Side],
    partitioner: &Partitioner,
    op: impl FnOnce(Sides) -> O,
) -> PyResult<Graph> {
    let exchange = |(side, (parent, local)): (usize, &Side)| {
        Exchange::new(
            name,
            parent,
            Tagging { side, by_index: sides.len() > 1, partitioner: partitioner.unless(*local) },
            *local,
        )
    };
    let ((dependencies, exchanges), partitions) =
        (sides.iter().enumerate().map(exchange).unzip(), partitioner.0);
    Graph::new(
        sides[0].0.context.bind(py),
        name,
        dependencies,
        move |_, _| Ok(Plan::of(partitions)),
        op(Sides(exchanges)),
    )
}

/// Collects pairs as they are.
#[derive(Clone, Serialize, Deserialize)]
struct Tagging {
    side: usize,
    /// PySpark's joins take a record's first two items, and let it have more.
    by_index: bool,
    partitioner: Partitioner,
}

impl MapSide for Tagging {
    fn collect(
        &self,
        py: Python,
        mut records: Cursor,
        map: u32,
        worker: &Rc<Worker>,
    ) -> PyResult<MapOutput> {
        let placer = self.partitioner.load(py)?;
        let mut collector = collector(hash::policy(), placer.partitions, worker);
        let mut number = 0;
        collect_all(py, &mut records, &mut collector, worker, |record, out| {
            let (key, value) = if self.by_index {
                (item(&record, 0)?, item(&record, 1)?)
            } else {
                unpair(&record)?
            };
            let hash = hash::portable_hash(&key)?;
            ByHash::start_key(hash::mixed(hash).get(), &mut out.key);
            codec::encode(&key, &mut out.key)?;
            Header::write(self.side, map, number, &mut out.value);
            number += 1;
            codec::encode(&value, &mut out.value)?;
            placer.place(|| Ok(hash), || Ok(key))
        })?;
        collector.finish().in_task()
    }
}

#[derive(Serialize, Deserialize)]
struct Sides(Vec<Exchange<Tagging>>);

impl Sides {
    fn open(&self, py: Python, partition: u32, worker: &Rc<Worker>) -> PyResult<Keys> {
        let slices = self
            .0
            .iter()
            .map(|side| side.slices(py, partition, worker))
            .collect::<PyResult<Vec<_>>>()?;
        let groups = open_groups(slices.concat(), worker.task.workspace()).in_task()?;
        Ok(Keys { groups, has_value: false, worker: worker.clone() })
    }
}

/// Walks the keys, and within each its sides in order.
struct Keys {
    groups: Groups<ByHash>,
    /// Whether `groups` stands on a value that is yet to be taken.
    has_value: bool,
    worker: Rc<Worker>,
}

impl Keys {
    fn next_key(&mut self) -> PyResult<bool> {
        self.has_value = self.groups.next_group().in_task()?
            && self.worker.task.next_record(&mut self.groups).in_task()?.is_some();
        Ok(self.has_value)
    }

    fn key<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let key = if self.has_value { self.groups.record().0 } else { self.groups.key() };
        codec::decode(py, ByHash::without_hash(key))
    }

    /// The next value, if it is of `side`.
    #[inline]
    fn value_of(&self, side: usize) -> Option<&[u8]> {
        let (header, value) = self.has_value.then(|| Header::split(self.groups.record().1))?;
        (header.side == side).then_some(value)
    }

    #[inline]
    fn advance(&mut self) -> PyResult<()> {
        self.has_value = self.worker.task.next_record(&mut self.groups).in_task()?.is_some();
        Ok(())
    }

    /// All values of `side`, on disk if they outgrow their share of memory.
    fn values(&mut self, py: Python, side: usize) -> PyResult<Values> {
        let (list, mut room) =
            (PyList::empty(py), self.worker.task.workspace().working.limit() / 8);
        while let Some(value) = self.value_of(side) {
            let Some(left) = room.checked_sub(LIVE_FACTOR * value.len() + LIVE_OVERHEAD) else {
                return self.spill(&list, side, &self.worker.task.workspace().clone());
            };
            room = left;
            list.append(codec::decode(py, value)?)?;
            self.advance()?;
        }
        Ok(Values::Live(list.into_any().unbind()))
    }

    #[cold]
    fn spill(
        &mut self,
        first: &Bound<PyList>,
        side: usize,
        workspace: &Workspace,
    ) -> PyResult<Values> {
        let (mut run, mut encoded) = (RunWriter::new(Home::Disk, 0, workspace), Vec::new());
        for value in first {
            encoded.clear();
            codec::encode(&value, &mut encoded)?;
            run.append(&[], &encoded).in_task()?;
        }
        while let Some(value) = self.value_of(side) {
            run.append(&[], value).in_task()?;
            self.advance()?;
        }
        run.finish_single().map(Values::Spilled).in_task()
    }
}

#[derive(Serialize, Deserialize)]
struct CoGroup(Sides);

impl Op for CoGroup {
    fn open(&self, py: Python, partition: u32, worker: &Rc<Worker>) -> PyResult<Cursor> {
        let (mut keys, sides) = (self.0.open(py, partition, worker)?, self.0.0.len());

        Ok(from_fn(move |py| {
            if !keys.next_key()? {
                return Ok(None);
            }
            let key = keys.key(py)?;
            let mut group = |side| keys.values(py, side)?.into_object(py);
            let groups = match sides {
                1 => group(0)?,
                _ => PyTuple::new(py, (0..sides).map(group).collect::<PyResult<Vec<_>>>()?)?
                    .into_any(),
            };
            pair(key, groups).map(Some)
        }))
    }
}

#[derive(Serialize, Deserialize)]
struct Join {
    sides: Sides,
    keep_left: bool,
    keep_right: bool,
}

impl Op for Join {
    fn open(&self, py: Python, partition: u32, worker: &Rc<Worker>) -> PyResult<Cursor> {
        const LEFT: usize = 0;
        const RIGHT: usize = 1;
        let Self { ref sides, keep_left, keep_right } = *self;
        let mut keys = sides.open(py, partition, worker)?;
        let (mut key, mut right) = (py.None(), Values::Live(py.None()));
        // A left value, and the right values that it has yet to meet.
        let mut pairing: Option<(Py<PyAny>, Py<PyIterator>)> = None;
        Ok(from_fn(move |py| {
            loop {
                if let Some((left, rights)) = &pairing
                    && let Some(value) = rights.bind(py).clone().next()
                {
                    return pair(key.bind(py).clone(), pair(left.bind(py).clone(), value?)?)
                        .map(Some);
                }
                pairing = None;
                if let Some(left) = keys.value_of(LEFT) {
                    pairing = Some((
                        codec::decode(py, left)?.unbind(),
                        right.iter(py)?.cast_into::<PyIterator>()?.unbind(),
                    ));
                    keys.advance()?;
                    continue;
                }
                if !keys.next_key()? {
                    return Ok(None);
                }
                right = keys.values(py, RIGHT)?;
                key = keys.key(py)?.unbind();
                match (keys.has_value, right.len(py)? > 0) {
                    (true, false) if keep_left => {
                        right = Values::Live(PyList::new(py, [py.None()])?.into_any().unbind())
                    }
                    (true, false) => keys.has_value = false,
                    (false, _) if keep_right => {
                        pairing =
                            Some((py.None(), right.iter(py)?.cast_into::<PyIterator>()?.unbind()))
                    }
                    _ => {}
                }
            }
        }))
    }
}
