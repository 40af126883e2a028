//! The job's counters, and the engine's own.

use firesteel_events::units::{bytes, count};
use firesteel_events::{Counters, Stage};
use maud::{Markup, html};

use super::View;
use super::parts::{aside, card, totals};
use super::table::Table;

pub fn view(view: &View) -> Markup {
    let totals = totals(view.model.stages.values());
    let data = [
        ("Read from files", bytes(totals.input_bytes)),
        ("Written to files", bytes(totals.output_bytes)),
        ("Written to shuffles", bytes(totals.shuffle_written_bytes)),
        ("Read from shuffles", bytes(totals.shuffle_read_bytes)),
        ("Records shuffled", count(totals.shuffle_written_records)),
        ("Written to the cache", bytes(totals.cache_written_bytes)),
        ("Read from the cache", bytes(totals.cache_read_bytes)),
        ("Spilled to disk", bytes(totals.spilled_bytes)),
        ("Spill files", count(totals.spills)),
    ];
    let data = Table::new("data", data)
        .text("Measure", |(name, _)| *name)
        .figure("Total", |(_, total)| total.clone());
    let counters = of(view, view.model.stages.values());
    html! {
        .pair {
            @if counters.0.is_empty() {
                (card("Counters", "", aside("No task has counted anything.")))
            }
            (counters)
            (card("Data", "Of all finished tasks", data.draw(view)))
        }
    }
}

/// The card with the sums of the counters of `stages`, if they have any.
pub fn of<'m>(view: &View, stages: impl IntoIterator<Item = &'m Stage>) -> Markup {
    let mut sums = Counters::new();
    stages.into_iter().for_each(|stage| firesteel_events::add_counters(&mut sums, &stage.counters));
    groups(view, &sums)
}

/// The card with `counters`, if there are any.
pub fn groups(view: &View, counters: &Counters) -> Markup {
    if counters.is_empty() {
        return html! {};
    }
    let rows = counters
        .iter()
        .flat_map(|(group, named)| named.iter().map(move |(name, value)| (group, name, *value)));
    let table = Table::new("counters", rows)
        .text("Group", |(group, ..)| html! { span.soft data-tip=(group) { (short(group)) } })
        .text("Counter", |(_, name, _)| html! { span data-tip=(name) { (name) } })
        .figure("Value", |&(.., value)| {
            format!("{}{}", if value < 0 { "-" } else { "" }, count(value.unsigned_abs()))
        });
    card("Counters", "", table.draw(view))
}

/// Hadoop's own groups are named by their Java classes.
fn short(group: &str) -> &str {
    group.rsplit('.').next().filter(|_| group.starts_with("org.apache.hadoop.")).unwrap_or(group)
}
