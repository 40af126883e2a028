//! Files as an RDD: which splits each task reads, and the cursor over their lines.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use firesteel_base::{Error, Result, Site};
use firesteel_engine::{Driver, InputPosition, Node, Plan, Planned, Task};
use firesteel_storage::{InputFile, LineOptions, LineReader, ListOptions, Split, list, spool};

use crate::pipeline::cursor::{self, FlatMap};
use crate::pipeline::{Cursor, code};
use crate::{Context, Pipeline, Rdd, Text};

/// Less work than this is not worth a task of its own.
const SMALLEST_TASK: u64 = 1 << 20;
/// Large tasks fold more before the shuffle, but cost more to run again.
const LARGEST_TASK: u64 = 256 << 20;
/// Opening a file takes about as long as reading this much.
const OPEN_COST: u64 = 4 << 10;
/// A compressed byte takes about as long as this many plain ones.
const COMPRESSED_COST: u64 = 8;

pub(super) fn lines(
    context: &Context,
    site: Site,
    paths: Vec<PathBuf>,
) -> Rdd<Text, impl Pipeline<Item = Text> + use<>> {
    let tasks = Planned::<Vec<Vec<Split>>>::default();
    let pipeline = code(tasks.clone(), |tasks, partition, task| {
        let splits = tasks.get()[partition as usize].clone();
        task.expect(splits.iter().map(|split| split.len * cost_of_a_byte(&split.file)).sum());
        let task = task.clone();
        Ok(FlatMap::new(cursor::over(splits), move |split| Lines::open(&split, &task)))
    });
    let node = Node::new(context.driver(), site, Vec::new(), move |driver, _| {
        let packed = pack(list_all(&paths, driver)?, driver.config().slots());
        Ok(Plan::of(tasks.set(packed).len() as u64))
    });
    Rdd::new(context, node, pipeline)
}

/// The files that `paths` name. Streams are copied to scratch files, which can be split and reread.
fn list_all(paths: &[PathBuf], driver: &Driver) -> Result<Vec<InputFile>> {
    let mut files = Vec::new();
    for path in paths {
        if path == Path::new("-") {
            files.push(spool(std::io::stdin().lock(), &driver.scratch().dir()?, path)?);
            continue;
        }
        for file in list(path, &ListOptions::default())? {
            files.push(if file.is_stream() {
                let stream =
                    std::fs::File::open(&file.path).map_err(|e| Error::input(&file.name, e))?;
                spool(stream, &driver.scratch().dir()?, &file.name)?
            } else {
                file
            });
        }
    }
    Ok(files)
}

fn cost_of_a_byte(file: &InputFile) -> u64 {
    if file.codec().is_some() { COMPRESSED_COST } else { 1 }
}

/// Lays the files end to end, and cuts that into tasks of equal work that fill the slots evenly.
fn pack(files: Vec<InputFile>, slots: u32) -> Vec<Vec<Split>> {
    let total: u64 = files.iter().map(|file| OPEN_COST + file.len * cost_of_a_byte(file)).sum();
    let tasks = total.div_ceil(LARGEST_TASK).next_multiple_of(slots.into());
    let target = total.div_ceil(tasks.max(1)).max(SMALLEST_TASK);

    let (mut packed, mut room) = (Vec::<Vec<Split>>::new(), 0);
    for file in files.into_iter().map(Arc::new) {
        let (cost, mut start) = (cost_of_a_byte(&file), 0);
        loop {
            let mut len = file.len - start;
            // A file that cannot be cut starts a new task if most of it would not fit.
            if room == 0 || !file.is_splittable() && len * cost / 2 > room {
                packed.push(Vec::new());
                room = target;
            }
            if file.is_splittable() && len * cost > room + target / 16 {
                len = room.div_ceil(cost);
            }
            packed.last_mut().expect("a task was started").push(Split::new(
                file.clone(),
                start,
                len,
            ));
            room = room.saturating_sub(len * cost + if start == 0 { OPEN_COST } else { 0 });
            start += len;
            if start == file.len {
                break;
            }
        }
    }
    packed
}

struct Lines {
    reader: LineReader,
    file: InputPosition,
    task: Rc<Task>,
}

impl Lines {
    fn open(split: &Split, task: &Rc<Task>) -> Result<Self> {
        task.tick(0)?;
        let options = LineOptions { max_len: task.max_record(), ..LineOptions::default() };
        let reader = LineReader::open(split, &options)?;
        Ok(Self { reader, file: task.enter_file(&split.file.name), task: task.clone() })
    }
}

impl Cursor for Lines {
    type Item = Text;

    #[inline(always)]
    fn next(&mut self) -> Result<Option<Text>> {
        let Some((offset, line)) = self.reader.next_line()? else {
            self.task.set_position(InputPosition::default());
            return Ok(None);
        };
        self.task.set_position(self.file.at(offset));
        self.task.tick(line.len() as u64 + 1)?;
        Ok(Some(Text::new(line)))
    }
}
