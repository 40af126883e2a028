//! Awkward records, a policy of each order, and what a plain sort makes of them.

use std::cmp::Ordering;

use fastrand::Rng;
use firesteel_base::Result;
use firesteel_shuffle::{ByBytes, ByHash, KeyPolicy, Order, Unordered};

use crate::pick;

pub type Pair = (Vec<u8>, Vec<u8>);

pub struct Record {
    pub partition: u32,
    pub key: Vec<u8>,
    pub value: Vec<u8>,
}

/// A policy, and the same rules in the plainest terms.
pub trait Model: KeyPolicy {
    /// The encoded key for `text`.
    fn key(text: Vec<u8>) -> Vec<u8> {
        text
    }

    /// What records are sorted by.
    fn rank(key: &[u8]) -> Vec<u8>;

    /// What the keys of one group have in common.
    fn identity(key: &[u8]) -> Vec<u8> {
        Self::rank(key)
    }
}

impl Model for Unordered {
    fn rank(_: &[u8]) -> Vec<u8> {
        Vec::new()
    }
}

impl Model for ByBytes {
    fn rank(key: &[u8]) -> Vec<u8> {
        key.into()
    }
}

/// Ordered by bytes, after a header that differs between equal keys.
#[derive(Clone)]
pub struct AfterHeader;

impl KeyPolicy for AfterHeader {
    const ORDER: Order = Order::Bytes;

    fn ordered_bytes<'k>(&self, key: &'k [u8]) -> &'k [u8] {
        key.get(1..).unwrap_or_default()
    }
}

impl Model for AfterHeader {
    fn rank(key: &[u8]) -> Vec<u8> {
        key.iter().skip(1).copied().collect()
    }
}

/// Ordered by length and then from the last byte back, without regard to case.
#[derive(Clone)]
pub struct Rhyming;

impl KeyPolicy for Rhyming {
    const ORDER: Order = Order::Custom;

    fn prefix(&self, key: &[u8]) -> Result<u64> {
        Ok(key.len() as u64 / 4)
    }

    fn compare(&self, a: &[u8], b: &[u8]) -> Result<Ordering> {
        let [from_a, from_b] = [a, b].map(|key| key.iter().rev().map(u8::to_ascii_lowercase));
        Ok(a.len().cmp(&b.len()).then_with(|| from_a.cmp(from_b)))
    }
}

impl Model for Rhyming {
    fn rank(key: &[u8]) -> Vec<u8> {
        let backwards = key.iter().rev().map(u8::to_ascii_lowercase);
        key.len().to_be_bytes().into_iter().chain(backwards).collect()
    }
}

pub fn ignoring_case() -> ByHash {
    ByHash::new(|a, b| Ok(a.eq_ignore_ascii_case(b)))
}

/// For [`ignoring_case`], with a hash so poor that most keys collide.
impl Model for ByHash {
    fn key(text: Vec<u8>) -> Vec<u8> {
        let mut key = Vec::new();
        ByHash::start_key((text.len() as u64 % 16).wrapping_mul(u64::MAX / 15), &mut key);
        [key, text].concat()
    }

    fn rank(key: &[u8]) -> Vec<u8> {
        key[..8].into()
    }

    fn identity(key: &[u8]) -> Vec<u8> {
        key.to_ascii_lowercase()
    }
}

/// Keys that grow out of one another, so that they repeat, start each other, and part at every
/// depth. A value starts with its record's number.
pub fn any_records<M: Model>(rng: &mut Rng, partitions: u32) -> Vec<Record> {
    let alphabet = pick(rng, [&b"\0"[..], b"\0\xff", b"aA\0\x07\x08", b"abAB\x7f\x80\xfe\xff"]);
    let letters = |rng: &mut Rng, len| (0..len).map(|_| *pick(rng, alphabet)).collect::<Vec<_>>();
    let stem = pick(rng, [0, 0, 6, 7, 8, 14, 50, 125]);
    let mut texts = vec![letters(rng, stem)];
    let mut record = |number: u32, rng: &mut Rng| {
        let mut text = pick(rng, &texts).clone();
        if rng.u8(..3) > 0 {
            let (cut, added) = (pick(rng, [0, 0, 1, 2, 7, 9, 200]), pick(rng, [0, 1, 1, 3, 7, 8]));
            text.truncate(text.len().saturating_sub(cut));
            text.extend(letters(rng, added));
            texts.push(text.clone());
        }
        let mut value = number.to_be_bytes().to_vec();
        match rng.u32(..400) {
            0 => text.resize(pick(rng, [128, 5000, 20_000]), alphabet[0]),
            1 => value.resize(pick(rng, [20_000, 40_000, 300_000]), 0xff),
            2..40 => value.resize(rng.usize(120..300), 0xff),
            _ => {}
        }
        Record { partition: rng.u32(..partitions), key: M::key(text), value }
    };
    (0..pick(rng, [0, 1, 30, 300, 300, 1200])).map(|number| record(number, rng)).collect()
}

pub fn sorted<M: Model>(records: &[Record], partition: u32) -> Vec<Pair> {
    let own = records.iter().filter(|record| record.partition == partition);
    let mut pairs: Vec<Pair> = own.map(|r| (r.key.clone(), r.value.clone())).collect();
    pairs.sort_by_cached_key(|(key, _)| M::rank(key));
    pairs
}

/// The groups of `pairs`, in the order of their first records.
pub fn grouped<M: Model>(pairs: Vec<Pair>) -> Vec<Vec<Pair>> {
    let (mut places, mut groups) = (std::collections::HashMap::new(), Vec::<Vec<Pair>>::new());
    for pair in pairs {
        let place = *places.entry(M::identity(&pair.0)).or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push(pair);
    }
    groups
}
