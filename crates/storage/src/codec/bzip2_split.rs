//! Reading bzip2 from the middle of a file.
//!
//! ```text
//! member = "BZh" level, { BLOCK, 32-bit CRC, coded data }, END, 32-bit CRC, padding to a byte
//! ```
//!
//! `BLOCK` and `END` are 48-bit markers at any bit offset. Blocks do not depend on each other, so
//! each is shifted onto a byte boundary and given to the library as a stream of its own.
//!
//! A marker can also occur by chance inside a block. So a block ends at the first marker at which
//! the library has a whole block, and a split starts at the first marker whose block decodes. That
//! never hides damage: from its first block on, a reader insists on an unbroken chain, and it
//! follows that chain into the first block of the next split.

use std::io::{self, Cursor, Read};
use std::ops::Range;

use bzip2::Decompress;

const BLOCK: u64 = 0x3141_5926_5359;
const END: u64 = 0x1772_4538_5090;
const MARKER_BITS: u64 = 48;
const CRC_BITS: u64 = 32;
/// More than 900,000 symbols of 20 bits and their tables.
const MAX_BLOCK_BITS: u64 = 8 * (3 << 20);
const READ_SIZE: u64 = 64 << 10;

/// What comes next, and at which bit of the file.
#[derive(Clone, Copy)]
enum Next {
    /// The split's first block, somewhere from here on.
    Search(u64),
    Member(u64),
    Marker(u64),
}

/// Decodes from the first block that starts in a byte range to the end of the file.
pub struct Bzip2Split<R> {
    bits: Bits<R>,
    next: Next,
    end_bit: u64,
    /// The CRC of the member so far, if this reader saw its start.
    member_crc: Option<u32>,
    block: Cursor<Vec<u8>>,
    decoded: u64,
    own_len: Option<u64>,
}

impl<R: Read> Bzip2Split<R> {
    /// `input` is at the start of `range`.
    pub fn new(input: R, range: Range<u64>) -> Self {
        Self {
            bits: Bits { input, buffer: Vec::new(), base: range.start },
            next: if range.start == 0 { Next::Member(0) } else { Next::Search(8 * range.start) },
            end_bit: 8 * range.end,
            member_crc: None,
            block: Cursor::default(),
            decoded: 0,
            own_len: None,
        }
    }

    /// How many decoded bytes the blocks that start in the range hold. It is known before any
    /// other byte is read.
    pub fn own_len(&self) -> Option<u64> {
        self.own_len
    }

    /// Takes one step through the file, which may fill `block`. Gives false at the end.
    fn advance(&mut self) -> io::Result<bool> {
        let (Next::Search(at) | Next::Member(at) | Next::Marker(at)) = self.next;
        self.bits.forget_before(at);
        self.next = match self.next {
            Next::Search(_) if at >= self.end_bit => return Ok(false),
            Next::Search(_) => {
                let until = self.end_bit.min(at + 8 * READ_SIZE);
                match self.bits.find_marker(at..until)? {
                    Some(found) => {
                        self.decode(found)?.map_or(Next::Search(found + 1), Next::Marker)
                    }
                    None => Next::Search(until),
                }
            }
            Next::Member(_) if self.bits.get(at, 8)?.is_none() => return Ok(false),
            Next::Member(_) => match self.bits.get(at, 32)?.map(u64::to_be_bytes) {
                Some([.., b'B', b'Z', b'h', b'1'..=b'9']) => {
                    self.member_crc = Some(0);
                    Next::Marker(at + 32)
                }
                _ => return Err(malformed("header", at)),
            },
            Next::Marker(_) => self.follow_marker(at)?.ok_or_else(|| malformed("block", at))?,
        };
        Ok(true)
    }

    fn follow_marker(&mut self, at: u64) -> io::Result<Option<Next>> {
        let Some(crc) = self.bits.get(at + MARKER_BITS, CRC_BITS)? else { return Ok(None) };
        let crc = crc as u32;
        if self.bits.get(at, MARKER_BITS)? == Some(END) {
            let next = Next::Member((at + MARKER_BITS + CRC_BITS).next_multiple_of(8));
            return Ok(self.member_crc.is_none_or(|ours| ours == crc).then_some(next));
        }
        if at >= self.end_bit {
            self.own_len.get_or_insert(self.decoded);
        }
        self.member_crc = self.member_crc.map(|so_far| so_far.rotate_left(1) ^ crc);
        Ok(self.decode(at)?.map(Next::Marker))
    }

