//! Tasks by executor and phase, over time.

use std::collections::BTreeMap;
use std::ops::Range;

use firesteel_events::units::{bytes, plural};
use firesteel_events::{Attempt, Micros, Model, Outcome, Stage};
use maud::{Markup, html};

use super::parts::{State, card, sum, time};
use super::phases::Times;
use super::table::Table;
use super::{View, phases};
use crate::chart::lanes::{Band, Bar, Lane, lanes};
use crate::chart::{self, Kind, Unit};

const RUNNING: Kind = Kind { name: "running", colour: chart::SLATE };
const CANCELLED: Kind = Kind { name: "cancelled", colour: chart::BROWN };
const FAILED: Kind = Kind { name: "failed", colour: chart::RED };

/// The shortest span to zoom to.
const LEAST_SPAN: Micros = 50;

/// An attempt, as far as it is within the span that is shown.
struct Task<'m> {
    attempt: &'m Attempt,
    span: Range<Micros>,
    took: Micros,
}

impl Bar<11> for Task<'_> {
    const KINDS: [Kind; 11] = {
        let [a, b, c, d, e, f, g, h] = phases::KINDS;
        [a, b, c, d, e, f, g, h, RUNNING, CANCELLED, FAILED]
    };

    fn span(&self) -> Range<u64> {
        self.span.clone()
    }

    fn parts(&self) -> [u64; 11] {
        let mut parts = [0; 11];
        let [phases @ .., running, cancelled, failed] = &mut parts;
        match self.attempt.outcome {
            Some(Outcome::Succeeded) => *phases = Times::of_attempt(self.attempt).0,
            None => *running = self.took,
            Some(Outcome::Cancelled) => *cancelled = self.took,
            Some(Outcome::Failed { .. }) => *failed = self.took,
        }
        parts
    }

    fn alarm(&self) -> Option<Kind> {
        matches!(self.attempt.outcome, Some(Outcome::Failed { .. })).then_some(FAILED)
    }

    fn describe(tasks: &[Self]) -> (String, Option<String>) {
        let Attempt { info, metrics, .. } = tasks[0].attempt;
        let is_one_stage = tasks.iter().all(|task| task.attempt.info.stage == info.stage);
        let mut tip = match tasks.len() {
            1 => format!("Task {} of stage {}", info.partition, info.stage),
            many if is_one_stage => {
                format!("{} of stage {}", plural(many as u64, "task"), info.stage)
            }
            many => format!("{} of several stages", plural(many as u64, "task")),
        };
        tip += &format!(
            "\n{} on executor {}",
            time(sum(tasks.iter().map(|task| task.took))),
            info.executor
        );
        if tasks.len() == 1 && metrics.bytes_in() > 0 {
            tip += &format!(", for {}", bytes(metrics.bytes_in()));
        }
        (
            tip + &phases::lines(&Self::sum(tasks)),
            is_one_stage.then(|| format!("#stage/{}", info.stage)),
        )
    }
}

/// The attempts of `stages` that are remembered, running ones too.
pub fn attempts<'m>(
    model: &'m Model,
    stages: impl IntoIterator<Item = &'m Stage>,
) -> impl Iterator<Item = &'m Attempt> {
    stages.into_iter().flat_map(|stage| {
        let running = (stage.running > 0).then(|| model.running.values()).into_iter().flatten();
        stage.attempts.iter().chain(running.filter(|it| it.info.stage == stage.info.stage))
    })
}

