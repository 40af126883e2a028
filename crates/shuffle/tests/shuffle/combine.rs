//! The combiner: it changes no result, and runs when Hadoop's would.

use firesteel_base::Result;
use firesteel_shuffle::{ByBytes, Collector, CollectorOptions, Combiner, Merger, RunWriter};

use crate::model::{any_records, sorted};
use crate::*;

/// Joins the values of each key, which is associative but not commutative.
struct Join;

fn joined(pairs: &[Pair]) -> Vec<Pair> {
    let values = |group: &[Pair]| group.iter().map(|pair| &pair.1[..]).collect::<Vec<_>>().concat();
    pairs.chunk_by(|a, b| a.0 == b.0).map(|group| (group[0].0.clone(), values(group))).collect()
}

impl Combiner for Join {
    fn combine(&mut self, records: &mut impl Records, out: &mut RunWriter) -> Result<()> {
        let pairs = read_all(records)?;
        assert!(!pairs.is_empty());
        joined(&pairs).iter().try_for_each(|(key, value)| out.append(key, value))
    }
}

/// Adds a byte to each value, which shows how often it ran.
struct Stamp;

impl Combiner for Stamp {
    fn combine(&mut self, records: &mut impl Records, out: &mut RunWriter) -> Result<()> {
        let stamp = |(key, value): Pair| out.append(&key, &[&value[..], b"!"].concat());
        read_all(records)?.into_iter().try_for_each(stamp)
    }
}

#[test]
fn combining_changes_no_result() {
    for_seeds(60, |rng| {
        in_any_workspace(rng, |rng, workspace| {
            let (records, options) = (any_records::<ByBytes>(rng, 3), any_options(rng, 3));
            let collector = Collector::with_combiner(ByBytes, Some(Join), options, workspace);
            let maps = [collect_all(collector, &records).unwrap()];
            for partition in 0..3 {
                let mut merger = Merger::open(ByBytes, fetch(&maps, partition), workspace).unwrap();
                let found = joined(&read_all(&mut merger).unwrap());
                assert_same(&found, &joined(&sorted::<ByBytes>(&records, partition)));
            }
        });
    });
}

#[test]
fn it_runs_on_every_spill_and_again_from_the_least_number_of_spills() {
    let mut seen = std::collections::HashSet::new();
    for_seeds(120, |rng| {
        in_workspace(1 << 20, 1 << 20, |workspace| {
            let options = CollectorOptions { buffer_size: 1000, ..any_options(rng, 2) };
            let record = |rng: &mut Rng| Record {
                partition: rng.u32(..2),
                // A few are larger than the buffer.
                key: vec![rng.u8(..); if rng.u8(..20) == 0 { 2000 } else { 100 }],
                value: Vec::new(),
            };
            let records: Vec<_> = (0..rng.usize(1..25)).map(|_| record(rng)).collect();
            let collector = Collector::with_combiner(ByBytes, Some(Stamp), options, workspace);
            let maps = [collect_all(collector, &records).unwrap()];

            let stats = maps[0].stats;
            let merged_to_one = options.max_runs == 1 && stats.spills > 1;
            let again = merged_to_one && stats.spills >= options.min_spills_for_combine as u64;
            let times = 1 + usize::from(again);
            let slices = [fetch(&maps, 0), fetch(&maps, 1)].concat();
            let found = read_all(&mut Merger::open(ByBytes, slices, workspace).unwrap()).unwrap();
            let stamps: Vec<_> = found.iter().map(|(_, value)| value.len()).collect();
            assert_eq!(stamps, vec![times; records.len()]);
            assert_eq!(
                [stats.combine_input, stats.combine_output],
                [(times * found.len()) as u64; 2]
            );
            seen.insert((merged_to_one, again));
        });
    });
    assert_eq!(seen.len(), 3);
}