    /// Decodes the block at bit `start` and says where it ends, unless there is no sound one.
    fn decode(&mut self, start: u64) -> io::Result<Option<u64>> {
        let mut decoded = std::mem::take(&mut self.block).into_inner();
        decoded.clear();
        let (mut stream, mut coded) = (Decompress::new(false), b"BZh9".to_vec());
        let (mut end, mut fed) = (start, start);
        while decoded.is_empty() {
            let Some(marker) = self.bits.find_marker(end + 1..start + MAX_BLOCK_BITS)? else {
                return Ok(None);
            };
            end = marker;
            let len = end.saturating_sub(fed).div_ceil(8);
            coded.extend(self.bits.shifted(fed, len as usize));
            fed += 8 * len;
            if !feed(&mut stream, &coded, &mut decoded) {
                return Ok(None);
            }
            coded.clear();
        }
        self.decoded += decoded.len() as u64;
        self.block = Cursor::new(decoded);
        Ok(Some(end))
    }
}

/// Decodes as much as `coded` allows. Gives false unless that is part or all of a sound block.
fn feed(stream: &mut Decompress, mut coded: &[u8], decoded: &mut Vec<u8>) -> bool {
    loop {
        decoded.reserve(READ_SIZE as usize);
        let before = stream.total_in();
        if stream.decompress_vec(coded, decoded) != Ok(bzip2::Status::Ok) {
            return false;
        }
        coded = &coded[(stream.total_in() - before) as usize..];
        if coded.is_empty() && decoded.len() < decoded.capacity() {
            return true;
        }
    }
}

fn malformed(what: &str, bit: u64) -> io::Error {
    io::Error::other(format!("no sound {what} at offset {}", bit / 8))
}

impl<R: Read> Read for Bzip2Split<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let len = self.block.read(buffer)?;
            if len > 0 || buffer.is_empty() || !self.advance()? {
                return Ok(len);
            }
        }
    }
}

/// A file as bits, most significant first.
struct Bits<R> {
    input: R,
    buffer: Vec<u8>,
    /// The offset in bytes of the start of `buffer`.
    base: u64,
}

impl<R: Read> Bits<R> {
    fn index(&self, bit: u64) -> usize {
        (bit / 8 - self.base) as usize
    }

    fn forget_before(&mut self, bit: u64) {
        let unused = self.index(bit).min(self.buffer.len());
        if unused >= self.buffer.len() / 2 {
            self.buffer.drain(..unused);
            self.base += unused as u64;
        }
    }

    /// The bytes from the one that holds `bit`: at least 8, unless the file ends first.
    fn bytes_from(&mut self, bit: u64) -> io::Result<&[u8]> {
        let index = self.index(bit);
        while self.buffer.len() < index + 8
            && (&mut self.input).take(READ_SIZE).read_to_end(&mut self.buffer)? > 0
        {}
        Ok(self.buffer.get(index..).unwrap_or_default())
    }

    /// The `count` bits at `bit`, of which there are at most 56, or `None` if the file ends first.
    fn get(&mut self, bit: u64, count: u64) -> io::Result<Option<u64>> {
        let end = bit % 8 + count;
        Ok(self.bytes_from(bit)?.get(..end.div_ceil(8) as usize).map(|bytes| {
            let word = bytes.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
            word >> (end.next_multiple_of(8) - end) & ((1 << count) - 1)
        }))
    }

    /// The first bit in `range` at which a marker starts.
    fn find_marker(&mut self, range: Range<u64>) -> io::Result<Option<u64>> {
        let mut at = range.start - range.start % 8;
        // A CRC follows each marker, so none starts in the last 7 bytes of a file.
        while at < range.end && self.bytes_from(at)?.len() >= 8 {
            for &bytes in self.buffer[self.index(at)..].array_windows() {
                let word = u64::from_be_bytes(bytes);
                for shift in 0..8 {
                    if matches!(word << shift >> 16, BLOCK | END) && at + shift >= range.start {
                        return Ok(Some(at + shift).filter(|found| range.contains(found)));
                    }
                }
                at += 8;
            }
        }
        Ok(None)
    }

    /// `len` bytes from `bit` on, which end before the end of a marker that has been found.
    fn shifted(&self, bit: u64, len: usize) -> impl Iterator<Item = u8> {
        let pairs = self.buffer[self.index(bit)..][..=len].array_windows();
        pairs.map(move |&pair| (u16::from_be_bytes(pair) >> (8 - bit % 8)) as u8)
    }
}