/// The card with the timeline of `stages`, whose clock starts at `origin`.
pub fn of<'m>(
    view: &View<'m>,
    origin: Micros,
    stages: impl IntoIterator<Item = &'m Stage>,
) -> Markup {
    let now = view.model.now;
    let since_origin = |start: Micros, end: Option<Micros>| {
        start.saturating_sub(origin)..end.unwrap_or(now).saturating_sub(origin)
    };
    let span_of = |attempt: &Attempt| since_origin(attempt.started, attempt.ended);
    let stages = Vec::from_iter(stages);
    let attempts = Vec::from_iter(attempts(view.model, stages.iter().copied()));
    let spans = attempts.iter().map(|attempt| span_of(attempt));
    let Some(whole) = spans.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)) else {
        return html! {};
    };
    let chosen = view.choice("from").zip(view.choice("to")).map(|(from, to)| from..to);
    let Range { start, end } = chosen.clone().unwrap_or(whole.clone());
    let start = start.min(whole.end).min(Micros::MAX - LEAST_SPAN);
    let span = start..end.min(whole.end).max(start + LEAST_SPAN);

    let mut slots = BTreeMap::<_, Vec<_>>::new();
    for attempt in attempts {
        let tasks = slots.entry((attempt.info.executor, attempt.info.slot)).or_default();
        let Range { start, end } = span_of(attempt);
        if start <= span.end && end >= span.start {
            let span = start.max(span.start)..end.min(span.end);
            tasks.push(Task { attempt, span, took: attempt.duration(now) });
        }
    }
    let mut previous = None;
    let rows = Vec::from_iter(slots.into_iter().map(|((executor, _), mut bars)| {
        bars.sort_by_key(|task| (task.span.start, task.span.end));
        let is_first = previous.replace(executor) != Some(executor);
        Lane { label: is_first.then(|| format!("executor {executor}")), bars }
    }));
    let bands = Vec::from_iter(stages.iter().filter(|_| stages.len() > 1).map(|stage| Band {
        span: since_origin(stage.started, stage.ended),
        title: format!("Stage {}: {}", stage.info.stage, stage.info.site.name),
        link: format!("#stage/{}", stage.info.stage),
    }));
    let remark = html! {
        @if let Some(link) = view.link_with(&[("from", None), ("to", None)]) {
            @if chosen.is_some() { a href=(link) { "Zoom out" } } @else { "Drag to zoom" }
        }
    };
    let chart = lanes(view.width(), span, &bands, &rows);
    let parts = Task::sum(rows.iter().flat_map(|lane| &lane.bars));
    card("Timeline", remark, html! { (chart) (phases::legend(&parts, time)) })
}

/// What an executor has done.
#[derive(Clone, Copy, Default)]
struct Work {
    done: u64,
    failed: u64,
    time: Micros,
    read: u64,
    spilled: u64,
}

pub fn view(view: &View) -> Markup {
    let model = view.model;
    let mut work = BTreeMap::<_, Work>::new();
    for attempt in attempts(model, model.stages.values()) {
        let work = work.entry(attempt.info.executor).or_default();
        work.done += u64::from(attempt.outcome == Some(Outcome::Succeeded));
        work.failed += u64::from(view.state_of(&attempt.outcome) == State::Failed);
        work.time = sum([work.time, attempt.duration(model.now)]);
        work.read = sum([work.read, attempt.metrics.bytes_in()]);
        work.spilled = sum([work.spilled, attempt.metrics.spilled_bytes]);
    }
    let rows =
        model.executors.iter().map(|(id, it)| (it, work.get(id).copied().unwrap_or_default()));
    let executors = Table::new("executors", rows)
        .text("Executor", |(it, _)| it.info.executor)
        .text("Host", |(it, _)| it.info.host.clone())
        .text("Life", |(it, _)| {
            html! {
                "from " (time(it.added))
                @if let Some((at, why)) = &it.removed {
                    " to " (time(*at)) ": " span data-tip=(why) { (why) }
                }
            }
        })
        .number("Slots", Unit::Count, |(it, _)| it.info.slots.into())
        .number("Tasks done", Unit::Count, |(_, work)| work.done)
        .number("Failed", Unit::Count, |(_, work)| work.failed)
        .number("In tasks", Unit::Micros, |(_, work)| work.time)
        .number("Read", Unit::Bytes, |(_, work)| work.read)
        .number("Spilled", Unit::Bytes, |(_, work)| work.spilled);
    html! {
        (of(view, 0, model.stages.values()))
        (card("Executors", "", executors.draw(view)))
    }
}
