//! The executors' side of a job.

mod attempt;
mod check;

use std::fs;
use std::path::Path;
use std::rc::Rc;

use firesteel_base::{Error, ErrorKind, PathContext, Result};
use firesteel_engine::{Shared, Task, TaskCounters, Work};
use firesteel_mapreduce::{Combine, Emit, MapOutputs, Output, ReduceInput, collector, counters};
use firesteel_shuffle::{CollectorOptions, MapOutput, Records};
use firesteel_storage::Split;
use regex::Regex;
use serde::{Deserialize, Serialize};

use self::attempt::Attempt;
pub use self::attempt::url;
pub use self::check::CheckCombiner;
use crate::command::Surroundings;
use crate::files::Links;
use crate::input::{Input, Reader};
use crate::keys::{Layout, Stored};
use crate::output::OutputFormat;
use crate::record::{Pair, Source};
use crate::settings::{KEEP_PATTERN, Properties};
use crate::step::Step;

/// What every task of a job knows.
#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub properties: Properties,
    pub variables: Vec<(String, String)>,
    pub links: Links,
    pub input: Input,
    pub splits: Vec<Split>,
    pub mapper: Step,
    pub format: OutputFormat,
    pub output: Output,
}

/// The same for a job with reducers.
#[derive(Serialize, Deserialize)]
pub struct Shuffling {
    pub plan: Shared<Plan>,
    pub layout: Layout,
    pub options: CollectorOptions,
    pub combiner: Option<Step>,
    pub reducer: Step,
}

#[derive(Serialize, Deserialize)]
pub struct MapOnly(pub Shared<Plan>);

impl Work for MapOnly {
    type Output = ();

    fn run(&self, number: u32, task: &Rc<Task>) -> Result<()> {
        let (plan, split) = (&*self.0, &self.0.splits[number as usize]);
        let attempt = Attempt::begin(plan, task, number, Some(split))?;
        let mut records = Reader::open(&plan.input, split, task)?;
        let mut part = plan.format.part(&attempt.files, number, plan.mapper.kinds(records.kinds)?);
        let write = |key: &[u8], value: &[u8]| part.write(key, value);
        let mapped = plan.mapper.run(&attempt.surroundings, records.kinds, &mut records, write);
        mapped.map_err(|error| name_input(error, split))?;
        counters::count_map(task, records.count, part.records);
        counters::BYTES_READ.add(task, split.len);
        counters::BYTES_WRITTEN.add(task, part.finish()?);
        attempt.end()
    }
}

#[derive(Serialize, Deserialize)]
pub struct Map(pub Shared<Shuffling>);

impl Work for Map {
    type Output = MapOutput;

