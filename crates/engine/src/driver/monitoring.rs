//! The driver's ways to show what it does: listeners, the event log, the console and `explain`.

use std::collections::BTreeMap;
use std::io::{Write, stderr};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::SystemTime;

use crossbeam_channel::Sender;
use firesteel_base::{Error, ErrorKind, Result, Site, lock};
use firesteel_events::console::{Console, Screen, Stderr};
use firesteel_events::{
    Application, Finding, Kind, Listener, LogWriter, Model, PlanFormat, Retention, StageProgress,
    VERSION,
};
use firesteel_ui::Page;

use super::listeners::Subscription;
use super::recorder::{Recorder, Request};
use super::{Driver, Message};
use crate::{Config, Node, UiAddress};

/// What a context shows and records of its jobs.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Monitoring {
    /// The application's name. By default that of the program.
    pub name: Option<String>,
    /// Settings to record with the events. Credentials among them are left out.
    pub settings: BTreeMap<String, String>,
    /// The folder in which to write an event log. By default there is none.
    pub event_log: Option<PathBuf>,
    /// Where to serve the web page. By default it is not served.
    pub ui: Option<UiAddress>,
    /// Whether to show neither progress nor findings. By default slow jobs show both, on standard
    /// error, unless the environment has `FIRESTEEL_QUIET`.
    pub quiet: bool,
    /// Makes the first action fail before it runs a task, and keep its stages for
    /// [`Driver::explanation`].
    #[doc(hidden)]
    pub explain: Option<PlanFormat>,
    /// Takes the place of standard error.
    #[doc(hidden)]
    pub screen: Option<Arc<dyn Screen>>,
}

impl std::fmt::Debug for Monitoring {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { name, event_log, ui, quiet, .. } = self;
        let mut shown = f.debug_struct("Monitoring");
        shown
            .field("name", name)
            .field("event_log", event_log)
            .field("ui", ui)
            .field("quiet", quiet);
        shown.finish_non_exhaustive()
    }
}

impl Config {
    /// Sets [`Monitoring::event_log`].
    #[must_use]
    pub fn with_event_log(mut self, dir: impl Into<PathBuf>) -> Self {
        self.monitoring.event_log = Some(dir.into());
        self
    }

    /// Sets [`Monitoring::ui`].
    #[must_use]
    pub fn with_ui(mut self, address: UiAddress) -> Self {
        self.monitoring.ui = Some(address);
        self
    }

    /// Sets [`Monitoring::quiet`].
    #[must_use]
    pub fn quiet(mut self) -> Self {
        self.monitoring.quiet = true;
        self
    }
}

/// The callers' side of what the [`Recorder`] does.
pub(super) struct Monitor {
    model: Arc<Mutex<Model>>,
    pub console: Option<Arc<Console>>,
    event_log: Option<PathBuf>,
    ui_url: Option<String>,
    explanation: OnceLock<String>,
}

impl Monitor {
    pub fn start(config: &Config) -> Result<(Self, Recorder)> {
        let Monitoring { event_log, ui, quiet, explain, screen, .. } = &config.monitoring;
        let model = Arc::new(Mutex::new(Model::new(Retention::SUMMARY)));
        let screen = || screen.clone().unwrap_or_else(|| Arc::new(Stderr::default()));
        let quiet = *quiet || std::env::var_os("FIRESTEEL_QUIET").is_some_and(|it| !it.is_empty());
        let console = (!quiet).then(|| Arc::new(Console::new(model.clone(), screen())));
        let mut recorder =
            Recorder::new(model.clone(), console.clone().map(draw_when_told).transpose()?);
        recorder.emit(Kind::ApplicationStarted(application(config)));

        let mut monitor =
            Self { model, console, event_log: None, ui_url: None, explanation: OnceLock::new() };
        if let Some(address) = ui.as_ref().filter(|_| explain.is_none()) {
            let page = Page::live(address)?;
            // Even when quiet: it was asked for, and its port and token cannot be guessed.
            let _ = writeln!(stderr(), "firesteel: the page is at {}", page.url());
            monitor.ui_url = Some(page.url());
            recorder.add_listener(Subscription::start(page)?);
        }
        if let Some(dir) = event_log.as_ref().filter(|_| explain.is_none()) {
            let log = LogWriter::create(local_folder(dir)?, &lock(&monitor.model).application)?;
            monitor.event_log = Some(log.path().into());
            recorder.add_listener(Subscription::start(log)?);
        }
        Ok((monitor, recorder))
    }
}

