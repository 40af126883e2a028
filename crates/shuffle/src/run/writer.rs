//! Writes a run: to memory while the budget allows, and otherwise to disk.

use std::fs::File;
use std::io::Write;
use std::mem;
use std::sync::Arc;

use firesteel_base::meter::{self, Count, Phase};
use firesteel_base::{Error, Pages, PathContext, Reservation, Result, ScratchFile, Workspace};
use serde::{Deserialize, Serialize};

use super::{Bytes, CHECK_INTERVAL, Index, Records, Run};
use crate::ifile::{self, END_MARK, Frame};
use crate::ranges::Fences;

const SHORT_RECORD: usize = 32;
const SMALLEST_BUFFER: usize = 256;
const DISK_BUFFER: usize = 256 << 10;
/// Hadoop's lengths are 32-bit and signed.
const LARGEST_RECORD: usize = i32::MAX as usize;

/// Where a run may live.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Home {
    /// In the node's kept memory if there is room.
    MemoryIfRoom,
    /// On disk.
    Disk,
}

/// Appends records to a new [`Run`], one segment after another.
pub struct RunWriter {
    /// The whole run so far or, once there is a file, what has yet to be written to it.
    buffer: Pages<u8>,
    filled: usize,
    file: Option<(ScratchFile, File)>,
    flushed: u64,
    home: Home,
    expected_size: usize,
    checksums: Checksums,
    offsets: Vec<u64>,
    fences: Fences,
    records: u64,
    largest_record: usize,
    digest: u64,
    memory: Reservation,
    workspace: Workspace,
}

impl RunWriter {
    /// A right `expected_size` saves copying; any other does no harm.
    pub fn new(home: Home, expected_size: u64, workspace: &Workspace) -> Self {
        Self {
            buffer: Pages::default(),
            filled: 0,
            file: None,
            flushed: 0,
            home,
            expected_size: expected_size as usize,
            checksums: Checksums::default(),
            offsets: vec![0],
            fences: Fences::none(),
            records: 0,
            largest_record: 0,
            digest: 0,
            memory: workspace.kept.reserve(),
            workspace: workspace.clone(),
        }
    }

    /// Notes about `count` evenly spaced keys, by which the run can later be cut into ranges.
    pub(crate) fn with_fences(self, count: u32) -> Self {
        Self { fences: Fences::spaced(self.expected_size as u64, count), ..self }
    }

    /// How many records have been appended.
    pub fn records(&self) -> u64 {
        self.records
    }

    /// The partition whose segment is being written.
    #[inline]
    pub fn partition(&self) -> u32 {
        self.offsets.len() as u32 - 1
    }

    /// Appends a record to the current segment.
    #[inline]
    pub fn append(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let frame = Frame::of(key, value);
        self.count(frame, key);
        match self.buffer.get_mut(self.filled..self.filled + frame.total()) {
            Some(room) => frame.write(key, value, room),
            None => return self.append_in_pieces(key, value),
        }
        self.filled += frame.total();
        Ok(())
    }

    /// Appends all of `records`.
    pub fn append_all(&mut self, records: &mut impl Records) -> Result<()> {
        while records.advance()? {
            let (key, value) = records.record();
            self.append(key, value)?;
        }
        Ok(())
    }

    /// Appends the record at the start of `bytes`, which is laid out already.
    #[inline]
    pub(crate) fn append_framed(&mut self, frame: Frame, bytes: &[u8]) -> Result<()> {
        self.count(frame, frame.split(bytes).0);
        // A copy of a fixed size needs no call. What it takes too much is overwritten later.
        if frame.total() <= SHORT_RECORD
            && let (Some(from), Some(to)) =
                (bytes.first_chunk::<SHORT_RECORD>(), self.buffer[self.filled..].first_chunk_mut())
        {
            *to = *from;
            self.filled += frame.total();
            return Ok(());
        }
        self.put(&bytes[..frame.total()])
    }

    /// Ends the current partition's segment.
    pub fn end_segment(&mut self) -> Result<()> {
        self.fences.stop();
        self.put(&END_MARK)?;
        self.checksum_buffer();
        let checksum = self.checksums.running.clone().finalize();
        self.put(&checksum.to_be_bytes())?;
        self.checksum_buffer();
        self.checksums.running.reset();
        self.offsets.push(self.position());
        self.digest = chain(self.digest, self.position() << 32 | u64::from(checksum));
        Ok(())
    }

