//! Programs of one operator or several, checked step by step under a roomy and a tiny budget,
//! on threads and in processes.

use std::collections::HashMap;

use crate::operators::{Expected, Inputs, NARROW, Operator, WIDE};
use crate::*;

fn check(found: &[Vec<Row>], expected: Expected) {
    let mut rows = found.concat();
    match expected {
        Expected::Partitions(parts) => {
            assert_same(&rows, &parts.concat());
            assert!(found.iter().map(Vec::len).eq(parts.iter().map(Vec::len)));
        }
        Expected::InOrder(expected) => assert_same(&rows, &expected),
        Expected::ByKey(mut expected) => {
            let mut homes = HashMap::new();
            for (at, part) in found.iter().enumerate() {
                assert!(part.iter().all(|row| *homes.entry(row.0).or_insert(at) == at));
            }
            rows.sort_by_key(|row| row.0);
            expected.sort_by_key(|row| row.0);
            assert_same(&rows, &expected);
        }
        Expected::Unordered(mut expected) => {
            rows.sort();
            expected.sort();
            assert_same(&rows, &expected);
        }
        Expected::SomeOf(all) => {
            let mut all = all.iter();
            assert!(rows.iter().all(|row| all.any(|candidate| candidate == row)));
        }
    }
}

/// The same RDD in each context, and what it holds.
#[derive(Clone)]
struct Twins {
    rdds: [Rdd<Row>; 4],
    parts: Vec<Vec<Row>>,
}

impl Twins {
    fn new(fixtures: &[Fixture; 4], rows: &[Row], partitions: u32) -> Self {
        let rdds = fixtures.each_ref().map(|fixture| fixture.rdd(rows, partitions));
        let parts = partitions_of(&rdds[0]);
        assert_same(&parts.concat(), rows);
        Self { rdds, parts }
    }

    fn apply(&self, operator: &Operator, other: &Self, n: u32) -> Self {
        println!("{} with n = {n}", operator.call);
        let rdds = [0, 1, 2, 3].map(|at| (operator.apply)(&self.rdds[at], &other.rdds[at], n));
        let [parts, others @ ..] = rdds.each_ref().map(partitions_of);
        let inputs = Inputs { parts: self.parts.clone(), other_parts: other.parts.clone(), n };
        check(&parts, (operator.model)(&inputs));
        others.iter().for_each(|found| check(found, Expected::Partitions(parts.clone())));
        Self { rdds, parts }
    }

    fn size(&self) -> usize {
        self.parts.iter().flatten().map(|row| 20 + row.1.len()).sum()
    }
}

#[test]
fn each_narrow_operator_agrees_with_its_model() {
    let fixtures = Fixture::all();
    for_seeds(4, |rng| {
        let [rows, other] =
            [3, 2].map(|parts| Twins::new(&fixtures, &any_rows(rng, 300, 50), parts));
        NARROW.iter().for_each(|operator| drop(rows.apply(operator, &other, rng.u32(1..6))));
    });
}

#[test]
fn each_wide_operator_agrees_with_its_model_and_spills() {
    for_seeds(2, |rng| {
        for operator in WIDE {
            let (fixtures, keys) = (Fixture::all(), pick(rng, [150, 3000]));
            let [rows, other] = [(1200, 2), (300, 3)]
                .map(|(count, parts)| Twins::new(&fixtures, &any_rows(rng, count, keys), parts));
            let _alive = rows.apply(operator, &other, rng.u32(1..6));
            assert_eq!(fixtures[0].scratch_files().len(), 0);
            // More than two files for each of five map tasks.
            assert!(fixtures[1].scratch_files().len() > 10, "it hardly spilled");
        }
    });
}

#[test]
fn each_operator_takes_empty_partitions_and_none() {
    let (fixtures, nothing) = (Fixture::all(), tempfile::tempdir().unwrap());
    let no_files = |fixture: &Fixture| {
        fixture.text_file(nothing.path()).map(|line| (0, line.to_string())).boxed()
    };
    let inputs = [
        Twins { rdds: fixtures.each_ref().map(no_files), parts: Vec::new() },
        Twins::new(&fixtures, &[], 2),
        Twins::new(&fixtures, &[(1, "only".into())], 4),
    ];
    for operator in NARROW.iter().chain(WIDE) {
        for rows in &inputs {
            inputs.iter().for_each(|other| drop(rows.apply(operator, other, 3)));
        }
    }
}

#[test]
fn random_programs_agree_with_their_models() {
    let fixtures = Fixture::all();
    for_seeds(60, |rng| {
        let keys = pick(rng, [4, 60, u64::MAX / 4]);
        let source = |_| Twins::new(&fixtures, &any_rows(rng, 100, keys), rng.u32(1..5));
        let mut made: Vec<Twins> = (0..2).map(source).collect();
        for _ in 0..6 {
            let family = pick(rng, [NARROW, WIDE, WIDE]);
            let (last, other) = (&made[made.len() - 1], pick(rng, &made));
            let next = last.apply(pick(rng, family), other, rng.u32(1..4));
            let small = next.parts.len() < 20 && next.parts.concat().len() < 250;
            if small && next.size() < 30_000 && next.parts.iter().flatten().all(|r| r.0 < 1 << 62) {
                made.push(next);
            }
        }
    });
}

#[test]
fn a_sample_has_about_its_fraction_and_depends_on_its_seed() {
    let numbers = Fixture::roomy().numbers(20_000, 4);
    let sample = |fraction, seed| numbers.sample(fraction, seed).collect().unwrap();
    assert!((4700..5300).contains(&sample(0.25, 1).len()));
    assert_eq!((sample(0.0, 1).len(), sample(1.0, 1).len()), (0, 20_000));
    assert!(sample(0.25, 1) == sample(0.25, 1) && sample(0.25, 1) != sample(0.25, 2));
    let within = |part: &Vec<u64>| part.iter().map(|n| n % 5000).collect::<Vec<_>>();
    let parts = partitions_of(&numbers.sample(0.25, 1).boxed());
    assert!(within(&parts[0]) != within(&parts[1]), "partitions draw alike");
}

#[test]
fn partitions_are_as_many_as_asked_and_about_even() {
    for fixture in Fixture::both() {
        let rows: Vec<Row> = (0..3000).map(|key| (key << 20, String::new())).collect();
        let rows = fixture.rdd(&rows, 12);
        for (name, rdd) in [
            ("coalesce", rows.coalesce(4).boxed()),
            ("repartition", rows.repartition(4).boxed()),
            ("partition_by", rows.partition_by(4).boxed()),
            ("reduce", rows.shuffle_into(4).reduce_by_key(|a, _| a).boxed()),
            ("sort", rows.shuffle_into(4).sort_by_key().boxed()),
            ("sort after cache", rows.shuffle_into(4).cache().boxed().sort_by_key().boxed()),
            (
                "sort after union",
                rows.shuffle_into(4).union(&fixture.rdd(&[], 1)).boxed().sort_by_key().boxed(),
            ),
        ] {
            let sizes: Vec<_> = partitions_of(&rdd).iter().map(Vec::len).collect();
            assert!(sizes.len() == 4 && sizes.iter().all(|&n| n > 600), "{name}: {sizes:?}");
            assert_eq!(rdd.sort_by_key().num_partitions().unwrap(), 1, "{name} passes it on");
        }
    }
}
