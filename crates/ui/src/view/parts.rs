//! Small pieces that several views use.

use firesteel_events::units::{bytes, count, plural};
use firesteel_events::{CallSite, Finding, Job, Metrics, Micros, Outcome, Stage};
use maud::{Markup, Render, html};

use super::{Origin, View};
use crate::chart::Unit;

/// What has become of the program, a job, a stage or an attempt.
#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Waiting,
    Idle,
    Running,
    Succeeded,
    Ended,
    Failed,
    Cancelled,
    Skipped,
    NotRun,
    /// The log ends without saying.
    CutOff,
}

impl State {
    pub fn word(self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::Idle => "idle",
            Self::Running => "running",
            Self::Succeeded => "succeeded",
            Self::Ended => "ended",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
            Self::Skipped => "skipped",
            Self::NotRun => "not run",
            Self::CutOff => "cut off",
        }
    }

    /// The class that gives it its colour.
    pub fn tone(self) -> &'static str {
        match self {
            Self::Idle | Self::Ended | Self::NotRun => Self::Waiting.word(),
            Self::CutOff => Self::Cancelled.word(),
            _ => self.word(),
        }
    }
}

impl Render for State {
    fn render(&self) -> Markup {
        html! { span.pill.(self.tone()) { (self.word()) } }
    }
}

impl View<'_> {
    pub(super) fn state_of(&self, outcome: &Option<Outcome>) -> State {
        match outcome {
            None if self.origin == Origin::Log || self.model.ended => State::CutOff,
            None => State::Running,
            Some(Outcome::Succeeded) => State::Succeeded,
            Some(Outcome::Failed { .. }) => State::Failed,
            Some(Outcome::Cancelled) => State::Cancelled,
        }
    }

    pub(super) fn job_state(&self, job: &Job) -> State {
        self.state_of(&job.outcome)
    }

    pub(super) fn stage_state(&self, stage: &Stage) -> State {
        match stage {
            Stage { ended: None, .. } => self.state_of(&None),
            Stage { completed: true, .. } => State::Succeeded,
            Stage { failed: 0, .. } => State::Cancelled,
            _ => State::Failed,
        }
    }
}

pub fn time(micros: Micros) -> String {
    Unit::Micros.show(micros)
}

pub fn percent(part: u64, whole: u64) -> String {
    match 100.0 * part as f64 / whole.max(1) as f64 {
        share if share > 0.0 && share < 1.0 => "<1%".into(),
        share => format!("{share:.0}%"),
    }
}

pub fn sum(numbers: impl IntoIterator<Item = u64>) -> u64 {
    numbers.into_iter().fold(0, u64::saturating_add)
}

pub fn totals<'m>(stages: impl IntoIterator<Item = &'m Stage>) -> Metrics {
    let mut totals = Metrics::default();
    stages.into_iter().for_each(|stage| totals += &stage.totals);
    totals
}

/// A box with a title, and a remark at its right.
pub fn card(title: &str, remark: impl Render, content: Markup) -> Markup {
    html! {
        section.card aria-label=(title) { .row { h2 { (title) } .end { (remark) } } (content) }
    }
}

/// What stands in place of content that there is none of.
pub fn aside(text: &str) -> Markup {
    html! { p.soft { (text) } }
}

/// A headline figure.
pub fn tile(name: &str, value: &str, remark: &str) -> Markup {
    html! { div { dt { (name) } dd { (value) small.clip { (remark) } } } }
}

/// The tiles for the tasks of `stages` and the data that they moved.
pub fn work_tiles<'m>(stages: impl Iterator<Item = &'m Stage> + Clone) -> Markup {
    let add = |number: fn(&Stage) -> u32| sum(stages.clone().map(|stage| number(stage).into()));
    let (done, all) = (add(|it| it.succeeded), add(|it| it.info.tasks));
    let states = [
        (all, "of ", "", done < all),
        (add(|it| it.running), "", " running", true),
        (add(|it| it.failed), "", " failed", true),
    ];
    let states = states.into_iter().filter(|&(number, .., is_shown)| is_shown && number > 0);
    let states = Vec::from_iter(
        states.map(|(number, before, after, _)| format!("{before}{}{after}", count(number))),
    );
    let totals = totals(stages.clone());
    let some = |number, noun| if number > 0 { plural(number, noun) } else { String::new() };
    let sources = match totals.input_bytes {
        _ if totals.bytes_in() == 0 => String::new(),
        0 if totals.cache_read_bytes == 0 => "from shuffles".into(),
        0 if totals.shuffle_read_bytes == 0 => "from the cache".into(),
        0 => "shuffled or cached".into(),
        all if all == totals.bytes_in() => "from files".into(),
        part => format!("{} from files", bytes(part)),
    };
    let size = |number| if number > 0 { bytes(number) } else { "–".into() };
    html! {
        (tile("Tasks done", &count(done), &states.join(", ")))
        (tile("Read", &size(totals.bytes_in()), &sources))
        @let records = some(totals.shuffle_written_records, "record");
        (tile("Shuffled", &size(totals.shuffle_written_bytes), &records))
        (tile("Spilled to disk", &size(totals.spilled_bytes), &some(totals.spills, "file")))
        (tile("Written to files", &size(totals.output_bytes), ""))
    }
}

/// An operator and its line. The whole path is in the tooltip.
pub fn site(site: &CallSite) -> Markup {
    let file = site.file.rsplit('/').next().unwrap_or_default();
    html! {
        (site.name)
        @if !file.is_empty() {
            " " span.site data-tip=(site) { span.file { (file) } ":" (site.line) }
        }
    }
}

pub fn job_link(job: u64) -> Markup {
    html! { a href={"#job/" (job)} { "Job " (job) } }
}

pub fn stage_link(stage: u64) -> Markup {
    html! { a href={"#stage/" (stage)} { "Stage " (stage) } }
}

/// A bar of how many tasks are done.
pub fn meter(state: State, done: u64, tasks: u64) -> Markup {
    html! {
        .meter.(state.tone()) {
            progress value=(done) max=(tasks.max(1)) {}
            span { (count(done)) @if done != tasks { span.soft { " of " (count(tasks)) } } }
        }
    }
}

pub fn finding(Finding { stage, site: place, title, evidence, advice, .. }: &Finding) -> Markup {
    html! {
        article.note.finding {
            .row { h3 { (title) } .end.clip { (stage_link(*stage)) " · " (site(place)) } }
            dl.facts { dt { "Evidence" } dd { (evidence) } dt { "What to do" } dd { (advice) } }
        }
    }
}
