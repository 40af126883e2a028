//! The settings of a cluster. They are environment variables, as Ray's own are, for every door.

use std::env;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use firesteel_base::{Error, Result};

use super::bridge::Cluster;
use crate::Config;
use crate::config::{MEMORY_FOR_A_SLOT, refuse_ray_client};

const IDLE_TIME: Duration = Duration::from_secs(60);
/// Long enough for nodes that were started a moment ago to join.
const WAIT_FOR_NODES: Duration = Duration::from_secs(15);
/// Long enough for a cloud to start a machine.
const WAIT_FOR_AUTOSCALER: Duration = Duration::from_secs(600);
/// A slot's memory, while there is no node with CPUs to go by.
const GUESSED_MEMORY: usize = 1 << 30;

pub struct Settings {
    /// The Python that has Ray, for a program that is not itself Python.
    pub python: PathBuf,
    /// How long a slot that holds nothing may be idle.
    pub idle_time: Duration,
    wait: Option<Duration>,
    /// The ports that a node may serve on. 0 is any.
    pub ports: RangeInclusive<u16>,
    /// `None` leaves the choice to each node.
    pub tmp_dir: Option<PathBuf>,
}

impl Settings {
    pub fn of(config: &Config) -> Result<Self> {
        refuse_ray_client(&env::var("RAY_ADDRESS").unwrap_or_default())?;
        let seconds = |name| {
            variable(name, "a number of seconds", |text| {
                Duration::try_from_secs_f64(text.parse().ok()?).ok()
            })
        };
        let ports = variable("FIRESTEEL_RAY_PORTS", "a range such as 7400-7499", |text| {
            let (first, last) = text.split_once('-')?;
            Some(first.parse().ok()?..=last.parse().ok()?).filter(|ports| !ports.is_empty())
        });
        Ok(Self {
            python: env::var_os("FIRESTEEL_RAY_PYTHON").unwrap_or("python3".into()).into(),
            idle_time: seconds("FIRESTEEL_RAY_IDLE")?.unwrap_or(IDLE_TIME),
            wait: seconds("FIRESTEEL_RAY_WAIT")?,
            ports: ports?.unwrap_or(0..=0),
            tmp_dir: Some(&config.tmp_dir)
                .filter(|it| **it != env::temp_dir())
                .map(std::path::absolute)
                .transpose()?,
        })
    }

    /// How long to wait for `cluster` to grow to `slots`.
    pub fn wait_for(&self, slots: usize, cluster: &Cluster) -> Duration {
        let can_grow = cluster.most_cpus.is_some_and(|most| most >= slots);
        self.wait.unwrap_or(if can_grow { WAIT_FOR_AUTOSCALER } else { WAIT_FOR_NODES })
    }
}

fn variable<T>(name: &str, what: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
    let refuse = |text| Error::invalid(format_args!("{name} is {text:?}, which is not {what}"));
    env::var(name).ok().map(|text| parse(&text).ok_or_else(|| refuse(text))).transpose()
}

/// Makes `config` that of one machine as large as `cluster`, and gives the memory of a slot.
///
/// That is the same on all nodes, so that a task spills at the same records wherever it runs.
pub fn fit(config: &mut Config, cluster: &Cluster) -> usize {
    let nodes = || cluster.nodes.iter().filter(|node| node.cpus > 0);
    // A budget that was left at this machine's default says nothing about the nodes.
    let slot_memory = if config.memory == Config::default().memory {
        nodes().map(|node| node.memory / node.cpus / 2).min().unwrap_or(GUESSED_MEMORY)
    } else {
        config.memory / nodes().map(|node| node.cpus).max().unwrap_or(1).min(config.threads)
    };
    let slot_memory = slot_memory.max(MEMORY_FOR_A_SLOT);
    // As in Spark, a cluster that has yet to grow still gets work for two.
    config.threads = nodes().map(|node| node.cpus).sum::<usize>().max(2).min(config.threads);
    config.memory = slot_memory.saturating_mul(config.threads);
    slot_memory
}
