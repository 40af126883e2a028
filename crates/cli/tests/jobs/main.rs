//! `wordcount`, `sort`, `grep` and `pi`, through the command.

mod failures;
mod inputs;
mod memory;
mod monitoring;
mod results;
mod terminal;

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use firesteel_storage::Codec;
use tempfile::TempDir;

const CODECS: [Codec; 3] = [Codec::Gzip, Codec::Zstd, Codec::Bzip2];

/// The folder that a test runs the command in. Scratch files go to its `tmp`.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        fs::create_dir(folder.path("tmp")).unwrap();
        folder
    }

    fn with(name: &str, bytes: impl AsRef<[u8]>) -> Self {
        let folder = Self::new();
        folder.write(name, bytes);
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    /// The names in `dir`, hidden ones too, in order.
    fn names(&self, dir: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(dir)).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The part files of the finished output in `dir`.
    fn parts(&self, dir: &str) -> Vec<PathBuf> {
        let names = self.names(dir);
        let parts = (1..names.len()).map(|at| format!("part-{:05}", at - 1));
        assert!(names[0] == "_SUCCESS" && parts.eq(names[1..].iter().cloned()), "{names:?}");
        names[1..].iter().map(|name| self.path(dir).join(name)).collect()
    }

    fn output(&self, dir: &str) -> Vec<u8> {
        self.parts(dir).iter().flat_map(|part| fs::read(part).unwrap()).collect()
    }

    /// The command with the words of `args`.
    fn command(&self, args: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_firesteel"));
        command.current_dir(&self.0).env("TMPDIR", self.path("tmp")).args(args.split_whitespace());
        // On a busy machine any job may be slow, and say so.
        command.env("FIRESTEEL_QUIET", "1");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn run(&self, args: &str, stdin: &[u8]) -> Output {
        let mut child = self.command(args).spawn().unwrap();
        child.stdin.take().unwrap().write_all(stdin).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!(self.names("tmp"), [""; 0], "{args} left scratch files");
        output
    }

    /// What a run prints that succeeds and has nothing else to say.
    #[track_caller]
    fn piped(&self, args: &str, stdin: &[u8]) -> Vec<u8> {
        let Output { status, stdout, stderr } = self.run(args, stdin);
        assert!(status.success() && stderr.is_empty(), "{args}: {}", stderr.escape_ascii());
        stdout
    }

    #[track_caller]
    fn printed(&self, args: &str) -> Vec<u8> {
        self.piped(args, b"")
    }
}

fn compressed(codec: Codec, bytes: &[u8]) -> Vec<u8> {
    let mut coded = Vec::new();
    codec.compress(bytes, &mut coded).unwrap();
    coded
}

/// Lines of words that repeat, some long and some not UTF-8.
fn any_text(lines: usize) -> Vec<u8> {
    let (mut rng, mut text) = (fastrand::Rng::with_seed(1), Vec::new());
    for _ in 0..lines {
        for _ in 0..rng.u8(..8) {
            let stem: &[u8] = rng
                .choice([&b""[..], b"caf\xc3\xa9", b"\xff\0", b"https://example.org/a/"])
                .unwrap();
            text.extend(stem);
            write!(text, "{}", rng.u32(..2000)).unwrap();
            text.push(*rng.choice(b"  \t\x0b\x0c").unwrap());
        }
        text.push(b'\n');
    }
    text
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|&byte| byte == b'\n')
}

fn sorted(text: &[u8]) -> Vec<u8> {
    let mut lines: Vec<_> = lines(text).collect();
    lines.sort_by_key(|line| &line[..line.len() - 1]);
    lines.concat()
}

/// The lines of a word count, in order.
fn counted(text: &[u8]) -> Vec<u8> {
    let mut counts = BTreeMap::<_, u64>::new();
    let words = text.split(|byte| b" \t\n\x0b\x0c\r".contains(byte)).filter(|w| !w.is_empty());
    words.for_each(|word| *counts.entry(word).or_default() += 1);
    let line = |(word, count)| [word, format!("\t{count}\n").as_bytes()].concat();
    sorted(&counts.into_iter().flat_map(line).collect::<Vec<_>>())
}
