//! The shuffle, through its public interface and against a plain stable sort.

mod collect;
mod combine;
mod damage;
mod failures;
mod fold;
mod hadoop;
mod model;
mod ranges;
mod remote;

use std::fs;

use fastrand::Rng;
use firesteel_base::{Pool, Result, Scratch, Workspace};
use firesteel_shuffle::{
    Collector, CollectorOptions, Combiner, Home, KeyPolicy, MapOutput, Records, Slice,
};

use crate::model::{Pair, Record};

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

/// Runs `test` with these budgets, and checks that it returned all memory and scratch files.
fn in_workspace<T>(working: usize, kept: usize, test: impl FnOnce(&Workspace) -> T) -> T {
    let parent = tempfile::tempdir().unwrap();
    let workspace = Workspace {
        working: Pool::new(working),
        kept: Pool::new(kept),
        scratch: Scratch::new(parent.path().into()),
        cancel: Default::default(),
    };
    let outcome = test(&workspace);
    assert_eq!((workspace.working.used(), workspace.kept.used()), (0, 0), "memory is still held");
    assert_eq!(scratch_files(&workspace), 0, "files are left");
    outcome
}

fn in_any_workspace(rng: &mut Rng, test: impl FnOnce(&mut Rng, &Workspace)) {
    let (working, kept) = (pick(rng, [0, 20 << 10, 200 << 10, 64 << 20]), any_kept(rng));
    in_workspace(working, kept, |workspace| test(rng, workspace));
}

fn any_kept(rng: &mut Rng) -> usize {
    pick(rng, [0, 30 << 10, 64 << 20, 64 << 20])
}

fn scratch_files(workspace: &Workspace) -> usize {
    fs::read_dir(workspace.scratch.dir().unwrap()).unwrap().count()
}

fn any_options(rng: &mut Rng, partitions: u32) -> CollectorOptions {
    CollectorOptions {
        partitions,
        buffer_size: pick(rng, [700, 3000, 17_000, 50_000, 1 << 20]),
        spill_threshold: pick(rng, [0.1, 0.5, 0.8, 0.8, 1.0]),
        background: rng.bool(),
        home: pick(rng, [Home::Disk, Home::MemoryIfRoom, Home::MemoryIfRoom]),
        max_runs: pick(rng, [1, 1, 2, 5, 64]),
        merge_factor: pick(rng, [2, 3, 10, 64]),
        min_spills_for_combine: rng.usize(..5),
        fences: pick(rng, [0, 7]),
    }
}

fn collect_all(
    mut collector: Collector<impl KeyPolicy, impl Combiner>,
    records: &[Record],
) -> Result<MapOutput> {
    records.iter().try_for_each(|r| collector.collect(r.partition, &r.key, &r.value))?;
    collector.finish()
}

/// What a reduce task fetches.
fn fetch(outputs: &[MapOutput], partition: u32) -> Vec<Slice> {
    outputs.iter().flat_map(|output| &output.runs).map(|run| run.partition(partition)).collect()
}

fn read_all(records: &mut impl Records) -> Result<Vec<Pair>> {
    let mut pairs = Vec::new();
    while records.advance()? {
        pairs.push((records.record().0.to_vec(), records.record().1.to_vec()));
    }
    Ok(pairs)
}

/// Like `assert_eq`, but shows only the first difference.
#[track_caller]
fn assert_same<T: PartialEq + std::fmt::Debug>(found: &[T], expected: &[T]) {
    let at = found.iter().zip(expected).take_while(|(a, b)| a == b).count();
    assert_eq!(found.get(at), expected.get(at), "at {at} of {}", expected.len());
}
