//! Jobs under faults, on threads and in processes. Tests wait for marks, never for a time.

mod accumulators;
mod barriers;
mod cancellation;
mod checkpoints;
mod damage;
mod executors;
mod persistence;
mod pools;
mod random_keys;
mod shipping;
mod sizes;
mod steady;

use std::fs::{self, File};
use std::io::Write;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use firesteel::{Accumulator, Config, Context, ErrorKind, Rdd, Result};
use rustix::process::{Pid, Signal};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

/// A budget under which a few thousand numbers spill.
const TINY: usize = 32 << 10;

/// Some operators in a row.
type Step = fn(&Rdd<u64>) -> Rdd<u64>;

/// A context, and a folder for its scratch files, its marks and the test's own files.
struct Rig {
    context: Context,
    marks: Marks,
    dir: TempDir,
}

impl Rig {
    fn new(master: &str) -> Self {
        Self::with(master, |_| {})
    }

    fn with(master: &str, adjust: impl FnOnce(&mut Config)) -> Self {
        println!("on {master}");
        let dir = tempfile::tempdir().unwrap();
        let marks = Marks(dir.path().join("marks"));
        fs::create_dir(&marks.0).unwrap();
        let mut config = Config::default().with_master(master).unwrap().with_memory(256 << 20);
        config.tmp_dir = dir.path().join("tmp");
        adjust(&mut config);
        Self { context: Context::with_config(config).unwrap(), marks, dir }
    }

    /// Threads and then processes, with `inside` between the master's brackets.
    fn both(inside: &str) -> impl Iterator<Item = Self> {
        Self::both_with(inside, 256 << 20)
    }

    fn both_with(inside: &str, memory: usize) -> impl Iterator<Item = Self> {
        let start = move |kind| Self::with(&format!("{kind}[{inside}]"), |c| c.memory = memory);
        ["local", "processes"].into_iter().map(start)
    }

    fn numbers(&self, count: u64, partitions: u32) -> Rdd<u64> {
        self.range_in(0..count, partitions).boxed()
    }

    /// The same numbers. `hook` sees each as it passes.
    fn watch(
        &self,
        rdd: &Rdd<u64>,
        hook: impl Fn(&Marks, u64) + Send + Sync + 'static,
    ) -> Rdd<u64> {
        rdd.map_with(self.marks.clone(), move |marks, n| (hook(marks, n), n).1).boxed()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    /// The numbers in the finished output `name`.
    fn saved(&self, name: &str) -> Vec<u64> {
        assert!(self.path(name).join("_SUCCESS").exists());
        let parts = files_below(&self.path(name)).into_iter();
        let text: String = parts.map(|part| fs::read_to_string(part).unwrap()).collect();
        text.lines().map(|line| line.parse().unwrap()).collect()
    }

    /// What the test's folder holds besides marks and scratch, hidden names too.
    fn published(&self) -> Vec<String> {
        let names = fs::read_dir(&self.dir).unwrap().map(|entry| entry.unwrap().file_name());
        let names = names.map(|name| name.into_string().unwrap());
        sorted(names.filter(|name| name != "marks" && name != "tmp").collect())
    }

    /// Passes only if every slot is, or becomes, free.
    fn assert_all_slots_work(&self) {
        let slots = self.config().slots();
        let meet = |gang: firesteel::Gang, _| gang.barrier().map(|()| [()]);
        let gang = self.numbers(0, slots).barrier_map_partitions(meet);
        let job = self.spawn(move || gang.count());
        eventually(|| job.is_finished());
        assert_eq!(job.wait().unwrap(), u64::from(slots));
    }
}

impl Deref for Rig {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.context
    }
}

/// Files by which tasks, in whatever process, and their test signal to each other.
#[derive(Clone, Serialize, Deserialize)]
struct Marks(PathBuf);

impl Marks {
    /// Sets the mark, and says whether this was the first time.
    fn set(&self, name: &str) -> bool {
        File::create_new(self.0.join(name)).is_ok()
    }

    fn is_set(&self, name: &str) -> bool {
        self.0.join(name).exists()
    }

    #[track_caller]
    fn wait_for(&self, name: &str) {
        eventually(|| self.is_set(name));
    }

    fn log(&self, name: &str, number: impl Into<u64>) {
        let mut file = File::options().append(true).create(true).open(self.0.join(name)).unwrap();
        file.write_all(&number.into().to_le_bytes()).unwrap();
    }

    fn logged(&self, name: &str) -> Vec<u64> {
        let bytes = fs::read(self.0.join(name)).unwrap_or_default();
        bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect()
    }

    /// What was logged since the last call, in ascending order.
    fn take(&self, name: &str) -> Vec<u64> {
        let logged = self.logged(name);
        let _ = fs::remove_file(self.0.join(name));
        sorted(logged)
    }

    /// Spills, map output and cached blocks that are on disk.
    fn scratch_files(&self) -> Vec<PathBuf> {
        let mut files = files_below(&self.0.with_file_name("tmp"));
        files.retain(|file| file.extension().is_some_and(|suffix| suffix != "index"));
        files
    }

    fn delete_scratch_files(&self) {
        let files = self.scratch_files();
        assert!(!files.is_empty());
        files.iter().for_each(|file| fs::remove_file(file).unwrap());
    }
}

fn files_below(path: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
    let files =
        entries.flat_map(|path| if path.is_file() { vec![path] } else { files_below(&path) });
    sorted(files.collect())
}

fn sorted<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort();
    items
}

fn up_to(count: u64) -> Vec<u64> {
    (0..count).collect()
}

/// Counts the records in an accumulator.
fn counted(rdd: &Rdd<u64>) -> (Rdd<u64>, Accumulator<u64>) {
    let count = Accumulator::new();
    (rdd.map_with(count.clone(), |count, n| (count.add(1), n).1).boxed(), count)
}

fn signal(pid: u64, signal: Signal) {
    rustix::process::kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
}

/// Whether a child of this process has yet to end and be reaped.
fn exists(pid: u64) -> bool {
    rustix::process::test_kill_process(Pid::from_raw(pid as i32).unwrap()).is_ok()
}

/// Ends the calling executor as `kill -9` does.
fn die() {
    signal(std::process::id().into(), Signal::KILL);
    hang();
}

fn hang() {
    loop {
        std::thread::park();
    }
}

#[track_caller]
fn eventually(mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "it never came about");
        std::thread::sleep(Duration::from_millis(2));
    }
}

#[track_caller]
fn assert_fails<T>(result: Result<T>, words: &[&str]) {
    let message = result.err().expect("it should have failed").to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message:?} lacks some of {words:?}");
    assert!(!message.contains('\n'), "{message:?} is not one line");
}
