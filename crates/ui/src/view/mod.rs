//! The views, and the frame that they share.

mod counters;
mod failures;
mod job;
mod memory;
mod overview;
mod parts;
mod phases;
mod settings;
mod stage;
mod stages;
mod table;
mod timeline;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use firesteel_events::units::{count, plural};
use firesteel_events::{Finding, Job, Micros, Model, Stage};
use maud::{Markup, html};

use self::parts::{State, aside, card};

pub const FLAME: &str =
    "M9 0C9 4 14 5.5 14 10A6 6 0 0 1 2 10C2 8 3 6.5 4.5 5.2C4.6 7 5.3 8 6.3 8.3C5.6 5 6.5 2 9 0Z";

/// As in the style sheet: the widest page, what lies beside a card's content, and between two's.
const WIDEST: u32 = 1320;
const MARGINS: u32 = 2 * (24 + 19);
const GUTTER: u32 = 16 + 2 * 19;
const LEAST_FOR_TWO_COLUMNS: u32 = 900;
const NARROWEST: u32 = 400;

/// An export has views of jobs, and of stages, until they come to this many bytes each.
const EXPORT_BYTES: usize = 6 << 20;

type Draw = fn(&View) -> Markup;

const TABS: [(&str, &str, Draw); 6] = [
    ("overview", "Overview", overview::view),
    ("timeline", "Timeline", timeline::view),
    ("memory", "Memory", memory::view),
    ("counters", "Counters", counters::view),
    ("failures", "Failures", failures::view),
    ("settings", "Settings", settings::view),
];

/// Where a model's events come from.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Program,
    Log,
}

/// What the reader chose: the view, a table's order and page, a span of time.
pub type Choices = BTreeMap<String, String>;

/// All that drawing a view needs.
struct View<'m> {
    model: &'m Model,
    origin: Origin,
    findings: &'m [Finding],
    /// Such as `overview` or `stage/3`.
    name: &'m str,
    /// None where no server will answer a further choice.
    choices: Option<&'m Choices>,
    window: u32,
}

/// The view that `choices` names.
pub fn served(model: &Model, origin: Origin, mut choices: Choices) -> Markup {
    choices.remove("token");
    let name = choices.remove("view").unwrap_or_default();
    let window = choices.remove("width").and_then(|width| width.parse().ok()).unwrap_or(WIDEST);
    let (findings, window) = (&model.findings(), window.clamp(NARROWEST, WIDEST));
    View { model, origin, findings, name: &name, choices: Some(&choices), window }.draw()
}

/// Every tab, and the jobs and stages that failed, have a finding or took longest, by name.
pub fn for_export(model: &Model, origin: Origin) -> Vec<(String, Markup)> {
    let findings = &model.findings();
    let draw = |name: String| {
        let view =
            View { model, origin, findings, name: &name, choices: None, window: WIDEST }.draw();
        (name, view)
    };
    let first_of = |kind: &str, mut ranked: Vec<(bool, Micros, u64)>| {
        ranked.sort_by_key(|&rank| Reverse(rank));
        let mut bytes = 0;
        let views = ranked.into_iter().map(|(.., id)| draw(format!("{kind}/{id}")));
        Vec::from_iter(views.take_while(|(_, view)| {
            let has_room = bytes < EXPORT_BYTES;
            bytes += view.0.len();
            has_room
        }))
    };
    let jobs = model.jobs.iter().map(|(&id, job)| {
        let is_notable =
            failures::error(&job.outcome).is_some() || findings.iter().any(|it| it.job == id);
        (is_notable, job_time(model, job), id)
    });
    let stages = model.stages.iter().map(|(&id, stage)| {
        (stage.failed > 0 || findings.iter().any(|it| it.stage == id), stage_time(model, stage), id)
    });
    let tabs = TABS.iter().map(|(name, ..)| *name).chain(["missing"]).map(|name| draw(name.into()));
    tabs.chain(first_of("job", jobs.collect())).chain(first_of("stage", stages.collect())).collect()
}

fn job_time(model: &Model, job: &Job) -> Micros {
    job.ended.unwrap_or(model.now).saturating_sub(job.action_started)
}

fn stage_time(model: &Model, stage: &Stage) -> Micros {
    stage.ended.unwrap_or(model.now).saturating_sub(stage.started)
}

