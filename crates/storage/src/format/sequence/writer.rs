//! Writing a SequenceFile.

use std::io::Write;

use firesteel_base::{Error, Result, vint};

use super::{Column, SYNC_ESCAPE, SyncMark};
use crate::{Codec, SequenceCompression, SequenceHeader, Writable, WritableType};

/// Hadoop's defaults: the bytes between syncs, and the uncompressed bytes in a block.
const SYNC_INTERVAL: usize = 100 << 10;
const BLOCK_SIZE: usize = 1_000_000;
/// Hadoop holds a record or a block in one Java array, which compression may lengthen.
const MAX_RECORD: usize = 3 << 29;

/// Writes a SequenceFile to `W`, which should be buffered, as a [`PartWriter`](crate::PartWriter)
/// is.
pub struct SequenceWriter<W> {
    output: W,
    sync: SyncMark,
    compression: SequenceCompression,
    types: [Option<WritableType>; 2],
    /// The bytes written since the last sync or, with block compression, waiting in `block`.
    since_sync: usize,
    block: [Column; 2],
    block_count: usize,
    coded: Vec<u8>,
    encoded: Vec<u8>,
}

impl<W: Write> SequenceWriter<W> {
    /// Writes `header`.
    pub fn create(mut output: W, header: &SequenceHeader) -> Result<Self> {
        let mut sync = [0xff; _];
        fastrand::Rng::new().fill(&mut sync[SYNC_ESCAPE.len()..]);
        output.write_all(&header.encode(&sync))?;
        Ok(Self {
            output,
            sync,
            compression: header.compression,
            types: header.types(),
            since_sync: 0,
            block: Default::default(),
            block_count: 0,
            coded: Vec::new(),
            encoded: Vec::new(),
        })
    }

    /// Adds a record, which must have the header's types.
    pub fn append(&mut self, key: Writable<'_>, value: Writable<'_>) -> Result<()> {
        if self.types != [Some(key.kind()), Some(value.kind())] {
            let [key, value] = [key, value].map(|given| given.kind().class_name());
            return Err(Error::invalid(format_args!(
                "a record of {key} and {value} does not have the classes of its SequenceFile"
            )));
        }
        let mut encoded = std::mem::take(&mut self.encoded);
        encoded.clear();
        key.encode(&mut encoded);
        let key_len = encoded.len();
        value.encode(&mut encoded);
        let appended = self.append_raw(&encoded[..key_len], &encoded[key_len..]);
        self.encoded = encoded;
        appended
    }

    /// Adds a record whose key and value are serialised already.
    pub fn append_raw(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        if key.len() + value.len() > MAX_RECORD {
            return Err(Error::invalid("a record in a SequenceFile cannot exceed 1.5 GiB"));
        }
        if let SequenceCompression::Block(_) = self.compression {
            return self.append_to_block([key, value]);
        }
        if self.since_sync >= SYNC_INTERVAL {
            self.sync()?;
        }
        let value = match self.compression.codec() {
            Some(codec) => {
                self.coded.clear();
                codec.compress(value, &mut self.coded)?;
                &self.coded
            }
            None => value,
        };
        let lengths = [key.len() + value.len(), key.len()].map(|len| (len as u32).to_be_bytes());
        for bytes in [lengths.as_flattened(), key, value] {
            self.output.write_all(bytes)?;
            self.since_sync += bytes.len();
        }
        Ok(())
    }

    /// Makes this a place where a split can start. It happens unasked, too.
    pub fn sync(&mut self) -> Result<()> {
        if std::mem::take(&mut self.since_sync) > 0 {
            self.output.write_all(&self.sync)?;
            if let SequenceCompression::Block(codec) = self.compression {
                self.write_block(codec)?;
            }
        }
        Ok(())
    }

    /// Writes the last block, and gives the output back.
    pub fn finish(mut self) -> Result<W> {
        if self.block_count > 0 {
            self.sync()?;
        }
        Ok(self.output)
    }

    fn append_to_block(&mut self, record: [&[u8]; 2]) -> Result<()> {
        for (column, bytes) in self.block.iter_mut().zip(record) {
            vint::write(bytes.len() as i64, &mut column.lengths);
            column.bytes.extend_from_slice(bytes);
            // The 1 is for the length, so that empty records fill a block too.
            self.since_sync += 1 + bytes.len();
        }
        self.block_count += 1;
        if self.since_sync >= BLOCK_SIZE { self.sync() } else { Ok(()) }
    }

    fn write_block(&mut self, codec: Codec) -> Result<()> {
        write_count(std::mem::take(&mut self.block_count), &mut self.output)?;
        for Column { lengths, bytes } in &mut self.block {
            for part in [lengths, bytes] {
                self.coded.clear();
                codec.compress(part, &mut self.coded)?;
                write_count(self.coded.len(), &mut self.output)?;
                self.output.write_all(&self.coded)?;
                part.clear();
            }
        }
        Ok(())
    }
}

fn write_count(count: usize, output: &mut impl Write) -> Result<()> {
    let (bytes, len) = vint::encode(count as i64);
    Ok(output.write_all(&bytes[..len])?)
}