/// A terminal may block, so the event loop never writes to it.
fn draw_when_told(console: Arc<Console>) -> Result<Sender<()>> {
    let (tell, told) = crossbeam_channel::bounded(1);
    let thread = std::thread::Builder::new().name("firesteel-console".into());
    thread.spawn(move || told.iter().for_each(|()| console.draw()))?;
    Ok(tell)
}

fn local_folder(dir: &Path) -> Result<&Path> {
    firesteel_storage::local_path(dir).map_err(|_| {
        Error::invalid("the event log needs a local folder, since it grows line by line")
    })
}

fn application(config: &Config) -> Application {
    let arguments: Vec<String> =
        std::env::args_os().map(|it| it.to_string_lossy().into()).collect();
    let program = || Some(Path::new(arguments.first()?).file_name()?.to_str()?.into());
    let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    Application {
        version: VERSION,
        release: env!("CARGO_PKG_VERSION").into(),
        name: config.monitoring.name.clone().or_else(program).unwrap_or_else(|| "firesteel".into()),
        backend: format!("{:?}", config.executors).to_lowercase(),
        started_at: since_1970.as_millis() as u64,
        arguments,
        settings: config.monitoring.settings.clone(),
        memory: config.memory as u64,
        slots: config.slots(),
    }
}

impl Driver {
    /// Gives `listener` the start of the application, its executors, and every event from now on.
    pub fn listen(&self, listener: impl Listener) -> Result<()> {
        self.mailbox.send(Message::Record(Request::Listen(Subscription::start(listener)?)));
        Ok(())
    }

    /// Waits until all listeners have had the events so far. A listener must not call it.
    pub fn flush_events(&self) {
        self.ask(Request::Flush);
    }

    /// Keeps the value of a setting out of all later events, if it is a credential.
    pub fn conceal(&self, name: &str, value: &str) {
        self.mailbox.send(Message::Record(Request::Conceal(name.into(), value.into())));
    }

    /// The event log's file, if there is one.
    pub fn event_log(&self) -> Option<&Path> {
        self.monitor.event_log.as_deref()
    }

    /// The web page's address, if it is served.
    pub fn ui_url(&self) -> Option<&str> {
        self.monitor.ui_url.as_deref()
    }

    /// Looks at the running jobs and the latest that have ended. The driver waits meanwhile.
    pub fn with_model<T>(&self, look: impl FnOnce(&Model) -> T) -> T {
        look(&lock(&self.monitor.model))
    }

    /// The stages that are running now.
    pub fn progress(&self) -> Vec<StageProgress> {
        self.ask(Request::Sample);
        self.with_model(Model::progress)
    }

    /// What slows down recent jobs.
    pub fn findings(&self) -> Vec<Finding> {
        self.with_model(Model::findings)
    }

    /// The stages of the action that [`Monitoring::explain`] stopped.
    pub fn explanation(&self) -> Option<&str> {
        self.monitor.explanation.get().map(String::as_str)
    }

    /// Under [`Monitoring::explain`], fails in place of the `action` on `node`.
    pub(crate) fn stop_to_explain(&self, node: &Arc<Node>, action: Option<Site>) -> Result<()> {
        let Some(format) = self.config.monitoring.explain else { return Ok(()) };
        let _ = self.monitor.explanation.set(node.stages(action).render(format));
        Err(Error::new(ErrorKind::Cancelled, "the job was explained, and not run"))
    }

    fn ask(&self, request: impl FnOnce(Sender<()>) -> Request) {
        let (receipt, done) = crossbeam_channel::bounded(0);
        self.mailbox.send(Message::Record(request(receipt)));
        let _ = done.recv();
    }
}
