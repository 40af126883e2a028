//! The driver, as `SparkContext` holds it.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use firesteel::events::Outcome;
use firesteel_base::{CancelFlag, Result, lock};
use firesteel_engine::{Accumulator, Config, Driver, Executors, JobScope, Selector};
use pyo3::exceptions::{PyRuntimeError, PySystemExit, PyValueError};
use pyo3::prelude::*;
use serde_bytes::ByteBuf;

use crate::error::EngineResult;
use crate::ops::monitoring::{self, MonitoringSettings, call_site};
use crate::template::{Forker, TemplateCommand};
use crate::worker::JobProperties;

/// How often a waiting action looks for Ctrl-C.
const SIGNAL_CHECK: Duration = Duration::from_millis(50);
/// A worker's least share of the budget, so that a small one never costs a slot.
const LEAST_FOR_A_WORKER: usize = 8 << 20;

/// The settings of `SparkConf` that the engine has.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Settings {
    master: String,
    most_cores: Option<usize>,
    memory: Option<usize>,
    worker_memory: Option<usize>,
    tmp_dir: Option<PathBuf>,
    max_record: Option<usize>,
    speculation: bool,
    monitoring: MonitoringSettings,
}

/// What a thread's next job runs with.
#[pyclass(frozen)]
pub struct Scope(JobScope);

/// A running engine.
#[pyclass(frozen)]
pub struct Context {
    driver: Mutex<Option<Arc<Driver>>>,
    updates: Accumulator<Vec<ByteBuf>>,
    #[pyo3(get)]
    slots: u32,
}

type JobRow = (u64, Option<String>, Vec<u64>, Option<bool>);
type StageRow = (u64, String, [u32; 4], bool);

#[pymethods]
impl Context {
    #[new]
    fn new(py: Python, settings: Settings, template: TemplateCommand) -> PyResult<Self> {
        let mut config = Config::default().with_master(&settings.master).on_driver()?;
        if config.executors == Executors::Ray {
            config.threads = settings.most_cores.unwrap_or(config.threads);
            config.memory = settings.memory.unwrap_or(config.memory);
        } else {
            let for_workers = settings.worker_memory.map(|each| 2 * each * config.threads);
            let memory = settings.memory.or(for_workers).unwrap_or(config.memory);
            config.memory = memory.max(LEAST_FOR_A_WORKER * config.threads);
            config.executors = Executors::Processes;
        }
        config.tmp_dir = settings.tmp_dir.unwrap_or(config.tmp_dir);
        config.max_record = settings.max_record.unwrap_or(config.max_record);
        config.speculation = settings.speculation;
        settings.monitoring.apply(&mut config.monitoring)?;
        config.launcher = Forker::new(template);

        let driver = py.detach(|| Driver::start(config)).on_driver()?;
        let slots = driver.config().slots();
        Ok(Self { driver: Mutex::new(Some(Arc::new(driver))), updates: Accumulator::new(), slots })
    }

    /// Ends all jobs and workers, and deletes the scratch files.
    fn stop(&self, py: Python) {
        let driver = lock(&self.driver).take();
        py.detach(|| {
            // Listeners need the interpreter to finish, which another holder of the driver may have.
            driver.inspect(|driver| driver.stop()).map(|driver| driver.flush_events())
        });
    }

    fn shared_folder(&self) -> PyResult<PathBuf> {
        self.driver()?.shared_folder().on_driver()
    }

    /// Sets a Hadoop property of the storage, or takes it back.
    fn set_property(&self, name: &str, value: Option<&str>) {
        if let Some(driver) = &*lock(&self.driver) {
            value.inspect(|value| driver.conceal(name, value));
            let storage = &driver.config().storage;
            value.map_or_else(|| storage.unset(name), |value| storage.set(name, value));
        }
    }

    /// The whole address of `location`, if it is on S3 or HDFS.
    fn remote_url(&self, location: PathBuf) -> PyResult<Option<String>> {
        self.driver()?.config().storage.remote_url(&location).on_driver()
    }

    /// `location` as a local path: that of a copy, if it is on S3 or HDFS.
    fn fetch(&self, py: Python, location: PathBuf) -> PyResult<PathBuf> {
        let driver = self.driver()?;
        py.detach(|| driver.config().storage.fetch(&location, &driver.scratch().dir()?)).on_driver()
    }

