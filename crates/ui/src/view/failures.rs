//! What failed, with its traceback.

use firesteel_events::units::plural;
use firesteel_events::{Attempt, Job, Model, Outcome, Stage};
use maud::{Markup, html};

use super::View;
use super::parts::{aside, card, job_link, site, stage_link, sum, time};
use super::table::Table;
use crate::chart::Unit;

/// The most tracebacks in a card. The others are in the views of their jobs and stages.
const MOST_NOTES: usize = 20;

pub fn error(outcome: &Option<Outcome>) -> Option<&str> {
    match outcome {
        Some(Outcome::Failed { error }) => Some(error),
        _ => None,
    }
}

/// The failed jobs, and the failed attempts that were made up for or may yet be.
pub fn count(model: &Model) -> u64 {
    failed_jobs(model).count() as u64 + sum(retried(model).map(|stage| stage.failed.into()))
}

pub fn view(view: &View) -> Markup {
    let model = view.model;
    let attempts = Vec::from_iter(model.stages.values().rev().flat_map(failed_attempts));
    let jobs = Vec::from_iter(failed_jobs(model).rev());
    let retried = Vec::from_iter(
        retried(model).rev().filter_map(|stage| of_stage(view, stage)).take(MOST_NOTES),
    );
    html! {
        @if jobs.is_empty() && attempts.is_empty() {
            (card("Failures", "", aside("Nothing has failed.")))
        }
        @if !jobs.is_empty() {
            @let remark = html! { @if jobs.len() > MOST_NOTES { "The latest " (MOST_NOTES) } };
            (card("Failed jobs", remark, html! {
                @for job in jobs.iter().take(MOST_NOTES) { (of_job(view, job)) }
            }))
        }
        @if !retried.is_empty() {
            (card("What was retried?", "", html! { @for note in retried { (note) } }))
        }
        @if !attempts.is_empty() { (card("Failed attempts", "", table(view, attempts))) }
    }
}

/// The card with `job`'s error, if it has one.
pub fn why_failed(view: &View, job: &Job) -> Markup {
    html! {
        @if error(&job.outcome).is_some() { (card("Why did it fail?", "", of_job(view, job))) }
    }
}

/// The latest failure in `stage`.
pub fn of_stage(view: &View, stage: &Stage) -> Option<Markup> {
    let (Attempt { info, .. }, error) = failed_attempts(stage).next_back()?;
    let host = view.model.executors.get(&info.executor).map_or("", |it| &it.info.host);
    let place = html! {
        "Task " (info.partition) " of " (stage_link(info.stage)) " " (site(&stage.info.site))
        ", on executor " (info.executor) " (" (host) "). "
        "The stage had " (plural(stage.failed.into(), "failed attempt")) "."
    };
    Some(note(&format!("attempt-{}", info.attempt), error, place))
}

fn of_job(view: &View, job: &Job) -> Markup {
    let stage = view.model.stages_of(job).rfind(|stage| stage.failed > 0 && !stage.completed);
    let place = html! {
        (job_link(job.info.job)) " " (site(&job.info.site))
        " failed after " (time(super::job_time(view.model, job)))
        @if let Some(stage) = stage { ", in " (stage_link(stage.info.stage)) }
        "."
    };
    note(&format!("job-{}", job.info.job), error(&job.outcome).unwrap_or_default(), place)
}

fn note(id: &str, error: &str, place: Markup) -> Markup {
    html! {
        article.note.failed {
            h3 { (headline(error)) }
            p { (place) }
            @if error.trim_end().contains('\n') { pre data-keep=(id) { (error) } }
        }
    }
}

/// The cause: the first line or, in Python's traceback, the first after the last frame.
fn headline(error: &str) -> &str {
    let frames = error.rsplit_once("\n  File \"").filter(|_| error.starts_with("Traceback"));
    let after_frames =
        frames.and_then(|(_, rest)| rest.lines().skip(1).find(|line| !line.starts_with(' ')));
    after_frames.or(error.lines().next()).unwrap_or_default()
}

fn table(view: &View, attempts: Vec<(&Attempt, &str)>) -> Markup {
    Table::new("attempts", attempts)
        .text("Stage", |(it, _)| stage_link(it.info.stage))
        .text("Task", |(it, _)| it.info.partition)
        .text("Attempt", |(it, _)| u64::from(it.info.retry) + 1)
        .text("Executor", |(it, _)| it.info.executor)
        .text("Error", |(_, error)| html! { code data-tip=(headline(error)) { (headline(error)) } })
        .number("Started at", Unit::Micros, |(it, _)| it.started)
        .number("Time", Unit::Micros, |(it, _)| it.duration(0))
        .draw(view)
}

fn failed_jobs(model: &Model) -> impl DoubleEndedIterator<Item = &Job> {
    model.jobs.values().filter(|job| error(&job.outcome).is_some())
}

fn retried(model: &Model) -> impl DoubleEndedIterator<Item = &Stage> {
    model.stages.values().filter(|stage| {
        let job_failed =
            model.jobs.get(&stage.info.job).is_some_and(|job| error(&job.outcome).is_some());
        stage.failed > 0 && (stage.completed || !job_failed)
    })
}

fn failed_attempts(stage: &Stage) -> impl DoubleEndedIterator<Item = (&Attempt, &str)> {
    let attempts = if stage.failed > 0 { &stage.attempts[..] } else { &[] };
    attempts.iter().filter_map(|attempt| Some((attempt, error(&attempt.outcome)?)))
}
