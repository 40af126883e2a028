//! The command under real faults. Each run ends in the exact result, or in a clear error with
//! nothing published. Processes are found through `/proc`.
#![cfg(target_os = "linux")]

mod files;
mod limits;
mod signals;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

const MASTERS: [&str; 2] = ["--master local[2]", "--master processes[2]"];
/// It spills, and merges in several passes.
const SORT: &str = "sort in -o out --memory 128K";
const LINES: u64 = 10_000;

const PARENT: usize = 4;
const CPU_TICKS: usize = 14;

/// The folder that a test runs the command in, with an input `in`. Scratch files go to its `tmp`.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        fs::create_dir(folder.path("tmp")).unwrap();
        fs::write(folder.path("in"), String::from_iter(shuffled_lines())).unwrap();
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The names in `dir`, hidden ones too, in order.
    fn names(&self, dir: &str) -> Vec<String> {
        let names = fs::read_dir(self.path(dir)).unwrap().map(|entry| entry.unwrap().file_name());
        let mut names: Vec<_> = names.map(|name| name.into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.0).env("TMPDIR", self.path("tmp"));
        command.env("FIRESTEEL_QUIET", "1");
        command.env("FIRESTEEL", env!("CARGO_BIN_EXE_firesteel"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn start(&self, args: &str, master: &str) -> Running {
        self.start_after(":", args, master)
    }

    /// Starts the command from a shell that has run `set_up`.
    fn start_after(&self, set_up: &str, args: &str, master: &str) -> Running {
        println!("{set_up}; {args} {master}");
        let script = format!("set -ef; {set_up}; exec \"$FIRESTEEL\" {args} {master}");
        Running(Some(self.command("sh").args(["-c", &script]).spawn().unwrap()))
    }

    /// Everything below `tmp`.
    fn scratch(&self) -> Vec<PathBuf> {
        fn below(dir: &Path) -> Vec<PathBuf> {
            let paths = fs::read_dir(dir).into_iter().flatten().flatten().map(|it| it.path());
            paths.flat_map(|path| below(&path).into_iter().chain([path])).collect()
        }
        below(&self.path("tmp"))
    }

    /// The text of the finished output `out`, which is then deleted.
    #[track_caller]
    fn take_output(&self) -> String {
        let names = self.names("out");
        assert_eq!(names[0], "_SUCCESS");
        let read = |name| fs::read_to_string(self.path("out").join(name)).unwrap();
        let text = names.iter().map(read).collect();
        fs::remove_dir_all(self.path("out")).unwrap();
        text
    }

    #[track_caller]
    fn assert_clean(&self) {
        assert_eq!((self.names("."), self.scratch()), (vec!["in".into(), "tmp".into()], vec![]));
    }

    #[track_caller]
    fn assert_sorted(&self, job: Running) {
        let Output { status, stderr, .. } = job.wait();
        assert!(status.success() && stderr.is_empty(), "{status}: {}", stderr.escape_ascii());
        assert!(self.take_output() == sorted_text());
        self.assert_clean();
    }
}

fn line(number: u64) -> String {
    format!("{number:060}\n")
}

fn shuffled_lines() -> impl Iterator<Item = String> {
    (0..LINES).map(|number| line(number * 7919 % LINES))
}

fn sorted_text() -> String {
    (0..LINES).map(line).collect()
}

/// A run of the command, which a failing test does not leave behind.
struct Running(Option<Child>);

impl Running {
    fn child(&mut self) -> &mut Child {
        self.0.as_mut().unwrap()
    }

    fn has_ended(&mut self) -> bool {
        self.child().try_wait().unwrap().is_some()
    }

    fn signal(&mut self, signal: Signal) {
        kill_process(Pid::from_child(self.child()), signal).unwrap();
    }

    /// Its children that are alive.
    fn executors(&mut self) -> Vec<Pid> {
        let driver = self.child().id();
        let names = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.file_name());
        let pids = names.filter_map(|name| Pid::from_raw(name.to_str()?.parse().ok()?));
        pids.filter(|&pid| stat(pid, PARENT) == Some(driver)).collect()
    }

    fn wait(mut self) -> Output {
        self.0.take().unwrap().wait_with_output().unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.iter_mut().for_each(|child| drop((child.kill(), child.wait())));
    }
}

/// The field with this number in proc_pid_stat(5), unless the process has ended.
fn stat(pid: Pid, field: usize) -> Option<u32> {
    let stat = fs::read_to_string(format!("/proc/{}/stat", pid.as_raw_nonzero())).ok()?;
    let mut fields = stat.rsplit_once(") ")?.1.split(' ');
    fields.next().filter(|state| *state != "Z").and(fields.nth(field - 4)?.parse().ok())
}

fn have_ended(pids: &[Pid]) -> bool {
    pids.iter().all(|&pid| stat(pid, PARENT).is_none())
}

/// Repeats `round` until it has landed `count` faults. It is given the time of the quickest round
/// or undisturbed sort so far, to pick moments within, and gives how many it landed.
fn land_faults(count: u32, folder: &Folder, master: &str, mut round: impl FnMut(Duration) -> u32) {
    let mut start = Instant::now();
    folder.assert_sorted(folder.start(SORT, master));
    let (mut time, mut landed) = (Duration::MAX, 0);
    let done = (0..100).any(|_| {
        time = time.min(std::mem::replace(&mut start, Instant::now()).elapsed());
        landed += round(time);
        landed >= count
    });
    assert!(done, "only {landed} faults came at a moment when they could do harm");
}

#[track_caller]
fn eventually(mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "it never came about");
        std::thread::sleep(Duration::from_millis(1));
    }
}

#[track_caller]
fn assert_fails(Output { status, stderr, .. }: &Output, words: &[&str]) {
    let message = String::from_utf8_lossy(stderr);
    assert_eq!((status.code(), message.lines().count()), (Some(1), 1), "{status}: {message}");
    assert!(words.iter().all(|word| message.contains(word)), "{message:?} lacks some of {words:?}");
}
