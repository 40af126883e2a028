//! The actions that the package builds all others on.

use std::collections::HashMap;
use std::io::Write;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Mutex;

use firesteel_base::{Error, Result, Site, lock};
use firesteel_engine::{Driver, Returned, Shared, Task, Work};
use firesteel_storage::{
    Codec, FinishedAttempt, PartWriter, SaveMode, SequenceCompression, SequenceHeader,
    SequenceWriter, Staging,
};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyString};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::context::Scope;
use crate::cursor::Cursor;
use crate::error::EngineResult;
use crate::ops::{Graph, Op};
use crate::value::codec::{self, Decoder};
use crate::value::unpair;
use crate::value::writable::Class;
use crate::worker::Worker;

pub fn run<W: Work<Output: Returned>>(
    driver: &Driver,
    graph: &Graph,
    site: Site,
    partitions: Option<Vec<u32>>,
    series: &Series,
    work: W,
) -> Result<Vec<W::Output>> {
    let all = graph.node.plan(driver)?;
    let partitions = partitions.unwrap_or_else(|| (0..all).collect());
    lock(&series.0).results(driver.submit(site, &graph.node, partitions, Shared::new(work))?)
}

/// The jobs of one action, which must not mix old map output with new.
#[pyclass(frozen)]
#[derive(Default)]
pub struct Series(Mutex<firesteel_engine::Series>);

#[pymethods]
impl Series {
    #[new]
    fn new() -> Self {
        Self::default()
    }
}

#[derive(Serialize, Deserialize)]
struct Collect(Shared<dyn Op>);

impl Work for Collect {
    type Output = ByteBuf;

    fn run(&self, partition: u32, task: &Rc<Task>) -> Result<ByteBuf> {
        Worker::run(task, partition, |py, worker| {
            let (mut records, mut encoded) = (self.0.open(py, partition, worker)?, Vec::new());
            while let Some(record) = records(py)? {
                codec::encode(&record, &mut encoded)?;
            }
            Ok(encoded.into())
        })
    }
}

/// The records of `partitions` in that order, or of all.
#[pyfunction]
pub fn collect<'py>(
    py: Python<'py>,
    graph: &Graph,
    scope: &Scope,
    partitions: Option<Vec<u32>>,
    series: &Series,
) -> PyResult<Bound<'py, PyList>> {
    let mut distinct = partitions.clone();
    distinct.iter_mut().for_each(|distinct| {
        distinct.sort_unstable();
        distinct.dedup();
    });
    let work = Collect(graph.op.clone());
    let results = graph.context.get().wait_for(py, scope, |driver| {
        run(driver, graph, Site::here("collect"), distinct.clone(), series, work)
    })?;
    let order: Vec<usize> = match (partitions, distinct) {
        (Some(wanted), Some(distinct)) => {
            wanted.iter().map(|p| distinct.partition_point(|d| d < p)).collect()
        }
        _ => (0..results.len()).collect(),
    };
    let records = PyList::empty(py);
    for mut decoder in order.into_iter().map(|at| Decoder(&results[at])) {
        while !decoder.0.is_empty() {
            records.append(decoder.object(py)?)?;
        }
    }
    Ok(records)
}

#[derive(Serialize, Deserialize)]
struct Count(Shared<dyn Op>);

impl Work for Count {
    type Output = u64;

    fn run(&self, partition: u32, task: &Rc<Task>) -> Result<u64> {
        Worker::run(task, partition, |py, worker| {
            let (mut records, mut count) = (self.0.open(py, partition, worker)?, 0);
            while records(py)?.is_some() {
                count += 1;
            }
            Ok(count)
        })
    }
}

/// How many records each partition has.
#[pyfunction]
pub fn count(py: Python, graph: &Graph, scope: &Scope) -> PyResult<Vec<u64>> {
    let work = Count(graph.op.clone());
    graph.context.get().wait_for(py, scope, |driver| {
        run(driver, graph, Site::here("count"), None, &Series::new(), work)
    })
}

#[derive(Serialize, Deserialize)]
enum Format {
    Text(Option<Codec>),
    /// The classes of the keys and values.
    Sequence([String; 2], Option<Codec>),
}

