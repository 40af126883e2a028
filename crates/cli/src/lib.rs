//! The `firesteel` command, which the Python package has too.

mod args;
mod history;
mod inspect;
mod interrupt;
mod jobs;
mod progress;
mod properties;
mod streaming;
mod tera;

use std::ffi::OsString;
use std::io::{Write, stderr};

use firesteel::{Config, Context, Error, ErrorKind, Result};

use crate::args::{Args, Command};
use crate::progress::Stdout;

/// Runs the command line `args`, whose settings change `defaults`, and gives the exit status.
pub fn main(args: impl IntoIterator<Item = OsString>, mut defaults: Config) -> u8 {
    // In the Python package, the program is the interpreter.
    defaults.monitoring.name = Some("firesteel".into());
    let outcome =
        streaming::with_common_flags(Vec::from_iter(args)).and_then(|args| run(args, defaults));
    interrupt::exit_if_interrupted();
    match outcome {
        Ok(()) => 0,
        // Whoever reads the output, such as `head`, has had enough.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => 0,
        Err(error) => {
            let _ = writeln!(stderr(), "firesteel: {error}");
            1
        }
    }
}

fn run(Args { command, settings }: Args, defaults: Config) -> Result<()> {
    if let Command::History(args) = &command {
        return history::run(args, settings.ui());
    }
    if let Command::Completions { shell } = command {
        return Ok(Stdout.write_all(&args::completions(shell))?);
    }
    let context = Context::with_config(settings.apply(defaults)?)?;
    command.properties().inspect(|properties| properties.apply(context.config()));
    let _interrupt = interrupt::watch(&context)?;
    let outcome = match command {
        Command::Wordcount(files) => jobs::word_count(&context, &files),
        Command::Sort(files) => jobs::sort(&context, &files),
        Command::Grep(grep) => jobs::grep(&context, &grep),
        Command::Pi { samples } => jobs::pi(&context, samples),
        Command::Streaming(args) => streaming::run(&context, &args, settings.quiet),
        Command::Teragen(args) => tera::generate(&context, &args, settings.quiet),
        Command::Terasort(args) => tera::sort(&context, &args),
        Command::Teravalidate(args) => tera::validate(&context, &args),
        Command::Submit { .. } => Err(Error::invalid(
            "submit comes with the Python package: install it with `pip install .`, and use its command",
        )),
        Command::History(_) | Command::Completions { .. } => unreachable!("it needs no context"),
        Command::Inspect(args) => inspect::inspect(&args, context.config(), settings.quiet),
    };
    match context.driver().explanation() {
        Some(stages) => Ok(Stdout.write_all(stages.as_bytes())?),
        None => outcome,
    }
}
