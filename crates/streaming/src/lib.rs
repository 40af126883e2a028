//! Runs Hadoop Streaming jobs: mappers and reducers that are programs, joined by pipes.
//!
//! [`Arguments`] become properties, and those a checked plan that tasks are given. Nothing is
//! started until all of it is known to be supported.
//!
//! ```
//! use firesteel_engine::{Config, Driver};
//! use firesteel_streaming::{Arguments, Job};
//!
//! # let scratch = tempfile::tempdir()?;
//! # std::env::set_current_dir(&scratch)?;
//! std::fs::write("poem", "flint\nsteel\nflint\n")?;
//! let words = ["-input", "poem", "-output", "out", "-mapper", "cat", "-reducer", "uniq"];
//! Job::new(&Arguments::parse(words)?)?.run(&Driver::start(Config::default())?)?;
//! assert_eq!(std::fs::read_to_string("out/part-00000")?, "flint\t\nsteel\t\n");
//! # Ok::<(), firesteel_base::Error>(())
//! ```

mod command;
mod files;
mod input;
mod job;
mod keys;
mod output;
mod record;
mod settings;
mod step;
mod tasks;

use std::io::Write;

pub use firesteel_mapreduce::counters::report;
pub use job::Job;
pub use settings::{Arguments, USAGE};

fn warn(message: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "firesteel: warning: {message}");
}
