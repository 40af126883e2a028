//! Sorts, with the partitions that PySpark would give, from one pass over the input.
//!
//! PySpark counts the input, samples it with a fraction that follows from the count, and only then
//! shuffles it. Whether a record is sampled depends on one random draw. So here each map task makes
//! those draws as it sorts, and keeps the keys with the lowest: they include every key that the
//! fraction can select. Runs are cut into ranges afterwards.

use std::collections::BinaryHeap;
use std::rc::Rc;

use firesteel_base::{Error, ErrorKind, Result, Site};
use firesteel_engine::{Dependency, Driver, Plan, Shared, ShuffleRef, Task, Work};
use firesteel_shuffle::{
    ByBytes, Collector, CollectorOptions, KeyPolicy, MapOutput, Merger, RangeBounds, Records,
    Slice, Unordered, sort_fallibly,
};
use pyo3::prelude::*;
use serde::{Deserialize, Serialize};

use super::exchange::{MapSide, collect_all, shuffle};
use super::{Graph, Op};
use crate::context::Scope;
use crate::cursor::{Cursor, decode_values};
use crate::error::{EngineResult, PythonResult, interrupt};
use crate::function::Function;
use crate::shortcut::Unary;
use crate::value::codec;
use crate::value::order::{ByPython, Shape};
use crate::worker::Worker;

const SAMPLES_FOR_A_PARTITION: f64 = 20.0;
const FENCES_FOR_A_PARTITION: u32 = 8;
/// The collector's partition for a task's [`Summary`].
const SUMMARY: u32 = 1;
/// Ends the attempt to sort by bytes. It never reaches the user.
const NEEDS_PYTHON: &str = "these keys must be compared by Python";

fn needs_python() -> Error {
    Error::new(ErrorKind::Invalid, NEEDS_PYTHON)
}

/// The records in the order of the pickled `key` function. As in PySpark, the input is computed
/// now. Gives `None` if it is empty.
#[pyfunction]
pub fn sort(
    py: Python,
    parent: &Graph,
    scope: &Scope,
    key: Function,
    ascending: bool,
    partitions: u32,
) -> PyResult<Option<Graph>> {
    let sorting = Sorting { key, ascending, partitions, within_partitions: false, by_bytes: true };
    let found = parent.context.get().wait_for(py, scope, |driver| {
        match sorting.map_stage(driver, parent) {
            Err(error) if error.cause() == NEEDS_PYTHON => {
                sorting.by_python().map_stage(driver, parent)
            }
            outcome => outcome,
        }
    })?;
    let graph = |(dependency, op)| {
        Graph::new(
            parent.context.bind(py),
            "sortByKey",
            vec![dependency],
            move |_, _| Ok(Plan::of(partitions)),
            op,
        )
    };
    found.map(graph).transpose()
}

/// Each partition in the order of the pickled `key` function.
#[pyfunction]
pub fn sort_partitions(
    py: Python,
    parent: &Graph,
    key: Function,
    ascending: bool,
) -> PyResult<Graph> {
    let sorting =
        Sorting { key, ascending, partitions: 1, within_partitions: true, by_bytes: true };
    parent.narrow(py, "sortWithinPartitions", SortedHere { parent: parent.op.clone(), sorting })
}

#[derive(Clone, Serialize, Deserialize)]
struct Sorting {
    key: Function,
    ascending: bool,
    partitions: u32,
    within_partitions: bool,
    by_bytes: bool,
}

/// What a map task has seen.
#[derive(Default, Serialize, Deserialize)]
struct Summary {
    records: u64,
    needs_python: bool,
    shape: Shape,
    /// The lowest draws, as bits, which order as the numbers do, and their keys.
    draws: BinaryHeap<(u64, Vec<u8>)>,
}

impl Sorting {
    fn by_python(&self) -> Self {
        Self { by_bytes: false, ..self.clone() }
    }

    fn map_stage(&self, driver: &Driver, parent: &Graph) -> Result<Option<(Dependency, Ranges)>> {
        let (dependency, shuffle) = shuffle("sortByKey", parent, self.clone());
        let choose = Shared::new(ChooseBounds { shuffle: shuffle.clone(), sorting: self.clone() });
        let bounds: Option<RangeBounds> = driver.after_map_stages(
            Site::here("sortByKey"),
            std::slice::from_ref(&dependency),
            choose,
        )?;
        Ok(bounds.map(|bounds| {
            (
                dependency,
                Ranges { shuffle, bounds, ascending: self.ascending, by_bytes: self.by_bytes },
            )
        }))
    }

    fn collect_with(
        &self,
        py: Python,
        mut records: Cursor,
        map: u32,
        worker: &Worker,
        policy: impl KeyPolicy,
    ) -> PyResult<MapOutput> {
        let fences = self.partitions.saturating_mul(FENCES_FOR_A_PARTITION);
        // Python's comparisons stay on the thread that holds the interpreter.
        let options = CollectorOptions {
            fences,
            background: self.by_bytes,
            ..CollectorOptions::new(SUMMARY + 1)
        };
        let mut collector = Collector::new(policy, options, worker.task.workspace());
        let (key_of, mut summary) = (Unary::new(&self.key.load(py)?)?, Summary::default());
        let draw = py
            .import("firesteel._sampling")?
            .call_method1("generator", (1, map))?
            .getattr("random")?;
        // Ten standard deviations above the number that the whole sample is expected to have.
        let expected = SAMPLES_FOR_A_PARTITION * f64::from(self.partitions);
        let kept = (expected + 10.0 * expected.sqrt()) as usize;
        collect_all(py, &mut records, &mut collector, worker, |record, out| {
            let key = key_of.call(&record)?;
            if !self.by_bytes {
                codec::encode(&key, &mut out.key)?;
            } else if summary.needs_python
                || !summary.shape.encode(&key, self.ascending, &mut out.key)?
            {
                summary.needs_python = true;
                // A map stage reads on, so that this pass alone adds to accumulators, and in full.
                return if self.within_partitions { Err(interrupt(needs_python())) } else { Ok(0) };
            }
            let drawn = draw.call0()?.extract::<f64>()?.to_bits();
            if summary.draws.len() < kept {
                summary.draws.push((drawn, out.key.clone()));
            } else if let Some(mut highest) =
                summary.draws.peek_mut().filter(|highest| drawn < highest.0)
            {
                *highest = (drawn, out.key.clone());
            }
            summary.records += 1;
            codec::encode(&record, &mut out.value).map(|()| 0)
        })?;
        collector
            .collect(SUMMARY, &[], &postcard::to_stdvec(&summary).expect("plain data"))
            .in_task()?;
        collector.finish().in_task()
    }
}

