//! Call sites, listeners, progress and plans, between the engine and Python.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use firesteel::events::console::Screen;
use firesteel::events::{Event, Micros, StageProgress};
use firesteel_base::{Error, Site};
use firesteel_engine::{JobScope, Monitoring};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde::Serialize;

/// The call of the user's program that this thread serves. Without one, only its `name` is known.
pub fn call_site(name: &str) -> Site {
    let from_frames = |py: Python| {
        let found = py.import("firesteel._sites")?.call_method0("caller")?;
        found
            .extract()
            .map(|(name, file, line): (String, String, u32)| Site::new(&name, &file, line))
    };
    let found = JobScope::current().call_site().or_else(|| Python::attach(from_frames).ok());
    found.filter(|site| !site.name().is_empty()).unwrap_or_else(|| Site::new(name, "", 0))
}

/// A narrow operator, which shares a node with others but is shown by itself.
#[pyclass(frozen)]
pub struct Step(pub firesteel_engine::Step);

/// What `firesteel._monitoring.settings` gives.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct MonitoringSettings {
    name: String,
    settings: BTreeMap<String, String>,
    event_log: Option<PathBuf>,
    ui: Option<String>,
    quiet: bool,
    explain: Option<String>,
    notebook: Option<Py<PyAny>>,
}

impl MonitoringSettings {
    pub fn apply(self, monitoring: &mut Monitoring) -> PyResult<()> {
        monitoring.name = Some(self.name);
        monitoring.settings = self.settings;
        monitoring.event_log = self.event_log;
        monitoring.ui = self.ui.as_deref().map(parsed).transpose()?;
        monitoring.quiet |= self.quiet;
        monitoring.explain = self.explain.as_deref().map(parsed).transpose()?;
        monitoring.screen = self.notebook.map(|notebook| Arc::new(Notebook(notebook)) as _);
        Ok(())
    }
}

pub fn parsed<T: FromStr<Err = Error>>(text: &str) -> PyResult<T> {
    text.parse().map_err(|error: Error| PyValueError::new_err(error.to_string()))
}

/// `value` as the dicts and lists of its JSON.
pub fn to_python<'py>(py: Python<'py>, value: &impl Serialize) -> PyResult<Bound<'py, PyAny>> {
    let json = serde_json::to_string(value).expect("events are plain data");
    py.import("json")?.call_method1("loads", (json,))
}

/// The listener that calls `function` with each event.
pub fn listener(function: Py<PyAny>) -> impl FnMut(&Event) + Send {
    move |event| {
        call_aside(&function, |function| function.call1((to_python(function.py(), event)?,)))
    }
}

/// Calls Python from a thread of the engine's. An exception is printed, and fails no job.
fn call_aside(
    object: &Py<PyAny>,
    call: impl for<'py> FnOnce(&Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>>,
) {
    Python::try_attach(|py| {
        if let Err(error) = call(object.bind(py)) {
            error.write_unraisable(py, Some(object.bind(py)));
        }
    });
}

/// A `firesteel._monitoring.Notebook`.
struct Notebook(Py<PyAny>);

impl Screen for Notebook {
    fn show(&self, stages: &[StageProgress], _: Micros) {
        let rows = Vec::from_iter(stages.iter().map(|it| (it.title(), it.fraction, it.summary())));
        call_aside(&self.0, |notebook| notebook.call_method1("show", (rows,)));
    }

    fn say(&self, text: &str) {
        call_aside(&self.0, |notebook| notebook.call_method1("say", (text,)));
    }
}
