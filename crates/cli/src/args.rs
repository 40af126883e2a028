//! The command line, and the settings that it gives.

use std::path::PathBuf;

use clap::{Parser, Subcommand};
use firesteel::{Config, Error, Result, parse_size};
use firesteel_ui::Address;

const SMALLEST_BUDGET: usize = 64 << 10;

const EXAMPLES: &str = "\
Examples:
  firesteel wordcount books/ -o counts
  firesteel sort 'logs/*.gz' --memory 256M -o sorted
  zcat access.log.gz | firesteel grep ' 50[0-9] ' -";

/// Runs MapReduce and RDD jobs without a JVM.
#[derive(Parser)]
#[command(name = "firesteel", version, after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub settings: Settings,
}

#[derive(Subcommand)]
pub enum Command {
    /// Count the words between ASCII white space, as `word<TAB>count` in no particular order
    Wordcount(Files),
    /// Sort lines by their bytes
    Sort(Files),
    /// Keep the lines that match a regular expression, in their order
    Grep(Grep),
    /// Run a PySpark program, with the arguments of spark-submit
    #[command(disable_help_flag = true)]
    Submit {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<std::ffi::OsString>,
    },
    /// Estimate pi from random points
    Pi {
        /// How many points to try
        #[arg(default_value_t = 10_000_000, value_parser = clap::value_parser!(u64).range(1..))]
        samples: u64,
    },
    /// Run a Hadoop Streaming job, with the arguments of `hadoop jar hadoop-streaming.jar`
    Streaming(crate::streaming::Streaming),
    /// Show the web page of a job that has run, from its event log
    History(crate::history::History),
    /// Generate the rows of the sort benchmark
    Teragen(crate::tera::Generate),
    /// Sort rows of 100 bytes by their first 10
    Terasort(crate::tera::Sort),
    /// Check that such rows are sorted, and report their checksum
    Teravalidate(crate::tera::Validate),
    /// Print the records of a SequenceFile or a map output
    Inspect(crate::inspect::Inspect),
}

#[derive(clap::Args)]
pub struct Files {
    /// Files, folders or globs, compressed or not; `-` is standard input
    #[arg(required = true, value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    /// Write part files to this new folder, rather than print
    #[arg(short, long, value_name = "DIR")]
    pub output: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Grep {
    /// The expression, in the syntax of Rust's `regex` crate
    pub pattern: String,
    #[command(flatten)]
    pub files: Files,
    /// Match without regard to case
    #[arg(short, long)]
    pub ignore_case: bool,
    /// Keep the lines that do not match
    #[arg(short = 'v', long)]
    pub invert_match: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Settings")]
pub struct Settings {
    /// How many tasks run at once [default: one for each core]
    #[arg(long, global = true, value_name = "N")]
    threads: Option<usize>,
    /// The memory budget, such as 256M or 4G [default: half of the machine's]
    #[arg(long, global = true, value_name = "SIZE", value_parser = parse_budget)]
    memory: Option<usize>,
    /// Where data goes that does not fit the budget [default: $TMPDIR or /tmp]
    #[arg(long, global = true, value_name = "DIR")]
    tmp_dir: Option<PathBuf>,
    /// `local[N]` for N threads, `local[N,F]` for F attempts at each task, or `processes[N]`
    #[arg(long, global = true)]
    master: Option<String>,
    /// The longest line or record [default: 256M]
    #[arg(long, global = true, value_name = "SIZE", value_parser = parse_size)]
    max_record: Option<usize>,
    /// Serve the web page, on PORT, HOST or HOST:PORT [default: 127.0.0.1:4040]
    #[arg(long, global = true, value_name = "ADDRESS", num_args = 0..=1, require_equals = true)]
    ui: Option<Option<Address>>,
    /// Show no progress
    #[arg(short, long, global = true)]
    pub quiet: bool,
}

impl Settings {
    pub fn ui(&self) -> Option<Address> {
        self.ui.clone().map(Option::unwrap_or_default)
    }

    pub fn apply(&self, mut config: Config) -> Result<Config> {
        if let Some(master) = &self.master {
            config = config.with_master(master)?;
        }
        config.threads = self.threads.unwrap_or(config.threads);
        config.memory = self.memory.unwrap_or(config.memory);
        config.max_record = self.max_record.unwrap_or(config.max_record);
        config.tmp_dir = self.tmp_dir.clone().unwrap_or(config.tmp_dir);
        Ok(config)
    }
}

/// `--memory 256` is a forgotten unit, and would crawl.
fn parse_budget(text: &str) -> Result<usize> {
    match parse_size(text)? {
        ..SMALLEST_BUDGET => Err(Error::invalid("the least budget is 64K; is a unit missing?")),
        bytes => Ok(bytes),
    }
}
