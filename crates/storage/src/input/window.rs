//! The buffer that every record reader reads through.

use std::sync::Arc;

use firesteel_base::{Error, Result};

use super::source::{self, Source};
use crate::{Codec, InputFile, Split};

const MIN_READ: usize = 4 << 10;
/// Small enough that what the kernel copied is still in the processor's cache when it is parsed.
const MAX_READ: usize = 128 << 10;

/// A view that slides over the decoded bytes of a file. It grows only as bytes arrive, so a forged
/// length in a file cannot make it large.
///
/// ```text
/// buffer:  | gone | look-back | rest: read, not yet taken | free |
///                             ^ cursor                    ^ filled
/// ```
pub struct Window {
    buffer: Vec<u8>,
    cursor: usize,
    filled: usize,
    /// The offset in the file of the buffer's first byte.
    base: u64,
    split_start: u64,
    look_back: usize,
    codec: Option<Codec>,
    read_size: usize,
    source: Box<dyn Source>,
    file: Arc<InputFile>,
}

impl Window {
    /// Opens a window at the start of `split` that keeps `look_back` bytes behind its cursor.
    pub fn open(split: &Split, look_back: usize) -> Result<Self> {
        Self::with_codec(split, look_back, split.file.codec())
    }

    /// Opens a window on the bytes as they are stored, whatever the file's suffix.
    pub fn open_stored(split: &Split) -> Result<Self> {
        Self::with_codec(split, 0, None)
    }

    fn with_codec(split: &Split, look_back: usize, codec: Option<Codec>) -> Result<Self> {
        Ok(Self {
            buffer: Vec::new(),
            cursor: 0,
            filled: 0,
            base: split.start,
            split_start: split.start,
            look_back,
            codec,
            read_size: split.len.clamp(MIN_READ as u64, MAX_READ as u64) as usize,
            source: source::open(split, codec)?,
            file: Arc::clone(&split.file),
        })
    }

    pub fn file(&self) -> &InputFile {
        &self.file
    }

    /// The offset of the cursor.
    #[inline]
    pub fn offset(&self) -> u64 {
        self.base + self.cursor as u64
    }

    /// The offset just past the bytes that have been read.
    pub fn read_to(&self) -> u64 {
        self.base + self.filled as u64
    }

    /// The offset at which the split ends. It may be `u64::MAX` until the window gets there.
    pub fn split_end(&self) -> u64 {
        self.source.own_len().map_or(u64::MAX, |len| self.split_start + len)
    }

    /// The bytes that have been read from `offset` on, which may be in the look-back.
    pub fn since(&self, offset: u64) -> &[u8] {
        &self.buffer[(offset - self.base) as usize..self.filled]
    }

    /// The bytes that have been read and not taken.
    #[inline]
    pub fn rest(&self) -> &[u8] {
        &self.buffer[self.cursor..self.filled]
    }

    /// Moves the cursor to `offset`, which has been read, and gives the bytes passed.
    #[inline]
    pub fn take_to(&mut self, offset: u64) -> &[u8] {
        let start = std::mem::replace(&mut self.cursor, (offset - self.base) as usize);
        &self.buffer[start..self.cursor]
    }

    /// Moves the cursor over `len` bytes that have been read, and gives them.
    #[inline]
    pub fn take(&mut self, len: usize) -> &[u8] {
        self.take_to(self.offset() + len as u64)
    }

    /// Reads and takes `len` bytes. The end of the file is an error.
    #[inline]
    pub fn read(&mut self, len: usize) -> Result<&[u8]> {
        if self.fill_to(len)? { Ok(self.take(len)) } else { Err(self.cut_short()) }
    }

    #[inline]
    pub fn read_array<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.read(N).map(|bytes| std::array::from_fn(|index| bytes[index]))
    }

    #[cold]
    pub fn cut_short(&self) -> Error {
        self.file.error(format_args!("it is cut short or corrupt after offset {}", self.offset()))
    }

    #[cold]
    pub fn malformed(&self, what: &str) -> Error {
        self.file.error(format_args!("the {what} before offset {} is malformed", self.offset()))
    }

    /// Reads until [`Self::rest`] has `len` bytes. Gives false if the file ends first.
    #[inline]
    pub fn fill_to(&mut self, len: usize) -> Result<bool> {
        while self.filled - self.cursor < len {
            if !self.read_more()? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Reads at least one more byte. Gives false at the end of the file.
    #[inline(never)]
    pub fn read_more(&mut self) -> Result<bool> {
        let gone = self.cursor.saturating_sub(self.look_back);
        if gone > 0 {
            self.buffer.copy_within(gone..self.filled, 0);
            self.base += gone as u64;
            self.cursor -= gone;
            self.filled -= gone;
        }
        let end = self.filled + self.read_size;
        if self.buffer.len() < end {
            self.buffer.resize(end, 0);
        }
        let len =
            self.source.read(&mut self.buffer[self.filled..end]).map_err(|error| {
                match self.codec {
                    Some(codec) => self.file.decoding_error(error, codec),
                    None => error.into(),
                }
            })?;
        self.filled += len;
        if len == self.read_size {
            self.read_size = MAX_READ.min(2 * len);
        }
        Ok(len > 0)
    }
}
