//! RDDs of rows as tables.

use std::path::PathBuf;
use std::rc::Rc;

use firesteel_base::Result;
use firesteel_engine::{Shared, Task, Work};
use firesteel_storage::{FinishedAttempt, SaveMode, Staging};
use firesteel_table::Field;
use firesteel_table::frame::{Sink, WriteOptions};
use pyo3::prelude::*;
use serde::{Deserialize, Serialize};

use super::objects::for_each_row;
use super::{from_json, refusal, schema};
use crate::context::Scope;
use crate::error::EngineResult;
use crate::job::{Series, run};
use crate::ops::monitoring::call_site;
use crate::ops::{Graph, Op};
use crate::worker::Worker;

#[derive(Serialize, Deserialize)]
struct Save {
    op: Shared<dyn Op>,
    fields: Vec<Field>,
    options: WriteOptions,
    staging: Staging,
}

impl Work for Save {
    type Output = FinishedAttempt;

    fn run(&self, partition: u32, task: &Rc<Task>) -> Result<FinishedAttempt> {
        let attempt = self.staging.attempt(task.attempt_id());
        let mut sink = Sink::new(&self.options, &self.fields, &attempt, partition)?;
        Worker::run(task, partition, |py, worker| {
            let rows = self.op.open(py, partition, worker)?;
            for_each_row(py, rows, &self.fields, |row| sink.write(row))
        })?;
        sink.close()?;
        attempt.finish()
    }
}

/// Writes rows into `dir`. If that exists, `mode` says to `append`, `overwrite`, `ignore` or fail.
#[pyfunction]
pub fn save_table(
    py: Python,
    graph: &Graph,
    scope: &Scope,
    dir: PathBuf,
    mode: &str,
    schema: &str,
    options: &str,
) -> PyResult<()> {
    let (fields, options): (_, WriteOptions) = (schema::parse(schema)?, from_json(options)?);
    options.check(&fields).map_err(refusal)?;
    let (context, driver) = (graph.context.get(), graph.context.get().driver()?);
    let save_mode = match mode {
        "append" => SaveMode::Append,
        "overwrite" => SaveMode::Overwrite,
        "ignore" if py.detach(|| driver.config().storage.exists(&dir)).on_driver()? => {
            return Ok(());
        }
        _ => SaveMode::New,
    };
    let mut output =
        py.detach(|| driver.config().storage.output(&dir, save_mode)).map_err(refusal)?;
    let site = call_site("save");
    context.wait_for(py, scope, move |driver| {
        let work = Save { op: graph.op.clone(), fields, options, staging: output.staging() };
        for attempt in run(driver, graph, site, None, &Series::default(), work)? {
            output.commit_attempt(attempt)?;
        }
        output.commit()
    })
}
