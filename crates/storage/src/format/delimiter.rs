//! Finding where records of text end, a batch at a time.

use memchr::memmem::Finder;
use wide::u8x16;

/// How many bytes one search covers.
const BATCH: usize = 8 << 10;
const BLOCK: usize = 64;
/// How many ends are stored without checking that there are any.
const UNROLL: usize = 4;

/// For each delimiter that a search found, the index just past it.
pub struct Ends {
    slots: Box<[u32; BATCH + BLOCK]>,
    len: usize,
}

impl Ends {
    pub fn new() -> Self {
        Self { slots: Box::new([0; BATCH + BLOCK]), len: 0 }
    }

    #[inline]
    pub fn as_slice(&self) -> &[u32] {
        &self.slots[..self.len]
    }

    pub fn push(&mut self, end: usize) {
        self.slots[self.len] = end as u32;
        self.len += 1;
    }

    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }
}

/// What ends a record.
pub enum Delimiter {
    /// LF, CRLF or CR.
    Newline,
    /// These bytes, matched from left to right.
    Bytes {
        finder: Box<Finder<'static>>,
        /// Whether two occurrences can share bytes, as those of `aa` do in `aaa`.
        overlaps: bool,
    },
}

impl Delimiter {
    pub fn new(bytes: Option<&[u8]>) -> Self {
        bytes.map_or(Self::Newline, |bytes| Self::Bytes {
            finder: Box::new(Finder::new(bytes).into_owned()),
            overlaps: (1..bytes.len()).any(|len| bytes.ends_with(&bytes[..len])),
        })
    }

    /// The length, without the CR of a CRLF.
    pub fn len(&self) -> usize {
        match self {
            Self::Newline => 1,
            Self::Bytes { finder, .. } => finder.needle().len(),
        }
    }

    /// How many bytes, up to the end of an occurrence, [`Self::is_certain`] needs.
    pub fn context(&self) -> usize {
        match self {
            Self::Bytes { overlaps: true, .. } => 2 * self.len() - 1,
            _ => self.len(),
        }
    }

    /// Whether the occurrence at the end of `context` is found wherever the search began: that is,
    /// no earlier one overlaps it.
    pub fn is_certain(&self, context: &[u8]) -> bool {
        match self {
            Self::Newline => true,
            Self::Bytes { finder, .. } => finder.find(&context[..context.len() - 1]).is_none(),
        }
    }

    /// Replaces `ends` with those near the start of `bytes`, and says where to search on from.
    /// That is 0 when nothing can be decided without more bytes.
    pub fn search(&self, bytes: &[u8], is_last: bool, ends: &mut Ends) -> usize {
        ends.len = 0;
        match self {
            Self::Newline => {
                let may_get_lf = !is_last && bytes.last() == Some(&b'\r');
                let len = BATCH.min(bytes.len() - usize::from(may_get_lf));
                ends.len = match memchr::memchr(b'\r', &bytes[..len]) {
                    None => find_newlines::<false>(bytes, len, &mut ends.slots),
                    Some(_) => find_newlines::<true>(bytes, len, &mut ends.slots),
                };
                len
            }
            Self::Bytes { finder, .. } => {
                let partial = self.len() - 1;
                let bytes = &bytes[..bytes.len().min(BATCH + partial)];
                finder.find_iter(bytes).for_each(|start| ends.push(start + self.len()));
                let last_end = ends.as_slice().last().map_or(0, |&end| end as usize);
                last_end.max(bytes.len().saturating_sub(partial))
            }
        }
    }
}

/// Stores the ends of the lines in `bytes[..len]`, and counts them.
///
/// A call to `memchr` for each line would cost more than short lines do. Here each block becomes a
/// bit mask, and its bits become indexes in a loop that seldom depends on how many there are.
fn find_newlines<const HAS_CR: bool>(
    bytes: &[u8],
    len: usize,
    slots: &mut [u32; BATCH + BLOCK],
) -> usize {
    let mut count = 0;
    let mut add = |block: &[u8; BLOCK], start: usize, len: usize| {
        let mut mask = positions(block, b'\n');
        if HAS_CR {
            let lf_follows = u64::from(bytes.get(start + len) == Some(&b'\n')) << (len - 1);
            mask |= positions(block, b'\r') & !(mask >> 1 | lf_follows);
        }
        loop {
            for slot in &mut slots[count..count + UNROLL] {
                *slot = start as u32 + 1 + mask.trailing_zeros();
                count += usize::from(mask != 0);
                mask &= mask.wrapping_sub(1);
            }
            if mask == 0 {
                break;
            }
        }
    };
    let (blocks, tail) = bytes[..len].as_chunks::<BLOCK>();
    for (index, block) in blocks.iter().enumerate() {
        add(block, index * BLOCK, BLOCK);
    }
    if !tail.is_empty() {
        let mut padded = [0; BLOCK];
        padded[..tail.len()].copy_from_slice(tail);
        add(&padded, len - tail.len(), tail.len());
    }
    count
}

/// A bit for each byte of `block` that is `byte`.
#[inline(always)]
fn positions(block: &[u8; BLOCK], byte: u8) -> u64 {
    block.as_chunks::<16>().0.iter().enumerate().fold(0, |mask, (index, &lanes)| {
        mask | u64::from(u8x16::from_array(lanes).simd_eq(u8x16::splat(byte)).to_bitmask())
            << (16 * index)
    })
}
