//! The hash-fold mode: flushes and the bypass change no result.

use std::cell::Cell;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::num::NonZeroU64;

use firesteel_base::Result;
use firesteel_shuffle::{ByHash, Collector, CollectorOptions, Fold, FoldingCollector, Groups};

use crate::model::grouped;
use crate::*;

/// Joins the values of keys that are equal but for case.
struct Join<'c> {
    has_zero: bool,
    adds: &'c Cell<usize>,
}

impl Fold for Join<'_> {
    type Key = String;
    type Value = Vec<u8>;
    type State = Vec<u8>;

    fn may_bypass(&self) -> bool {
        !self.has_zero
    }

    fn equal(&self, a: &String, b: &String) -> Result<bool> {
        Ok(a.eq_ignore_ascii_case(b))
    }

    fn start(&self, value: Vec<u8>) -> Result<Vec<u8>> {
        Ok(value)
    }

    fn add(&self, mut state: Vec<u8>, value: Vec<u8>) -> Result<Vec<u8>> {
        self.adds.update(|adds| adds + 1);
        state.extend(value);
        Ok(state)
    }

    fn key_heap(&self, key: &String) -> usize {
        key.len()
    }

    fn state_heap(&self, state: &Vec<u8>) -> usize {
        state.len()
    }

    fn growth(&self, value: &Vec<u8>) -> usize {
        value.len()
    }

    fn encode(
        &self,
        hash: NonZeroU64,
        (key, state): (&String, &Vec<u8>),
        out: (&mut Vec<u8>, &mut Vec<u8>),
    ) -> Result<u32> {
        ByHash::start_key(hash.get(), out.0);
        out.0.extend(key.as_bytes());
        out.1.extend(state);
        Ok(0)
    }
}

fn good_hash(key: &str) -> NonZeroU64 {
    let mut hasher = DefaultHasher::new();
    key.to_ascii_lowercase().hash(&mut hasher);
    NonZeroU64::MIN | hasher.finish()
}

/// Few values, whose slots lie at the very end of a table of any size, so that probes wrap around.
fn poor_hash(key: &str) -> NonZeroU64 {
    NonZeroU64::MIN | (u64::MAX - good_hash(key).get() % 8)
}

/// Folds `pairs` and checks the result. Gives how many were added to a state, and the states.
fn fold_and_check(
    pairs: Vec<(String, Vec<u8>)>,
    hash: fn(&str) -> NonZeroU64,
    has_zero: bool,
    options: CollectorOptions,
    workspace: &Workspace,
) -> (usize, u64) {
    let (adds, policy) = (Cell::new(0), model::ignoring_case());
    let collector = Collector::new(policy.clone(), options, workspace);
    let fold = Join { has_zero, adds: &adds };
    let mut collector = FoldingCollector::new(fold, collector, workspace).unwrap();
    let mut model = Vec::new();
    for (key, value) in pairs {
        model.push(([&hash(&key).get().to_be_bytes(), key.as_bytes()].concat(), value.clone()));
        collector.collect(hash(&key), key, value).unwrap();
    }
    let output = collector.finish().unwrap();
    let states = output.runs.iter().map(|run| run.records()).sum();

    model.sort_by(|a, b| a.0[..8].cmp(&b.0[..8]));
    let values = |group: Vec<Pair>| group.into_iter().map(|pair| pair.1).collect::<Vec<_>>();
    let mut groups = Groups::open(policy, fetch(&[output], 0), workspace).unwrap();
    for group in grouped::<ByHash>(model) {
        assert!(groups.next_group().unwrap());
        assert_eq!(groups.key(), group[0].0);
        assert_same(&values(read_all(&mut groups).unwrap()).concat(), &values(group).concat());
    }
    assert!(!groups.next_group().unwrap());
    (adds.get(), states)
}

fn numbered(keys: impl Iterator<Item = String>) -> Vec<(String, Vec<u8>)> {
    keys.zip(0u32..).map(|(key, number)| (key, number.to_be_bytes().into())).collect()
}

#[test]
fn folding_changes_no_result() {
    for_seeds(50, |rng| {
        in_any_workspace(rng, |rng, workspace| {
            let (hash, keys) = match rng.u8(..5) {
                0 => (poor_hash as fn(&str) -> _, pick(rng, [20, 300])),
                _ => (good_hash as _, pick(rng, [1, 50, 1000, 100_000])),
            };
            let count = pick(rng, [0, 63, 64, 65, 700, 2000]);
            let key = |_| format!("{}{}", pick(rng, ["k", "K"]), rng.u32(..keys));
            let pairs = numbered((0..count).map(key));
            fold_and_check(pairs, hash, rng.bool(), any_options(rng, 1), workspace);
        });
    });
}

#[test]
fn a_table_that_fits_gives_one_state_for_each_key() {
    let pairs = numbered((0..20_000).map(|n| format!("k{}", n % 9000)));
    let counts = in_workspace(64 << 20, 64 << 20, |workspace| {
        fold_and_check(pairs, good_hash, false, CollectorOptions::new(1), workspace)
    });
    assert_eq!(counts, (11_000, 9000));
}

#[test]
fn one_growing_state_is_flushed() {
    let pairs = (0..1000).map(|n| ("k".into(), vec![n as u8; 1000])).collect();
    let (_, states) = in_workspace(200 << 10, 64 << 20, |workspace| {
        fold_and_check(pairs, good_hash, false, CollectorOptions::new(1), workspace)
    });
    assert!((5..100).contains(&states), "{states} states");
}

#[test]
fn a_table_that_stops_folding_is_bypassed_for_a_while_unless_there_is_a_zero() {
    let adds = |has_zero| {
        let keys = (0..500).map(|n| format!("k{n}")).chain(vec!["hot".into(); 15_000]);
        in_workspace(64 << 10, 64 << 20, |workspace| {
            fold_and_check(numbered(keys), good_hash, has_zero, CollectorOptions::new(1), workspace)
                .0
        })
    };
    assert!((1000..10_000).contains(&adds(false)));
    assert!(adds(true) > 14_990);
}
