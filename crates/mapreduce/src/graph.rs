//! The stages of a job, and its output folder.

use std::path::Path;
use std::sync::Arc;

use firesteel_base::{Result, Site};
use firesteel_engine::{
    Accumulator, Counters, Dependency, Driver, Node, Plan, Returned, Shared, Shuffle, ShuffleRef,
    Task, Work,
};
use firesteel_shuffle::{MapOutput, Slice};
use firesteel_storage::{AttemptOutput, FinishedAttempt, JobOutput, SaveMode, Split, Staging};
use serde::{Deserialize, Serialize};

/// A job in the making. Dropping it leaves no output.
pub struct Graph<'d> {
    driver: &'d Driver,
    site: Site,
    folder: JobOutput,
    output: Output,
    counters: Counters,
}

impl<'d> Graph<'d> {
    /// Starts a job that writes the new folder `dir`.
    pub fn new(driver: &'d Driver, site: Site, dir: &Path) -> Result<Self> {
        Ok(Self::writing(driver, site, driver.config().storage.output(dir, SaveMode::New)?))
    }

    /// Starts a job whose output has been set up.
    pub fn writing(driver: &'d Driver, site: Site, folder: JobOutput) -> Self {
        let output = Output { staging: folder.staging(), finished: Accumulator::new() };
        Self { driver, site, folder, output, counters: Counters::default() }
    }

    /// Where tasks of any stage write.
    pub fn output(&self) -> Output {
        self.output.clone()
    }

    /// A stage of so many tasks, which find their own input.
    pub fn tasks(&self, count: u64) -> Arc<Node> {
        self.node("map", Vec::new(), count)
    }

    /// A stage with a task for each split, near its data.
    pub fn reading(&self, splits: Vec<Split>) -> Arc<Node> {
        let plan = move |_: &Driver, _: &[_]| Ok(Plan::reading(splits.chunks(1)));
        Node::new(self.driver, self.site, Vec::new(), plan)
    }

    /// The map stages that run each piece of work on the partitions of its input.
    pub fn maps<W: Work<Output = MapOutput>>(
        &self,
        inputs: impl IntoIterator<Item = (Arc<Node>, W)>,
    ) -> Maps {
        let stage = |(input, map)| Shuffle::new(self.site_of("map"), input, Shared::new(map));
        Maps(inputs.into_iter().map(stage).collect())
    }

    /// A stage of so many tasks, which start when `maps` are done.
    pub fn after(&self, maps: &Maps, count: u32) -> Arc<Node> {
        self.node("reduce", maps.0.iter().cloned().map(Dependency::Shuffle).collect(), count.into())
    }

    /// How many tasks `stage` has.
    pub fn size(&self, stage: &Arc<Node>) -> Result<u32> {
        stage.plan(self.driver)
    }

    /// Runs a last stage, after any before it that have yet to run, and keeps their counters.
    pub fn run(&mut self, stage: &Arc<Node>, work: impl Work<Output = ()>) -> Result<()> {
        let partitions = (0..self.size(stage)?).collect();
        let mut waiter = self.driver.submit(self.site, stage, partitions, Shared::new(work))?;
        waiter.results::<()>()?;
        self.counters.add_all(waiter.counters());
        Ok(())
    }

    /// Runs `work` on some partitions of `stage`, for its results alone.
    pub fn probe<W: Work<Output: Returned>>(
        &self,
        stage: &Arc<Node>,
        partitions: impl IntoIterator<Item = u32>,
        work: W,
    ) -> Result<Vec<W::Output>> {
        let partitions = partitions.into_iter().collect();
        self.driver.submit(self.site, stage, partitions, Shared::new(work))?.results()
    }

    /// Publishes all that the tasks wrote, and gives the job's counters.
    pub fn commit(mut self) -> Result<Counters> {
        for attempt in self.output.finished.value() {
            self.folder.commit_attempt(attempt)?;
        }
        self.folder.commit().map(|()| self.counters)
    }

    fn node(&self, phase: &str, parents: Vec<Dependency>, tasks: u64) -> Arc<Node> {
        Node::new(self.driver, self.site_of(phase), parents, move |_, _| Ok(Plan::of(tasks)))
    }

    fn site_of(&self, phase: &str) -> Site {
        Site::new(phase, self.site.file(), self.site.line())
    }
}

/// A task's way to the output folder.
#[derive(Clone, Serialize, Deserialize)]
pub struct Output {
    staging: Staging,
    /// A map task has no result in which to name its files. An accumulator serves every stage, and
    /// keeps only what the accepted attempt added.
    finished: Accumulator<Vec<FinishedAttempt>>,
}

impl Output {
    /// Starts the files of this attempt.
    pub fn begin(&self, task: &Task) -> AttemptOutput {
        self.staging.attempt(task.attempt_id())
    }

    /// Offers the finished files for the commit.
    pub fn offer(&self, files: AttemptOutput) -> Result<()> {
        files.finish().map(|attempt| self.finished.add(vec![attempt]))
    }
}

/// The map stages of one shuffle.
pub struct Maps(Vec<Arc<Shuffle>>);

impl Maps {
    /// What they will have written.
    pub fn outputs(&self) -> MapOutputs {
        MapOutputs(self.0.iter().map(|shuffle| shuffle.reference()).collect())
    }
}

/// A reduce task's way to the map output.
#[derive(Clone, Serialize, Deserialize)]
pub struct MapOutputs(Vec<ShuffleRef>);

impl MapOutputs {
    /// One partition of all map tasks, in the order of their stages.
    pub fn fetch(&self, task: &Task, partition: u32) -> Result<Vec<Slice>> {
        let mut slices = Vec::new();
        for shuffle in &self.0 {
            slices.extend(task.fetch(shuffle, partition)?);
        }
        Ok(slices)
    }
}
