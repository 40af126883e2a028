//! The hash that places keys. It has no random seed, so every process and every run agrees on it.

use std::hash::{Hash, Hasher};
use std::num::NonZeroU64;

use xxhash_rust::xxh3::xxh3_64_with_seed;

// The first digits of pi's fraction: any well-mixed numbers would do.
const SEEDS: [u64; 3] = [0x243f_6a88_85a3_08d3, 0x1319_8a2e_0370_7345, 0xa409_3822_299f_31d1];

/// The hash of a key. Its lowest bit is always set.
#[inline(always)]
pub fn of(key: &impl Hash) -> NonZeroU64 {
    let mut hasher = Stable(SEEDS[0]);
    key.hash(&mut hasher);
    NonZeroU64::MIN | hasher.finish()
}

/// The partition for a hash, by its highest bits.
#[inline(always)]
pub fn partition(hash: NonZeroU64, partitions: u32) -> u32 {
    ((u128::from(hash.get()) * u128::from(partitions)) >> 64) as u32
}

#[inline(always)]
fn folded_product(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    product as u64 ^ (product >> 64) as u64
}

struct Stable(u64);

macro_rules! write_as_u64 {
    ($($method:ident($type:ty)),*) => {$(
        #[inline(always)]
        fn $method(&mut self, number: $type) {
            self.write_u64(number as u64);
        }
    )*};
}

impl Hasher for Stable {
    write_as_u64!(write_u8(u8), write_u16(u16), write_u32(u32), write_usize(usize));

    #[inline(always)]
    fn write_u64(&mut self, number: u64) {
        self.write_u128(number.into());
    }

    #[inline(always)]
    fn write_u128(&mut self, number: u128) {
        self.0 = folded_product(self.0 ^ number as u64, SEEDS[1] ^ (number >> 64) as u64);
    }

    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0 = xxh3_64_with_seed(bytes, self.0);
    }

    #[inline(always)]
    fn finish(&self) -> u64 {
        folded_product(self.0, SEEDS[2])
    }
}
