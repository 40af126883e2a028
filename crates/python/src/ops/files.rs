//! Files, cut into partitions as PySpark cuts them, since programs observe that.

use std::collections::HashMap;
use std::io::Read;
use std::num::NonZero;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use firesteel_base::{Error, Result};
use firesteel_engine::{Driver, InputPosition, Plan, Planned};
use firesteel_storage::{
    FixedReader, InputFile, KeyValueReader, LineOptions, LineReader, ListOptions, SequenceReader,
    Split, Subfolders, cut, cut_lines, text_start,
};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use serde::{Deserialize, Serialize};

use super::{Graph, Op};
use crate::context::Context;
use crate::cursor::{Cursor, chain, from_fn};
use crate::error::EngineResult;
use crate::value::writable::Class;
use crate::value::{Object, pair, text};
use crate::worker::Worker;

/// Of Hadoop's local file system.
const BLOCK_SIZE: u64 = 32 << 20;
/// Spark SQL's largest partition, and what it charges for opening a file.
const LARGEST_PACK: u64 = 128 << 20;
const OPEN_COST: u64 = 4 << 20;

/// What a record is.
#[pyclass(frozen, from_py_object)]
#[derive(Clone, Serialize, Deserialize)]
pub enum Format {
    Lines { delimiter: Option<Vec<u8>>, unicode: bool, offsets: bool },
    KeyValue { delimiter: Option<Vec<u8>>, separator: u8 },
    Fixed { length: usize, offsets: bool },
    Sequence(),
    Whole { decompress: bool, unicode: bool },
}

/// How files become partitions.
#[pyclass(frozen, from_py_object)]
#[derive(Clone, Copy)]
pub enum Partitioning {
    /// Hadoop's rule, with this hint.
    Hadoop {
        at_least: u64,
    },
    Lines {
        lines: NonZero<u64>,
    },
    /// Whole files in about so many groups.
    Groups {
        groups: u64,
    },
    /// Spark SQL's rule, for so many cores.
    Packed {
        cores: u64,
    },
    /// A partition for each file.
    Files(),
}

/// The records of the files that `paths` name.
#[pyfunction]
pub fn read(
    context: &Bound<Context>,
    paths: Vec<PathBuf>,
    format: Format,
    partitioning: Partitioning,
    recursive: bool,
    conf: HashMap<String, String>,
) -> PyResult<Graph> {
    let splits = Planned::default();
    let subfolders = match format {
        _ if recursive => Subfolders::Recurse,
        Format::Whole { .. } => Subfolders::Skip,
        _ => Subfolders::Refuse,
    };
    let op = Files { splits: splits.clone(), format };
    let plan = move |driver: &Driver, _: &[_]| {
        let options = ListOptions { subfolders };
        let files = driver
            .config()
            .storage
            .with(&conf)
            .list_and_spool(&paths, &options, || driver.shared_folder())?;
        Ok(Plan::reading(splits.set(partitioning.apply(files, driver.config().max_record)?)))
    };
    Graph::new(context, "read", Vec::new(), plan, op)
}

impl Partitioning {
    pub fn apply(self, files: Vec<InputFile>, max_len: usize) -> Result<Vec<Vec<Split>>> {
        let total: u64 = files.iter().map(|file| file.len).sum();
        let alone = |splits: Vec<Split>| splits.into_iter().map(|split| vec![split]).collect();
        Ok(match self {
            Self::Hadoop { at_least } => {
                let goal = total / at_least.max(1);
                let size =
                    |file: &InputFile| goal.clamp(1, file.block_size().unwrap_or(BLOCK_SIZE));
                let files = files.into_iter().filter(|file| file.len > 0);
                alone(
                    files
                        .map(|file| (size(&file), file))
                        .flat_map(|(size, file)| cut(file, size))
                        .collect(),
                )
            }
            Self::Lines { lines } => {
                let (options, mut splits) = (LineOptions { max_len, delimiter: None }, Vec::new());
                for file in files {
                    splits.extend(cut_lines(file, lines, &options)?);
                }
                alone(splits)
            }
            Self::Files() => alone(files.into_iter().map(Split::whole).collect()),
            Self::Groups { groups } => {
                let size = total.div_ceil(groups.max(1)).max(1);
                pack(files.into_iter().map(Split::whole), 0, |used, _| used >= size)
            }
            Self::Packed { cores } => {
                let size = ((total + OPEN_COST * files.len() as u64) / cores.max(1))
                    .clamp(OPEN_COST, LARGEST_PACK);
                let mut splits: Vec<_> =
                    files.into_iter().flat_map(|file| cut_exactly(file, size)).collect();
                splits.sort_by_key(|split| std::cmp::Reverse(split.len));
                pack(splits, OPEN_COST, |used, next| used + next > size)
            }
        })
    }
}

fn cut_exactly(file: InputFile, size: u64) -> impl Iterator<Item = Split> {
    let (size, file) = (if file.is_splittable() { size } else { file.len.max(1) }, Arc::new(file));
    (0..file.len)
        .step_by(size as usize)
        .map(move |start| Split::new(file.clone(), start, size.min(file.len - start)))
}

