//! Records that all have one length.

use firesteel_base::{Error, Result};

use super::too_long;
use crate::Split;
use crate::input::window::Window;

/// Reads the records that start in a split. The first split of a compressed file has them all.
pub struct FixedReader {
    window: Window,
    record_len: usize,
    end: u64,
}

impl FixedReader {
    /// Opens `split` for records of `record_len` bytes, which may be at most `max_len`.
    pub fn open(split: &Split, record_len: usize, max_len: usize) -> Result<Self> {
        if record_len == 0 {
            return Err(Error::invalid("the record length must be at least 1"));
        }
        if record_len > max_len {
            return Err(too_long(&split.file, "record", 0, max_len));
        }
        let (start, end) = match split.file.codec() {
            None => (split.start.next_multiple_of(record_len as u64), split.end()),
            Some(_) => (0, if split.start == 0 { u64::MAX } else { 0 }),
        };
        let len = split.file.len.saturating_sub(start);
        let window = Window::open(&Split::new(split.file.clone(), start, len), 0)?;
        Ok(Self { window, record_len, end })
    }

    /// The next record and its offset, or `None` at the end of the split. A file that ends inside
    /// a record is an error.
    #[inline]
    pub fn next_record(&mut self) -> Result<Option<(u64, &[u8])>> {
        let offset = self.window.offset();
        if offset >= self.end || !self.window.fill_to(self.record_len)? {
            return self.check_end().map(|()| None);
        }
        Ok(Some((offset, self.window.take(self.record_len))))
    }

    /// The offset at which the next record starts.
    pub fn offset(&self) -> u64 {
        self.window.offset()
    }

    #[cold]
    fn check_end(&self) -> Result<()> {
        let (offset, len) = (self.window.offset(), self.window.rest().len());
        if offset < self.end && len > 0 {
            return Err(self.window.file().error(format_args!(
                "it ends in a partial record at offset {offset}, with {len} of {} bytes",
                self.record_len
            )));
        }
        self.window.file().check_unchanged()
    }
}
