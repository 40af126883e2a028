//! `firesteel streaming`.

use std::ffi::OsString;
use std::io::{Write, stderr};
use std::time::SystemTime;

use firesteel::{Context, Result};
use firesteel_streaming::{Arguments, Job, USAGE, report};

use crate::args::{self, Args, Command};

#[derive(clap::Args)]
#[command(override_help = USAGE)]
pub struct Streaming {
    /// Hadoop's options have one dash, and so are not for clap to read.
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    words: Vec<String>,
}

/// Reads the command line. Common flags that stand among Streaming's are moved to the front.
pub fn with_common_flags(given: Vec<OsString>) -> Result<Args> {
    let args = args::parse(&given);
    let Command::Streaming(streaming) = &args.command else { return Ok(args) };
    let (arguments, mut given) = (Arguments::parse(&streaming.words)?, given.into_iter());
    let mut words = Vec::from_iter(given.next());
    if arguments.wants_help() {
        words.extend(["help".into(), "streaming".into()]);
    } else {
        words.extend(arguments.others().iter().map(Into::into).chain(given));
    }
    Ok(args::parse(&words))
}

pub fn run(context: &Context, streaming: &Streaming, quiet: bool) -> Result<()> {
    let counters = Job::new(&Arguments::parse(&streaming.words)?)?.run(context.driver())?;
    if !quiet {
        // Tools such as mrjob look for the counters in a line of Hadoop's log.
        let now = humantime::format_rfc3339_seconds(SystemTime::now());
        let report = format!("{now} INFO mapreduce.Job: {}", report(&counters));
        crate::progress::clear();
        let _ = stderr().write_all(report.as_bytes());
    }
    Ok(())
}
