//! The settings that every door shares.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use firesteel_base::{Error, Result};
use firesteel_storage::Storage;
use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::Monitoring;
use crate::backend::{Launcher, ThisProgram};

const MAX_THREADS: usize = 4096;
/// The `threads` of the master `ray`, which takes what the cluster gives.
const ANY_NUMBER: usize = usize::MAX;
/// How often a task is tried on a cluster, where a failure is more often the machine's fault.
const CLUSTER_ATTEMPTS: &str = "4";
/// What a running task needs besides its share of the budget: file buffers and a decoder.
pub(crate) const MEMORY_FOR_A_SLOT: usize = 8 << 20;
/// This many tasks fit in the allowance that comes on top of any budget.
const FREE_SLOTS: usize = 4;
/// Several heartbeats.
const SHORTEST_EXECUTOR_TIMEOUT: Duration = Duration::from_millis(500);

/// Where tasks run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Executors {
    /// On threads of this process. Any closure works.
    Threads,
    /// In child processes, one task each, which are replaced when they die or will not stop.
    /// Closures must capture nothing.
    Processes,
    /// In such processes on the nodes of a Ray cluster, with a CPU reserved for each.
    Ray,
}

/// How jobs are run. The defaults suit the machine.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Config {
    /// How many tasks run at once. By default one for each core. On Ray it is an upper limit.
    pub threads: usize,
    /// The budget in bytes for buffers, tables, map output and cache. By default half of what the
    /// machine or the container has. On Ray it is that of the largest node.
    pub memory: usize,
    /// Where data goes that does not fit the budget. By default the system's temporary folder.
    pub tmp_dir: PathBuf,
    /// How many times a task whose own code fails is tried. By default once.
    pub attempts: u32,
    /// The most bytes in one record. By default 256 MiB.
    pub max_record: usize,
    /// Where tasks run. By default on threads.
    pub executors: Executors,
    /// Whether a task that is much slower than its stage's others gets a rival in another process.
    /// By default not.
    pub speculation: bool,
    /// How long a process may be silent before it counts as dead. By default 30 seconds.
    pub executor_timeout: Duration,
    /// How S3 and HDFS are reached. By default as the environment says.
    pub storage: Storage,
    /// What is shown and recorded of jobs.
    pub monitoring: Monitoring,
    #[doc(hidden)]
    pub launcher: Arc<dyn Launcher>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            threads: cores(),
            memory: machine_memory() / 2,
            tmp_dir: std::env::temp_dir(),
            attempts: 1,
            max_record: firesteel_storage::DEFAULT_MAX_RECORD,
            executors: Executors::Threads,
            speculation: false,
            executor_timeout: Duration::from_secs(30),
            storage: Storage::default(),
            monitoring: Monitoring::default(),
            launcher: Arc::new(ThisProgram),
        }
    }
}

impl Config {
    /// Sets [`threads`](Self::threads).
    #[must_use]
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Sets [`memory`](Self::memory).
    #[must_use]
    pub fn with_memory(self, memory: usize) -> Self {
        Self { memory, ..self }
    }

    /// Sets [`tmp_dir`](Self::tmp_dir).
    #[must_use]
    pub fn with_tmp_dir(self, tmp_dir: impl Into<PathBuf>) -> Self {
        Self { tmp_dir: tmp_dir.into(), ..self }
    }

    /// Sets [`max_record`](Self::max_record).
    #[must_use]
    pub fn with_max_record(self, max_record: usize) -> Self {
        Self { max_record, ..self }
    }

    /// Sets a Hadoop property of the [`storage`](Self::storage), such as `fs.s3a.endpoint`.
    #[must_use]
    pub fn with_property(self, name: &str, value: &str) -> Self {
        Self { storage: self.storage.with([(name, value)]), ..self }
    }