    fn scope(
        &self,
        settings: &[u8],
        group: Option<&str>,
        tags: Vec<String>,
        pool: (String, u32, u32),
        counted: bool,
        description: Option<&str>,
    ) -> Scope {
        let properties =
            JobProperties { updates: self.updates.clone(), settings: settings.to_vec().into() };
        let scope =
            JobScope::default().properties(postcard::to_stdvec(&properties).expect("plain data"));
        let scope = group.into_iter().fold(scope.pool(&pool.0, pool.1, pool.2), JobScope::group);
        let scope = tags.iter().fold(scope, |scope, tag| scope.tag(tag));
        let scope = description.into_iter().fold(scope, JobScope::description);
        let scope = scope.called_at(call_site("action"));
        Scope(if counted { scope } else { scope.uncounted() })
    }

    /// Cancels the jobs of a group, those with a tag, or all.
    #[pyo3(signature = (group = None, tag = None))]
    fn cancel(&self, group: Option<String>, tag: Option<String>) -> PyResult<()> {
        self.driver()?
            .cancel(group.map(Selector::Group).or(tag.map(Selector::Tag)).unwrap_or(Selector::All));
        Ok(())
    }

    /// The pickled accumulator updates that have come in since the last call.
    fn take_updates(&self) -> Vec<Vec<u8>> {
        self.updates.take().into_iter().map(ByteBuf::into_vec).collect()
    }

    /// Recent jobs and their stages.
    fn history(&self) -> PyResult<(Vec<JobRow>, Vec<StageRow>)> {
        Ok(self.driver()?.with_model(|model| {
            let jobs = model.jobs.iter().map(|(&id, job)| {
                let succeeded = job.outcome.as_ref().map(|it| *it == Outcome::Succeeded);
                (id, job.info.group.clone(), job.stages.clone(), succeeded)
            });
            let stages = model.stages.iter().map(|(&id, it)| {
                let counts = [it.info.tasks, it.running, it.succeeded, it.failed];
                (id, it.info.site.to_string(), counts, it.ended.is_some())
            });
            (jobs.collect(), stages.collect())
        }))
    }

    fn listen(&self, listener: Py<PyAny>) -> PyResult<()> {
        self.driver()?.listen(monitoring::listener(listener)).on_driver()
    }

    fn flush_events(&self, py: Python) -> PyResult<()> {
        self.driver().map(|driver| py.detach(|| driver.flush_events()))
    }

    fn ui_url(&self) -> Option<String> {
        Some(self.driver().ok()?.ui_url()?.into())
    }

    fn findings<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        monitoring::to_python(py, &self.driver()?.findings())
    }
}

impl Context {
    pub fn driver(&self) -> PyResult<Arc<Driver>> {
        lock(&self.driver)
            .clone()
            .ok_or_else(|| PyRuntimeError::new_err("the SparkContext has been stopped"))
    }

    /// Runs `jobs` in `scope` on another thread, while this one watches for Ctrl-C and then cancels
    /// them.
    pub fn wait_for<R: Send>(
        &self,
        py: Python,
        scope: &Scope,
        jobs: impl FnOnce(&Driver) -> Result<R> + Send,
    ) -> PyResult<R> {
        let (driver, cancel, caller) = (self.driver()?, CancelFlag::default(), thread::current());
        let tag = format!("firesteel.action.{:?}", caller.id());
        let (scope, outcome) = (scope.0.clone().tag(&tag).until(cancel.clone()), Mutex::new(None));
        let mut interruption = Ok(());
        py.detach(|| {
            thread::scope(|threads| {
                let running = threads.spawn(|| {
                    *lock(&outcome) = Some(scope.run(|| jobs(&driver)));
                    caller.unpark();
                });
                while interruption.is_ok() && lock(&outcome).is_none() && !running.is_finished() {
                    thread::park_timeout(SIGNAL_CHECK);
                    interruption = Python::attach(|py| py.check_signals());
                }
                if interruption.is_err() {
                    cancel.cancel();
                    driver.cancel(Selector::Tag(tag));
                }
            })
        });
        interruption?;
        if let Some(stages) = driver.explanation() {
            py.import("sys")?.getattr("stdout")?.call_method1("write", (stages,))?;
            return Err(PySystemExit::new_err(0));
        }
        lock(&outcome).take().expect("the thread has ended").on_driver()
    }
}

/// The bytes in a size such as `512m`.
#[pyfunction]
pub fn parse_size(text: &str) -> PyResult<usize> {
    firesteel_engine::parse_size(text).map_err(|error| PyValueError::new_err(error.to_string()))
}

/// Runs the `firesteel` command, and gives its exit status.
#[pyfunction]
pub fn command_line(py: Python, arguments: Vec<OsString>, template: TemplateCommand) -> u8 {
    let mut defaults = Config::default();
    defaults.launcher = Forker::new(template);
    py.detach(|| firesteel_cli::main(arguments, defaults))
}
