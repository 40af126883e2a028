//! Settings.

/// How a scheduler behaves. The defaults suit one machine.
#[derive(Clone, Debug)]
pub struct Config {
    /// How often a task may fail by its own fault before its jobs fail. Default: 1.
    pub max_attempts: u32,
    /// How often a task may lose its executor, its scratch data or a cached block, and how often a
    /// stage may find the same map output lost, before its jobs fail. Default: 4.
    pub max_attempts_lost: u32,
}

impl Default for Config {
    fn default() -> Self {
        Self { max_attempts: 1, max_attempts_lost: 4 }
    }
}
