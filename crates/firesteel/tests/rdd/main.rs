//! The typed API, as a program uses it.

mod actions;
mod errors;
mod examples;
mod keys;
mod laziness;
mod operators;
mod programs;
mod recovery;
mod scale;
mod sort_keys;
mod text;

use std::fmt::Debug;
use std::fs;
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use fastrand::Rng;
use firesteel::{Config, Context, Data, Rdd, Result};
use tempfile::TempDir;

/// Most tests share this record type, so that each operator is compiled once.
type Row = (u64, String);

/// A budget under which a few hundred rows spill.
const TINY: usize = 16 << 10;

/// A context, and the folder that it spills to.
struct Fixture {
    context: Context,
    tmp: TempDir,
}

impl Fixture {
    /// Every context of these tests is made here.
    fn start(adjust: impl FnOnce(Config) -> Config) -> Self {
        let tmp = tempfile::tempdir().unwrap();
        let config = adjust(Config::default().with_threads(2).with_tmp_dir(tmp.path()));
        Self { context: Context::with_config(config).unwrap(), tmp }
    }

    fn roomy() -> Self {
        Self::start(|config| config)
    }

    fn with_memory(memory: usize) -> Self {
        Self::start(|config| config.with_memory(memory))
    }

    fn both() -> [Self; 2] {
        [Self::roomy(), Self::with_memory(TINY)]
    }

    /// Both budgets on threads, and then in processes.
    fn all() -> [Self; 4] {
        let processes = |config: Config| config.with_master("processes[2]").unwrap();
        let [roomy, tiny] = Self::both();
        [roomy, tiny, Self::start(processes), Self::start(|c| processes(c).with_memory(TINY))]
    }

    fn scratch_files(&self) -> Vec<PathBuf> {
        let entries = |dir: PathBuf| fs::read_dir(dir).into_iter().flatten().flatten();
        let folders = entries(self.tmp.path().into());
        folders.flat_map(|folder| entries(folder.path())).map(|file| file.path()).collect()
    }

    fn rdd<T: Data>(&self, records: &[T], partitions: u32) -> Rdd<T> {
        self.parallelize_in(records.to_vec(), partitions).boxed()
    }

    fn numbers(&self, count: u64, partitions: u32) -> Rdd<u64> {
        self.range_in(0..count, partitions).boxed()
    }
}

impl Deref for Fixture {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.context
    }
}

/// Counts the records that pass a point in a lineage.
#[derive(Clone, Default)]
struct Meter(Arc<AtomicU64>);

impl Meter {
    fn after<T: Data>(&self, rdd: &Rdd<T>) -> Rdd<T> {
        let meter = self.clone();
        rdd.filter(move |_| meter.add() > 0).boxed()
    }

    fn add(&self) -> u64 {
        self.0.fetch_add(1, Relaxed) + 1
    }

    /// The count since the last call.
    fn take(&self) -> u64 {
        self.0.swap(0, Relaxed)
    }
}

/// Runs `test` for each of the first `count` seeds, and names the one that fails.
fn for_seeds(count: u64, mut test: impl FnMut(&mut Rng)) {
    for seed in 0..count {
        let run = std::panic::AssertUnwindSafe(|| test(&mut Rng::with_seed(seed)));
        assert!(std::panic::catch_unwind(run).is_ok(), "seed {seed} failed");
    }
}

fn pick<T>(rng: &mut Rng, choices: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>) -> T {
    rng.choice(choices).unwrap()
}

/// Rows whose keys and values both repeat. A few are larger than a tiny budget's buffer.
fn any_rows(rng: &mut Rng, count: usize, keys: u64) -> Vec<Row> {
    let row = |_| {
        let copies = if rng.u8(..200) == 0 { 2000 } else { pick(rng, [0, 1, 1, 9]) };
        (rng.u64(..keys), format!("{};", rng.u8(..12)).repeat(copies))
    };
    (0..count).map(row).collect()
}

fn partitions_of<T: Data>(rdd: &Rdd<T>) -> Vec<Vec<T>> {
    rdd.map_partitions(|records| [records.collect()]).collect().unwrap()
}

/// Like `assert_eq`, but shows only the first difference.
#[track_caller]
fn assert_same<T: PartialEq + Debug>(found: &[T], expected: &[T]) {
    let at = found.iter().zip(expected).take_while(|(a, b)| a == b).count();
    assert_eq!(found.get(at), expected.get(at), "at {at} of {}", expected.len());
}

#[track_caller]
fn assert_fails<T>(result: Result<T>, words: &[&str]) {
    let message = result.err().expect("it should have failed").to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message:?} lacks some of {words:?}");
    assert!(!message.contains('\n'), "{message:?} is not one line");
}

/// Waits for what the driver does in the background.
#[track_caller]
fn eventually(mut holds: impl FnMut() -> bool) {
    let pause = || std::thread::sleep(std::time::Duration::from_millis(5));
    assert!((0..6000).any(|_| holds() || (pause(), false).1), "it never came about");
}
