//! The bytes of a file, fetched in few and large pieces, since on S3 each is a request.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use firesteel_base::lock;
use firesteel_base::meter::{self, Count, Phase};
use firesteel_storage::OpenFile;
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::{ChunkReader, Length};

/// How much of each column is held at a time.
const WINDOW: u64 = 4 << 20;

#[derive(Clone)]
pub struct Chunks {
    file: Arc<OpenFile>,
    /// In the order of the file.
    chunks: Arc<[Chunk]>,
}

struct Chunk {
    range: Range<u64>,
    /// The bytes last fetched, after their offset.
    window: Mutex<(u64, Bytes)>,
}

impl Chunks {
    /// Reads ahead within each of `ranges`.
    pub fn new(file: Arc<OpenFile>, mut ranges: Vec<Range<u64>>) -> Self {
        ranges.sort_by_key(|range| range.start);
        let chunks = ranges.into_iter().map(|range| Chunk { range, window: Mutex::default() });
        Self { file, chunks: chunks.collect() }
    }

    fn fetch(&self, range: Range<u64>) -> Result<Bytes> {
        let _reading = meter::time(Phase::Read);
        meter::count(Count::InputBytes, range.end - range.start);
        let mut bytes = vec![0; (range.end - range.start) as usize];
        let read = self.file.read_at(&mut bytes, range.start);
        read.map(|()| bytes.into()).map_err(|error| ParquetError::External(error.into()))
    }
}

impl Length for Chunks {
    fn len(&self) -> u64 {
        self.file.file().len
    }
}

impl ChunkReader for Chunks {
    type T = Onwards;

    fn get_read(&self, offset: u64) -> Result<Onwards> {
        Ok(Onwards { chunks: self.clone(), offset })
    }

    fn get_bytes(&self, start: u64, len: usize) -> Result<Bytes> {
        let end = (start.checked_add(len as u64).filter(|&end| end <= self.len()))
            .ok_or_else(|| ParquetError::EOF("it points past its own end".into()))?;
        let before = &self.chunks[..self.chunks.partition_point(|c| c.range.start <= start)];
        let Some(chunk) = before.last().filter(|chunk| end <= chunk.range.end) else {
            return self.fetch(start..end);
        };
        let (offset, bytes) = &mut *lock(&chunk.window);
        if start < *offset || end > *offset + bytes.len() as u64 {
            let ahead = chunk.range.end.min(self.len()).min(start + WINDOW);
            (*offset, *bytes) = (start, self.fetch(start..end.max(ahead))?);
        }
        Ok(bytes.slice((start - *offset) as usize..(end - *offset) as usize))
    }
}

pub struct Onwards {
    chunks: Chunks,
    offset: u64,
}

impl Read for Onwards {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.chunks.len().saturating_sub(self.offset).min(buffer.len() as u64) as usize;
        buffer[..len].copy_from_slice(&self.chunks.get_bytes(self.offset, len)?);
        self.offset += len as u64;
        Ok(len)
    }
}