impl<'m> View<'m> {
    fn draw(&self) -> Markup {
        html! {
            (self.header())
            main {
                @if self.model.missed > 0 {
                    p.note.finding {
                        (plural(self.model.missed, "event"))
                        " came too fast to be recorded, so the figures are incomplete."
                    }
                }
                (self.content().unwrap_or_else(|| self.missing()))
            }
        }
    }

    fn content(&self) -> Option<Markup> {
        match self.name.split_once('/') {
            Some(("job", id)) => Some(job::view(self, self.model.jobs.get(&id.parse().ok()?)?)),
            Some(("stage", id)) => {
                Some(stage::view(self, self.model.stages.get(&id.parse().ok()?)?))
            }
            _ => TABS.iter().find(|(name, ..)| *name == self.name).map(|(.., draw)| draw(self)),
        }
    }

    fn missing(&self) -> Markup {
        let why = match self.choices {
            Some(_) => "There is no such job or stage, or it is too old to be remembered.",
            None => {
                "This copy has only the jobs and stages that failed, have a finding or took \
                 longest. The event log has the others."
            }
        };
        card("Not here", "", aside(why))
    }

    fn header(&self) -> Markup {
        let (name, state) = (self.application_name(), self.application_state());
        let failures = failures::count(self.model);
        html! {
            header data-title={(name) " · " (state.word()) " · Firesteel"} {
                div {
                    a.brand href="#overview" {
                        svg viewBox="0 0 16 16" width="17" height="17" { path d=(FLAME) {} }
                        "Firesteel"
                    }
                    span.application.clip data-tip=(name) { (name) }
                    (state)
                    nav {
                        @for (name, title, _) in TABS {
                            @let current = (name == self.name).then_some("page");
                            a href={"#" (name)} aria-current=[current] {
                                (title)
                                @if name == "failures" && failures > 0 {
                                    span.pill.failed { (count(failures)) }
                                }
                            }
                        }
                    }
                    button.save data-tip="Save this page as one HTML file" { "Export" }
                }
            }
        }
    }

    fn application_name(&self) -> &str {
        Some(&*self.model.application.name).filter(|name| !name.is_empty()).unwrap_or("application")
    }

    /// A program that ended counts as failed if its last job did.
    fn application_state(&self) -> State {
        match self.model.jobs.values().next_back().map(|job| self.job_state(job)) {
            _ if !self.model.ended && self.origin == Origin::Log => State::CutOff,
            _ if self.model.active_jobs().next().is_some() => State::Running,
            _ if !self.model.ended => State::Idle,
            Some(state @ (State::Failed | State::Cancelled)) => state,
            _ => State::Ended,
        }
    }

    /// The jobs that users know of. One that prepared another is part of that other.
    fn jobs(&self) -> impl DoubleEndedIterator<Item = &'m Job> {
        let jobs = self.model.jobs.values();
        jobs.filter(|job| !job.info.prepares || self.job_state(job) != State::Succeeded)
    }

    fn job_of(&self, stage: &Stage) -> Option<&'m Job> {
        let mut listing = (self.model.jobs.range(stage.info.job..).map(|(_, job)| job))
            .filter(|job| job.stages.contains(&stage.info.stage));
        listing.clone().find(|job| !job.info.prepares).or_else(|| listing.next())
    }

    fn choice<T: std::str::FromStr>(&self, name: &str) -> Option<T> {
        self.choices?.get(name)?.parse().ok()
    }

    /// A link to this view with some choices changed or, for `None`, undone.
    fn link_with(&self, changes: &[(&str, Option<String>)]) -> Option<String> {
        let mut choices = self.choices?.clone();
        for (name, value) in changes {
            choices.remove(*name);
            choices.extend(value.clone().map(|value| (name.to_string(), value)));
        }
        Some(format!("#{}?{}", self.name, serde_urlencoded::to_string(choices).ok()?))
    }

    /// The width of a card's content.
    fn width(&self) -> u32 {
        self.window - MARGINS
    }

    /// The same, for a card of a pair.
    fn half_width(&self) -> u32 {
        if self.window < LEAST_FOR_TWO_COLUMNS { self.width() } else { (self.width() - GUTTER) / 2 }
    }
}
