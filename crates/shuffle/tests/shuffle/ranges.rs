//! Range bounds cut sorted runs into partitions that follow one another.

use firesteel_shuffle::{ByBytes, CollectorOptions, Merger, RangeBounds, Sample};

use crate::collect::run_maps;
use crate::model::{AfterHeader, Model, Rhyming, any_records, sorted};
use crate::*;

fn cut_into<M: Model>(
    policy: &M,
    runs: &[Slice],
    partitions: u32,
    samples: usize,
    workspace: &Workspace,
) -> Vec<Vec<Pair>> {
    let bounds = RangeBounds::choose(policy, Sample::of_runs(runs, samples), partitions).unwrap();
    let read = |partition| {
        let keys = bounds.keys(policy, partition);
        let near = runs.iter().map(|run| keys.narrow(run.clone())).collect();
        let slices = bounds.cut(policy, near, partition, workspace).unwrap();
        read_all(&mut Merger::open(policy.clone(), slices, workspace).unwrap()).unwrap()
    };
    (0..partitions).map(read).collect()
}

fn partitions_are_in_order<M: Model>(policy: M) {
    for_seeds(40, |rng| {
        in_any_workspace(rng, |rng, workspace| {
            let records = any_records::<M>(rng, 1);
            let options = |rng: &mut Rng| CollectorOptions {
                fences: pick(rng, [0, 1, 8, 100, u32::MAX]),
                ..any_options(rng, 1)
            };
            let runs = fetch(&run_maps(&policy, &records, rng, options, workspace), 0);
            let (partitions, samples) = (pick(rng, [1, 2, 5, 16]), pick(rng, [0, 3, 1000]));
            let mut parts = cut_into(&policy, &runs, partitions, samples, workspace);
            assert_same(&parts.concat(), &sorted::<M>(&records, 0));
            parts.retain(|part| !part.is_empty());
            for [before, after] in parts.array_windows() {
                let (last, first) = (&before[before.len() - 1].0, &after[0].0);
                assert!(M::rank(last) < M::rank(first), "equal keys were divided");
            }
        });
    });
}

#[test]
fn by_bytes() {
    partitions_are_in_order(ByBytes);
}

#[test]
fn by_bytes_after_a_header() {
    partitions_are_in_order(AfterHeader);
}

#[test]
fn by_a_comparator() {
    partitions_are_in_order(Rhyming);
}

#[test]
fn partitions_are_about_even_for_shuffled_and_for_sorted_input() {
    for step in [1, 7919] {
        in_workspace(100 << 10, 64 << 20, |workspace| {
            let key = |n: u32| (n * step % 16_000).to_be_bytes().into();
            let record = |n| Record { partition: 0, key: key(n), value: Vec::new() };
            let records: Vec<_> = (0..16_000).map(record).collect();
            let options = |_: &mut _| CollectorOptions { fences: 64, ..CollectorOptions::new(1) };
            let maps = run_maps(&ByBytes, &records, &mut Rng::with_seed(0), options, workspace);
            let parts = cut_into(&ByBytes, &fetch(&maps, 0), 8, 2048, workspace);
            let sizes: Vec<_> = parts.iter().map(Vec::len).collect();
            assert!(sizes.iter().all(|size| (1600..2400).contains(size)), "{sizes:?}");
        });
    }
}
