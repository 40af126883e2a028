//! `firesteel streaming`, through the command.

mod combiners;
mod differences;
mod files;
mod options;
mod processes;
mod records;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

const FIRESTEEL: &str = env!("CARGO_BIN_EXE_firesteel");

fn conformance(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/conformance").join(name)
}

/// A folder with the file `in`, where jobs read that and write `out`.
struct Folder(tempfile::TempDir);

/// What a job that succeeded left.
struct Done {
    parts: Vec<String>,
    log: String,
}

impl Folder {
    fn with(input: impl AsRef<[u8]>) -> Self {
        Self(tempfile::tempdir().unwrap()).and("in", input)
    }

    fn and(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
        self
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// `options` are split at spaces, and each pair of `quoted` adds an option and its value.
    fn command(&self, options: &str, quoted: &[(&str, &str)]) -> Command {
        let _ = fs::remove_dir_all(self.path("out"));
        let mut command = Command::new(FIRESTEEL);
        command.current_dir(&self.0).env("TMPDIR", self.path("tmp")).arg("streaming");
        command.env("FIRESTEEL_QUIET", "1");
        command.args(options.split(' ').filter(|word| !word.is_empty()));
        command.args(quoted.iter().flat_map(|(option, value)| [option, value]));
        if !options.contains("-input ") {
            command.args(["-input", "in"]);
        }
        command.args(["-output", "out"]);
        command
    }

    fn run(&self, options: &str, quoted: &[(&str, &str)]) -> Output {
        let output = self.command(options, quoted).output().unwrap();
        assert_eq!(fs::read_dir(self.path("tmp")).map_or(0, Iterator::count), 0, "files are left");
        output
    }

    #[track_caller]
    fn succeeds(&self, options: &str, quoted: &[(&str, &str)]) -> Done {
        let Output { status, stderr, .. } = self.run(options, quoted);
        let log = String::from_utf8_lossy(&stderr).into_owned();
        assert!(status.success(), "{log}");
        let files = fs::read_dir(self.path("out")).unwrap().map(|entry| entry.unwrap());
        let mut names: Vec<_> = files.map(|file| file.file_name().into_string().unwrap()).collect();
        names.retain(|name| name.starts_with("part-"));
        names.sort();
        let read = |name| fs::read(self.path("out").join(name)).unwrap();
        let parts = names.iter().map(|name| String::from_utf8_lossy(&read(name)).into()).collect();
        Done { parts, log }
    }

    /// The job must fail with a last line that has all `words`, and leave no output.
    #[track_caller]
    fn fails(&self, options: &str, quoted: &[(&str, &str)], words: &[&str]) {
        let Output { status, stderr, .. } = self.run(options, quoted);
        let log = String::from_utf8_lossy(&stderr);
        let message = log.lines().last().unwrap_or_default();
        assert_eq!(status.code(), Some(1), "{log}");
        assert!(words.iter().all(|word| message.contains(word)), "{message:?} lacks {words:?}");
        assert!(!self.path("out").exists());
    }
}

impl Done {
    fn text(&self) -> String {
        self.parts.concat()
    }

    #[track_caller]
    fn counter(&self, name: &str) -> u64 {
        let value = self.log.split_once(&format!("\n\t\t{name}=")).expect(&self.log).1;
        value.lines().next().unwrap().parse().unwrap()
    }
}

fn numbered_lines(count: u32) -> String {
    (0..count).map(|number| format!("key{:03}\t{number}\n", number * 7 % 100)).collect()
}

#[test]
fn every_recorded_case_gives_hadoops_answer() {
    let mut checker = Command::new("python3");
    checker.arg(conformance("check-streaming")).args(["--", FIRESTEEL, "streaming"]);
    assert_eq!(
        String::from_utf8(checker.output().unwrap().stdout).unwrap(),
        "67 passed, 0 failed\n"
    );
}
