//! Several stages: as a table, and as the progress of those that run.

use firesteel_events::units::{count, plural};
use firesteel_events::{Stage, StageProgress};
use maud::{Markup, html};

use super::parts::{State, card, job_link, meter, site, stage_link, time};
use super::phases::Times;
use super::table::Table;
use super::{View, stage_time};
use crate::chart::Unit;

const MOST_RUNNING: usize = 12;

pub fn table<'m>(
    view: &View<'m>,
    name: &'static str,
    title: &'static str,
    stages: impl IntoIterator<Item = &'m Stage>,
) -> Markup {
    Table::new(name, stages)
        .text(title, |it| stage_link(it.info.stage))
        .text("Ends in", |it| site(&it.info.site))
        .text("State", |it| view.stage_state(it))
        .text("Tasks", |it| meter(view.stage_state(it), it.succeeded.into(), it.info.tasks.into()))
        .text("Phases", |it| Times::of_stages([*it]).bar())
        .number("Time", Unit::Micros, |it| stage_time(view.model, it))
        .number("In tasks", Unit::Micros, |it| Times::of_stages([*it]).total())
        .number("Read", Unit::Bytes, |it| it.totals.bytes_in())
        .number("Shuffled", Unit::Bytes, |it| it.totals.shuffle_written_bytes)
        .number("Spilled", Unit::Bytes, |it| it.totals.spilled_bytes)
        .draw(view)
}

/// The card with the running stages that `is_wanted` picks, if there are any.
pub fn activity(view: &View, is_wanted: impl Fn(u64) -> bool) -> Markup {
    let running =
        Vec::from_iter(view.model.progress().into_iter().filter(|it| is_wanted(it.stage)));
    if running.is_empty() {
        return html! {};
    }
    let (title, remark) = match view.state_of(&None) {
        State::Running => (
            "What is it doing?",
            format!(
                "{} of {} busy",
                count(view.model.running.len() as u64),
                plural(view.model.slots_at(view.model.now), "slot")
            ),
        ),
        _ => (
            "What was it doing when the log ended?",
            "The program crashed, was killed, or is still running".into(),
        ),
    };
    let content = html! {
        @for progress in running.iter().take(MOST_RUNNING) { (bar(view, progress)) }
        @if running.len() > MOST_RUNNING {
            p.soft { "And " (plural((running.len() - MOST_RUNNING) as u64, "more stage")) "." }
        }
    };
    card(title, remark, content)
}

fn bar(view: &View, progress: &StageProgress) -> Markup {
    let model = view.model;
    let job = model.stages.get(&progress.stage).and_then(|stage| view.job_of(stage));
    let oldest = model.running.values().find(|it| it.info.stage == progress.stage);
    html! {
        .activity.(view.state_of(&None).tone()) {
            .row {
                h3.clip { (stage_link(progress.stage)) " " (site(&progress.site)) }
                @if let Some(job) = job {
                    span.soft.clip {
                        "for " (job_link(job.info.job)) " " (site(&job.info.site))
                        @if let Some(about) = &job.info.description { " · " (about) }
                    }
                }
                b.end { ((progress.fraction * 100.0).floor()) "%" }
            }
            progress value=(format!("{:.3}", progress.fraction)) {}
            p.soft {
                (progress.summary()) ". "
                @match oldest {
                    Some(task) => {
                        "Task " (task.info.partition) " has run the longest, for "
                        (time(task.duration(model.now))) "."
                    },
                    None => "Its tasks are waiting for slots.",
                }
            }
        }
    }
}