    fn run(&self, number: u32, task: &Rc<Task>) -> Result<MapOutput> {
        let Shuffling { plan, layout, options, combiner, .. } = &*self.0;
        let split = &plan.splits[number as usize];
        let attempt = Attempt::begin(plan, task, number, Some(split))?;
        let mut records = self.0.open(split, task)?;
        let combiner = (combiner.as_ref())
            .map(|_| Combiner { job: self.0.clone(), surroundings: attempt.surroundings.clone() });
        let mut collector = collector(layout.order(), combiner, *options, task.workspace());

        let (mut stored, mut emitted, mut bytes) = (Stored::default(), 0, 0);
        let mapped = plan.mapper.run(
            &attempt.surroundings,
            records.kinds,
            &mut records,
            #[inline(always)]
            |key, value| {
                let partition = layout.store((key, value), &mut stored);
                emitted += 1;
                bytes += layout.serialized_len(key, &stored);
                collector.collect(partition, &stored.key, &stored.value)
            },
        );
        let output = mapped.and_then(|()| collector.finish()).map_err(|e| name_input(e, split))?;

        counters::count_map(task, records.count, emitted);
        counters::count_collected(task, bytes as u64, &output);
        counters::BYTES_READ.add(task, split.len);
        keep_if_asked(&plan.properties, &attempt.id, &output)?;
        attempt.end().map(|()| output)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Reduce(pub Shared<Shuffling>, pub MapOutputs);

impl Work for Reduce {
    type Output = ();

    fn run(&self, number: u32, task: &Rc<Task>) -> Result<()> {
        let Shuffling { plan, layout, reducer, .. } = &*self.0;
        let mut attempt = Attempt::begin(plan, task, number, None)?;
        let slices = self.1.fetch(task, number)?;
        // Hadoop runs a reducer that has no records, and heeds only its exit status.
        let is_heeded = slices.iter().any(|slice| slice.size() > 0);
        if !is_heeded {
            attempt.surroundings.counters = TaskCounters::default();
        }
        let job = self.0.clone();
        let mut records =
            ReduceInput::open(layout.order(), slices, task)?.naming_keys(move |record| {
                Ok(format!("{:?}", job.layout.kinds[0].string(job.layout.load(record).0)))
            });
        let mut part = plan.format.part(&attempt.files, number, reducer.kinds(layout.kinds)?);
        let mut source = Loaded(layout, &mut records);
        reducer.run(&attempt.surroundings, layout.kinds, &mut source, |key, value| {
            if is_heeded { part.write(key, value) } else { Ok(()) }
        })?;
        let groups = records.keys();
        records.finish(groups);
        counters::count_reduce(task, part.records);
        counters::BYTES_WRITTEN.add(task, part.finish()?);
        attempt.end()
    }
}

impl Shuffling {
    /// Opens a split, whose records must come out of the mapper as those of all the others do.
    fn open<'t>(&self, split: &'t Split, task: &'t Task) -> Result<Reader<'t>> {
        let records = Reader::open(&self.plan.input, split, task)?;
        if self.plan.mapper.kinds(records.kinds)? != self.layout.kinds {
            let other = &self.plan.splits[0].file.name;
            let why =
                format_args!("its keys and values are not of the same classes as in {other:?}");
            return Err(Error::input(&split.file.name, why));
        }
        Ok(records)
    }
}

struct Combiner {
    job: Shared<Shuffling>,
    surroundings: Surroundings,
}

impl Combine for Combiner {
    fn combine(&mut self, records: &mut impl Records, mut emit: impl Emit) -> Result<()> {
        let Shuffling { layout, combiner, .. } = &*self.job;
        let (step, mut stored) = (combiner.as_ref().unwrap_or(&Step::Identity), Stored::default());
        step.run(&self.surroundings, layout.kinds, &mut Loaded(layout, records), |key, value| {
            emit(layout.store((key, value), &mut stored), &stored.key, &stored.value)
        })
    }
}

/// Records out of the shuffle.
struct Loaded<'r, R>(&'r Layout, &'r mut R);

impl<R: Records> Source for Loaded<'_, R> {
    #[inline(always)]
    fn next(&mut self) -> Result<Option<Pair<'_>>> {
        Ok(if self.1.advance()? { Some(self.0.load(self.1.record())) } else { None })
    }
}

fn name_input(error: Error, split: &Split) -> Error {
    let Split { file, start, .. } = split;
    match error.kind() {
        ErrorKind::User if split.len == file.len => error.at_input(format_args!("{:?}", file.name)),
        ErrorKind::User => {
            error.at_input(format_args!("{:?}, bytes {start} to {}", file.name, split.end()))
        }
        _ => error,
    }
}

pub fn keep_pattern(properties: &Properties) -> Result<Option<Regex>> {
    let Some(pattern) = properties.get(KEEP_PATTERN) else { return Ok(None) };
    Regex::new(&format!("^(?:{pattern})$")).map(Some).map_err(|_| {
        Error::invalid(format_args!("{KEEP_PATTERN} is {pattern:?}, not a regular expression"))
    })
}

/// Copies `file.out` and its index to a folder that is named after the attempt.
fn keep_if_asked(properties: &Properties, attempt: &str, output: &MapOutput) -> Result<()> {
    if !keep_pattern(properties)?.is_some_and(|pattern| pattern.is_match(attempt)) {
        return Ok(());
    }
    let folder = Path::new(&properties.text("mapreduce.cluster.local.dir", "")).join(attempt);
    let data = output.runs[0].path().expect("output that may be kept is one file");
    let keep = || {
        fs::create_dir_all(&folder)?;
        fs::copy(data, folder.join("file.out"))?;
        fs::copy(data.with_added_extension("index"), folder.join("file.out.index")).map(drop)
    };
    keep().cannot("write to", &folder)
}