fn pack(
    splits: impl IntoIterator<Item = Split>,
    overhead: u64,
    is_full: impl Fn(u64, u64) -> bool,
) -> Vec<Vec<Split>> {
    let (mut packs, mut used) = (Vec::<Vec<Split>>::new(), 0);
    for split in splits {
        if packs.is_empty() || is_full(used, split.len) {
            packs.push(Vec::new());
            used = 0;
        }
        used += split.len + overhead;
        packs.last_mut().expect("a pack was started").push(split);
    }
    packs
}

#[derive(Serialize, Deserialize)]
struct Files {
    splits: Planned<Vec<Vec<Split>>>,
    format: Format,
}

impl Op for Files {
    fn open(&self, _: Python, partition: u32, worker: &Rc<Worker>) -> PyResult<Cursor> {
        let splits = self.splits.get()[partition as usize].clone();
        worker.task.expect(splits.iter().map(|split| split.len).sum());
        let (mut splits, format, worker) =
            (splits.into_iter(), self.format.clone(), worker.clone());
        Ok(chain(move |_| {
            splits.next().map(|split| format.open(split, &worker).in_task()).transpose()
        }))
    }
}

impl Format {
    fn open(&self, split: Split, worker: &Rc<Worker>) -> Result<Cursor> {
        let max_len = worker.task.max_record();
        Ok(match self.clone() {
            Self::Lines { delimiter, unicode, offsets } => {
                let mut reader = LineReader::open(&split, &LineOptions { max_len, delimiter })?;
                tracked(&split, worker, offsets, move |py| {
                    reader
                        .next_line()
                        .in_task()?
                        .map(|(at, line)| Ok((at, string(py, line, unicode)?)))
                        .transpose()
                })
            }
            Self::KeyValue { delimiter, separator } => {
                let mut reader =
                    KeyValueReader::open(&split, &LineOptions { max_len, delimiter }, separator)?;
                tracked(&split, worker, false, move |py| {
                    let record = reader.next_record().in_task()?;
                    record
                        .map(|(at, key, value)| Ok((at, pair(text(py, key)?, text(py, value)?)?)))
                        .transpose()
                })
            }
            Self::Fixed { length, offsets } => {
                let mut reader = FixedReader::open(&split, length, max_len)?;
                tracked(&split, worker, offsets, move |py| {
                    reader
                        .next_record()
                        .in_task()?
                        .map(|(at, bytes)| Ok((at, string(py, bytes, false)?)))
                        .transpose()
                })
            }
            Self::Sequence() => {
                let mut reader = SequenceReader::open(&split, max_len)?;
                let class =
                    |name| Class::named(name).map_err(|e| Error::input(&split.file.name, e));
                let of_key = class(&reader.header().key_class)?;
                let of_value = class(&reader.header().value_class)?;
                tracked(&split, worker, false, move |py| {
                    let record = reader.next_record().in_task()?;
                    record
                        .map(|(at, key, value)| {
                            Ok((at, pair(of_key.decode(py, key)?, of_value.decode(py, value)?)?))
                        })
                        .transpose()
                })
            }
            Self::Whole { decompress, unicode } => {
                let bytes = read_whole(&split, decompress, max_len)?;
                if unicode {
                    // UTF-16 is refused, but a UTF-8 mark stays, as it does on Spark.
                    text_start(&split.file, &bytes)?;
                }
                let mut whole = Some((split.file.url(), bytes));
                tracked(&split, worker, false, move |py| {
                    whole
                        .take()
                        .map(|(name, bytes)| {
                            Ok((
                                0,
                                pair(name.into_bound_py_any(py)?, string(py, &bytes, unicode)?)?,
                            ))
                        })
                        .transpose()
                })
            }
        })
    }
}

fn read_whole(split: &Split, decompress: bool, max_len: usize) -> Result<Vec<u8>> {
    let name = &split.file.name;
    let file: Box<dyn Read> =
        if decompress { Box::new(split.bytes()?) } else { Box::new(split.file.stored_bytes(0)?) };
    let mut bytes = Vec::new();
    file.take(max_len as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > max_len {
        return Err(Error::input(
            name,
            format_args!("it is over {max_len} bytes (spark.firesteel.maxRecord)"),
        ));
    }
    Ok(bytes)
}

/// The cursor over `next`, which keeps the task's position and progress.
pub fn tracked(
    split: &Split,
    worker: &Rc<Worker>,
    with_offsets: bool,
    mut next: impl for<'py> FnMut(Python<'py>) -> PyResult<Option<(u64, Object<'py>)>> + 'static,
) -> Cursor {
    let (file, mut reached, worker) =
        (worker.task.enter_file(&split.file.name), split.start, worker.clone());
    from_fn(move |py| {
        let Some((offset, record)) = next(py)? else {
            worker.task.set_position(InputPosition::default());
            return Ok(None);
        };
        worker.task.set_position(file.at(offset));
        worker.task.tick(offset.wrapping_sub(std::mem::replace(&mut reached, offset))).in_task()?;
        Ok(Some(if with_offsets { pair(offset.into_bound_py_any(py)?, record)? } else { record }))
    })
}

#[inline]
fn string<'py>(py: Python<'py>, bytes: &[u8], unicode: bool) -> PyResult<Object<'py>> {
    if unicode { text(py, bytes) } else { Ok(PyBytes::new(py, bytes).into_any()) }
}
