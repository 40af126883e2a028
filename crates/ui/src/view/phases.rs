//! Where tasks' time went, and why that was much.

use firesteel_events::units::plural;
use firesteel_events::{Attempt, Finding, Micros, Outcome, Phases, Stage};
use maud::{Markup, html};

use super::parts::{aside, card, finding, percent, sum, time, totals};
use crate::chart::{self, Kind};

/// In about the order in which a task meets them.
pub const KINDS: [Kind; 8] = [
    Kind { name: "launch", colour: chart::GREY },
    Kind { name: "read", colour: chart::BLUE },
    Kind { name: "fetch", colour: chart::CYAN },
    Kind { name: "merge", colour: chart::PINK },
    Kind { name: "map", colour: chart::GREEN },
    Kind { name: "collect", colour: chart::YELLOW },
    Kind { name: "spill", colour: chart::ORANGE },
    Kind { name: "write", colour: chart::PURPLE },
];

const MEANINGS: [&str; 8] = [
    "starting and ending tasks",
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

/// The time of each of [`KINDS`], in tasks that have succeeded.
#[derive(Clone, Copy, Default)]
pub struct Times(pub [Micros; 8]);

impl Times {
    pub fn of_attempt(attempt: &Attempt) -> Self {
        match attempt.outcome {
            Some(Outcome::Succeeded) => {
                let phases = attempt.metrics.phases;
                Self::new(attempt.duration(0).saturating_sub(phases.total()), phases)
            }
            _ => Self::default(),
        }
    }

    pub fn of_stages<'m>(stages: impl IntoIterator<Item = &'m Stage> + Clone) -> Self {
        let attempts = stages.clone().into_iter().flat_map(|stage| &stage.attempts);
        Self::new(sum(attempts.map(|it| Self::of_attempt(it).0[0])), totals(stages).phases)
    }

    pub fn total(self) -> Micros {
        sum(self.0)
    }

    pub fn bar(self) -> Markup {
        let parts = self.parts();
        chart::shares(&parts, &format!("{} in tasks{}", time(self.total()), lines(&parts)))
    }

    fn new(launch: Micros, phases: Phases) -> Self {
        let Phases { read, map, collect, spill, merge, fetch, write } = phases;
        Self([launch, read, fetch, merge, map, collect, spill, write])
    }

    fn parts(self) -> Vec<(Kind, Micros)> {
        KINDS.into_iter().zip(self.0).collect()
    }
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

/// The card with `findings`, then the time by phase, then `more`.
pub fn why_slow<'m>(
    findings: impl IntoIterator<Item = &'m Finding>,
    times: Times,
    more: Markup,
) -> Markup {
    let (findings, total) = (Vec::from_iter(findings), times.total());
    let (most, meaning) = times.0.into_iter().zip(MEANINGS).max().unwrap_or_default();
    let content = html! {
        @for each in findings.iter().take(MOST_FINDINGS) { (finding(each)) }
        @if findings.len() > MOST_FINDINGS {
            (aside("The other findings are in the views of their stages."))
        }
        @if total > 0 {
            p {
                "Finished tasks took " (time(total)) " in all. The largest share, "
                (percent(most, total)) ", went into " b { (meaning) } "."
            }
            (times.bar())
            (legend(&times.parts(), |part| percent(part, total)))
        }
        (more)
    };
    match findings.len() as u64 {
        0 if total == 0 => html! {},
        0 => card("Where did the time go?", "No findings", content),
        found => {
            let remark = html! { span.pill.finding { (plural(found, "finding")) } };
            card("Why is it slow?", remark, content)
        }
    }
}
