//! Where tasks' time went, and why that was much.

use firesteel_events::units::plural;
use firesteel_events::{Finding, Micros, Phases};
use maud::{Markup, html};

use super::parts::{card, finding, percent, time};
use crate::chart::{self, Kind};

/// In about the order in which a record meets them.
pub const KINDS: [Kind; 7] = [
    Kind { name: "read", colour: chart::BLUE },
    Kind { name: "fetch", colour: chart::CYAN },
    Kind { name: "merge", colour: chart::PINK },
    Kind { name: "map", colour: chart::GREEN },
    Kind { name: "collect", colour: chart::YELLOW },
    Kind { name: "spill", colour: chart::ORANGE },
    Kind { name: "write", colour: chart::PURPLE },
];

const MEANINGS: [&str; 7] = [
    "reading and decompressing input",
    "getting map output and cached partitions",
    "merging sorted runs",
    "the job's own functions",
    "folding and buffering records for a shuffle",
    "sorting the buffer and writing it as runs",
    "compressing and writing output",
];

/// The most findings in a view.
const MOST_FINDINGS: usize = 20;

/// The time of each of [`KINDS`].
pub fn times(&Phases { read, map, collect, spill, merge, fetch, write }: &Phases) -> [Micros; 7] {
    [read, fetch, merge, map, collect, spill, write]
}

/// A line for each kind that took time.
pub fn lines(parts: &[(Kind, Micros)]) -> String {
    let taken = parts.iter().filter(|(_, part)| *part > 0);
    taken.map(|(kind, part)| format!("\n{}: {}", kind.name, time(*part))).collect()
}

/// The colours of the kinds that took time, each with a remark on its time.
pub fn legend(parts: &[(Kind, Micros)], remark: impl Fn(Micros) -> String) -> Markup {
    let taken = parts.iter().filter(|(_, part)| *part > 0);
    chart::legend(taken.map(|&(kind, part)| (kind, remark(part))))
}

pub fn bar(phases: &Phases) -> Markup {
    let parts = parts(phases);
    chart::shares(&parts, &format!("{} in tasks{}", time(phases.total()), lines(&parts)))
}

/// Findings, then time by phase, then `more`.
pub fn why_slow<'m>(
    findings: impl IntoIterator<Item = &'m Finding>,
    phases: &Phases,
    more: Markup,
) -> Markup {
    let findings = Vec::from_iter(findings);
    let Some((most, meaning)) =
        times(phases).into_iter().zip(MEANINGS).max().filter(|it| it.0 > 0 || !findings.is_empty())
    else {
        return html! {};
    };
    let content = html! {
        @for each in findings.iter().take(MOST_FINDINGS) { (finding(each)) }
        @if findings.len() > MOST_FINDINGS {
            p.soft { "The other findings are in the views of their stages." }
        }
        @if most > 0 {
            p {
                "Finished tasks worked for " (time(phases.total())) " in all. The largest share, "
                (percent(most, phases.total())) ", went into " b { (meaning) } "."
            }
            (bar(phases))
            (legend(&parts(phases), |part| percent(part, phases.total())))
        }
        (more)
    };
    match findings.len() {
        0 => card("Where did the time go?", "No findings", content),
        found => card(
            "Why is it slow?",
            html! { span.pill.finding { (plural(found as u64, "finding")) } },
            content,
        ),
    }
}

fn parts(phases: &Phases) -> Vec<(Kind, Micros)> {
    KINDS.into_iter().zip(times(phases)).collect()
}
