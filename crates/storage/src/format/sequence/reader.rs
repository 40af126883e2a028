//! Reading the records of a split of a SequenceFile.

use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use firesteel_base::{Error, Result, vint};
use memchr::memmem;

use super::header::read_count;
use super::{Column, SYNC_ESCAPE, SyncMark};
use crate::format::too_long;
use crate::input::window::Window;
use crate::{
    Codec, InputFile, Pair, SequenceCompression, SequenceHeader, Split, Writable, WritableType,
};

/// How far a block's keys or values may exceed the limit for one record.
const BLOCK_ALLOWANCE: usize = 64 << 20;

/// Reads a split's records: those from its first sync (or from the header, in the first split) to
/// the first sync of the next split. The file's suffix plays no part.
pub struct SequenceReader {
    header: SequenceHeader,
    types: [Option<WritableType>; 2],
    file: Arc<InputFile>,
    records: Records,
}

impl SequenceReader {
    /// Opens `split`. A record of more than `max_len` bytes is an error.
    pub fn open(split: &Split, max_len: usize) -> Result<Self> {
        let expected = if split.start == 0 { split.len } else { 0 };
        let mut window = Window::open_stored(&Split::new(split.file.clone(), 0, expected))?;
        let (header, sync) = SequenceHeader::read(&mut window)?;
        if split.start > window.offset() {
            window = Window::open_stored(split)?;
        }
        let done = split.start > 0 && !skip_to_sync(&mut window, &sync, split.end())?;
        let records = Records {
            window,
            sync,
            compression: header.compression,
            end: split.end(),
            done,
            max_len,
            value: Vec::new(),
            block: Block::default(),
        };
        Ok(Self { types: header.types(), header, file: split.file.clone(), records })
    }

    /// The file's header.
    pub fn header(&self) -> &SequenceHeader {
        &self.header
    }

    /// The file that is being read.
    pub fn file(&self) -> &InputFile {
        &self.file
    }

    /// The next record's offset, and its key and value as Hadoop serialised them. The records of
    /// a compressed block all have the block's offset.
    #[inline]
    pub fn next_record(&mut self) -> Result<Option<Pair<&[u8]>>> {
        self.records.next()
    }

    /// Like [`Self::next_record`], but decoded. A class that is not understood is an error.
    #[inline]
    pub fn next_writables(&mut self) -> Result<Option<Pair<Writable<'_>>>> {
        let Some((offset, key, value)) = self.records.next()? else { return Ok(None) };
        let decode = |bytes, kind: Option<WritableType>, class| match kind {
            Some(kind) => kind.decode(bytes).ok_or_else(|| {
                self.file.error(format_args!("the {class} at offset {offset} is malformed"))
            }),
            None => Err(self.file.error(format_args!("the class {class:?} is not supported"))),
        };
        let key = decode(key, self.types[0], &self.header.key_class)?;
        Ok(Some((offset, key, decode(value, self.types[1], &self.header.value_class)?)))
    }
}

/// Moves to the next sync. Gives false if none starts before `end`.
fn skip_to_sync(window: &mut Window, sync: &SyncMark, end: u64) -> Result<bool> {
    while window.offset() < end && window.fill_to(sync.len())? {
        if let Some(found) = memmem::find(window.rest(), sync) {
            window.take(found);
            return Ok(true);
        }
        window.take(window.rest().len() - (sync.len() - 1));
    }
    Ok(false)
}

struct Records {
    window: Window,
    sync: SyncMark,
    compression: SequenceCompression,
    end: u64,
    done: bool,
    max_len: usize,
    /// The last value, under record compression.
    value: Vec<u8>,
    block: Block,
}

impl Records {
    fn next(&mut self) -> Result<Option<Pair<&[u8]>>> {
        while self.block.remaining == 0 {
            if self.done || !self.window.fill_to(1)? {
                return self.window.file().check_unchanged().map(|()| None);
            }
            let offset = self.window.offset();
            self.window.fill_to(self.sync.len())?;
            let in_blocks = matches!(self.compression, SequenceCompression::Block(_));
            if !in_blocks && !self.window.rest().starts_with(&SYNC_ESCAPE) {
                return self.read_record(offset).map(Some);
            }
            if self.window.read_array()? != self.sync {
                return Err(self.window.malformed("sync marker"));
            }
            self.done = offset >= self.end;
            if let (SequenceCompression::Block(codec), false) = (self.compression, self.done) {
                self.block.read(&mut self.window, codec, offset, self.max_len)?;
            }
        }
        self.block.next(self.window.file(), self.max_len).map(Some)
    }

