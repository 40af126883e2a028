//! Why a job is slow: rules over the model, each with its evidence and what to change.

use std::collections::{BTreeSet, HashMap};
use std::fmt;

use serde::Serialize;

use crate::units::{bytes, count, duration, plural, printable};
use crate::{CallSite, Job, Metrics, Micros, Model, Operator, PlannedStage, Stage};

const MIB: u64 = 1 << 20;
const SECOND: Micros = 1_000_000;

/// The kinds of [`Finding`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Problem {
    /// One key has so many records that its task holds up the stage.
    SkewedKey,
    /// One task takes far longer than the others.
    Straggler,
    /// Far more than the memory budget goes through scratch files.
    HeavySpilling,
    /// One task has to read a large compressed file alone.
    UnsplittableFile,
    /// A `groupByKey` shuffles far more than its stage yields.
    WastefulGrouping,
    /// An RDD is computed again and again, and is not cached.
    Recomputation,
}

/// Something that slows a job down.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    /// Its kind.
    pub problem: Problem,
    /// The job.
    pub job: u64,
    /// The stage in which it showed.
    pub stage: u64,
    /// The operator to look at.
    pub site: CallSite,
    /// What is wrong, in a line.
    pub title: String,
    /// What was measured.
    pub evidence: String,
    /// What to change.
    pub advice: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { stage, site, title, evidence, advice, .. } = self;
        let heading = printable(&format!("{title} (stage {stage}, {site})"));
        write!(f, "{heading}\n  {}\n  {advice}", printable(evidence))
    }
}

impl Model {
    /// What slows down the remembered jobs, running ones too. A problem that recurs at one call
    /// site, as in a loop, is given once, from the latest job.
    pub fn findings(&self) -> Vec<Finding> {
        let (computed, mut seen) = (self.computations(), BTreeSet::new());
        // Once the job that was prepared has started, it speaks for those stages.
        let speaks = |job: &&Job| !job.info.prepares || self.stages_of(job).all(|it| it.unclaimed);
        let all =
            self.jobs.values().rev().filter(speaks).flat_map(|job| self.examine(job, &computed));
        let mut findings: Vec<_> =
            all.filter(|it| seen.insert((it.problem, it.site.clone()))).collect();
        findings.sort_by_key(|finding| (finding.stage, finding.problem));
        findings
    }

    /// What slows down one job.
    pub fn findings_of(&self, job: &Job) -> Vec<Finding> {
        self.examine(job, &self.computations())
    }

    fn examine(&self, job: &Job, computed: &Computations) -> Vec<Finding> {
        let mut findings = Vec::new();
        // One budget is too small for them all, so the worst stage speaks for the job.
        let worst = self.stages_of(job).max_by_key(|stage| spilled(stage)).map(|it| it.info.stage);
        for (stage, planned) in self.runs(job) {
            let case = Case { model: self, job, stage, planned };
            let uneven = [case.skewed_key(), case.unsplittable_file()];
            // A task that is slow for one of those reasons needs no second finding.
            let straggler = uneven.iter().all(Option::is_none).then(|| case.straggler()).flatten();
            let others = [
                straggler,
                case.heavy_spilling().filter(|it| Some(it.stage) == worst),
                case.wasteful_grouping(),
                case.recomputation(computed),
            ];
            findings.extend(uneven.into_iter().chain(others).flatten());
        }
        findings
    }

    /// The stages that ran for `job`, each with its part of the plan.
    fn runs<'m>(
        &'m self,
        job: &'m Job,
    ) -> impl Iterator<Item = (&'m Stage, Option<&'m PlannedStage>)> {
        let planned: HashMap<_, _> =
            job.info.plan.stages.iter().map(|it| (it.shuffle, it)).collect();
        self.stages_of(job).map(move |stage| (stage, planned.get(&stage.info.shuffle).copied()))
    }

    fn computations(&self) -> Computations<'_> {
        let mut computed = Computations::new();
        for job in self.jobs.values() {
            for (stage, planned) in self.runs(job).filter(|(it, _)| it.info.job == job.info.job) {
                for operator in computed_in_full(stage, planned) {
                    computed.entry(operator.rdd).or_default().push(stage);
                }
            }
        }
        computed
    }
}

/// For each RDD, the stages that computed all of it.
type Computations<'m> = HashMap<u64, Vec<&'m Stage>>;

/// The operators that a cache could have spared `stage`. Reading a source is no slower than that.
fn computed_in_full<'m>(
    stage: &Stage,
    planned: Option<&'m PlannedStage>,
) -> impl DoubleEndedIterator<Item = &'m Operator> {
    let whole = planned.filter(|it| stage.completed && it.partitions == Some(stage.info.tasks));
    let operators = whole.into_iter().flat_map(|planned| &planned.operators);
    operators.filter(|it| !(it.source || it.cached || it.behind_cache))
}

