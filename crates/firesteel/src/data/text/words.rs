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

impl Words {
    #[inline(always)]
    pub(super) fn of(text: Text) -> Self {
        Self { len: text.len(), padded: text.into_buffer(), block: 0, next_block: 0, edges: 0 }
    }
}

/// A bit for each of the 64 bytes from `start` on that is part of a word.
///
/// This and [`word_len`] are kept out of line, and take no `&Words`, so that `next` is small enough
/// to be inlined through the user's adapters, with its state in registers.
#[inline(never)]
fn word_bytes(padded: &[u8], len: usize, start: usize) -> u64 {
    let mut spaces = 0;
    for lane in 0..4 {
        let bytes = padded[len.min(start + 16 * lane)..].first_chunk();
        let bytes = u8x16::from_array(*bytes.expect("the text is padded"));
        let control = bytes - u8x16::splat(b'\t');
        let is_control = control.min(u8x16::splat(b'\r' - b'\t')).simd_eq(control);
        let is_space = is_control | bytes.simd_eq(u8x16::splat(b' '));
        spaces |= u64::from(is_space.to_bitmask()) << (16 * lane);
    }
    !spaces & u64::MAX >> 64usize.saturating_sub(len - start)
}

/// The length of a word that fills a block.
#[cold]
#[inline(never)]
fn word_len(padded: &[u8], len: usize, start: usize) -> usize {
    let mut end = start;
    while end < len {
        let more = word_bytes(padded, len, end).trailing_ones() as usize;
        end += more;
        if more < 64 {
            break;
        }
    }
    end - start
}

impl Iterator for Words {
    type Item = Text;

    #[inline(always)]
    fn next(&mut self) -> Option<Text> {
        let (start, len) = loop {
            if self.edges != 0 {
                let start = self.edges.trailing_zeros() as usize;
                self.edges &= self.edges - 1;
                let end = self.edges.trailing_zeros() as usize;
                self.edges &= self.edges - 1;
                break (start, end - start);
            }
            if self.next_block >= self.len {
                return None;
            }
            self.block = self.next_block;
            let word_bytes = word_bytes(&self.padded, self.len, self.block);
            if word_bytes == u64::MAX {
                self.next_block += word_len(&self.padded, self.len, self.block);
                break (0, self.next_block - self.block);
            }
            // A word that reaches the end of the block starts the next one.
            let unfinished = word_bytes.leading_ones();
            let finished = word_bytes & u64::MAX >> unfinished;
            self.edges = finished ^ finished << 1;
            self.next_block += 64 - unfinished as usize;
        };
        Some(Text::from_padded(&self.padded[self.block + start..], len))
    }
}

impl Drop for Words {
    #[inline]
    fn drop(&mut self) {
        buffer::recycle(std::mem::take(&mut self.padded));
    }
}
