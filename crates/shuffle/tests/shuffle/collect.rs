//! Every mode of the collector, and then the merge, gives what a stable sort gives.

use fastrand::Rng;
use firesteel_base::Workspace;
use firesteel_shuffle::{
    ByBytes, Collector, CollectorOptions, Groups, Home, MapOutput, Merger, Order, Records,
    Unordered,
};

use crate::model::{AfterHeader, Model, Record, Rhyming, any_records, grouped, sorted};
use crate::*;

/// Shares `records` out among a few map tasks, each with options of its own.
pub fn run_maps<M: Model>(
    policy: &M,
    records: &[Record],
    rng: &mut Rng,
    mut options: impl FnMut(&mut Rng) -> CollectorOptions,
    workspace: &Workspace,
) -> Vec<MapOutput> {
    let shares = records.chunks(records.len() / rng.usize(1..6) + 1);
    let run = |share| {
        let options = options(rng);
        let collector = Collector::new(policy.clone(), options, workspace);
        let output = collect_all(collector, share).unwrap();
        assert!(output.runs.len() <= options.max_runs.max(1));
        assert!(options.home != Home::Disk || output.runs.iter().all(|run| run.path().is_some()));
        output
    };
    shares.map(run).collect()
}

fn agrees_with_a_stable_sort<M: Model>(policy: M, seeds: u64) {
    let (mut spilled, mut merged, mut in_memory) = (0, 0, 0);
    for_seeds(seeds, |rng| {
        in_any_workspace(rng, |rng, workspace| {
            let partitions = pick(rng, [1, 1, 2, 7]);
            let records = any_records::<M>(rng, partitions);
            let maps = run_maps(&policy, &records, rng, |r| any_options(r, partitions), workspace);
            for partition in 0..partitions {
                let (expected, slices) =
                    (sorted::<M>(&records, partition), fetch(&maps, partition));
                let mut merger = Merger::open(policy.clone(), slices.clone(), workspace).unwrap();
                assert_same(&read_all(&mut merger).unwrap(), &expected);
                if M::ORDER != Order::Arrival {
                    let groups = Groups::open(policy.clone(), slices, workspace).unwrap();
                    check_groups(groups, grouped::<M>(expected), rng);
                }
            }
            for MapOutput { runs, stats, .. } in &maps {
                spilled += usize::from(stats.spills > 1);
                merged += usize::from(stats.spills > runs.len() as u64);
                in_memory += usize::from(runs.iter().all(|run| run.path().is_none()));
            }
        });
    });
    assert!(spilled > 10 && merged > 10 && in_memory > 10, "some mode was hardly tried");
}

/// Reads some groups whole, and leaves others early.
fn check_groups(mut groups: Groups<impl Model>, expected: Vec<Vec<Pair>>, rng: &mut Rng) {
    for group in expected {
        assert!(groups.next_group().unwrap());
        assert_eq!(groups.key(), group[0].0);
        match rng.u8(..6) {
            0 => {}
            1 => assert!(groups.advance().unwrap() && groups.record().1 == group[0].1),
            _ => assert_same(&read_all(&mut groups).unwrap(), &group),
        }
    }
    assert!(!groups.next_group().unwrap());
}

#[test]
fn by_bytes() {
    agrees_with_a_stable_sort(ByBytes, 150);
}

#[test]
fn by_bytes_after_a_header() {
    agrees_with_a_stable_sort(AfterHeader, 50);
}

#[test]
fn by_a_comparator() {
    agrees_with_a_stable_sort(Rhyming, 40);
}

#[test]
fn by_a_colliding_hash() {
    agrees_with_a_stable_sort(model::ignoring_case(), 40);
}

#[test]
fn in_order_of_arrival() {
    agrees_with_a_stable_sort(Unordered, 50);
}

#[test]
fn options_out_of_range_change_nothing() {
    for_seeds(60, |rng| {
        in_workspace(1 << 20, 64 << 20, |workspace| {
            let records = any_records::<ByBytes>(rng, 2);
            let options = |rng: &mut Rng| CollectorOptions {
                buffer_size: pick(rng, [0, 15, 16, 700, 700, usize::MAX]),
                spill_threshold: pick(rng, [-1.0, 0.0, 1.5, f64::INFINITY, f64::NAN]),
                max_runs: pick(rng, [0, 1, usize::MAX]),
                merge_factor: pick(rng, [0, 1, usize::MAX]),
                ..CollectorOptions::new(2)
            };
            let maps = run_maps(&ByBytes, &records, rng, options, workspace);
            let mut merger = Merger::open(ByBytes, fetch(&maps, 1), workspace).unwrap();
            assert_same(&read_all(&mut merger).unwrap(), &sorted::<ByBytes>(&records, 1));
        });
    });
}

#[test]
fn records_of_no_bytes_count() {
    in_workspace(2000, 0, |workspace| {
        let mut collector = Collector::new(ByBytes, CollectorOptions::new(1), workspace);
        (0..1000).for_each(|_| collector.collect(0, b"", b"").unwrap());
        let slices = fetch(&[collector.finish().unwrap()], 0);
        let mut merger = Merger::open(ByBytes, slices, workspace).unwrap();
        assert_same(&read_all(&mut merger).unwrap(), &vec![Pair::default(); 1000]);
    });
}

#[test]
fn a_large_task_stays_within_both_budgets() {
    let (working, kept) = (1 << 20, 2 << 20);
    in_workspace(working, kept, |workspace| {
        let mut collector = Collector::new(ByBytes, CollectorOptions::new(1), workspace);
        let keys = (0..20_000u32).map(|n| (n * 7919 % 20_000).to_be_bytes());
        for key in keys {
            collector.collect(0, &key, &[key[3]; 400]).unwrap();
            assert!(workspace.working.used() <= working && workspace.kept.used() <= kept);
        }
        let output = collector.finish().unwrap();
        let on_disk = output.runs.iter().filter(|run| run.path().is_some()).count();
        assert!(0 < on_disk && on_disk < output.runs.len(), "runs are in both places");
        assert_eq!(scratch_files(workspace), 2 * on_disk);

        let mut merger = Merger::open(ByBytes, fetch(&[output], 0), workspace).unwrap();
        assert!(workspace.working.used() <= working);
        for key in (0..20_000u32).map(u32::to_be_bytes) {
            assert!(merger.advance().unwrap());
            assert_eq!(merger.record(), (&key[..], &[key[3]; 400][..]));
        }
        assert!(!merger.advance().unwrap());
    });
}

#[test]
fn a_task_that_spills_thousands_of_times_holds_few_runs() {
    in_workspace(0, 0, |workspace| {
        let options =
            CollectorOptions { fences: 64, background: false, ..CollectorOptions::new(1) };
        let mut collector = Collector::new(ByBytes, options, workspace);
        let key = |n: u32| [(n * 7919 % 5000).to_be_bytes(); 25].concat();
        let record = |n| Record { partition: 0, key: key(n), value: n.to_be_bytes().into() };
        let records: Vec<_> = (0..15_000).map(record).collect();
        for Record { key, value, .. } in &records {
            collector.collect(0, key, value).unwrap();
            assert!(workspace.kept.used() < 1 << 20);
        }
        let maps = [collector.finish().unwrap()];
        assert!(maps[0].stats.spills > 2000);
        let mut merger = Merger::open(ByBytes, fetch(&maps, 0), workspace).unwrap();
        assert_same(&read_all(&mut merger).unwrap(), &sorted::<ByBytes>(&records, 0));
    });
}
