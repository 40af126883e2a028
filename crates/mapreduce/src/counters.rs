//! The counters that every job has, and the report that ends a job.

use std::fmt::Write;

use firesteel_engine::{Counters, Task};
use firesteel_shuffle::MapOutput;

const JOB: &str = "Job Counters ";
const FRAMEWORK: &str = "Map-Reduce Framework";

/// One of Hadoop's own counters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Standard {
    /// The name of its group.
    pub group: &'static str,
    /// Its name.
    pub name: &'static str,
}

impl Standard {
    /// Adds to the counter in `task`.
    pub fn add(self, task: &Task, amount: u64) {
        task.counter(self.group, self.name).add(amount as i64);
    }

    /// Its value at the end of a job.
    pub fn of(self, counters: &Counters) -> i64 {
        counters.get(self.group, self.name).unwrap_or_default()
    }
}

macro_rules! standard {
    ($($constant:ident = $group:expr, $name:literal;)*) => {
        $(#[doc = concat!("`", $name, "`.")]
        pub const $constant: Standard = Standard { group: $group, name: $name };)*

        const IN_HADOOPS_ORDER: &[Standard] = &[$($constant),*];
    };
}

standard! {
    LAUNCHED_MAPS = JOB, "Launched map tasks";
    LAUNCHED_REDUCES = JOB, "Launched reduce tasks";
    MAP_INPUT_RECORDS = FRAMEWORK, "Map input records";
    MAP_OUTPUT_RECORDS = FRAMEWORK, "Map output records";
    MAP_OUTPUT_BYTES = FRAMEWORK, "Map output bytes";
    MAP_OUTPUT_MATERIALIZED_BYTES = FRAMEWORK, "Map output materialized bytes";
    COMBINE_INPUT_RECORDS = FRAMEWORK, "Combine input records";
    COMBINE_OUTPUT_RECORDS = FRAMEWORK, "Combine output records";
    REDUCE_INPUT_GROUPS = FRAMEWORK, "Reduce input groups";
    REDUCE_SHUFFLE_BYTES = FRAMEWORK, "Reduce shuffle bytes";
    REDUCE_INPUT_RECORDS = FRAMEWORK, "Reduce input records";
    REDUCE_OUTPUT_RECORDS = FRAMEWORK, "Reduce output records";
    SPILLED_RECORDS = FRAMEWORK, "Spilled Records";
    BYTES_READ = "File Input Format Counters ", "Bytes Read";
    BYTES_WRITTEN = "File Output Format Counters ", "Bytes Written";
}

/// Counts a map task that read and emitted so many records.
pub fn count_map(task: &Task, read: u64, emitted: u64) {
    LAUNCHED_MAPS.add(task, 1);
    MAP_INPUT_RECORDS.add(task, read);
    MAP_OUTPUT_RECORDS.add(task, emitted);
    SPILLED_RECORDS.add(task, 0);
}

/// Counts what a map task's collector did with so many `bytes` of keys and values.
pub fn count_collected(task: &Task, bytes: u64, MapOutput { runs, stats, .. }: &MapOutput) {
    MAP_OUTPUT_BYTES.add(task, bytes);
    MAP_OUTPUT_MATERIALIZED_BYTES.add(task, runs.iter().map(|run| run.size()).sum());
    SPILLED_RECORDS.add(task, stats.spilled_records);
    COMBINE_INPUT_RECORDS.add(task, stats.combine_input);
    COMBINE_OUTPUT_RECORDS.add(task, stats.combine_output);
}

/// Counts a reduce task that emitted so many records.
pub fn count_reduce(task: &Task, emitted: u64) {
    LAUNCHED_REDUCES.add(task, 1);
    REDUCE_OUTPUT_RECORDS.add(task, emitted);
}

/// The counters as Hadoop prints them, and as tools such as mrjob parse them: its own groups first.
pub fn report(counters: &Counters) -> String {
    let mut sorted: Vec<_> = counters.iter().collect();
    sorted.sort_by_key(|&(group, name, _)| {
        let same_group = IN_HADOOPS_ORDER.iter().position(|known| known.group == group);
        let same =
            IN_HADOOPS_ORDER.iter().position(|known| (known.group, known.name) == (group, name));
        (same_group.unwrap_or(usize::MAX), same.unwrap_or(usize::MAX))
    });
    let mut report = format!("Counters: {}\n", sorted.len());
    for group in sorted.chunk_by(|a, b| a.0 == b.0) {
        let _ = writeln!(report, "\t{}", group[0].0);
        for (_, name, value) in group {
            let _ = writeln!(report, "\t\t{name}={value}");
        }
    }
    report
}
