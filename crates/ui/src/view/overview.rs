//! The first view: what it is doing, why it failed, and why it is slow.

use std::cmp::Reverse;

use firesteel_events::units::{count, plural};
use firesteel_events::{Job, Stage};
use maud::{Markup, html};

use super::parts::{
    State, aside, card, job_link, meter, site, sum, tile, time, totals, work_tiles,
};
use super::phases::Times;
use super::table::Table;
use super::{View, failures, job_time, phases, stage_time, stages, timeline};
use crate::chart::Unit;

const LONGEST_STAGES: usize = 3;

pub fn view(view: &View) -> Markup {
    let model = view.model;
    let failed = view.jobs().filter(|job| view.job_state(job) == State::Failed).count() as u64;
    let failed = if failed > 0 { format!("{} failed", count(failed)) } else { String::new() };
    let slots = sum(model
        .executors
        .values()
        .filter(|it| it.removed.is_none())
        .map(|it| it.info.slots.into()));
    html! {
        dl.tiles {
            @let room = format!("{} on {}", plural(slots, "slot"), model.application.backend);
            (tile("Time", &time(model.now), &room))
            (tile("Jobs", &count(view.jobs().count() as u64), &failed))
            (work_tiles(model.stages.values()))
        }
        (stages::activity(view, |_| true))
        @if !model.ended && model.active_jobs().next().is_none() { (between_jobs(view)) }
        @if let Some(job) = view.jobs().rfind(|job| view.job_state(job) == State::Failed) {
            (failures::why_failed(view, job))
        }
        @let times = Times::of_stages(model.stages.values());
        (phases::why_slow(view.findings, times, longest_stages(view)))
        (timeline::of(view, 0, model.stages.values()))
        @if !model.jobs.is_empty() { (card("Jobs", "", jobs(view))) }
    }
}

fn between_jobs(view: &View) -> Markup {
    match view.application_state() {
        State::CutOff => {
            card("What was it doing when the log ended?", "", aside("No job was running."))
        }
        _ => card(
            "What is it doing?",
            "",
            aside("No job is running. The program is in its own code, or is listing its input."),
        ),
    }
}

fn longest_stages(view: &View) -> Markup {
    let mut longest: Vec<&Stage> = view.model.stages.values().collect();
    // A stage that mostly waited for slots held nothing up.
    let worked =
        |stage: &Stage| if stage.completed { Times::of_stages([stage]).total() } else { u64::MAX };
    longest.sort_by_cached_key(|stage| Reverse(stage_time(view.model, stage).min(worked(stage))));
    longest.truncate(LONGEST_STAGES);
    stages::table(view, "longest", "Longest stages", longest)
}

fn jobs(view: &View) -> Markup {
    let model = view.model;
    let tasks = |job: &Job, number: fn(&Stage) -> u32| {
        sum(model.stages_of(job).map(|it| number(it).into()))
    };
    Table::new("jobs", view.jobs().rev().map(|job| (job, totals(model.stages_of(job)))))
        .text("Job", |(job, _)| job_link(job.info.job))
        .text("Action", |(job, _)| {
            html! {
                (site(&job.info.site))
                @if let Some(about) = job.info.description.as_ref().or(job.info.group.as_ref()) {
                    span.soft data-tip=(about) { " · " (about) }
                }
            }
        })
        .text("State", |(job, _)| view.job_state(job))
        .text("Tasks", |(job, _)| {
            meter(
                view.job_state(job),
                tasks(job, |it| it.succeeded),
                tasks(job, |it| it.info.tasks),
            )
        })
        .number("Stages", Unit::Count, |(job, _)| job.stages.len() as u64)
        .number("Started at", Unit::Micros, |(job, _)| job.action_started)
        .number("Time", Unit::Micros, |(job, _)| job_time(model, job))
        .number("Read", Unit::Bytes, |(_, totals)| totals.bytes_in())
        .number("Shuffled", Unit::Bytes, |(_, totals)| totals.shuffle_written_bytes)
        .draw(view)
}
