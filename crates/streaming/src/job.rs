//! The driver's side of a job.

use std::path::{self, Path, PathBuf};

use firesteel_base::{Error, PathContext, Result, Site, is_secret};
use firesteel_engine::{Counters, Driver, Shared};
use firesteel_mapreduce::Graph;
use firesteel_storage::{SaveMode, Storage, local_path};
use tempfile::TempDir;

use crate::command::{Command, Sweep};
use crate::files::{self, Shipment};
use crate::input::{self, Input};
use crate::keys::Layout;
use crate::output::OutputFormat;
use crate::settings::{self, Arguments, Properties, REDUCES};
use crate::step::{Role, Step};
use crate::tasks::{self, CheckCombiner, Map, MapOnly, Plan, Reduce, Shuffling};

const LIBRARY: &str = "org.apache.hadoop.mapred.lib";

/// A job whose options have been checked.
pub struct Job {
    properties: Properties,
    variables: Vec<(String, String)>,
    patterns: Vec<PathBuf>,
    output: PathBuf,
    input: Input,
    format: OutputFormat,
    shipments: Vec<Shipment>,
    mapper: Step,
    combiner: Option<Step>,
    reducer: Option<Step>,
    reduces: u32,
    check_combiner: bool,
}

impl Job {
    /// Fails on anything that is malformed, or that would change the result and is not supported.
    pub fn new(arguments: &Arguments) -> Result<Self> {
        let properties = settings::properties(arguments)?;
        settings::required(arguments, "input")?;
        let output = settings::required(arguments, "output")?.into();
        let input = Input::new(&properties)?;
        let reduces =
            properties.checked(REDUCES, "a whole number from 0 up", |_| true)?.unwrap_or(1);

        let step = |role: Role| {
            let aggregates =
                arguments.get("reducer").filter(|r| r.eq_ignore_ascii_case("aggregate"));
            let spec = match (role, aggregates) {
                (Role::Combiner | Role::Reducer, _) if reduces == 0 => return Ok(None),
                (Role::Combiner, Some(_)) => Some(format!("{LIBRARY}.ValueAggregatorCombiner")),
                (Role::Reducer, Some(_)) => Some(format!("{LIBRARY}.ValueAggregatorReducer")),
                _ => (arguments.get(&role.to_string()).map(String::from))
                    .or_else(|| properties.get(&format!("mapred.{role}.class"))),
            };
            spec.map(|spec| Step::new(role, &spec, &properties, input.is_plain_text())).transpose()
        };
        let variables = settings::assignments(arguments, "cmdenv");
        let job = Self {
            mapper: step(Role::Mapper)?.unwrap_or(Step::Identity),
            combiner: step(Role::Combiner)?,
            reducer: (reduces > 0).then_some(step(Role::Reducer)?.unwrap_or(Step::Identity)),
            variables: variables.map(|(name, value)| (name.into(), value.into())).collect(),
            patterns: input::patterns(arguments, &properties),
            format: OutputFormat::new(&properties, arguments.has("lazyOutput"))?,
            shipments: files::shipments(arguments, &properties)?,
            check_combiner: arguments.has("check-combiner"),
            properties,
            output,
            input,
            reduces,
        };
        if job.check_combiner && job.combiner.is_none() {
            return Err(Error::invalid("--check-combiner needs a job with -combiner and reducers"));
        }
        if arguments.has("verbose") {
            for (name, value) in job.properties.iter() {
                eprintln!("STREAM: {name}={}", if is_secret(name) { "(hidden)" } else { &value });
            }
        }
        Ok(job)
    }

