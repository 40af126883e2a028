//! Settings.

use std::time::Duration;

/// How a scheduler behaves. The defaults suit one machine.
#[derive(Clone, Debug)]
pub struct Config {
    /// How often a task may fail by its own fault before its jobs fail. Default: 1.
    pub max_attempts: u32,
    /// How often a task may lose its executor, its scratch data or a cached block, and how often a
    /// job may find the same map output lost, before it fails. Default: 4.
    pub max_attempts_lost: u32,
    /// How long a stage turns down slots that are far from its data. Default: 3 s.
    pub locality_wait: Duration,
    /// When a slow task gets a second attempt. Default: never.
    pub speculation: Option<Speculation>,
    /// When an executor gets no more tasks. Default: [`Exclusion::default`].
    pub exclusion: Option<Exclusion>,
    /// How long an executor may go without a heartbeat before it is lost. Default: for ever.
    pub executor_timeout: Option<Duration>,
    /// How long an attempt may go without progress before it has failed. Default: for ever.
    pub task_timeout: Option<Duration>,
    /// How long a barrier stage waits for lost slots to be replaced. Default: 60 s.
    pub gang_wait: Duration,
    /// How many slots the backend keeps filled. A barrier stage that fits them is not refused while
    /// an executor is being replaced. Default: 0.
    pub standing_slots: usize,
    /// Whether the user turned dynamic allocation on, which rules out barrier stages. Default: no.
    pub dynamic_allocation: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            max_attempts: 1,
            max_attempts_lost: 4,
            locality_wait: Duration::from_secs(3),
            speculation: None,
            exclusion: Some(Exclusion::default()),
            executor_timeout: None,
            task_timeout: None,
            gang_wait: Duration::from_secs(60),
            standing_slots: 0,
            dynamic_allocation: false,
        }
    }
}

/// When an attempt is slow enough to race another against it, on another executor.
#[derive(Clone, Copy, Debug)]
pub struct Speculation {
    /// The part of the stage's tasks that must have succeeded. Default: 0.75.
    pub quantile: f64,
    /// How many times their mean time it must have run. Default: 2.
    pub multiplier: f64,
    /// How long it must have run in any case. Default: 100 ms.
    pub min_runtime: Duration,
}

impl Default for Speculation {
    fn default() -> Self {
        Self { quantile: 0.75, multiplier: 2.0, min_runtime: Duration::from_millis(100) }
    }
}

/// When an executor is set aside. The last one never is.
#[derive(Clone, Copy, Debug)]
pub struct Exclusion {
    /// After how many failures in a row. Default: 3, so that a fourth attempt runs elsewhere.
    pub failures: u32,
    /// For how long. Default: 60 s.
    pub duration: Duration,
}

impl Default for Exclusion {
    fn default() -> Self {
        Self { failures: 3, duration: Duration::from_secs(60) }
    }
}
