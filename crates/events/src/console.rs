//! What a slow job shows of itself: progress while it runs, and findings after it.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, LazyLock, Mutex};

use firesteel_base::lock;
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

use crate::units::printable;
use crate::{CallSite, Micros, Model, Outcome, Problem, StageProgress};

/// An action that is quicker than this shows no bar.
const BARS_AFTER: Micros = 500_000;
/// One that is quicker than this shows no findings, and no progress in a file.
const SLOW: Micros = 5_000_000;
/// The gaps between plain lines double up to this.
const LONGEST_GAP: Micros = 60_000_000;
const MOST_BARS: usize = 8;
const STEPS: f64 = 1000.0;
/// It fits 80 columns.
const TEMPLATE: &str = "{prefix:<22} [{bar:10}] {percent:>3}% {wide_msg}";

/// Where progress and findings are shown.
pub trait Screen: Send + Sync {
    /// Shows `stages` in place of those before. The oldest running action has taken `age` so far.
    fn show(&self, stages: &[StageProgress], age: Micros);

    /// Adds lines of text.
    fn say(&self, text: &str);
}

/// Decides what a [`Screen`] shows, and when.
pub struct Console {
    model: Arc<Mutex<Model>>,
    screen: Arc<dyn Screen>,
    /// Held while drawing, so that no bar appears after its job's end has been shown.
    shown: Mutex<Shown>,
}

#[derive(Default)]
struct Shown {
    has_stages: bool,
    findings: BTreeSet<(Problem, CallSite)>,
}

impl Console {
    /// A console for `model`, which someone else feeds.
    pub fn new(model: Arc<Mutex<Model>>, screen: Arc<dyn Screen>) -> Self {
        Self { model, screen, shown: Mutex::default() }
    }

    /// Brings the progress up to date.
    pub fn draw(&self) {
        self.draw_in(&mut lock(&self.shown));
    }

    /// Takes the progress of a job that has ended off the screen. If it was slow, shows its
    /// findings, but none twice for one call site.
    pub fn job_ended(&self, job: u64) {
        let mut shown = lock(&self.shown);
        if shown.has_stages {
            self.draw_in(&mut shown);
        }
        let model = lock(&self.model);
        let slow = model.jobs.get(&job).filter(|job| {
            let took = job.ended.unwrap_or_default().saturating_sub(job.action_started);
            took >= SLOW && !job.info.prepares && job.outcome == Some(Outcome::Succeeded)
        });
        let findings = slow.map(|job| model.findings_of(job)).unwrap_or_default();
        drop(model);
        for finding in findings {
            if shown.findings.insert((finding.problem, finding.site.clone())) {
                self.screen.say(&format!("firesteel: {finding}"));
            }
        }
    }

    fn draw_in(&self, shown: &mut Shown) {
        let model = lock(&self.model);
        let age = model.active_jobs().map(|job| model.now - job.action_started).max().unwrap_or(0);
        let mut stages = if age >= BARS_AFTER { model.progress() } else { Vec::new() };
        drop(model);
        stages.truncate(MOST_BARS);
        if std::mem::replace(&mut shown.has_stages, !stages.is_empty()) || !stages.is_empty() {
            self.screen.show(&stages, age);
        }
    }
}

/// Standard error: bars if it is a terminal, and otherwise a line now and then.
#[derive(Default)]
pub struct Stderr {
    /// The age at which the last plain lines were written.
    last_lines: Mutex<Micros>,
}

/// A process has one terminal, however many contexts draw on it.
static TERMINAL: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);
static BARS: Mutex<BTreeMap<u64, ProgressBar>> = Mutex::new(BTreeMap::new());

/// Takes the bars off the terminal, for something else to be printed.
pub fn clear_bars() {
    lock(&BARS).clear();
}

impl Screen for Stderr {
    fn show(&self, stages: &[StageProgress], age: Micros) {
        if io::stderr().is_terminal() && !TERMINAL.is_hidden() {
            return draw_bars(stages);
        }
        let mut last = lock(&self.last_lines);
        // An age that falls is that of another action.
        *last = if age < *last { 0 } else { *last };
        if age >= *last + (*last).clamp(SLOW, LONGEST_GAP) {
            *last = age;
            for stage in stages {
                let percent = (100.0 * stage.fraction).floor();
                self.say(&format!("firesteel: {}: {percent}%, {}", stage.title(), stage.summary()));
            }
        }
    }

    fn say(&self, text: &str) {
        clear_bars();
        let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
    }
}

fn draw_bars(stages: &[StageProgress]) {
    let mut bars = lock(&BARS);
    bars.retain(|id, _| stages.iter().any(|stage| stage.stage == *id));
    for stage in stages {
        let bar = bars.entry(stage.stage).or_insert_with(|| {
            let style = ProgressStyle::with_template(TEMPLATE).expect("the template is valid");
            let bar = ProgressBar::new(STEPS as u64).with_style(style.progress_chars("=> "));
            TERMINAL.add(bar.with_prefix(stage.title()).with_finish(ProgressFinish::AndClear))
        });
        bar.set_message(stage.summary());
        bar.set_position((stage.fraction * STEPS) as u64);
    }
}

impl StageProgress {
    /// Such as `stage 2 reduce_by_key`.
    pub fn title(&self) -> String {
        format!("stage {} {}", self.stage, printable(&self.site.name))
    }
}
