//! Files as an RDD.

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use firesteel_base::{Error, ErrorKind, Result, Site};
use firesteel_engine::{InputPosition, Node, Plan, Planned, Task};
use firesteel_storage::{InputFile, ListOptions, Split};

use crate::format::{InputFormat, Paths, pack};
use crate::pipeline::cursor::{self, FlatMap};
use crate::pipeline::{Cursor, code};
use crate::{Context, Pipeline, Rdd};

/// The usual ratio of decoded to stored bytes, for the progress report.
const COMPRESSION_RATIO: u64 = 4;

impl Context {
    /// The records that `format` finds in one input or several, in their order. Inputs are named
    /// as for [`text_file`](Self::text_file), and the formats are in [`format`](crate::format).
    ///
    /// ```
    /// use firesteel::format::{InputFormat, TextInput};
    ///
    /// # let context = firesteel::Context::new()?;
    /// # let scratch = tempfile::tempdir()?;
    /// # let poem = scratch.path().join("poem");
    /// std::fs::write(&poem, "flint\nsteel\n\nspark")?;
    /// let verses = context.read(&poem, TextInput::delimited_by("\n\n").with_offsets());
    /// assert_eq!(verses.collect()?, [(0, "flint\nsteel".into()), (13, "spark".into())]);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[track_caller]
    pub fn read<F: InputFormat, A: Paths>(
        &self,
        paths: A,
        format: F,
    ) -> Rdd<F::Record, impl Pipeline<Item = F::Record> + use<F, A>> {
        self.read_at(Site::here("read"), paths.to_paths(), format)
    }

    pub(crate) fn read_at<F: InputFormat>(
        &self,
        site: Site,
        paths: Vec<PathBuf>,
        format: F,
    ) -> Rdd<F::Record, impl Pipeline<Item = F::Record> + use<F>> {
        let tasks = Planned::<Vec<Vec<Split>>>::default();
        let pipeline = code((tasks.clone(), format.clone()), |(tasks, format), partition, task| {
            let splits = tasks.get()[partition as usize].clone();
            task.expect(splits.iter().map(decoded_len).sum());
            let (format, task) = (format.clone(), task.clone());
            Ok(FlatMap::new(cursor::over(splits), move |split| {
                SplitRecords::open(format.clone(), split, &task)
            }))
        });
        let node = Node::new(self.driver(), site, Vec::new(), move |driver, _| {
            let (config, options) = (driver.config(), ListOptions::default());
            let files =
                config.storage.list_and_spool(&paths, &options, || driver.shared_folder())?;
            let mut packed = pack(files, &format, config.slots(), config.max_record)?;
            format.align(driver, site, &mut packed)?;
            Ok(Plan::reading(tasks.set(packed)))
        });
        Rdd::new(self, node, pipeline)
    }
}

fn decoded_len(split: &Split) -> u64 {
    split.len * if split.file.codec().is_some() && !split.exact { COMPRESSION_RATIO } else { 1 }
}

/// The cursor over one split, which keeps the task's position and progress.
struct SplitRecords<F: InputFormat> {
    format: F,
    reader: F::Reader,
    /// The offset of the latest record.
    offset: u64,
    position: InputPosition,
    file: Arc<InputFile>,
    task: Rc<Task>,
}

impl<F: InputFormat> SplitRecords<F> {
    fn open(format: F, split: Split, task: &Rc<Task>) -> Result<Self> {
        task.tick(0)?;
        let reader = format.open(&split, task.max_record());
        let reader = reader.map_err(|error| name_file(error, &split.file, split.start))?;
        let position = task.enter_file(&split.file.name);
        let Split { file, start, .. } = split;
        Ok(Self { format, reader, offset: start, position, file, task: task.clone() })
    }
}

impl<F: InputFormat> Cursor for SplitRecords<F> {
    type Item = F::Record;

    #[inline(always)]
    fn next(&mut self) -> Result<Option<F::Record>> {
        match self.format.next(&mut self.reader) {
            Ok(Some((offset, record))) => {
                self.task.set_position(self.position.at(offset));
                self.task.tick(offset.wrapping_sub(std::mem::replace(&mut self.offset, offset)))?;
                Ok(Some(record))
            }
            Ok(None) => {
                self.task.leave_file();
                Ok(None)
            }
            Err(error) => Err(name_file(error, &self.file, self.offset)),
        }
    }
}

/// Our own readers name the file. A user's format need not.
#[cold]
fn name_file(error: Error, file: &InputFile, offset: u64) -> Error {
    match error.kind() {
        ErrorKind::User | ErrorKind::Io => {
            Error::input(&file.name, format_args!("{error} (at or after byte {offset})"))
        }
        _ => error,
    }
}
