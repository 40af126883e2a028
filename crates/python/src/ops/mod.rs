//! The operators that the package builds every RDD from.

mod arrival;
pub mod cache;
mod exchange;
pub mod files;
pub mod fold;
pub mod group;
pub mod monitoring;
pub mod place;
pub mod reshape;
pub mod sort;
pub mod steps;

use std::rc::Rc;
use std::sync::Arc;

use firesteel_base::{Result, Site};
use firesteel_engine::{Dependency, Driver, Erases, Node, Plan, Shared, Shippable};
use pyo3::prelude::*;

use crate::context::Context;
use crate::cursor::Cursor;
use crate::error::EngineResult;
use crate::ops::monitoring::{Step, call_site, parsed};
use crate::worker::Worker;

/// How an RDD's partitions are computed.
pub trait Op: Send + Sync {
    fn open(&self, py: Python, partition: u32, worker: &Rc<Worker>) -> PyResult<Cursor>;
}

impl<O: Op + Shippable> Erases<O> for dyn Op {
    fn erase(op: Arc<O>) -> Arc<Self> {
        op
    }
}

/// An RDD as the engine knows it.
#[pyclass(frozen)]
pub struct Graph {
    pub context: Py<Context>,
    pub node: Arc<Node>,
    pub op: Shared<dyn Op>,
}

#[pymethods]
impl Graph {
    /// How many partitions there are. Finding out lists files, but runs no job.
    pub fn partitions(&self, py: Python) -> PyResult<u32> {
        let driver = self.context.get().driver()?;
        py.detach(|| self.node.plan(&driver)).on_driver()
    }

    /// The stages that an action would run.
    fn explain(&self, py: Python, format: &str) -> PyResult<String> {
        let (driver, format) = (self.context.get().driver()?, parsed(format)?);
        Ok(py.detach(|| self.node.explain(&driver)).on_driver()?.render(format))
    }

    /// A narrow operator that was called at this place.
    #[staticmethod]
    fn step(name: &str, file: &str, line: u32) -> Step {
        Step(firesteel_engine::Step::new(Site::new(name, file, line)))
    }

    /// Names the operators that this RDD's node runs.
    fn set_steps(&self, steps: Vec<PyRef<Step>>) {
        self.node.set_steps(steps.iter().map(|step| step.0).collect());
    }
}

impl Graph {
    pub fn new(
        context: &Bound<Context>,
        name: &'static str,
        parents: Vec<Dependency>,
        plan: impl Fn(&Driver, &[Dependency]) -> Result<Plan> + Send + Sync + 'static,
        op: impl Op + Shippable,
    ) -> PyResult<Self> {
        let node = Node::new(&*context.get().driver()?, call_site(name), parents, plan);
        Ok(Self { context: context.clone().unbind(), node, op: Shared::new(op) })
    }

    /// The RDD each of whose partitions `op` computes from the same one of this RDD.
    fn narrow(&self, py: Python, name: &'static str, op: impl Op + Shippable) -> PyResult<Self> {
        Self::new(
            self.context.bind(py),
            name,
            vec![self.as_parent()],
            |_, parents| Ok(Plan::same(parents)),
            op,
        )
    }

    fn as_parent(&self) -> Dependency {
        Dependency::Narrow(self.node.clone())
    }
}
