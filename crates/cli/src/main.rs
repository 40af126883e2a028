//! The `firesteel` binary.

use std::process::ExitCode;

fn main() -> ExitCode {
    firesteel_cli::main(std::env::args_os(), firesteel::Config::default()).into()
}
