//! Reads a slice of a run.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use firesteel_base::meter::{self, Phase};
use firesteel_base::{Error, Pages, Result, prefetch};

use super::{Bytes, CHECK_INTERVAL, Records, Slice};
use crate::ifile::{CHECKSUM_LEN, Frame};

/// The records of a [`Slice`], read in place from memory or through a buffer from disk.
///
/// It holds no file open between reads, so a merge of any width needs one descriptor.
pub struct RunCursor {
    /// The run's own memory, or a buffer that no one else has.
    bytes: Arc<Pages<u8>>,
    key: Range<usize>,
    /// Where the value ends and the next record starts.
    next: usize,
    /// Where the slice ends, or what has been read of it.
    end: usize,
    /// The merge codes each key against the one before it.
    previous_key: Range<usize>,
    /// The part of the slice that is still on disk.
    unread: Slice,
    read_size: usize,
}

impl RunCursor {
    pub(crate) const LARGEST_READ: usize = 256 << 10;
    pub(crate) const SMALLEST_READ: usize = CHECK_INTERVAL as usize;

    /// A cursor before the first record.
    pub fn new(slice: Slice) -> Self {
        Self::with_read_size(slice, Self::LARGEST_READ)
    }

    pub(crate) fn with_read_size(mut unread: Slice, read_size: usize) -> Self {
        let (bytes, next, end) = match &unread.run.bytes {
            Bytes::Disk { .. } | Bytes::Borrowed(_) | Bytes::Remote { .. } => {
                (Arc::default(), 0, 0)
            }
            Bytes::Memory(bytes) => {
                let Range { start, end } = unread.span;
                unread.span.start = end;
                (bytes.clone(), start as usize, end as usize)
            }
        };
        Self { bytes, key: next..next, next, end, previous_key: next..next, unread, read_size }
    }

    #[inline]
    pub(crate) fn key(&self) -> &[u8] {
        &self.bytes[self.key.clone()]
    }

    #[inline]
    pub(crate) fn previous_key(&self) -> &[u8] {
        &self.bytes[self.previous_key.clone()]
    }

    /// The offset in the run of the record after this one.
    pub(crate) fn next_offset(&self) -> u64 {
        self.unread.span.start - (self.end - self.next) as u64
    }

    /// Moves to the next record if all of it is at hand.
    #[inline(always)]
    fn advance_in_buffer(&mut self) -> bool {
        let rest = &self.bytes[self.next..self.end];
        let Some(frame) = Frame::parse(rest).filter(|frame| frame.total() <= rest.len()) else {
            return false;
        };
        // A merge reads more runs than the processor follows by itself.
        prefetch(rest.as_ptr().wrapping_add(256));
        prefetch(rest.as_ptr().wrapping_add(320));
        let key = self.next + frame.header;
        self.previous_key = std::mem::replace(&mut self.key, key..key + frame.key);
        self.next += frame.total();
        true
    }

    #[cold]
    fn advance_from_disk(&mut self) -> Result<bool> {
        while !self.unread.span.is_empty() {
            let rest = &self.bytes[self.next..self.end];
            let missing = Frame::parse(rest).map_or(0, |frame| frame.total() - rest.len());
            self.read(missing.max(self.read_size))?;
            if self.advance_in_buffer() {
                return Ok(true);
            }
        }
        debug_assert_eq!(self.next, self.end, "a slice ends between records");
        Ok(false)
    }

    /// Reads about `wanted` bytes, keeping the current key and what follows its record.
    fn read(&mut self, wanted: usize) -> Result<()> {
        let _fetching = meter::time(Phase::Fetch);
        let span = self.unread.span.clone();
        let checked = self.unread.checkable(span.start..span.end.min(span.start + wanted as u64));
        let kept = self.key.len() + self.end - self.next;
        let read_len = (checked.end - checked.start) as usize;

        if self.bytes.len() < kept + read_len {
            let mut larger = Pages::zeroed(kept + read_len + read_len.min(wanted) / 16)?;
            larger[..self.key.len()].copy_from_slice(self.key());
            larger[self.key.len()..kept].copy_from_slice(&self.bytes[self.next..self.end]);
            self.bytes = Arc::new(larger);
        } else {
            let bytes = Arc::get_mut(&mut self.bytes).expect("the buffer is not shared");
            bytes.copy_within(self.key.clone(), 0);
            bytes.copy_within(self.next..self.end, self.key.len());
        }
        (self.next, self.key) = (self.key.len(), 0..self.key.len());

        let bytes = Arc::get_mut(&mut self.bytes).expect("the buffer is not shared");
        self.unread.read_checked(checked.start, &mut bytes[kept..kept + read_len])?;
        // Only the first read starts early, and nothing is kept before it.
        self.next += (span.start - checked.start) as usize;
        self.unread.span.start = checked.end.min(span.end);
        self.end = kept + (self.unread.span.start - checked.start) as usize;
        Ok(())
    }
}

impl Records for RunCursor {
    #[inline(always)]
    fn advance(&mut self) -> Result<bool> {
        if self.advance_in_buffer() { Ok(true) } else { self.advance_from_disk() }
    }

    #[inline(always)]
    fn record(&self) -> (&[u8], &[u8]) {
        self.bytes[self.key.start..self.next].split_at(self.key.end - self.key.start)
    }
}

impl Slice {
    pub(super) fn segment(&self) -> Range<u64> {
        self.run.index.offsets[self.partition]..self.run.index.offsets[self.partition + 1]
    }

    /// Widens `span` to offsets at which the checksum is known.
    pub(super) fn checkable(&self, span: Range<u64>) -> Range<u64> {
        let segment = self.segment();
        let start = (span.start - span.start % CHECK_INTERVAL).max(segment.start);
        let end = span.end.next_multiple_of(CHECK_INTERVAL);
        start..if end + CHECKSUM_LEN as u64 >= segment.end { segment.end } else { end }
    }

    /// Fills `bytes` from a [`checkable`](Self::checkable) span that starts at `start`.
    fn read_checked(&self, start: u64, bytes: &mut [u8]) -> Result<()> {
        match &self.copied {
            Some(copied) => copied.read_at(bytes, start),
            None => self.run.read_at(bytes, start),
        }
        .map_err(|error| self.unreadable(&error))?;

        let (segment, end) = (self.segment(), start + bytes.len() as u64);
        let check_at = |offset| self.run.index.checks[self.run.index.check_number(offset)];
        let (body, expected) = match bytes.split_last_chunk() {
            Some((body, stored)) if end == segment.end => (body, u32::from_be_bytes(*stored)),
            _ => (&*bytes, check_at(end)),
        };
        let initial = if start == segment.start { 0 } else { check_at(start) };
        let mut checksum = crc32fast::Hasher::new_with_initial(initial);
        checksum.update(body);
        if checksum.finalize() != expected {
            return Err(self.unreadable(&io::Error::other("its checksum is wrong")));
        }
        Ok(())
    }

    pub(super) fn unreadable(&self, error: &io::Error) -> Error {
        let why = match error.kind() {
            io::ErrorKind::NotFound => "it is gone".into(),
            io::ErrorKind::UnexpectedEof => "it is cut short".into(),
            _ => error.to_string(),
        };
        let what = match &self.run.bytes {
            Bytes::Remote { machine, .. } => format!("fetch a block from {machine}"),
            _ => format!("read the scratch file {:?}", self.run.path().expect("it is on disk")),
        };
        Error::new(self.damage, format_args!("cannot {what}: {why}"))
    }
}