/// One stage under examination. Each rule starts with the least size at which it matters.
struct Case<'m> {
    model: &'m Model,
    job: &'m Job,
    stage: &'m Stage,
    planned: Option<&'m PlannedStage>,
}

impl Case<'_> {
    fn skewed_key(&self) -> Option<Finding> {
        let task = self.stage.notable.with_heaviest_key.as_ref()?;
        let key = task.metrics.heaviest_key.as_ref()?;
        let Metrics { grouped_records: all, groups, .. } = self.stage.totals;
        let (others, in_task) = (u64::from(self.stage.succeeded) - 1, task.metrics.grouped_records);
        let usual_task = all.saturating_sub(in_task).checked_div(others)?;
        let usual_key = all.saturating_sub(key.records) / groups.saturating_sub(1).max(1);
        let is_skewed = key.records >= 10_000
            && self.stage.completed
            && key.records >= usual_task
            && key.records / 4 >= usual_key
            && in_task / 2 >= usual_task;
        is_skewed.then(|| Finding {
            site: self.reader(),
            ..self.finding(
                Problem::SkewedKey,
                format!("The key {} has {} of the records", key.key, percent(key.records, all)),
                format!(
                    "It has {} of {}, so task {} got {} where the others averaged {}.",
                    count(key.records),
                    plural(all, "record"),
                    task.info.partition,
                    count(in_task),
                    count(usual_task),
                ),
                "Combine its values before the shuffle, filter it out if it is a placeholder, or \
                 spread it over several keys with a suffix. In a join, broadcast the smaller side.",
            )
        })
    }

    fn straggler(&self) -> Option<Finding> {
        let Self { model, stage, .. } = *self;
        let mut durations = stage.notable.durations.clone();
        if stage.info.tasks < 3 || stage.succeeded < stage.info.tasks.div_ceil(2) {
            return None;
        }
        let middle = durations.len().checked_sub(1)? / 2;
        let median = *durations.select_nth_unstable(middle).1;
        let running = model.running.values().filter(|it| it.info.stage == stage.info.stage);
        let task = running.chain(&stage.notable.slowest).max_by_key(|it| it.duration(model.now))?;
        let (took, span) = (task.duration(model.now), stage.ended.unwrap_or(model.now));
        // In a stage of many waves, other tasks fill the time of one that is slow.
        if took.saturating_sub(median) < 2 * SECOND
            || took / 4 < median
            || took < span.saturating_sub(stage.started) / 4
        {
            return None;
        }
        let host = model.executors.get(&task.info.executor).map_or("", |it| &it.info.host);
        let verb = if task.ended.is_some() { "took" } else { "has run for" };
        let mut evidence = format!(
            "On executor {} ({host}) it {verb} {}, and the median task took {}.",
            task.info.executor,
            duration(took),
            duration(median),
        );
        let read = task.metrics.bytes_in();
        let usual = stage.totals.bytes_in().saturating_sub(read) / u64::from(stage.succeeded - 1);
        if read > 0 {
            evidence += &format!(" It read {}, and the others {} each.", bytes(read), bytes(usual));
        }
        let advice = match read / 2 > usual {
            true => "Its partition is too large: repartition, or choose a key that spreads evenly.",
            false => {
                "Look for records in that partition that are slow to process. If the machine is \
                 the cause, turn on speculation."
            }
        };
        let title = format!("Task {} holds up its stage", task.info.partition);
        Some(self.finding(Problem::Straggler, title, evidence, advice))
    }

    fn heavy_spilling(&self) -> Option<Finding> {
        let Metrics { spills, phases, .. } = self.stage.totals;
        let spilled = spilled(self.stage);
        let budget = self.model.budget_at(self.stage.started);
        (spilled >= 8 * MIB && spilled / 2 >= budget).then(|| {
            self.finding(
                Problem::HeavySpilling,
                format!("{} was spilled to disk", bytes(spilled)),
                format!(
                    "That is {} times the memory budget of {}, in {}. Spilling and merging took {} \
                     of the tasks' time.",
                    spilled / budget.max(1),
                    bytes(budget),
                    plural(spills, "file"),
                    percent(phases.spill.saturating_add(phases.merge), phases.total()),
                ),
                "Raise --memory (spark.firesteel.memory), drop or combine records before the \
                 shuffle, or put --tmp-dir (spark.local.dir) on a faster disk.",
            )
        })
    }

    fn unsplittable_file(&self) -> Option<Finding> {
        let task = self.stage.notable.with_largest_unsplit.as_ref()?;
        let file = task.metrics.unsplit_file.as_ref()?;
        let (read, all) = (task.metrics.input_bytes, self.stage.totals.input_bytes);
        let slots = self.model.slots_at(task.started);
        let is_alone = read >= 8 * MIB && self.stage.completed && read / 3 * 2 > all / slots.max(1);
        is_alone.then(|| Finding {
            site: self.reader(),
            ..self.finding(
                Problem::UnsplittableFile,
                format!("{:?} cannot be split, so one task read it all", file.file),
                format!(
                    "It is {} compressed. Its task read {}, or {} of the stage's input, in {}, \
                     though {slots} tasks could run at once.",
                    bytes(file.bytes),
                    bytes(read),
                    percent(read, all),
                    duration(task.duration(0)),
                ),
                "Store it uncompressed, as bzip2, or as several files. If the work on each record \
                 is the slow part, repartition after reading.",
            )
        })
    }

    fn wasteful_grouping(&self) -> Option<Finding> {
        let is_grouping = |it: &&Operator| {
            !it.behind_cache
                && matches!(&*it.site.name, "group_by_key" | "group_by" | "groupByKey" | "groupBy")
        };
        let grouping = self.planned?.operators.iter().find(is_grouping)?;
        let totals = &self.stage.totals;
        let yields =
            [totals.shuffle_written_bytes, totals.output_bytes, totals.cache_written_bytes];
        let yielded = yields.into_iter().fold(totals.result_bytes, u64::saturating_add);
        // What these do with the values is out of sight.
        let has_effects =
            ["for_each", "foreach"].iter().any(|it| self.stage.info.site.name.contains(it));
        let is_wasteful = totals.shuffle_read_bytes >= 4 * MIB
            && self.stage.completed
            && self.planned?.partitions == Some(self.stage.info.tasks)
            && !has_effects
            && totals.shuffle_read_bytes / 20 >= yielded
            && totals.grouped_records / 10 >= totals.groups;
        is_wasteful.then(|| Finding {
            site: grouping.site.clone(),
            ..self.finding(
                Problem::WastefulGrouping,
                format!("{} shuffles far more than it yields", grouping.site.name),
                format!(
                    "It moved {} in {} for {}, and the stage yielded {}.",
                    bytes(totals.shuffle_read_bytes),
                    plural(totals.grouped_records, "record"),
                    plural(totals.groups, "key"),
                    bytes(yielded),
                ),
                match grouping.site.name.contains('_') {
                    true => {
                        "Use reduce_by_key or aggregate_by_key, which combine before the shuffle."
                    }
                    false => "Use reduceByKey or aggregateByKey, which combine before the shuffle.",
                },
            )
        })
    }

    fn recomputation(&self, computed: &Computations) -> Option<Finding> {
        let (operator, stages) =
            computed_in_full(self.stage, self.planned).rev().find_map(|it| {
                let stages = computed.get(&it.rdd)?;
                let so_far =
                    &stages[..stages.partition_point(|s| s.info.stage <= self.stage.info.stage)];
                (so_far.len() >= 3).then_some((it, so_far))
            })?;
        let mut again = Metrics::default();
        stages[1..].iter().for_each(|stage| again += &stage.totals);
        (again.bytes_in() >= 8 * MIB || again.phases.total() >= 2 * SECOND).then(|| Finding {
            site: operator.site.clone(),
            ..self.finding(
                Problem::Recomputation,
                format!("An RDD was computed {} times, and is not cached", stages.len()),
                format!(
                    "After stage {}, {} computed it again. They read {}, in {} of task time.",
                    stages[0].info.stage,
                    plural(stages.len() as u64 - 1, "stage"),
                    bytes(again.bytes_in()),
                    duration(again.phases.total()),
                ),
                "Call cache() on it, and use what that returns.",
            )
        })
    }

    /// The operator that gives the stage its records.
    fn reader(&self) -> CallSite {
        let operators = self.planned.into_iter().flat_map(|planned| &planned.operators);
        let source = operators.filter(|it| it.source).min_by_key(|it| it.behind_cache);
        source.map_or(&self.stage.info.site, |it| &it.site).clone()
    }

    fn finding(&self, problem: Problem, title: String, evidence: String, advice: &str) -> Finding {
        let (job, stage, site) =
            (self.job.info.job, self.stage.info.stage, self.stage.info.site.clone());
        Finding { problem, job, stage, site, title, evidence, advice: advice.into() }
    }
}

/// A cache on disk is the user's choice.
fn spilled(stage: &Stage) -> u64 {
    stage.totals.spilled_bytes.saturating_sub(stage.totals.cache_written_bytes)
}

fn percent(part: u64, whole: u64) -> String {
    format!("{:.0}%", 100.0 * part as f64 / whole.max(1) as f64)
}
