//! Splits a text at a separator, 32 bytes at a time.

use wide::u8x16;

use super::Text;

const BLOCK: usize = 32;

/// Where each field of a text ends. After the last, it is not asked again.
#[derive(Default)]
pub(super) struct Ends {
    next_block: usize,
    /// A bit for each end in the block before that, until it has been given.
    found: u32,
}

impl Ends {
    #[inline(always)]
    pub fn next(&mut self, text: &Text, separator: u8) -> usize {
        while self.found == 0 {
            let start = self.next_block;
            let end_of_text = u32::MAX.unbounded_shl((text.len() - start).min(BLOCK) as u32);
            self.found = matches(text.window(start), separator)
                | matches(text.window(start + 16), separator) << 16
                | end_of_text;
            self.next_block += BLOCK;
        }
        let end = self.next_block - BLOCK + self.found.trailing_zeros() as usize;
        self.found &= self.found - 1;
        end
    }
}

#[inline(always)]
fn matches(window: u128, byte: u8) -> u32 {
    u8x16::from_array(window.to_le_bytes()).simd_eq(u8x16::splat(byte)).to_bitmask()
}
