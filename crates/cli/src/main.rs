//! The `firesteel` command.

mod args;
mod inspect;
mod interrupt;
mod jobs;
mod progress;
mod streaming;
mod tera;

use std::io::{IsTerminal, Write, stderr};
use std::process::ExitCode;

use clap::Parser;
use firesteel::{Context, ErrorKind, Result};

use crate::args::{Args, Command};

fn main() -> ExitCode {
    let outcome = streaming::with_common_flags(Args::parse()).and_then(run);
    interrupt::exit_if_interrupted();
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        // Whoever reads the output, such as `head`, has had enough.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(stderr(), "firesteel: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(Args { command, settings }: Args) -> Result<()> {
    let context = Context::with_config(settings.config()?)?;
    let _interrupt = interrupt::watch(&context)?;
    let _bars = (!settings.quiet && stderr().is_terminal()).then(|| progress::show(&context));
    match command {
        Command::Wordcount(files) => jobs::word_count(&context, &files),
        Command::Sort(files) => jobs::sort(&context, &files),
        Command::Grep(grep) => jobs::grep(&context, &grep),
        Command::Pi { samples } => jobs::pi(&context, samples),
        Command::Streaming(args) => streaming::run(&context, &args, settings.quiet),
        Command::Teragen(args) => tera::generate(&context, &args, settings.quiet),
        Command::Terasort(args) => tera::sort(&context, &args),
        Command::Teravalidate(args) => tera::validate(&context, &args),
        Command::Inspect(args) => inspect::inspect(&args, context.config(), settings.quiet),
    }
}
