//! A bar on standard error for each running stage.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use firesteel::{Context, StageProgress};
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

/// A job that is quicker than this shows nothing.
const REFRESH: Duration = Duration::from_millis(100);
const STEPS: f64 = 1000.0;
const TEMPLATE: &str = "{prefix:<26} [{bar:28}] {percent:>3}%  {msg}  {elapsed}";

/// The bars on the screen, by stage.
static BARS: LazyLock<Mutex<HashMap<u64, ProgressBar>>> = LazyLock::new(Mutex::default);

fn bars() -> MutexGuard<'static, HashMap<u64, ProgressBar>> {
    BARS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Draws bars until it is dropped, and then clears them.
pub struct Bars {
    stop: Sender<()>,
    thread: Option<JoinHandle<()>>,
}

pub fn show(context: &Context) -> Bars {
    let (context, (stop, stopped)) = (context.clone(), mpsc::channel());
    let thread = thread::spawn(move || {
        let screen = MultiProgress::new();
        while stopped.recv_timeout(REFRESH) == Err(RecvTimeoutError::Timeout) {
            let mut bars = bars();
            let stages = context.progress();
            bars.retain(|id, _| stages.iter().any(|stage| stage.stage == *id));
            for stage in stages {
                let bar = bars.entry(stage.stage).or_insert_with(|| screen.add(new_bar(&stage)));
                bar.set_position((stage.fraction * STEPS) as u64);
                bar.set_message(format!("{}/{} tasks", stage.finished, stage.tasks));
            }
        }
        bars().clear();
    });
    Bars { stop, thread: Some(thread) }
}

fn new_bar(stage: &StageProgress) -> ProgressBar {
    let style = ProgressStyle::with_template(TEMPLATE).expect("the template is valid");
    ProgressBar::new(STEPS as u64)
        .with_style(style.progress_chars("=> "))
        .with_prefix(format!("stage {} {}", stage.stage, stage.site.name()))
        .with_finish(ProgressFinish::AndClear)
}

impl Drop for Bars {
    fn drop(&mut self) {
        let _ = self.stop.send(());
        drop(self.thread.take().map(JoinHandle::join));
    }
}

/// Takes the bars off the terminal, for something else to be printed.
pub fn clear() {
    bars().clear();
}

/// Standard output, which first takes the bars off the terminal that it may share with them.
pub struct Stdout;

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        clear();
        io::stdout().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}
