//! One job, with the graph of its stages.

use firesteel_events::units::{bytes, count, plural};
use firesteel_events::{Job, Operator, PlannedStage, Stage, StageState};
use maud::{Markup, html};

use super::parts::{State, card, site, tile, time, work_tiles};
use super::phases::Times;
use super::{View, counters, failures, job_time, phases, stage_time, stages, timeline};
use crate::chart::graph::{Arrow, Node, graph};

/// A graph shows the last so many stages, and a node so many of a stage's operators.
const MOST_NODES: usize = 60;
const MOST_OPERATORS: usize = 7;

/// As in the style sheet.
const NODE_WIDTH: f64 = 244.0;
const NODE_FRAME: f64 = 72.0;
const OPERATOR_HEIGHT: f64 = 21.0;

pub fn view<'m>(view: &View<'m>, job: &'m Job) -> Markup {
    let (model, info) = (view.model, &job.info);
    let (states, run) = (model.states(job), Vec::from_iter(model.stages_of(job)));
    let skipped = states.iter().filter(|(state, _)| *state == StageState::Skipped).count() as u64;
    let skipped = if skipped > 0 { format!("{} skipped", count(skipped)) } else { String::new() };
    html! {
        .title {
            h1 { "Job " (info.job) ": " (site(&info.site)) }
            (view.job_state(job))
            @if info.description.is_some() || info.group.is_some() {
                p {
                    (info.description.as_deref().unwrap_or_default())
                    @if let Some(group) = &info.group { " (in the group " (group) ")" }
                }
            }
        }
        dl.tiles {
            @let started = format!("started at {}", time(job.action_started));
            (tile("Time", &time(job_time(model, job)), &started))
            (tile("Stages run", &count(run.len() as u64), &skipped))
            (work_tiles(run.iter().copied()))
        }
        (stages::activity(view, |stage| job.stages.contains(&stage)))
        (failures::why_failed(view, job))
        (stage_graph(view, job, &states))
        (phases::why_slow(&model.findings_of(job), Times::of_stages(run.iter().copied()), html! {}))
        (timeline::of(view, job.action_started, run.iter().copied()))
        @if !run.is_empty() {
            (card("Stages", "", stages::table(view, "stages", "Stage", run.iter().copied())))
        }
        @match job.ended {
            Some(_) => (counters::groups(view, &job.counters)),
            None => (counters::of(view, run.iter().copied())),
        }
    }
}

fn stage_graph(view: &View, job: &Job, states: &[(StageState, Option<&Stage>)]) -> Markup {
    let plan = &job.info.plan;
    if plan.stages.is_empty() {
        return html! {};
    }
    let first = plan.stages.len().saturating_sub(MOST_NODES);
    let (mut nodes, mut arrows) = (Vec::new(), Vec::new());
    for (at, (planned, &(state, run))) in plan.stages.iter().zip(states).enumerate().skip(first) {
        let state = match (state, run) {
            (_, Some(run)) => view.stage_state(run),
            (StageState::Skipped, _) => State::Skipped,
            _ if view.job_state(job) == State::Running => State::Waiting,
            _ => State::NotRun,
        };
        nodes.push(node(view, at as u64, planned, state, run));
        arrows.extend(planned.parents.iter().filter(|&&parent| parent < at).map(|&parent| {
            let shuffled = states[parent].1.map(|run| run.totals.shuffle_written_bytes);
            let label = shuffled.filter(|&size| size > 0).map(bytes).unwrap_or_default();
            Arrow { from: parent as u64, to: at as u64, label }
        }));
    }
    let remark = html! {
        @if first > 0 || plan.truncated {
            "Only the last " (plural(nodes.len() as u64, "stage"))
        } @else if !arrows.is_empty() {
            "Each arrow is a shuffle"
        }
    };
    card(
        "Stage graph",
        remark,
        html! { .graph.scroll data-keep="graph" { (graph(view.width(), &nodes, &arrows)) } },
    )
}

fn node(view: &View, id: u64, planned: &PlannedStage, state: State, run: Option<&Stage>) -> Node {
    let mut lines = steps(planned, run);
    if lines.len() > MOST_OPERATORS {
        let middle = MOST_OPERATORS / 2..lines.len() - MOST_OPERATORS / 2;
        let more = html! { span.soft { "… " (count(middle.len() as u64)) " more" } };
        lines.splice(middle, [more]);
    }
    let content = html! {
        .row {
            b { @match run { Some(run) => { "Stage " (run.info.stage) }, None => "Stage" } }
            span.end { (state.word()) }
        }
        ol { @for line in &lines { li { (line) } } }
        p.clip {
            @match (run, planned.partitions) {
                (Some(run), _) => {
                    (plural(run.info.tasks.into(), "task")) " · "
                    (time(stage_time(view.model, run)))
                },
                _ if state == State::Skipped => "Its result was there already",
                (_, Some(tasks)) => (plural(tasks.into(), "task")),
                _ => " ",
            }
        }
        @let (done, tasks) = run.map_or((0, 0), |run| (run.succeeded, run.info.tasks));
        progress value=(done) max=(tasks.max(1)) {}
    };
    let content = html! {
        @match run {
            Some(run) => a.node.(state.tone()) href={"#stage/" (run.info.stage)} { (content) },
            None => .node.(state.tone()) { (content) },
        }
    };
    Node { id, size: (NODE_WIDTH, NODE_FRAME + OPERATOR_HEIGHT * lines.len() as f64), content }
}

/// A stage's operators, and then the shuffle or action that it ends in.
pub fn steps(planned: &PlannedStage, run: Option<&Stage>) -> Vec<Markup> {
    let was_served = run
        .is_some_and(|run| run.totals.cache_read_bytes > 0 && run.totals.cache_written_bytes == 0);
    let operators =
        planned.operators.iter().map(|Operator { site: place, cached, behind_cache, .. }| {
            html! {
                @if *behind_cache && was_served {
                    span.clip.spared data-tip="Not run, as the cache had its result" { (site(place)) }
                } @else {
                    span.clip { (site(place)) }
                }
                @if *cached { span.pill.cached { "cached" } }
            }
        });
    let end = html! { span.clip { span.soft { "→ " } (site(&planned.site)) } };
    let is_new = planned.shuffle.is_some()
        || planned.operators.last().is_none_or(|last| last.site != planned.site);
    operators.chain(is_new.then_some(end)).collect()
}
