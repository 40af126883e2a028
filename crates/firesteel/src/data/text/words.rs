//! Splits a text at white space, 64 bytes at a time.

use wide::u8x16;

use super::{Text, buffer};

/// The words of a text. See [`Text::words`].
pub struct Words {
    padded: Box<[u8]>,
    len: usize,
    /// Where the block starts that `edges` describes.
    block: usize,
    /// Where the next block starts. That is never inside a word.
    next_block: usize,
    /// A bit at the start of each word that is yet to be given, and one just past its end.
    edges: u64,
}

/// Space, and tab to carriage return, as in C's `isspace`.
pub(super) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

impl Words {
    #[inline(always)]
    pub(super) fn of(text: Text) -> Self {
        Self { len: text.len(), padded: text.into_buffer(), block: 0, next_block: 0, edges: 0 }
    }

    /// A bit for each of the 64 bytes from `start` on that is part of a word.
    #[inline(always)]
    fn word_bytes(&self, start: usize) -> u64 {
        let mut spaces = 0;
        for lane in 0..4 {
            let bytes = self.padded[self.len.min(start + 16 * lane)..].first_chunk();
            let bytes = u8x16::from_array(*bytes.expect("the text is padded"));
            let control = bytes - u8x16::splat(b'\t');
            let is_control = control.min(u8x16::splat(b'\r' - b'\t')).simd_eq(control);
            let is_space = is_control | bytes.simd_eq(u8x16::splat(b' '));
            spaces |= u64::from(is_space.to_bitmask()) << (16 * lane);
        }
        !spaces & u64::MAX >> 64usize.saturating_sub(self.len - start)
    }

    #[cold]
    fn long_word(&mut self) -> Text {
        let rest = &self.padded[self.block..self.len];
        let len = rest.iter().position(|&byte| is_space(byte)).unwrap_or(rest.len());
        self.next_block = self.block + len;
        Text::new(&rest[..len])
    }
}

impl Iterator for Words {
    type Item = Text;

    #[inline(always)]
    fn next(&mut self) -> Option<Text> {
        while self.edges == 0 {
            if self.next_block >= self.len {
                return None;
            }
            self.block = self.next_block;
            let word_bytes = self.word_bytes(self.block);
            if word_bytes == u64::MAX {
                return Some(self.long_word());
            }
            // A word that reaches the end of the block starts the next one.
            let unfinished = word_bytes.leading_ones();
            let finished = word_bytes & u64::MAX >> unfinished;
            self.edges = finished ^ finished << 1;
            self.next_block += 64 - unfinished as usize;
        }
        let start = self.edges.trailing_zeros() as usize;
        self.edges &= self.edges - 1;
        let end = self.edges.trailing_zeros() as usize;
        self.edges &= self.edges - 1;
        Some(Text::from_padded(&self.padded[self.block + start..], end - start))
    }
}

impl Drop for Words {
    #[inline]
    fn drop(&mut self) {
        buffer::recycle(std::mem::take(&mut self.padded));
    }
}
