//! Hadoop's framing of Snappy and LZ4. Sizes are big-endian and take four bytes.
//!
//! ```text
//! block = decoded size, { chunk size, chunk } until the decoded size is reached
//! ```

use std::io::{self, BufRead, Read, Write};

/// The size of the blocks that are written. Hadoop's reader has 256 KiB for a chunk, coded or not.
const BLOCK: usize = 192 << 10;
/// The largest chunk that is read, coded or not.
const MAX_CHUNK: usize = 64 << 20;

/// How the chunks are coded.
#[derive(Clone, Copy)]
pub enum Chunks {
    Snappy,
    Lz4,
}

impl Chunks {
    /// Decodes at most `limit` bytes into the start of `output`, and counts them. `output` grows
    /// no further than `chunk` could fill it.
    fn decode(self, chunk: &[u8], limit: usize, output: &mut Vec<u8>) -> Option<usize> {
        let most = match self {
            Self::Snappy => snap::raw::decompress_len(chunk).ok()?.min(chunk.len() * 22),
            Self::Lz4 => chunk.len().saturating_mul(255),
        };
        let len = most.min(limit);
        output.resize(len.max(output.len()), 0);
        match self {
            Self::Snappy => snap::raw::Decoder::new().decompress(chunk, &mut output[..len]).ok(),
            Self::Lz4 => lz4_flex::block::decompress_into(chunk, &mut output[..len]).ok(),
        }
    }

    /// Encodes into the start of `output`, and counts the bytes.
    fn encode(self, bytes: &[u8], output: &mut Vec<u8>) -> io::Result<usize> {
        match self {
            Self::Snappy => {
                output.resize(snap::raw::max_compress_len(bytes.len()), 0);
                Ok(snap::raw::Encoder::new().compress(bytes, output)?)
            }
            Self::Lz4 => {
                output.resize(lz4_flex::block::get_maximum_output_size(bytes.len()), 0);
                lz4_flex::block::compress_into(bytes, output).map_err(io::Error::other)
            }
        }
    }
}

pub struct BlockDecoder<R> {
    chunks: Chunks,
    input: R,
    /// How many decoded bytes of this block are in chunks yet to be read.
    block_rest: usize,
    coded: Vec<u8>,
    decoded: Vec<u8>,
    unread: std::ops::Range<usize>,
}

impl<R: BufRead> BlockDecoder<R> {
    pub fn new(chunks: Chunks, input: R) -> Self {
        Self { chunks, input, block_rest: 0, coded: Vec::new(), decoded: Vec::new(), unread: 0..0 }
    }

    /// Reads `len` bytes into `coded`, which grows only as they arrive.
    fn read_coded(&mut self, len: usize) -> io::Result<()> {
        self.coded.clear();
        if len > MAX_CHUNK || (&mut self.input).take(len as u64).read_to_end(&mut self.coded)? < len
        {
            return Err(malformed());
        }
        Ok(())
    }

    fn read_size(&mut self) -> io::Result<usize> {
        self.read_coded(4)?;
        Ok(self.coded.iter().fold(0, |size, &byte| size << 8 | usize::from(byte)))
    }

    fn read_chunk(&mut self) -> io::Result<()> {
        let size = self.read_size()?;
        self.read_coded(size)?;
        let limit = self.block_rest.min(MAX_CHUNK);
        let len =
            self.chunks.decode(&self.coded, limit, &mut self.decoded).ok_or_else(malformed)?;
        self.block_rest -= len;
        self.unread = 0..len;
        Ok(())
    }
}

fn malformed() -> io::Error {
    io::Error::other("a block is malformed; the lz4 and snzip tools do not write Hadoop's framing")
}

impl<R: BufRead> Read for BlockDecoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() {
            if self.block_rest > 0 {
                self.read_chunk()?;
            } else if self.input.fill_buf()?.is_empty() {
                return Ok(0);
            } else {
                self.block_rest = self.read_size()?;
            }
        }
        let len = (&self.decoded[self.unread.clone()]).read(buffer)?;
        self.unread.start += len;
        Ok(len)
    }
}

pub struct BlockEncoder<W> {
    chunks: Chunks,
    output: W,
    pending: Vec<u8>,
    coded: Vec<u8>,
    is_empty: bool,
}

impl<W: Write> BlockEncoder<W> {
    pub fn new(chunks: Chunks, output: W) -> Self {
        Self { chunks, output, pending: Vec::new(), coded: Vec::new(), is_empty: true }
    }

    pub fn finish(mut self) -> io::Result<W> {
        self.write_block()?;
        if self.is_empty {
            self.output.write_all(&[0; 4])?;
        }
        Ok(self.output)
    }

    fn write_block(&mut self) -> io::Result<()> {
        if !self.pending.is_empty() {
            let len = self.chunks.encode(&self.pending, &mut self.coded)?;
            let sizes = [self.pending.len(), len].map(|size| (size as u32).to_be_bytes());
            self.output.write_all(sizes.as_flattened())?;
            self.output.write_all(&self.coded[..len])?;
            self.pending.clear();
            self.is_empty = false;
        }
        Ok(())
    }
}

impl<W: Write> Write for BlockEncoder<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.pending.len() == BLOCK {
            self.write_block()?;
        }
        self.pending.write(&bytes[..bytes.len().min(BLOCK - self.pending.len())])
    }

    fn flush(&mut self) -> io::Result<()> {
        self.write_block()?;
        self.output.flush()
    }
}
