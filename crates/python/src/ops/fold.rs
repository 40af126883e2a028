//! `combineByKey`, and all that is built on it.

use std::cell::Cell;
use std::num::NonZeroU64;
use std::rc::Rc;

use firesteel_base::Result;
use firesteel_engine::Plan;
use firesteel_shuffle::{ByHash, Fold, FoldingCollector, MapOutput};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};
use serde::{Deserialize, Serialize};

use super::arrival::{Header, open_groups};
use super::exchange::{Exchange, MapSide, Partitioner, Placer, collector};
use super::{Graph, Op};
use crate::cursor::{Cursor, from_fn};
use crate::error::{EngineResult, PythonResult};
use crate::function::{Function, call};
use crate::shortcut::Binary;
use crate::value::compact::{Key, Value};
use crate::value::{codec, hash, pair, unpair};
use crate::worker::Worker;

/// Folds the values of each key. `functions` is a pickled [`Functions`]. The parent is `local` if
/// `partitioner` has placed it already.
#[pyfunction]
pub fn fold_by_key(
    py: Python,
    parent: &Graph,
    functions: Function,
    partitioner: Partitioner,
    local: bool,
) -> PyResult<Graph> {
    let map = Folding { functions: functions.clone(), partitioner: partitioner.unless(local) };
    let (dependency, exchange) = Exchange::new("combineByKey", parent, map, local);
    let plan = move |_: &_, _: &[_]| Ok(Plan::of(partitioner.0));
    Graph::new(
        parent.context.bind(py),
        "combineByKey",
        vec![dependency],
        plan,
        Merging { functions, exchange },
    )
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Functions {
    /// `None` if a key's first value is its state.
    start: Option<Py<PyAny>>,
    add: Binary,
    merge: Binary,
    has_zero: bool,
}

#[derive(Clone, Serialize, Deserialize)]
struct Folding {
    functions: Function,
    partitioner: Partitioner,
}

impl MapSide for Folding {
    fn collect(
        &self,
        py: Python,
        mut records: Cursor,
        map: u32,
        worker: &Rc<Worker>,
    ) -> PyResult<MapOutput> {
        let (task, placer) = (&worker.task, self.partitioner.load(py)?);
        let collector = collector(hash::policy(), placer.partitions, worker);
        let fold = PythonFold {
            py,
            functions: self.functions.load(py)?.extract()?,
            placer,
            map,
            started: Cell::new(0),
        };
        let mut collector = FoldingCollector::new(fold, collector, task.workspace()).in_task()?;
        let mut scratch = Vec::new();
        while let Some(record) = records(py)? {
            let (key, value) = unpair(&record)?;
            let hash = hash::portable_hash(&key)?;
            let (key, value) = (Key::of(key, &mut scratch), Value::of(value));
            // Any other value is folded at once, since its maker may change it for the next record.
            let can_wait = value.is_immutable(py);
            let collected = task.lagging(
                #[inline(always)]
                || {
                    collector.collect(hash::mixed(hash), (hash, key), value)?;
                    if can_wait { Ok(()) } else { collector.fold_batch() }
                },
            );
            collected.in_task()?;
        }
        collector.finish().in_task()
    }
}

struct PythonFold<'py> {
    py: Python<'py>,
    functions: Functions,
    placer: Placer<'py>,
    map: u32,
    started: Cell<u64>,
}

impl PythonFold<'_> {
    fn first_state(&self, value: Value) -> PyResult<Value> {
        let py = self.py;
        match (&self.functions.start, value) {
            (Some(start), value) => call(start.bind(py), &value.into_object(py)?).map(Value::of),
            // The state is changed in place, and the value may be used again.
            (None, Value::Object(value))
                if value.bind(py).is_exact_instance_of::<PyList>()
                    || value.bind(py).is_exact_instance_of::<PyDict>() =>
            {
                value.bind(py).call_method0(pyo3::intern!(py, "copy")).map(Value::of)
            }
            (None, value) => Ok(value),
        }
    }
}

impl Fold for PythonFold<'_> {
    /// With its portable hash.
    type Key = (i64, Key);
    type Value = Value;
    /// With its number in the order of arrival.
    type State = (u64, Value);

    fn may_bypass(&self) -> bool {
        !self.functions.has_zero
    }

    #[inline(always)]
    fn equal(&self, (_, a): &(i64, Key), (_, b): &(i64, Key)) -> Result<bool> {
        let ask_python = || hash::equal(&a.to_object(self.py)?, &b.to_object(self.py)?);
        a.plainly_equal(b).map_or_else(|| ask_python().for_engine(), Ok)
    }

    fn start(&self, value: Value) -> Result<(u64, Value)> {
        Ok((self.started.replace(self.started.get() + 1), self.first_state(value).for_engine()?))
    }

    #[inline(always)]
    fn add(&self, (number, state): (u64, Value), value: Value) -> Result<(u64, Value)> {
        Ok((number, self.functions.add.call(self.py, state, value).for_engine()?))
    }

    #[inline(always)]
    fn key_heap(&self, (_, key): &(i64, Key)) -> usize {
        key.heap(self.py)
    }

    fn state_heap(&self, (_, state): &(u64, Value)) -> usize {
        state.heap(self.py)
    }

    #[inline(always)]
    fn growth(&self, value: &Value) -> usize {
        // A state of another type may keep the value, in a list or a set.
        value.heap(self.py) + if self.functions.start.is_some() { 64 } else { 0 }
    }

    fn encode(
        &self,
        hash: NonZeroU64,
        ((portable, key), (number, state)): (&(i64, Key), &(u64, Value)),
        out: (&mut Vec<u8>, &mut Vec<u8>),
    ) -> Result<u32> {
        let mut encode = || {
            ByHash::start_key(hash.get(), out.0);
            key.encode(self.py, out.0)?;
            Header::write(0, self.map, *number, out.1);
            state.encode(self.py, out.1)?;
            self.placer.place(|| Ok(*portable), || key.to_object(self.py))
        };
        encode().for_engine()
    }
}

#[derive(Serialize, Deserialize)]
struct Merging {
    functions: Function,
    exchange: Exchange<Folding>,
}

impl Op for Merging {
    fn open(&self, py: Python, partition: u32, worker: &Rc<Worker>) -> PyResult<Cursor> {
        let (slices, worker) = (self.exchange.slices(py, partition, worker)?, worker.clone());
        let mut groups = open_groups(slices, worker.task.workspace()).in_task()?;
        let Functions { merge, .. } = self.functions.load(py)?.extract()?;
        Ok(from_fn(move |py| {
            if !groups.next_group().in_task()? {
                return Ok(None);
            }
            let (_, first) =
                worker.task.next_record(&mut groups).in_task()?.expect("a group has a record");
            let decode = |value: &[u8]| codec::decode(py, Header::split(value).1).map(Value::of);
            let mut state = decode(first)?;
            while let Some((_, later)) = worker.task.next_record(&mut groups).in_task()? {
                state = merge.call(py, state, decode(later)?)?;
            }
            pair(codec::decode(py, ByHash::without_hash(groups.key()))?, state.into_object(py)?)
                .map(Some)
        }))
    }
}