    /// Applies a master as Spark writes it: `local`, `local[N]`, `local[*]`, or `local[N,F]` for
    /// `F` attempts at each task. With `processes` for `local`, tasks run in child processes. With
    /// `ray`, they run on this machine's Ray cluster, or on the one that `RAY_ADDRESS` names.
    pub fn with_master(self, master: &str) -> Result<Self> {
        refuse_ray_client(master)?;
        let parse = || {
            let (name, rest) = master.split_at(master.find('[').unwrap_or(master.len()));
            let (executors, all, usual_attempts) = match name {
                "local" => (Executors::Threads, cores(), "1"),
                "processes" => (Executors::Processes, cores(), "1"),
                "ray" => (Executors::Ray, ANY_NUMBER, CLUSTER_ATTEMPTS),
                _ => return None,
            };
            let inside = match rest {
                "" if executors == Executors::Threads => "1",
                "" => "*",
                rest => rest.strip_prefix('[')?.strip_suffix(']')?,
            };
            let (threads, attempts) = inside.split_once(',').unwrap_or((inside, usual_attempts));
            let threads = if threads.trim() == "*" { all } else { threads.trim().parse().ok()? };
            Some((executors, threads, attempts.trim().parse().ok()?))
        };
        let (executors, threads, attempts) = parse().ok_or_else(|| {
            Error::invalid(format_args!(
                "the master {master:?} is not one of local, local[N], local[*], local[N,F], processes[N] and ray"
            ))
        })?;
        Ok(Self { executors, threads, attempts, ..self })
    }

    pub(crate) fn check(&self) -> Result<()> {
        let most = if self.executors == Executors::Ray { ANY_NUMBER } else { MAX_THREADS };
        if !(1..=most).contains(&self.threads) {
            return Err(Error::invalid(format_args!("threads must be from 1 to {MAX_THREADS}")));
        }
        if self.attempts == 0 {
            return Err(Error::invalid("a task needs at least one attempt"));
        }
        if self.executor_timeout < SHORTEST_EXECUTOR_TIMEOUT {
            let cause = format_args!("the least executor_timeout is {SHORTEST_EXECUTOR_TIMEOUT:?}");
            return Err(Error::invalid(cause));
        }
        Ok(())
    }

    /// How many tasks run at once: fewer than the threads if the budget cannot carry that many.
    pub fn slots(&self) -> u32 {
        self.threads.min(FREE_SLOTS.max(self.memory / MEMORY_FOR_A_SLOT)) as u32
    }

    /// How many slots there can ever be. Ask before a cluster has filled in its present size.
    pub(crate) fn most_slots(&self) -> usize {
        if self.executors == Executors::Ray { self.threads } else { self.slots() as usize }
    }

    /// Half of the budget is for what outlives a task.
    pub(crate) fn kept_memory(&self) -> usize {
        self.memory / 2
    }

    /// The other half is shared evenly, so no task can starve another.
    pub(crate) fn task_memory(&self) -> usize {
        self.memory / 2 / self.slots() as usize
    }
}

/// Every message to an executor would cross Ray's client, at more than ten milliseconds each.
pub(crate) fn refuse_ray_client(address: &str) -> Result<()> {
    if address.starts_with("ray://") {
        return Err(Error::invalid(format_args!(
            "the driver must run inside the cluster, so {address:?} cannot be used; start it \
             there with `ray job submit -- COMMAND`, and give it the master `ray`"
        )));
    }
    Ok(())
}

/// The bytes in a size such as `256M`, `1.5g` or `4GiB`. Units are powers of 1024.
pub fn parse_size(text: &str) -> Result<usize> {
    let lower = text.trim().to_ascii_lowercase();
    let (number, unit) = lower.split_at(lower.find(char::is_alphabetic).unwrap_or(lower.len()));
    let power = ["", "k", "m", "g", "t"].iter().position(|letter| {
        unit.strip_prefix(letter).is_some_and(|rest| matches!(rest, "" | "b" | "ib"))
    });
    match (number.trim().parse::<f64>(), power) {
        (Ok(number), Some(power)) if number > 0.0 => {
            Ok((number * 1024f64.powi(power as i32)) as usize)
        }
        _ => Err(Error::invalid(format_args!("{text:?} is not a size such as 512K, 256M or 4G"))),
    }
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZeroUsize::get)
}

fn machine_memory() -> usize {
    let mut system = System::new();
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let cgroup = sysinfo::get_current_pid().ok().and_then(|pid| {
        let nothing = ProcessRefreshKind::nothing().without_tasks();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, nothing);
        system.process(pid)?.cgroup_limits()
    });
    system.total_memory().min(cgroup.map_or(u64::MAX, |limits| limits.total_memory)) as usize
}
