//! One stage, with the spread of its tasks.

use firesteel_events::units::{count, plural};
use firesteel_events::{Attempt, Outcome, Stage};
use maud::{Markup, html};

use super::parts::{aside, card, job_link, site, tile, time, work_tiles};
use super::phases::Times;
use super::table::Table;
use super::{View, counters, failures, job, phases, stage_time, stages, timeline};
use crate::chart::{Unit, bars};

const MOST_STEPS: usize = 30;

pub fn view<'m>(view: &View<'m>, stage: &'m Stage) -> Markup {
    let (model, id) = (view.model, stage.info.stage);
    let job = view.job_of(stage);
    let planned = job
        .and_then(|job| job.info.plan.stages.iter().rfind(|it| it.shuffle == stage.info.shuffle));
    let steps = planned.map(|planned| job::steps(planned, Some(stage))).unwrap_or_default();
    let findings = job.map(|job| model.findings_of(job)).unwrap_or_default();
    let done =
        Vec::from_iter(stage.attempts.iter().filter(|it| it.outcome == Some(Outcome::Succeeded)));
    let forgotten = u64::from(stage.succeeded).saturating_sub(done.len() as u64);
    html! {
        .title {
            h1 { "Stage " (id) ": " (site(&stage.info.site)) }
            (view.stage_state(stage))
            @if let Some(job) = job {
                span.soft { "for " (job_link(job.info.job)) " " (site(&job.info.site)) }
            }
            p.steps {
                @let earlier = steps.len().saturating_sub(MOST_STEPS);
                @if earlier > 0 { span { "… " (count(earlier as u64)) " more" } }
                @for step in &steps[earlier..] { span { (step) } }
            }
        }
        dl.tiles {
            @let started = format!("started at {}", time(stage.started));
            (tile("Time", &time(stage_time(model, stage)), &started))
            (work_tiles([stage].into_iter()))
        }
        (stages::activity(view, |running| running == id))
        @if let Some(failure) = failures::of_stage(view, stage) {
            @let title = if stage.completed { "What was retried?" } else { "Why did it fail?" };
            (card(title, "", failure))
        }
        @let findings = findings.iter().filter(|it| it.stage == id);
        (phases::why_slow(findings, Times::of_stages([stage]), html! {}))
        @if forgotten > 0 {
            p.note.skipped {
                "The details of " (plural(forgotten, "task")) " are no longer kept. "
                "The totals above include them."
            }
        }
        @if !done.is_empty() { .pair { (task_times(view, &done)) (partition_sizes(view, &done)) } }
        (timeline::of(view, stage.started, [stage]))
        (card("Tasks", "", tasks(view, stage)))
        (counters::of(view, [stage]))
    }
}

fn task_times(view: &View, done: &[&Attempt]) -> Markup {
    let times = Vec::from_iter(done.iter().map(|task| task.duration(0)));
    let chart = bars::histogram(view.half_width(), &times);
    card(
        "Task times",
        "Tasks by how long they took",
        html! { (chart) (quantiles(Unit::Micros, times)) },
    )
}

/// By what the tasks read or, if they made their records up, by what they shuffled.
fn partition_sizes(view: &View, done: &[&Attempt]) -> Markup {
    let (remark, size): (_, fn(&Attempt) -> u64) =
        match done.iter().any(|task| task.metrics.bytes_in() > 0) {
            true => ("Bytes read, by partition", |task| task.metrics.bytes_in()),
            false => ("Bytes shuffled, by partition", |task| task.metrics.shuffle_written_bytes),
        };
    let sizes = Vec::from_iter(done.iter().map(|task| (task.info.partition, size(task))));
    if sizes.iter().all(|&(_, size)| size == 0) {
        return card(
            "Partition sizes",
            "",
            aside("These tasks read no file, shuffle or cache, and shuffled nothing."),
        );
    }
    let chart = bars::by_partition(view.half_width(), &sizes);
    let sizes = sizes.into_iter().map(|(_, size)| size).collect();
    card("Partition sizes", remark, html! { (chart) (quantiles(Unit::Bytes, sizes)) })
}

/// `values` must not be empty.
fn quantiles(unit: Unit, mut values: Vec<u64>) -> Markup {
    values.sort_unstable();
    let ranks =
        [("Least", 0), ("25%", 25), ("Median", 50), ("75%", 75), ("95%", 95), ("Most", 100)];
    html! {
        dl.quantiles {
            @for (name, rank) in ranks {
                @let value = values[(values.len() * rank).div_ceil(100).max(1) - 1];
                div { dt { (name) } dd { (unit.show(value)) } }
            }
        }
    }
}

fn tasks<'m>(view: &View<'m>, stage: &'m Stage) -> Markup {
    let mut table = Table::new("tasks", timeline::attempts(view.model, [stage]))
        .text("Task", |it| {
            html! {
                (it.info.partition)
                @if it.info.retry > 0 { span.soft { " attempt " (u64::from(it.info.retry) + 1) } }
            }
        })
        .text("State", |it| view.state_of(&it.outcome))
        .text("Executor", |it| it.info.executor)
        .text("Phases", |it| Times::of_attempt(it).bar());
    if stage.attempts.iter().any(|it| it.metrics.input.is_some()) {
        table = table.text("Input", |it| {
            html! {
                @if let Some(input) = &it.metrics.input { span.site data-tip=(input) { (input) } }
            }
        });
    }
    if stage.attempts.iter().any(|it| it.metrics.heaviest_key.is_some()) {
        table = table.text("Heaviest key", |it| {
            html! {
                @if let Some(it) = &it.metrics.heaviest_key {
                    span.soft { (count(it.records)) " × " } code data-tip=(it.key) { (it.key) }
                }
            }
        });
    }
    table
        .number("Started at", Unit::Micros, |it| it.started.saturating_sub(stage.started))
        .number("Time", Unit::Micros, |it| it.duration(view.model.now))
        .number("Read", Unit::Bytes, |it| it.metrics.bytes_in())
        .number("Shuffled", Unit::Bytes, |it| it.metrics.shuffle_written_bytes)
        .number("Spilled", Unit::Bytes, |it| it.metrics.spilled_bytes)
        .number("Written", Unit::Bytes, |it| it.metrics.output_bytes)
        .by("Time")
        .draw(view)
}