#[derive(Serialize, Deserialize)]
struct Save {
    op: Shared<dyn Op>,
    format: Format,
    staging: Staging,
    prefix: String,
}

impl Work for Save {
    type Output = FinishedAttempt;

    fn run(&self, partition: u32, task: &Rc<Task>) -> Result<FinishedAttempt> {
        let (attempt, name) =
            (self.staging.attempt(task.attempt_id()), format!("{}{partition:05}", self.prefix));
        let file = Worker::run(task, partition, |py, worker| {
            let records = self.op.open(py, partition, worker)?;
            match &self.format {
                Format::Text(codec) => {
                    write_text(py, records, attempt.create_with(&name, *codec).in_task()?)
                }
                Format::Sequence(classes, codec) => {
                    write_sequence(py, records, attempt.create(&name).in_task()?, classes, *codec)
                }
            }
        })?;
        file.finish()?;
        attempt.finish()
    }
}

fn write_text(py: Python, mut records: Cursor, mut file: PartWriter) -> PyResult<PartWriter> {
    while let Some(record) = records(py)? {
        let mut write = |line: &[u8]| {
            file.write_all(line).and_then(|()| file.write_all(b"\n")).map_err(Error::from).in_task()
        };
        if let Ok(text) = record.cast::<PyString>() {
            write(text.to_str()?.as_bytes())?;
        } else if let Ok(bytes) = record.cast::<PyBytes>() {
            write(bytes.as_bytes())?;
        } else {
            write(record.str()?.to_str()?.as_bytes())?;
        }
    }
    Ok(file)
}

fn write_sequence(
    py: Python,
    mut records: Cursor,
    file: PartWriter,
    classes: &[String; 2],
    codec: Option<Codec>,
) -> PyResult<PartWriter> {
    let [key_class, value_class] = classes.clone();
    let (of_key, of_value) = (Class::named(&key_class)?, Class::named(&value_class)?);
    let compression = codec.map_or(SequenceCompression::None, SequenceCompression::Block);
    let header = SequenceHeader { key_class, value_class, compression, metadata: <_>::default() };
    let (mut writer, mut encoded) = (SequenceWriter::create(file, &header).in_task()?, Vec::new());
    while let Some(record) = records(py)? {
        let (key, value) = unpair(&record)?;
        encoded.clear();
        of_key.encode(&key, &mut encoded)?;
        let key_len = encoded.len();
        of_value.encode(&value, &mut encoded)?;
        writer.append_raw(&encoded[..key_len], &encoded[key_len..]).in_task()?;
    }
    writer.finish().in_task()
}

/// A folder, and Hadoop properties for this output alone.
type Target = (PathBuf, HashMap<String, String>);

fn save(
    py: Python,
    graph: &Graph,
    scope: &Scope,
    (dir, conf): Target,
    prefix: String,
    format: Format,
) -> PyResult<()> {
    graph.context.get().wait_for(py, scope, |driver| {
        let mut output = driver.config().storage.with(conf).output(&dir, SaveMode::New)?;
        let work = Save { op: graph.op.clone(), format, staging: output.staging(), prefix };
        for attempt in run(driver, graph, Site::here("save"), None, &Series::new(), work)? {
            output.commit_attempt(attempt)?;
        }
        output.commit()
    })
}

fn codec(class: Option<&str>) -> PyResult<Option<Codec>> {
    class.map(str::parse).transpose().on_driver()
}

/// Writes a line for each record into files whose names start with `prefix`.
#[pyfunction]
pub fn save_text(
    py: Python,
    graph: &Graph,
    scope: &Scope,
    target: Target,
    prefix: String,
    codec_class: Option<&str>,
) -> PyResult<()> {
    save(py, graph, scope, target, prefix, Format::Text(codec(codec_class)?))
}

/// Writes pairs as SequenceFiles of the Writable `classes`.
#[pyfunction]
pub fn save_sequence(
    py: Python,
    graph: &Graph,
    scope: &Scope,
    target: Target,
    prefix: String,
    classes: [String; 2],
    codec_class: Option<&str>,
) -> PyResult<()> {
    classes.iter().try_for_each(|class| Class::named(class).map(drop))?;
    save(py, graph, scope, target, prefix, Format::Sequence(classes, codec(codec_class)?))
}
