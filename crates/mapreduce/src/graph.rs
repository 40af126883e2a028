//! The stages of a job, and its output folder.

use std::path::Path;
use std::sync::Arc;

use firesteel_base::{Result, Site};
use firesteel_engine::{
    Accumulator, Counters, Dependency, Driver, Node, Plan, Returned, Shared, Shuffle, ShuffleRef,
    Task, Work,
};
use firesteel_shuffle::{MapOutput, Slice};
use firesteel_storage::{AttemptOutput, FinishedAttempt, JobOutput, Staging};
use serde::{Deserialize, Serialize};

/// A job in the making. Dropping it leaves no output.
pub struct Graph<'d> {
    driver: &'d Driver,
    site: Site,
    folder: JobOutput,
    output: Output,
    maps: Vec<Arc<Shuffle>>,
    counters: Counters,
}

impl<'d> Graph<'d> {
    /// Starts a job that writes the new folder `dir`.
    pub fn new(driver: &'d Driver, site: Site, dir: &Path) -> Result<Self> {
        let folder = JobOutput::set_up(dir)?;
        let output = Output { staging: folder.staging(), finished: Accumulator::new() };
        Ok(Self { driver, site, folder, output, maps: Vec::new(), counters: Counters::default() })
    }

    /// Where tasks of any stage write.
    pub fn output(&self) -> Output {
        self.output.clone()
    }

    /// A stage of so many tasks, which find their own input.
    pub fn tasks(&self, count: u64) -> Arc<Node> {
        self.node(Vec::new(), count)
    }

    /// Adds a map stage that runs `map` on each partition of `input`.
    pub fn add_maps(&mut self, input: Arc<Node>, map: impl Work<Output = MapOutput>) {
        self.maps.push(Shuffle::new(self.site, input, Shared::new(map)));
    }

    /// What the map stages will have written.
    pub fn map_outputs(&self) -> MapOutputs {
        MapOutputs(self.maps.iter().map(|shuffle| shuffle.reference()).collect())
    }

    /// A stage of so many tasks, which start when all map stages are done.
    pub fn after_maps(&self, count: u32) -> Arc<Node> {
        self.node(self.maps.iter().cloned().map(Dependency::Shuffle).collect(), count.into())
    }

    /// Runs `work` on each partition of `stage`, after any map stages that have yet to run.
    pub fn run<W: Work<Output: Returned>>(
        &mut self,
        stage: &Arc<Node>,
        work: W,
    ) -> Result<Vec<W::Output>> {
        let partitions = (0..stage.plan(self.driver)?).collect();
        let mut waiter = self.driver.submit(self.site, stage, partitions, Shared::new(work))?;
        let results = waiter.results()?;
        self.counters.add_all(waiter.counters());
        Ok(results)
    }

    /// Runs `work` as one task beside the job. What it counts is forgotten.
    pub fn rehearse(&self, work: impl Work<Output = ()>) -> Result<()> {
        let code = Shared::new(work);
        self.driver.submit(self.site, &self.tasks(1), vec![0], code)?.results::<()>().map(drop)
    }

    /// Publishes all that the tasks wrote, and gives the job's counters.
    pub fn commit(mut self) -> Result<Counters> {
        for attempt in self.output.finished.value() {
            self.folder.commit_attempt(attempt)?;
        }
        self.folder.commit().map(|()| self.counters)
    }

    fn node(&self, parents: Vec<Dependency>, tasks: u64) -> Arc<Node> {
        Node::new(self.driver, self.site, parents, move |_, _| Ok(Plan::of(tasks)))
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
