//! The graph of a job's stages, and how `explain` prints it.

use std::fmt::Write;
use std::str::FromStr;

use firesteel_base::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::CallSite;
use crate::units::plural;

/// The stages that a job may need.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StagePlan {
    /// Parents first, and the result stage last.
    pub stages: Vec<PlannedStage>,
    /// Whether the early part of a very long lineage is left out.
    pub truncated: bool,
}

/// The operators that one task runs together.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PlannedStage {
    /// The shuffle that it writes, unless it is the result stage or the shuffle is not yet planned.
    pub shuffle: Option<u64>,
    /// The operator or action that it ends in.
    pub site: CallSite,
    /// How many partitions it has. In `explain` that may depend on data yet to be measured.
    pub partitions: Option<u32>,
    /// The stages whose output it reads, as places in [`StagePlan::stages`].
    pub parents: Vec<usize>,
    /// Its operators, parents first.
    pub operators: Vec<Operator>,
}

/// One RDD in a stage.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Operator {
    /// The RDD's number.
    pub rdd: u64,
    /// What made it.
    pub site: CallSite,
    /// Whether it starts its stage, by reading files, values or a shuffle.
    pub source: bool,
    /// Whether its partitions are kept.
    pub cached: bool,
    /// Whether the stage needs it only to fill the cache of a later operator.
    pub behind_cache: bool,
}

/// How a plan is printed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PlanFormat {
    /// For reading.
    #[default]
    Text,
    /// For Graphviz's `dot`.
    Graphviz,
    /// As a Mermaid flowchart.
    Mermaid,
}

impl FromStr for PlanFormat {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "text" => Ok(Self::Text),
            "graphviz" | "dot" => Ok(Self::Graphviz),
            "mermaid" => Ok(Self::Mermaid),
            _ => Err(Error::invalid(format_args!(
                "the format {name:?} is not one of text, graphviz and mermaid"
            ))),
        }
    }
}

impl StagePlan {
    /// The plan in `format`, with a line break at its end.
    pub fn render(&self, format: PlanFormat) -> String {
        let mut out = String::new();
        let written = match format {
            PlanFormat::Text => self.write_text(&mut out),
            PlanFormat::Graphviz => self.write_graphviz(&mut out),
            PlanFormat::Mermaid => self.write_mermaid(&mut out),
        };
        written.expect("a string takes any text");
        out
    }

    fn write_text(&self, out: &mut String) -> std::fmt::Result {
        for at in 0..self.stages.len() {
            writeln!(out, "{}", self.lines(at).join("\n  "))?;
        }
        Ok(())
    }

    fn write_graphviz(&self, out: &mut String) -> std::fmt::Result {
        writeln!(out, "digraph stages {{\n  node [shape=box, style=rounded, fontname=Helvetica];")?;
        for (at, stage) in self.stages.iter().enumerate() {
            let escape = |line: &String| {
                line.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;") + "\\l"
            };
            writeln!(
                out,
                "  s{at} [label=\"{}\"];",
                String::from_iter(self.lines(at).iter().map(escape))
            )?;
            stage.parents.iter().try_for_each(|parent| writeln!(out, "  s{parent} -> s{at};"))?;
        }
        writeln!(out, "}}")
    }

    fn write_mermaid(&self, out: &mut String) -> std::fmt::Result {
        let escape = |c: char| match c.is_alphanumeric() || " _.,:/-()".contains(c) {
            true => c.to_string(),
            false => format!("#{};", u32::from(c)),
        };
        writeln!(out, "flowchart TD")?;
        for (at, stage) in self.stages.iter().enumerate() {
            let lines = self.lines(at);
            let lines: Vec<String> =
                lines.iter().map(|l| l.chars().map(escape).collect()).collect();
            writeln!(out, "  s{at}[\"{}\"]", lines.join("<br>"))?;
            stage.parents.iter().try_for_each(|parent| writeln!(out, "  s{parent} --> s{at}"))?;
        }
        Ok(())
    }

    /// A stage's title, and a line for each of its steps.
    fn lines(&self, at: usize) -> Vec<String> {
        let PlannedStage { site, partitions, parents, operators, .. } = &self.stages[at];
        let mut title = match partitions {
            Some(count) => format!("Stage {at}: {}", plural((*count).into(), "task")),
            None => format!("Stage {at}: tasks to suit the size of its input"),
        };
        if let Some((last, others)) = parents.split_last() {
            let others = Vec::from_iter(others.iter().map(usize::to_string)).join(", ");
            title += &match &*others {
                "" => format!(", after stage {last}"),
                _ => format!(", after stages {others} and {last}"),
            };
        }
        let mut lines = vec![title];
        lines.extend((at == 0 && self.truncated).then(|| "(earlier steps are left out)".into()));
        lines.extend(operators.iter().map(|Operator { site, cached, .. }| match cached {
            true => format!("{site} (cached)"),
            false => site.to_string(),
        }));
        let is_new = !site.name.is_empty() && operators.last().is_none_or(|it| it.site != *site);
        match (at + 1 < self.stages.len(), is_new) {
            (true, true) => lines.push(format!("shuffle for {site}")),
            (true, false) => lines.push("shuffle".into()),
            (false, true) => lines.push(site.to_string()),
            (false, false) => {}
        }
        lines.iter().map(|line| crate::units::printable(line)).collect()
    }
}
