//! The rows of the sort benchmark, each made from one 128-bit random number.
//!
//! ```text
//! | its top 10 bytes | 00 11 | the row's number, 32 hex digits | 88 99 aa bb |
//! | each of its last 12 hex digits, four times | cc dd ee ff |
//! ```

pub const ROW_LEN: usize = 100;
pub const KEY_LEN: usize = 10;

/// What a row adds to the checksum of a data set.
#[inline]
pub fn checksum(row: &[u8]) -> u128 {
    crc32fast::hash(row).into()
}

/// `x -> x * times + plus`, modulo 2^128.
#[derive(Clone, Copy)]
struct Step {
    times: u128,
    plus: u128,
}

/// From the random number of one row to that of the next.
const NEXT: Step = Step {
    times: 0x2360ed05_1fc65da4_4385df64_9fccf645,
    plus: 0x4a696d47_72617952_49502020_20202001,
};

impl Step {
    fn apply(self, x: u128) -> u128 {
        x.wrapping_mul(self.times).wrapping_add(self.plus)
    }

    /// Applies the step `count` times, by repeated squaring.
    fn repeat(mut self, mut count: u64, mut x: u128) -> u128 {
        while count > 0 {
            if count % 2 == 1 {
                x = self.apply(x);
            }
            self = Self { times: self.times.wrapping_mul(self.times), plus: self.apply(self.plus) };
            count /= 2;
        }
        x
    }
}

/// Makes any row, and is quickest for the one that follows the last.
#[derive(Default)]
pub struct Generator {
    next: u64,
    /// The random number of the row before `next`.
    random: u128,
}

impl Generator {
    #[inline]
    pub fn row(&mut self, number: u64) -> [u8; ROW_LEN] {
        let before = if number == self.next { self.random } else { NEXT.repeat(number, 0) };
        *self = Self { next: number + 1, random: NEXT.apply(before) };

        let mut row = [b'0'; ROW_LEN];
        row[..KEY_LEN].copy_from_slice(&self.random.to_be_bytes()[..KEY_LEN]);
        row[10..12].copy_from_slice(b"\x00\x11");
        row[28..44].copy_from_slice(&hex(number));
        row[44..48].copy_from_slice(b"\x88\x99\xaa\xbb");
        let filler = row[48..96].as_chunks_mut().0;
        for (four, &digit) in filler.iter_mut().zip(&hex(self.random as u64)[4..]) {
            *four = [digit; 4];
        }
        row[96..].copy_from_slice(b"\xcc\xdd\xee\xff");
        row
    }
}

#[inline]
fn hex(number: u64) -> [u8; 16] {
    std::array::from_fn(|at| b"0123456789ABCDEF"[(number >> (60 - 4 * at)) as usize % 16])
}
