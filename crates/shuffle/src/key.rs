//! How encoded keys are ordered, and when they are equal.

use std::cmp::Ordering;
use std::sync::Arc;

use firesteel_base::Result;
use serde::{Deserialize, Serialize};

/// What decides the order of the records in a partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Nothing: they stay as they came, and no sort is run.
    Arrival,
    /// [`KeyPolicy::prefix`] alone, which is a hash. Keys that share one may still differ.
    Hash,
    /// The bytes of [`KeyPolicy::ordered_bytes`].
    Bytes,
    /// [`KeyPolicy::prefix`], and then [`KeyPolicy::compare`].
    Custom,
}

/// A door's rules for its keys. They may call the user's code, and so may fail.
pub trait KeyPolicy: Clone + Send + 'static {
    /// Which of the methods below decide the order.
    const ORDER: Order;

    /// Whether whole keys are in the order of their bytes, which any process can then compare.
    const IS_BY_BYTES: bool = false;

    /// The part of `key` that is compared, where the encoding adds a header.
    #[inline]
    fn ordered_bytes<'k>(&self, key: &'k [u8]) -> &'k [u8] {
        key
    }

    /// A number that is smaller only for a key that comes earlier.
    #[inline]
    fn prefix(&self, _key: &[u8]) -> Result<u64> {
        Ok(0)
    }

    /// The order of two keys.
    #[inline]
    fn compare(&self, a: &[u8], b: &[u8]) -> Result<Ordering> {
        Ok(self.ordered_bytes(a).cmp(self.ordered_bytes(b)))
    }

    /// Whether two keys whose bytes differ still belong to one group.
    #[inline]
    fn equal(&self, a: &[u8], b: &[u8]) -> Result<bool> {
        Ok(self.compare(a, b)?.is_eq())
    }
}

/// For a shuffle that only moves records.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Unordered;

impl KeyPolicy for Unordered {
    const ORDER: Order = Order::Arrival;
}

/// For keys that sort as their bytes do.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ByBytes;

impl KeyPolicy for ByBytes {
    const ORDER: Order = Order::Bytes;
    const IS_BY_BYTES: bool = true;
}

/// For keys that have equality but need no order. Each starts with its hash, which brings equal
/// keys together however they are encoded.
#[derive(Clone)]
pub struct ByHash(Arc<Equality>);

type Equality = dyn Fn(&[u8], &[u8]) -> Result<bool> + Send + Sync;

impl ByHash {
    /// `equal` is asked only about keys with the same hash and different bytes.
    pub fn new(equal: impl Fn(&[u8], &[u8]) -> Result<bool> + Send + Sync + 'static) -> Self {
        Self(Arc::new(equal))
    }

    /// Starts a key. The door appends its own encoding.
    #[inline]
    pub fn start_key(hash: u64, key: &mut Vec<u8>) {
        key.extend_from_slice(&hash.to_be_bytes());
    }

    /// The door's encoding in `key`.
    #[inline]
    pub fn without_hash(key: &[u8]) -> &[u8] {
        &key[8..]
    }
}

impl KeyPolicy for ByHash {
    const ORDER: Order = Order::Hash;

    #[inline]
    fn prefix(&self, key: &[u8]) -> Result<u64> {
        Ok(u64::from_be_bytes(*key.first_chunk().expect("a key starts with its hash")))
    }

    fn equal(&self, a: &[u8], b: &[u8]) -> Result<bool> {
        (self.0)(Self::without_hash(a), Self::without_hash(b))
    }
}

/// Seven bytes of a key as a number that compares as they do.
///
/// The lowest byte counts the bytes that are present, so that `a` comes before `a\0`, and is 8 if
/// more follow. Two keys with an equal last column are therefore equal.
pub(crate) mod column {
    pub const WIDTH: usize = 7;
    const MORE: u64 = 8;

    /// The column that starts `depth` bytes into `key`.
    #[inline(always)]
    pub fn at(key: &[u8], depth: usize) -> u64 {
        let rest = &key[depth..];
        if let Some(eight) = rest.first_chunk() {
            return u64::from_be_bytes(*eight) & !0xff | MORE;
        }
        let last_bytes = match key.last_chunk() {
            Some(eight) => u64::from_be_bytes(*eight),
            None => rest.iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte)),
        };
        last_bytes.unbounded_shl(64 - 8 * rest.len() as u32) | rest.len() as u64
    }

    #[inline(always)]
    pub fn is_last(column: u64) -> bool {
        column & 0xff != MORE
    }
}

/// How many bytes `a` and `b` share at their start.
#[inline]
pub(crate) fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    let mut shared = 0;
    for (a, b) in a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0) {
        let difference = u64::from_le_bytes(*a) ^ u64::from_le_bytes(*b);
        if difference != 0 {
            return shared + difference.trailing_zeros() as usize / 8;
        }
        shared += 8;
    }
    shared + a[shared..].iter().zip(&b[shared..]).take_while(|(a, b)| a == b).count()
}
