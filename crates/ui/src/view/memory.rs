//! Memory against the budget, the cache, and spills.

use std::collections::BTreeMap;

use firesteel_events::units::{bytes, plural};
use firesteel_events::{CachedRdd, MemoryUse, Model};
use maud::{Markup, html};

use super::View;
use super::parts::{aside, card, percent, site, stage_link, sum, tile, time, totals};
use super::table::Table;
use crate::chart::{self, Axis, Kind, Unit, chart, legend, plot_width};

const KEPT: Kind = Kind { name: "map output and cache", colour: chart::BLUE };
const WORKING: Kind = Kind { name: "tasks' buffers and tables", colour: chart::GREEN };
const BUDGET: Kind = Kind { name: "budget", colour: chart::ORANGE };

/// A budget over so many times the peak is not drawn, as it would flatten the rest.
const FAR_ABOVE: u64 = 10;
const PIXELS_FOR_A_TOOLTIP: u32 = 8;

pub fn view(view: &View) -> Markup {
    let model = view.model;
    let budget = model.memory.last().map_or(model.budget_at(model.now), |point| point.budget);
    let peak = model.memory.iter().map(used).max().unwrap_or(0);
    let cached = Vec::from_iter(model.cache.iter().filter(|(_, rdd)| !rdd.blocks.is_empty()));
    let totals = totals(model.stages.values());
    html! {
        dl.tiles {
            (tile("Budget", &bytes(budget), "--memory changes it"))
            (tile("Peak use", &bytes(peak), &format!("{} of the budget", percent(peak, budget))))
            @let in_cache = sum(cached.iter().map(|(_, rdd)| size(rdd, |_| true)));
            (tile("Cached", &bytes(in_cache), &plural(cached.len() as u64, "RDD")))
            (tile("Spilled to disk", &bytes(totals.spilled_bytes), &plural(totals.spills, "file")))
        }
        @let remark = "Interpreters, commands and the job's own objects are outside it";
        (card("Memory against the budget", remark, use_over_time(view, peak, budget)))
        (card("Cache", "", cache(view, cached)))
        (card("Spills", "", spills(view)))
    }
}

fn used(point: &MemoryUse) -> u64 {
    sum([point.working, point.kept])
}

fn use_over_time(view: &View, peak: u64, budget: u64) -> Markup {
    let points = &view.model.memory;
    if peak == 0 {
        return aside(
            "No sample has found memory in use. They are taken ten times a second while jobs run.",
        );
    }
    let (is_near, end) = (budget / FAR_ABOVE <= peak, view.model.now.max(1));
    // Each sample holds until the next.
    let spans = || points.iter().zip(points.iter().skip(1).map(|next| next.time).chain([end]));
    let steps = |height: fn(&MemoryUse) -> u64| {
        spans().flat_map(move |(point, until)| {
            [point.time, until].map(|time| (time as f64, height(point) as f64))
        })
    };
    let top = if is_near { peak.max(budget) } else { peak };
    let axes = (Axis::Numbers(Unit::Micros, 0..end), Axis::up_to(Unit::Bytes, top));
    let chart = chart("Memory over time", (view.width(), 220), axes, |plot| {
        plot.area(steps(used), WORKING.colour);
        plot.area(steps(|point| point.kept), KEPT.colour);
        if is_near {
            plot.level(budget as f64, BUDGET.colour);
        }
        let together =
            points.len().div_ceil((plot_width(view.width()) / PIXELS_FOR_A_TOOLTIP) as usize);
        for some in Vec::from_iter(spans()).chunks(together) {
            let Some((most, _)) = some.iter().max_by_key(|(point, _)| used(point)) else {
                continue;
            };
            let tip = format!(
                "{} at {}\n{}: {}\n{}: {}",
                bytes(used(most)),
                time(most.time),
                WORKING.name,
                bytes(most.working),
                KEPT.name,
                bytes(most.kept)
            );
            plot.target(
                some[0].0.time as f64..some[some.len() - 1].1 as f64,
                0.0..top as f64,
                &tip,
                None,
            );
        }
    });
    let most = |of: fn(&MemoryUse) -> u64| {
        format!("up to {}", bytes(points.iter().map(of).max().unwrap_or(0)))
    };
    let far = if is_near { "" } else { ", far above the chart" };
    let kinds = [
        (KEPT, most(|it| it.kept)),
        (WORKING, most(|it| it.working)),
        (BUDGET, bytes(budget) + far),
    ];
    html! { (chart) (legend(kinds)) }
}

fn size(rdd: &CachedRdd, is_wanted: fn(bool) -> bool) -> u64 {
    sum(rdd.blocks.values().filter(|block| is_wanted(block.on_disk)).map(|block| block.bytes))
}

/// The RDDs that have left the cache, as a program's do when it ends, as they were when full.
fn dropped(model: &Model) -> BTreeMap<u64, CachedRdd> {
    let mut dropped = BTreeMap::<_, CachedRdd>::new();
    let writers = model.stages.values().filter(|stage| stage.totals.cache_written_bytes > 0);
    for block in writers.flat_map(|stage| &stage.attempts).flat_map(|task| &task.metrics.cached) {
        if model.cache.get(&block.rdd).is_none_or(|rdd| rdd.blocks.is_empty()) {
            dropped.entry(block.rdd).or_default().blocks.insert(block.partition, *block);
        }
    }
    let planned = model.jobs.values().flat_map(|job| &job.info.plan.stages);
    for operator in planned.flat_map(|stage| &stage.operators) {
        dropped.entry(operator.rdd).and_modify(|rdd| rdd.site.clone_from(&operator.site));
    }
    dropped
}

fn cache(view: &View, cached: Vec<(&u64, &CachedRdd)>) -> Markup {
    let dropped = dropped(view.model);
    if cached.is_empty() && dropped.is_empty() {
        return aside("Nothing is cached.");
    }
    Table::new("cache", cached.into_iter().chain(dropped.iter().rev()))
        .text("RDD", |(id, _)| **id)
        .text("Call site", |(_, rdd)| site(&rdd.site))
        .text("State", |(id, _)| match dropped.contains_key(id) {
            true => html! { span.pill.skipped { "dropped" } },
            false => html! { span.pill.cached { "cached" } },
        })
        .number("Partitions", Unit::Count, |(_, rdd)| rdd.blocks.len() as u64)
        .number("Size", Unit::Bytes, |(_, rdd)| size(rdd, |_| true))
        .number("Written to disk", Unit::Bytes, |(_, rdd)| size(rdd, |on_disk| on_disk))
        .draw(view)
}

fn spills(view: &View) -> Markup {
    let stages =
        Vec::from_iter(view.model.stages.values().filter(|it| it.totals.spilled_bytes > 0));
    if stages.is_empty() {
        return aside("Nothing has been spilled to disk.");
    }
    Table::new("spills", stages)
        .text("Stage", |it| stage_link(it.info.stage))
        .text("Ends in", |it| site(&it.info.site))
        .number("Files", Unit::Count, |it| it.totals.spills)
        .number("Spilled", Unit::Bytes, |it| it.totals.spilled_bytes)
        .number("Time in spill", Unit::Micros, |it| it.totals.phases.spill)
        .number("Time in merge", Unit::Micros, |it| it.totals.phases.merge)
        .by("Spilled")
        .draw(view)
}
