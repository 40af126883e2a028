//! The command line, and the settings that it gives.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand, ValueHint};
use clap_complete::Shell;
use firesteel::{Config, Error, PlanFormat, Result, parse_size};
use firesteel_ui::Address;

use crate::properties::Properties;

const SMALLEST_BUDGET: usize = 64 << 10;

const EXAMPLES: &str = "\
Examples:
  firesteel wordcount books/ -o counts
  firesteel sort 'logs/*.gz' --memory 256M -o sorted
  zcat access.log.gz | firesteel grep ' 50[0-9] ' -
  firesteel sort big.txt -o sorted --event-log logs";

/// The examples that end each command's help.
const EXAMPLES_OF: [(&str, &[&str]); 8] = [
    ("wordcount", &["books/ -o counts", "'logs/*.gz' | sort -k2 -n | tail", "books/ --explain"]),
    ("sort", &["names.txt", "'logs/*.gz' --memory 256M --tmp-dir /mnt/disk -o sorted"]),
    ("grep", &["-i 'timed? ?out' logs/", "-v '^#' settings/ -o stripped"]),
    ("pi", &["1000000000 --threads 4"]),
    ("teragen", &["10000000 rows"]),
    ("terasort", &["rows sorted"]),
    ("teravalidate", &["sorted"]),
    ("inspect", &["counts/part-00000"]),
];

const COMPLETIONS: &str = "\
Examples:
  firesteel completions bash > ~/.local/share/bash-completion/completions/firesteel
  firesteel completions zsh > ~/.zfunc/_firesteel
  firesteel completions fish > ~/.config/fish/completions/firesteel.fish";

fn with_examples(command: clap::Command) -> clap::Command {
    let Some((name, examples)) = EXAMPLES_OF.iter().find(|(name, _)| *name == command.get_name())
    else {
        return command;
    };
    let lines = examples.iter().map(|example| format!("\n  firesteel {name} {example}"));
    command.after_help(format!("Examples:{}", String::from_iter(lines)))
}

/// Reads a command line, or exits with its help or its fault.
pub fn parse(words: &[OsString]) -> Args {
    let matches = Args::command().mut_subcommands(with_examples).get_matches_from(words);
    Args::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
}

/// The script that has `shell` complete the command's words.
pub fn completions(shell: Shell) -> Vec<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Args::command(), "firesteel", &mut script);
    script
}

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
        arguments: Vec<OsString>,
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
    /// Print a script with which a shell completes this command
    #[command(after_help = COMPLETIONS)]
    Completions {
        /// The shell
        shell: Shell,
    },
}

impl Command {
    /// What `-D` gives. Streaming and `submit` read their own.
    pub fn properties(&self) -> Option<&Properties> {
        match self {
            Self::Wordcount(files) | Self::Sort(files) => Some(&files.properties),
            Self::Grep(args) => Some(&args.files.properties),
            Self::Teragen(args) => Some(&args.properties),
            Self::Terasort(args) => Some(&args.properties),
            Self::Teravalidate(args) => Some(&args.properties),
            Self::Inspect(args) => Some(&args.properties),
            _ => None,
        }
    }
}

#[derive(clap::Args)]
pub struct Files {
    /// Files, folders or globs, compressed or not, here or on S3 or HDFS; `-` is standard input
    #[arg(required = true, value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    /// Write part files to this new folder, rather than print
    #[arg(short, long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub properties: Properties,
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
    #[arg(long, global = true, value_name = "DIR", value_hint = ValueHint::DirPath)]
    tmp_dir: Option<PathBuf>,
    /// `local[N]` for N threads, `local[N,F]` for F attempts at each task, `processes[N]`, or `ray`
    #[arg(long, global = true)]
    master: Option<String>,
    /// The longest line or record [default: 256M]
    #[arg(long, global = true, value_name = "SIZE", value_parser = parse_size)]
    max_record: Option<usize>,
    /// Serve the web page, on PORT, HOST or HOST:PORT [default: 127.0.0.1:4040]
    #[arg(long, global = true, value_name = "ADDRESS", num_args = 0..=1, require_equals = true)]
    ui: Option<Option<Address>>,
    /// Write the job's events to a new file in this folder, for `firesteel history`
    #[arg(long, global = true, value_name = "DIR", value_hint = ValueHint::DirPath)]
    event_log: Option<PathBuf>,
    /// Print the job's stages, and run nothing
    #[arg(long, global = true, value_name = "FORMAT", value_parser = plan_format())]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "text")]
    explain: Option<PlanFormat>,
    /// Show no progress and no findings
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
        config.monitoring.event_log = self.event_log.clone();
        config.monitoring.ui = self.ui();
        config.monitoring.explain = self.explain;
        config.monitoring.quiet = self.quiet;
        Ok(config)
    }
}

fn plan_format() -> impl TypedValueParser<Value = PlanFormat> {
    PossibleValuesParser::new(["text", "graphviz", "mermaid"]).try_map(|name| name.parse())
}

/// `--memory 256` is a forgotten unit, and would crawl.
fn parse_budget(text: &str) -> Result<usize> {
    match parse_size(text)? {
        ..SMALLEST_BUDGET => Err(Error::invalid("the least budget is 64K; is a unit missing?")),
        bytes => Ok(bytes),
    }
}
