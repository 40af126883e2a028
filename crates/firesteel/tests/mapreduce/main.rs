//! The job API.

mod combiners;
mod keys;
mod tasks;

use std::fs;
use std::path::Path;

use firesteel::format::TextOutput;
use firesteel::mapreduce::{Counters, Emitter, Job, Outcome, Values, counters};
use firesteel::{Config, Context, Data, Result, ToText};

/// One context with room for everything, and one in which every task spills.
fn contexts() -> [Context; 2] {
    [1 << 30, 128 << 10].map(|memory| {
        Context::with_config(Config::default().with_threads(2).with_memory(memory)).unwrap()
    })
}

fn pairs<K: Data, V: Data>(context: &Context, pairs: &[(K, V)], tasks: u32) -> Job<(K, V)> {
    Job::map(&context.parallelize_in(pairs.to_vec(), tasks), |pair, out| {
        out.emit(pair);
        Ok(())
    })
}

/// Seeded pairs with few keys, whose values count up.
fn random_pairs(count: u64, keys: u32) -> Vec<(u32, u64)> {
    let mut random = fastrand::Rng::with_seed(count);
    (0..count).map(|value| (random.u32(..keys), value)).collect()
}

fn list<K: Data, V: Data>(
    key: &K,
    values: Values<K, V>,
    out: &mut Emitter<(K, Vec<V>)>,
) -> Outcome {
    out.emit((key.clone(), values.collect()));
    Ok(())
}

fn sum<K: Data>(key: &K, values: Values<K, u64>, out: &mut Emitter<(K, u64)>) -> Outcome {
    out.emit((key.clone(), values.sum()));
    Ok(())
}

/// The lines of each part in `dir`.
fn parts(dir: &Path) -> Vec<Vec<String>> {
    let mut files: Vec<_> = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.is_file() && !file.ends_with("_SUCCESS"));
    files.sort();
    let lines = |file| fs::read_to_string(file).unwrap().lines().map(String::from).collect();
    files.iter().map(lines).collect()
}

fn run<T: Data + ToText>(job: Job<T>) -> Result<(Vec<Vec<String>>, Counters)> {
    let scratch = tempfile::tempdir().unwrap();
    let dir = scratch.path().join("out");
    let saved = job.save(&dir, TextOutput::new());
    assert_eq!(fs::read_dir(&scratch).unwrap().count(), usize::from(saved.is_ok()));
    saved.map(|counters| (parts(&dir), counters))
}

fn sorted_lines<T: Data + ToText>(job: Job<T>) -> Vec<String> {
    let mut lines = run(job).unwrap().0.concat();
    lines.sort();
    lines
}

#[track_caller]
fn assert_fails<T: Data + ToText>(job: Job<T>, words: &[&str]) {
    let message = run(job).unwrap_err().to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message:?} lacks some of {words:?}");
}