    /// Runs the job, and gives its counters. When it returns, none of its commands is left.
    pub fn run(mut self, driver: &Driver) -> Result<Counters> {
        self.properties.iter().for_each(|(name, value)| driver.conceal(name, &value));
        let properties = self.properties.iter().map(|(name, value)| (name.into(), value));
        let storage = driver.config().storage.with(properties);
        let folder = storage.output(&self.output, SaveMode::New)?;
        let mut graph = Graph::writing(driver, Site::new("streaming", "", 0), folder);
        let splits = self.input.splits(&self.patterns, &self.properties, &storage, driver)?;
        let input_kinds = self.input.kinds(splits.first(), driver.config().max_record)?;
        let shuffling = self.shuffling(self.mapper.kinds(input_kinds)?)?;

        let (scratch, shared) = (driver.scratch().dir()?, driver.shared_folder()?);
        let shipped = TempDir::with_prefix_in("files-", &shared).cannot("write to", &shared)?;
        for shipment in &mut self.shipments {
            shipment.path = storage.fetch(&shipment.path, &scratch)?;
        }
        let links = self.ship(shipped.path())?;
        let id = self.describe(splits.len(), shipped.path(), &storage, driver)?;
        let _sweep = Sweep::new("mapreduce_job_id", &id)?;

        let maps = graph.reading(splits.clone());
        let Self { properties, variables, input, format, mapper, combiner, reducer, .. } = self;
        let marks_success = "mapreduce.fileoutputcommitter.marksuccessfuljobs";
        let marks_success = properties.flag(marks_success, true)?;
        let output = graph.output();
        let plan = Plan { properties, variables, links, input, splits, mapper, format, output };
        let plan = Shared::new(plan);
        match shuffling.zip(reducer) {
            None => graph.run(&maps, MapOnly(plan))?,
            Some(((layout, options), reducer)) => {
                let job = Shared::new(Shuffling { plan, layout, options, combiner, reducer });
                if self.check_combiner && driver.config().monitoring.explain.is_none() {
                    graph.probe(&graph.tasks(1), [0], CheckCombiner(Shared::clone(&job)))?;
                }
                let maps = graph.maps([(maps, Map(Shared::clone(&job)))]);
                graph.run(&graph.after(&maps, self.reduces), Reduce(job, maps.outputs()))?
            }
        };
        let counters = graph.commit()?;
        if !marks_success {
            storage.delete(&self.output.join("_SUCCESS"))?;
        }
        Ok(counters)
    }

    /// Checks that each step can read what the one before it writes.
    fn shuffling(
        &self,
        kinds: crate::record::Kinds,
    ) -> Result<Option<(Layout, firesteel_shuffle::CollectorOptions)>> {
        let Some(reducer) = &self.reducer else { return Ok(None) };
        reducer.kinds(kinds)?;
        if let Some(combiner) = &self.combiner
            && let combined = combiner.kinds(kinds)?
            && combined != kinds
        {
            let [mapped, combined] = [kinds, combined].map(|kinds| kinds.map(|k| k.class_name()));
            return Err(Error::invalid(format_args!(
                "the combiner writes {combined:?}, but the mapper writes {mapped:?}"
            )));
        }
        tasks::keep_pattern(&self.properties)?;
        let options = settings::collector_options(&self.properties, self.reduces)?;
        Ok(Some((Layout::new(&self.properties, kinds, self.reduces)?, options)))
    }

    fn ship(&mut self, folder: &Path) -> Result<files::Links> {
        let steps = [Some(&mut self.mapper), self.combiner.as_mut(), self.reducer.as_mut()];
        let mut commands: Vec<&mut Command> = Vec::new();
        for step in steps.into_iter().flatten() {
            if let Step::Command(command) = step {
                commands.push(command);
            }
        }
        let mentions = format!("{commands:?} {:?}", self.variables);
        let links = files::deliver(&self.shipments, folder, &mentions)?;
        for command in commands {
            self.shipments.iter().for_each(|file| command.prefer_shipped(&file.path, &file.name));
            command.locate(folder, &std::env::current_dir()?)?;
        }
        Ok(links)
    }

    /// Sets the properties by which commands learn about their job, and gives its id.
    fn describe(
        &mut self,
        maps: usize,
        shipped: &Path,
        storage: &Storage,
        driver: &Driver,
    ) -> Result<String> {
        let url = |path: &Path| match storage.remote_url(path)? {
            Some(url) => Ok(url),
            None => Ok(tasks::url(&path::absolute(local_path(path)?)?)),
        };
        let inputs = self.patterns.iter().map(|path| url(path)).collect::<Result<Vec<_>>>()?;
        let id = format!("job_local{}_0001", fastrand::u64(..1 << 63));
        let properties = &mut self.properties;
        properties.set("mapreduce.job.id", &id);
        properties.set("mapreduce.job.maps", maps);
        properties.set(input::INPUTS, inputs.join(","));
        properties.set("mapreduce.output.fileoutputformat.outputdir", url(&self.output)?);
        properties.set("mapreduce.job.working.dir", tasks::url(&std::env::current_dir()?));
        properties.set("mapreduce.job.local.dir", shipped.display());
        properties.set_default("mapreduce.job.queuename", "default");
        properties.set_default("mapreduce.job.name", "streamjob");
        properties.set_default("mapreduce.framework.name", "local");
        properties.set_default("mapreduce.task.timeout", 600_000);
        let tmp_dir = path::absolute(&driver.config().tmp_dir)?;
        properties.set_default("mapreduce.cluster.local.dir", tmp_dir.display());
        Ok(id)
    }
}
