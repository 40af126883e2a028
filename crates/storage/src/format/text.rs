//! Formats that are built on lines.

use std::num::NonZero;
use std::sync::Arc;

use firesteel_base::Result;

use crate::{InputFile, LineOptions, LineReader, Pair, Split};

/// Reads lines as a key and a value, cut at the first separator. A line without one is all key.
pub struct KeyValueReader {
    lines: LineReader,
    separator: u8,
}

impl KeyValueReader {
    /// Opens `split`. Hadoop's default `separator` is a tab.
    pub fn open(split: &Split, options: &LineOptions, separator: u8) -> Result<Self> {
        Ok(Self { lines: LineReader::open(split, options)?, separator })
    }

    /// The next line's offset, key and value, or `None` at the end of the split.
    #[inline]
    pub fn next_record(&mut self) -> Result<Option<Pair<&[u8]>>> {
        let Some((offset, line)) = self.lines.next_line()? else { return Ok(None) };
        Ok(Some(match memchr::memchr(self.separator, line) {
            Some(at) => (offset, &line[..at], &line[at + 1..]),
            None => (offset, line, &[]),
        }))
    }
}

/// Reads a file and cuts it into splits of `count` lines each, for [`LineReader`] with the same
/// `options`. The last may have fewer, and a file without lines has no split.
pub fn cut_lines(
    file: impl Into<Arc<InputFile>>,
    count: NonZero<u64>,
    options: &LineOptions,
) -> Result<Vec<Split>> {
    let whole = Split::whole(file);
    let mut lines = LineReader::open(&whole, options)?;
    let mut splits = Vec::new();
    while let Some((start, _)) = lines.next_line()? {
        for _ in 1..count.get() {
            if lines.next_line()?.is_none() {
                break;
            }
        }
        splits.push(Split { start, len: lines.offset() - start, exact: true, ..whole.clone() });
    }
    Ok(splits)
}
