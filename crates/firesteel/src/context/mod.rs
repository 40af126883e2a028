//! The entry point, and the RDDs that have no parent.

mod files;
mod jobs;

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use firesteel_base::{Result, Site};
use firesteel_engine::{Config, Driver, Node, Plan, share};
use firesteel_events::{Finding, Listener, StageProgress};

pub use self::jobs::JobHandle;
use crate::format::{Paths, TextInput};
use crate::pipeline::{code, cursor};
use crate::rdd::at_least_one;
use crate::{Broadcast, Data, Pipeline, Rdd, Text};

/// Makes RDDs, and runs their jobs. Clones share the threads and the memory budget.
///
/// When the last clone and the last RDD are gone, the threads stop and the scratch files go.
#[derive(Clone)]
pub struct Context {
    driver: Arc<Driver>,
}

impl Context {
    /// A context that uses every core and up to half of the memory.
    pub fn new() -> Result<Self> {
        Self::with_config(Config::default())
    }

    /// A context with other settings.
    ///
    /// ```
    /// use firesteel::{Config, Context};
    ///
    /// let context = Context::with_config(Config::default().with_threads(2).with_memory(256 << 20))?;
    /// assert_eq!(context.range(0..100).count()?, 100);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    pub fn with_config(config: Config) -> Result<Self> {
        Ok(Self { driver: Arc::new(Driver::start(config)?) })
    }

    /// The settings.
    pub fn config(&self) -> &Config {
        self.driver.config()
    }

    /// How far the running stages have come. Call it from another thread than the action's.
    pub fn progress(&self) -> Vec<StageProgress> {
        self.driver.progress()
    }

    /// Gives `listener` every event from now on, on a thread of its own.
    ///
    /// ```
    /// use firesteel::events::{Event, Kind};
    ///
    /// # let context = firesteel::Context::new()?;
    /// let (sender, actions) = std::sync::mpsc::channel();
    /// context.listen(move |event: &Event| {
    ///     if let Kind::JobStarted(job) = &event.kind {
    ///         sender.send(job.site.name.clone()).unwrap();
    ///     }
    /// })?;
    /// context.range(0..10).count()?;
    /// assert_eq!(actions.recv().unwrap(), "count");
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    pub fn listen(&self, listener: impl Listener) -> Result<()> {
        self.driver.listen(listener)
    }

    /// Waits until the listeners and the event log have had all events so far. A listener must not
    /// call it.
    pub fn flush_events(&self) {
        self.driver.flush_events();
    }

    /// What slows down recent jobs, each with its evidence and what to change.
    pub fn findings(&self) -> Vec<Finding> {
        self.driver.findings()
    }

    /// The address of the web page, if [`Config::with_ui`] asked for one.
    ///
    /// ```
    /// use firesteel::{Config, Context};
    ///
    /// let on_any_port = Config::default().with_ui("0".parse()?);
    /// let context = Context::with_config(on_any_port)?;
    /// assert!(context.ui_url().is_some_and(|url| url.starts_with("http://127.0.0.1:")));
    /// assert_eq!(Context::new()?.ui_url(), None);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    pub fn ui_url(&self) -> Option<&str> {
        self.driver.ui_url()
    }

    /// Cancels every job, present and future.
    pub fn stop(&self) {
        self.driver.stop();
    }

    /// The RDD of `values`, in a partition for each thread.
    #[track_caller]
    pub fn parallelize<T: Data, I: IntoIterator<Item = T>>(
        &self,
        values: I,
    ) -> Rdd<T, impl Pipeline<Item = T> + use<T, I>> {
        self.parallelize_in(values, self.config().slots())
    }

    /// The RDD of `values`, in so many partitions of consecutive values.
    #[track_caller]
    pub fn parallelize_in<T: Data, I: IntoIterator<Item = T>>(
        &self,
        values: I,
        partitions: u32,
    ) -> Rdd<T, impl Pipeline<Item = T> + use<T, I>> {
        let (site, values) = (Site::here("parallelize"), Broadcast::new(Vec::from_iter(values)));
        (self.numbers(site, 0..values.len() as u64, partitions)).filter_map_at(
            site,
            values,
            |values, at| Ok(Some(values[at as usize].clone())),
        )
    }

    /// The RDD of the numbers in `range`, in a partition for each thread.
    #[track_caller]
    pub fn range(&self, range: Range<u64>) -> Rdd<u64, impl Pipeline<Item = u64> + use<>> {
        self.range_in(range, self.config().slots())
    }

    /// The RDD of the numbers in `range`, in so many partitions.
    #[track_caller]
    pub fn range_in(
        &self,
        range: Range<u64>,
        partitions: u32,
    ) -> Rdd<u64, impl Pipeline<Item = u64> + use<>> {
        self.numbers(Site::here("range"), range, partitions)
    }

    /// The lines of a file, of a folder and all below it, or of the matches of a glob.
    ///
    /// LF, CRLF and CR end a line. Files are decompressed by their suffix. In folders and globs,
    /// names that start with `_` or `.` are left out. `-` is standard input.
    #[track_caller]
    pub fn text_file<A: AsRef<Path>>(
        &self,
        path: A,
    ) -> Rdd<Text, impl Pipeline<Item = Text> + use<A>> {
        self.read_at(Site::here("text_file"), vec![path.as_ref().into()], TextInput::new())
    }

    /// The lines of several inputs, in their order. See [`text_file`](Self::text_file).
    #[track_caller]
    pub fn text_files<A: Paths>(&self, paths: A) -> Rdd<Text, impl Pipeline<Item = Text> + use<A>> {
        self.read_at(Site::here("text_files"), paths.to_paths(), TextInput::new())
    }

    fn numbers(
        &self,
        site: Site,
        range: Range<u64>,
        partitions: u32,
    ) -> Rdd<u64, impl Pipeline<Item = u64> + use<>> {
        let plan = move |_: &Driver, _: &[_]| at_least_one(partitions, site).map(Plan::of);
        let numbers = code((range, partitions), |(range, partitions), partition, task| {
            let (first, task) = (range.start, task.clone());
            let mut mine = share(range.end.saturating_sub(first), *partitions, partition);
            task.expect(mine.end - mine.start);
            Ok(cursor::from_fn(move || task.tick(1).map(|()| mine.next().map(|at| first + at))))
        });
        Rdd::new(self, Node::new(&self.driver, site, Vec::new(), plan), numbers)
    }

    /// The engine, for Firesteel's other doors.
    #[doc(hidden)]
    pub fn driver(&self) -> &Driver {
        &self.driver
    }
}