    fn read_record(&mut self, offset: u64) -> Result<Pair<&[u8]>> {
        let len = u32::from_be_bytes(self.window.read_array()?) as usize;
        let key_len = u32::from_be_bytes(self.window.read_array()?) as usize;
        if key_len > len {
            return Err(self.window.malformed("record"));
        }
        require(&mut self.window, len, "record", offset, self.max_len)?;
        let Some(codec) = self.compression.codec() else {
            let (key, value) = self.window.take(len).split_at(key_len);
            return Ok((offset, key, value));
        };
        let (file, coded) = (self.window.file(), &self.window.rest()[key_len..len]);
        if !decompress(file, codec, coded, &mut self.value, self.max_len - key_len)? {
            return Err(too_long(file, "record", offset, self.max_len));
        }
        Ok((offset, &self.window.take(len)[..key_len], &self.value))
    }
}

/// Reads `len` bytes ahead, unless it is plain beforehand that they cannot be had.
#[inline]
fn require(window: &mut Window, len: usize, what: &str, offset: u64, max: usize) -> Result<()> {
    let fits = window.offset().saturating_add(len as u64) <= window.file().len;
    if fits && len > max {
        return Err(too_long(window.file(), what, offset, max));
    }
    if fits && window.fill_to(len)? { Ok(()) } else { Err(window.cut_short()) }
}

/// Replaces `output` with what `coded` holds. Gives false if that is more than `max_len` bytes.
fn decompress(
    file: &InputFile,
    codec: Codec,
    coded: &[u8],
    output: &mut Vec<u8>,
    max_len: usize,
) -> Result<bool> {
    output.clear();
    let read = codec.decoder(coded)?.take((max_len as u64).saturating_add(1)).read_to_end(output);
    Ok(read.map_err(|error| file.decoding_error(error, codec))? <= max_len)
}

#[derive(Default)]
struct Block {
    offset: u64,
    remaining: usize,
    keys: ColumnReader,
    values: ColumnReader,
}

impl Block {
    fn read(&mut self, window: &mut Window, codec: Codec, offset: u64, max: usize) -> Result<()> {
        let count = read_count(window)?;
        let max = max.saturating_add(BLOCK_ALLOWANCE);
        for reader in [&mut self.keys, &mut self.values] {
            (reader.next_length, reader.next_byte) = (0, 0);
            for part in [&mut reader.column.lengths, &mut reader.column.bytes] {
                let len = read_count(window)?;
                require(window, len, "block", offset, max)?;
                if !decompress(window.file(), codec, &window.rest()[..len], part, max)? {
                    return Err(too_long(window.file(), "block", offset, max));
                }
                window.take(len);
            }
        }
        (self.offset, self.remaining) = (offset, count);
        self.check_count(window.file())
    }

    #[inline]
    fn next(&mut self, file: &InputFile, max_len: usize) -> Result<Pair<&[u8]>> {
        let (key, value) =
            self.keys.next().zip(self.values.next()).ok_or_else(|| self.bad(file))?;
        self.remaining -= 1;
        self.check_count(file)?;
        if key.len() + value.len() > max_len {
            return Err(too_long(file, "record", self.offset, max_len));
        }
        Ok((self.offset, &self.keys.column.bytes[key], &self.values.column.bytes[value]))
    }

    /// A count that is too low must not drop records unnoticed.
    #[inline]
    fn check_count(&self, file: &InputFile) -> Result<()> {
        if self.remaining == 0 && !(self.keys.is_used_up() && self.values.is_used_up()) {
            return Err(self.bad(file));
        }
        Ok(())
    }

    #[cold]
    fn bad(&self, file: &InputFile) -> Error {
        file.error(format_args!("the block at offset {} is malformed", self.offset))
    }
}

#[derive(Default)]
struct ColumnReader {
    column: Column,
    next_length: usize,
    next_byte: usize,
}

impl ColumnReader {
    /// Where the next item's bytes are.
    #[inline]
    fn next(&mut self) -> Option<Range<usize>> {
        let (len, used) = vint::read(&self.column.lengths[self.next_length..])?;
        let end = self.next_byte.checked_add(len.try_into().ok()?)?;
        self.next_length += used;
        (end <= self.column.bytes.len()).then(|| std::mem::replace(&mut self.next_byte, end)..end)
    }

    fn is_used_up(&self) -> bool {
        self.next_length == self.column.lengths.len() && self.next_byte == self.column.bytes.len()
    }
}
