//! The bounded buffer that records are collected into while earlier ones are being spilled.
//!
//! Records grow up from one end and their index grows down from the other, so nobody tunes the
//! ratio. At the spill threshold both ends are sealed and handed to the spill thread, and
//! collection goes on in the gap between them:
//!
//! ```text
//! | sealed records | records ->      <- index | sealed index |
//! ```
//!
//! When the spill is done, what is in the gap moves out to the two ends, and the round starts
//! again. That copies at most the gap, and in return nothing ever wraps around: every key is
//! contiguous, and the index is one slice that can be sorted in place.

use std::ops::Range;
use std::sync::Arc;

use firesteel_base::{Pages, Result};

use super::sort::Entry;
use crate::ifile::Frame;

/// The bytes of index for each record.
pub(super) const ENTRY: usize = size_of::<Entry>();

/// The only way to a range of the buffer's bytes. No two parts of one buffer overlap.
#[derive(Default)]
struct Part {
    memory: Arc<Pages<Entry>>,
    range: Range<usize>,
}

impl Part {
    #[inline(always)]
    fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the range lies inside the memory, which the `Arc` keeps alive and which is only
        // reached through parts. No other part has these bytes, and `self` is borrowed mutably.
        unsafe {
            let start = self.memory.as_raw().cast::<u8>().add(self.range.start);
            std::slice::from_raw_parts_mut(start.as_ptr(), self.range.end - self.range.start)
        }
    }

    /// Gives away the first `len` bytes.
    fn take_front(&mut self, len: usize) -> Self {
        assert!(len <= self.range.len());
        self.range.start += len;
        Self { memory: self.memory.clone(), range: self.range.start - len..self.range.start }
    }

    /// Gives away the last `len` bytes.
    fn take_back(&mut self, len: usize) -> Self {
        assert!(len <= self.range.len());
        self.range.end -= len;
        Self { memory: self.memory.clone(), range: self.range.end..self.range.end + len }
    }

    /// Takes back the whole buffer, once every other part has been dropped.
    fn take_all(&mut self) {
        let memory = Arc::get_mut(&mut self.memory).expect("the sealed parts are gone");
        self.range = 0..size_of_val(&memory[..]);
    }
}

/// The part of the buffer that is being filled.
#[derive(Default)]
pub(super) struct SortBuffer {
    part: Part,
    record_bytes: usize,
    index_bytes: usize,
    capacity: usize,
}

impl SortBuffer {
    /// An entry has 32 bits for its record's offset.
    pub const LARGEST: usize = u32::MAX as usize;

    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// The bytes that records and index take.
    #[inline]
    pub fn used(&self) -> usize {
        self.record_bytes + self.index_bytes
    }

    /// The bytes that records and index can take until the buffer is next reclaimed.
    #[inline]
    pub fn open_size(&self) -> usize {
        self.part.range.len()
    }

    /// Adds a record, for which there must be room.
    #[inline(always)]
    pub fn push(&mut self, partition: u32, prefix: u64, frame: Frame, key: &[u8], value: &[u8]) {
        let bytes = self.part.bytes();
        let (records, index) = bytes.split_at_mut(bytes.len() - self.index_bytes - ENTRY);
        frame.write(key, value, &mut records[self.record_bytes..][..frame.total()]);
        let entry = Entry::new(partition, prefix, self.record_bytes as u32);
        index[..ENTRY].copy_from_slice(bytemuck::bytes_of(&entry));
        self.record_bytes += frame.total();
        self.index_bytes += ENTRY;
    }

    /// Hands over the records so far, and keeps the gap.
    pub fn seal(&mut self) -> Sealed {
        Sealed {
            records: self.part.take_front(std::mem::take(&mut self.record_bytes)),
            index: self.part.take_back(std::mem::take(&mut self.index_bytes)),
        }
    }

    /// Takes back the space of what was sealed, which must have been dropped.
    pub fn reclaim(&mut self) {
        let gap = self.part.range.clone();
        self.part.take_all();
        let bytes = self.part.bytes();
        bytes.copy_within(gap.start..gap.start + self.record_bytes, 0);
        bytes.copy_within(gap.end - self.index_bytes..gap.end, self.capacity - self.index_bytes);
    }

    /// Moves to a larger buffer.
    pub fn grow(&mut self, capacity: usize) -> Result<()> {
        let mut larger = Part { memory: Arc::new(Pages::zeroed(capacity / ENTRY)?), range: 0..0 };
        larger.take_all();
        let (old, new) = (self.part.bytes(), larger.bytes());
        self.capacity = new.len();
        new[..self.record_bytes].copy_from_slice(&old[..self.record_bytes]);
        new[self.capacity - self.index_bytes..]
            .copy_from_slice(&old[old.len() - self.index_bytes..]);
        self.part = larger;
        Ok(())
    }
}

/// Records that are ready to be sorted and spilled.
pub(super) struct Sealed {
    records: Part,
    index: Part,
}

impl Sealed {
    /// The records, and their index with the newest first.
    pub fn contents(&mut self) -> (&[u8], &mut [Entry]) {
        (self.records.bytes(), bytemuck::cast_slice_mut(self.index.bytes()))
    }
}