    /// Finishes a run whose segments have all been ended.
    pub fn finish(mut self) -> Result<Run> {
        if self.file.is_some() {
            self.flush()?;
        } else if self.filled < self.buffer.len() / 8 * 7 {
            self.reallocate(self.filled)?;
        }
        let bytes = match self.file {
            Some((data, _)) => Bytes::Disk { data, index: None },
            None => Bytes::Memory(Arc::new(self.buffer)),
        };
        let index = Index {
            offsets: self.offsets,
            checks: self.checksums.checks,
            first_check: 0,
            fences: self.fences.into_vec(),
            records: self.records,
            largest_record: self.largest_record,
        };
        Ok(Run::new(bytes, index, self.memory))
    }

    /// A checksum of the ended segments, wherever they are stored.
    pub(crate) fn digest(&self) -> u64 {
        self.digest
    }

    /// Finishes a run that has one partition.
    pub fn finish_single(mut self) -> Result<Arc<Run>> {
        self.end_segment()?;
        self.finish().map(Arc::new)
    }

    #[inline]
    fn position(&self) -> u64 {
        self.flushed + self.filled as u64
    }

    #[inline]
    fn count(&mut self, frame: Frame, key: &[u8]) {
        self.records += 1;
        self.largest_record = self.largest_record.max(frame.total());
        self.fences.offer(self.position(), key);
    }

    #[cold]
    fn append_in_pieces(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let size = key.len() + value.len();
        if size > LARGEST_RECORD {
            return Err(Error::invalid(format_args!("a record of {size} bytes is over 2 GiB")));
        }
        let (header, len) = ifile::long_header(key.len(), value.len());
        [&header[..len], key, value].into_iter().try_for_each(|piece| self.put(piece))
    }

    #[inline]
    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        match self.buffer.get_mut(self.filled..self.filled + bytes.len()) {
            Some(room) => room.copy_from_slice(bytes),
            None => return self.put_past_the_end(bytes),
        }
        self.filled += bytes.len();
        Ok(())
    }

    #[cold]
    fn put_past_the_end(&mut self, mut bytes: &[u8]) -> Result<()> {
        self.workspace.cancel.check()?;
        if self.file.is_none() {
            self.grow_or_move_to_disk(self.filled + bytes.len())?;
        }
        while let Some((fits, rest)) = bytes.split_at_checked(self.buffer.len() - self.filled)
            && !rest.is_empty()
        {
            self.put(fits)?;
            self.flush()?;
            bytes = rest;
        }
        self.put(bytes)
    }

    fn grow_or_move_to_disk(&mut self, needed: usize) -> Result<()> {
        let size = needed.max(self.expected_size).max(2 * self.buffer.len()).max(SMALLEST_BUFFER);
        // The old buffer and the new one exist together for a moment.
        if self.home == Home::MemoryIfRoom && self.memory.try_resize(self.buffer.len() + size) {
            self.reallocate(size)?;
            self.memory.resize(size);
            return Ok(());
        }
        self.file = Some(self.workspace.scratch.create("spill")?);
        meter::count(Count::Spills, 1);
        self.flush()?;
        self.memory.resize(0);
        self.reallocate(if self.expected_size == 0 { DISK_BUFFER } else { size.min(DISK_BUFFER) })
    }

    fn reallocate(&mut self, size: usize) -> Result<()> {
        let old = mem::replace(&mut self.buffer, Pages::zeroed(size)?);
        self.buffer[..self.filled].copy_from_slice(&old[..self.filled]);
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let _spilling = meter::time(Phase::Spill);
        meter::count(Count::SpilledBytes, self.filled as u64);
        self.checksum_buffer();
        let (scratch, file) = self.file.as_mut().expect("only a run on disk is flushed");
        file.write_all(&self.buffer[..self.filled]).cannot("write", scratch.path())?;
        self.flushed += mem::take(&mut self.filled) as u64;
        Ok(())
    }

    fn checksum_buffer(&mut self) {
        let from = (self.checksums.position - self.flushed) as usize;
        self.checksums.update(&self.buffer[from..self.filled]);
    }
}

/// Extends a digest.
pub(crate) fn chain(digest: u64, next: u64) -> u64 {
    (digest.rotate_left(29) ^ next).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// The current segment's checksum, and its value at every [`CHECK_INTERVAL`] of the run.
#[derive(Default)]
struct Checksums {
    running: crc32fast::Hasher,
    position: u64,
    checks: Vec<u32>,
}

impl Checksums {
    fn update(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let into_interval = self.position % CHECK_INTERVAL;
            if into_interval == 0 {
                self.checks.push(self.running.clone().finalize());
            }
            let len = bytes.len().min((CHECK_INTERVAL - into_interval) as usize);
            self.running.update(&bytes[..len]);
            self.position += len as u64;
            bytes = &bytes[len..];
        }
    }
}
