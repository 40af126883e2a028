//! `inspect` and the sort benchmark's programs, through the command.

mod inspect;
mod tera;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/conformance/formats").join(name)
}

fn json(path: &Path) -> serde_json::Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

/// Runs the command in `dir`, with the words of `args`.
fn run(dir: impl AsRef<Path>, args: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_firesteel"));
    command.current_dir(dir).env("FIRESTEEL_QUIET", "1").args(args.split(' ')).output().unwrap()
}

/// The standard output and standard error of a run that succeeds.
#[track_caller]
fn succeeds(dir: impl AsRef<Path>, args: &str) -> (String, String) {
    let Output { status, stdout, stderr } = run(dir, args);
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(status.success(), "{args}: {stderr}");
    (stdout, stderr)
}

#[track_caller]
fn assert_fails(output: &Output, words: &[&str]) {
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!((output.status.code(), message.lines().count()), (Some(1), 1), "{message}");
    assert!(words.iter().all(|word| message.contains(word)), "{message:?} lacks some of {words:?}");
}