impl MapSide for Sorting {
    fn is_repeat(&self) -> bool {
        !self.by_bytes
    }
    fn collect(
        &self,
        py: Python,
        records: Cursor,
        map: u32,
        worker: &Rc<Worker>,
    ) -> PyResult<MapOutput> {
        if self.by_bytes {
            self.collect_with(py, records, map, worker, ByBytes)
        } else {
            self.collect_with(py, records, map, worker, ByPython { ascending: self.ascending })
        }
    }
}

#[derive(Serialize, Deserialize)]
struct ChooseBounds {
    shuffle: ShuffleRef,
    sorting: Sorting,
}

impl Work for ChooseBounds {
    type Output = Option<RangeBounds>;

    fn run(&self, partition: u32, task: &Rc<Task>) -> Result<Option<RangeBounds>> {
        let Sorting { ascending, partitions, by_bytes, .. } = self.sorting;
        let mut summaries =
            Merger::open(Unordered, task.fetch(&self.shuffle, SUMMARY)?, task.workspace())?;
        let mut all = Summary::default();
        while summaries.advance()? {
            let mut one: Summary =
                postcard::from_bytes(summaries.record().1).expect("a map task wrote it");
            if one.needs_python || !all.shape.merge(&one.shape) {
                return Err(needs_python());
            }
            all.records += one.records;
            all.draws.append(&mut one.draws);
            // The fraction only falls as more records are counted.
            let fraction =
                SAMPLES_FOR_A_PARTITION * f64::from(partitions) / all.records.max(1) as f64;
            all.draws.retain(|(drawn, _)| f64::from_bits(*drawn) < fraction);
        }
        let mut keys: Vec<_> = all.draws.into_iter().map(|(_, key)| key).collect();
        if by_bytes {
            keys.sort_unstable();
        } else {
            Worker::run(task, partition, |_, _| {
                sort_fallibly(&mut keys, |a, b| ByPython { ascending }.compare(a, b)).in_task()
            })?;
        }
        // PySpark picks its bounds in ascending order, and a key that equals one goes below it.
        let pick = |bound: usize| keys.len() * bound / partitions as usize;
        let places = (1..partitions as usize).filter(|_| !keys.is_empty()).map(|bound| {
            if ascending { pick(bound) } else { keys.len() - 1 - pick(partitions as usize - bound) }
        });
        let starts = places.map(|at| keys[at].clone()).collect();
        Ok((all.records > 0).then_some(RangeBounds { starts, equal_goes_left: ascending }))
    }
}

#[derive(Serialize, Deserialize)]
struct Ranges {
    shuffle: ShuffleRef,
    bounds: RangeBounds,
    ascending: bool,
    by_bytes: bool,
}

impl Op for Ranges {
    fn open(&self, _: Python, partition: u32, worker: &Rc<Worker>) -> PyResult<Cursor> {
        let keys = self.by_bytes.then(|| self.bounds.keys(&ByBytes, partition));
        let runs = worker.task.fetch_keys(&self.shuffle, keys.unwrap_or_default()).in_task()?;
        if self.by_bytes {
            merge(ByBytes, runs, &self.bounds, partition, worker).in_task()
        } else {
            merge(ByPython { ascending: self.ascending }, runs, &self.bounds, partition, worker)
                .in_task()
        }
    }
}

fn merge(
    policy: impl KeyPolicy,
    runs: Vec<Slice>,
    bounds: &RangeBounds,
    partition: u32,
    worker: &Rc<Worker>,
) -> Result<Cursor> {
    let slices = bounds.cut(&policy, runs, partition, worker.task.workspace())?;
    worker.task.expect(slices.iter().map(Slice::size).sum());
    Ok(decode_values(Merger::open(policy, slices, worker.task.workspace())?, worker))
}

#[derive(Serialize, Deserialize)]
struct SortedHere {
    parent: Shared<dyn Op>,
    sorting: Sorting,
}

impl Op for SortedHere {
    fn open(&self, py: Python, partition: u32, worker: &Rc<Worker>) -> PyResult<Cursor> {
        let runs = |sorting: &Sorting| -> Result<Vec<Slice>> {
            let output = self
                .parent
                .open(py, partition, worker)
                .and_then(|records| sorting.collect(py, records, partition, worker));
            Ok(output.for_engine()?.runs.iter().map(|run| run.partition(0)).collect())
        };
        let (whole, ascending) = (RangeBounds::default(), self.sorting.ascending);
        let merged = match runs(&self.sorting) {
            Err(error) if error.cause() == NEEDS_PYTHON => runs(&self.sorting.by_python())
                .and_then(|runs| merge(ByPython { ascending }, runs, &whole, 0, worker)),
            runs => runs.and_then(|runs| merge(ByBytes, runs, &whole, 0, worker)),
        };
        merged.in_task()
    }
}
