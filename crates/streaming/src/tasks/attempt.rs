//! What Hadoop sets up around a task: its folder and its environment.

use std::path::Path;

use firesteel_base::{Result, is_secret};
use firesteel_engine::Task;
use firesteel_storage::{AttemptOutput, Split};

use super::Plan;
use crate::command::{Surroundings, Sweep};
use crate::files::TaskFolder;
use crate::input::start_and_len;
use crate::settings::Properties;

/// Linux refuses to start a program with a longer variable.
const LONGEST_VARIABLE: usize = 127 << 10;

pub struct Attempt<'p> {
    pub id: String,
    pub surroundings: Surroundings,
    pub files: AttemptOutput,
    /// The driver's own sweep reaches only its machine.
    _sweep: Option<Sweep>,
    folder: TaskFolder,
    plan: &'p Plan,
}

impl<'p> Attempt<'p> {
    /// Sets up task `number`, which is a map task if it has a split.
    pub fn begin(plan: &'p Plan, task: &Task, number: u32, split: Option<&Split>) -> Result<Self> {
        let folder = TaskFolder::create(task, &plan.links)?;
        let mut properties = plan.properties.clone();
        let (side, letter) = if split.is_some() { ("map", 'm') } else { ("reduce", 'r') };
        let job = properties.text("mapreduce.job.id", "");
        let name = format!("{}_{letter}_{number:06}", job.trim_start_matches("job_"));
        let id = format!("attempt_{name}_{}", task.attempt_number());
        properties.set("mapreduce.task.id", format_args!("task_{name}"));
        properties.set("mapreduce.task.attempt.id", &id);
        properties.set("mapreduce.task.partition", number);
        properties.set("mapreduce.task.ismap", split.is_some());
        properties.set("mapreduce.task.output.dir", url(&folder.output()));
        let shipped = task.local_copy(properties.text("mapreduce.job.local.dir", "").as_ref());
        properties.set("mapreduce.job.local.dir", shipped.display());
        if let Some(split) = split {
            let (start, len) = start_and_len(split);
            let file = if split.file.is_local() { url(&split.file.path) } else { split.file.url() };
            properties.set("mapreduce.map.input.file", file);
            properties.set("mapreduce.map.input.start", start);
            properties.set("mapreduce.map.input.length", len);
        }

        let mut environment = as_variables(&properties)?;
        let places = [("TMPDIR", folder.temporary()), ("PWD", folder.working())];
        environment.extend(places.map(|(name, path)| (name.into(), path.display().to_string())));
        environment.extend(container_variables(&properties, side));
        let given = plan.variables.iter();
        environment.extend(given.map(|(name, value)| (name.clone(), properties.fill_in(value))));
        let surroundings = Surroundings {
            folder: folder.working(),
            environment,
            counters: task.counters().clone(),
            status: task.status().clone(),
            cancel: task.workspace().cancel.clone(),
            max_record: task.max_record(),
        };
        let sweep = task
            .is_on_a_cluster()
            .then(|| Sweep::new("TMPDIR", &folder.temporary().display().to_string()));
        Ok(Self {
            id,
            surroundings,
            _sweep: sweep.transpose()?,
            files: plan.output.begin(task),
            folder,
            plan,
        })
    }

    /// Offers the task's files for the commit, with those that its commands made.
    pub fn end(self) -> Result<()> {
        self.folder.hand_over(&self.files)?;
        self.plan.output.offer(self.files)
    }
}

/// A path as Hadoop prints it.
pub fn url(path: &Path) -> String {
    let mut plain = std::path::PathBuf::new();
    for part in path.components() {
        match part {
            std::path::Component::ParentDir if !plain.is_symlink() => drop(plain.pop()),
            part => plain.push(part),
        }
    }
    format!("file:{}", plain.display())
}

fn as_variables(properties: &Properties) -> Result<Vec<(String, String)>> {
    let limit: Option<i64> =
        properties.checked("stream.jobconf.truncate.limit", "a length", |_| true)?;
    let limit = limit.and_then(|limit| limit.try_into().ok()).unwrap_or(usize::MAX);
    let variable = |(name, value): (&str, String)| {
        let name = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        (name, value.chars().take(limit).collect::<String>())
    };
    let fits = |(name, value): &(String, String)| name.len() + value.len() < LONGEST_VARIABLE;
    // A command that needs the keys to storage can be given them with `-cmdenv`.
    let is_public = |(name, _): &(&str, String)| !(name.starts_with("fs.") && is_secret(name));
    Ok(properties.with_old_names().filter(is_public).map(variable).filter(fits).collect())
}

/// What `mapreduce.map.env=A=1,B=2` and `mapreduce.map.env.C=3` give a task on a cluster.
fn container_variables(properties: &Properties, side: &str) -> Vec<(String, String)> {
    let name = format!("mapreduce.{side}.env");
    let list = properties.get(&name).unwrap_or_else(|| properties.text("mapred.child.env", ""));
    let listed = list.split(',').filter_map(|pair| pair.split_once('='));
    let single = properties.iter().filter_map(|(property, value)| {
        Some((property.strip_prefix(&name)?.strip_prefix('.')?.into(), value))
    });
    listed.map(|(name, value)| (name.trim().into(), value.into())).chain(single).collect()
}
