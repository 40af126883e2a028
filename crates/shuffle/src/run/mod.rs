//! Runs: records in IFile layout, partition by partition, in memory or on disk.

mod cursor;
mod writer;

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use firesteel_base::{ErrorKind, Pages, Reservation, Result, ScratchFile};

pub use self::cursor::RunCursor;
pub use self::writer::{Home, RunWriter};
use crate::ifile::{self, CHECKSUM_LEN, IndexEntry, TRAILER_LEN};
use crate::ranges::Fence;

/// A run remembers its segment's checksum so far at every multiple of this offset. A reader can
/// then start anywhere, and check each byte before it hands it out.
const CHECK_INTERVAL: u64 = 16 << 10;

/// A source of records, pulled one at a time.
pub trait Records {
    /// Moves to the next record, if there is one.
    fn advance(&mut self) -> Result<bool>;

    /// The key and value that [`advance`](Self::advance) last moved to.
    fn record(&self) -> (&[u8], &[u8]);
}

/// Finished records. Their memory or file is released when the run is dropped.
pub struct Run {
    bytes: Bytes,
    /// Where each segment starts, and last where the run ends.
    offsets: Vec<u64>,
    checks: Vec<u32>,
    pub(crate) fences: Vec<Fence>,
    records: u64,
    largest_record: usize,
    _memory: Reservation,
}

enum Bytes {
    Memory(Arc<Pages<u8>>),
    Disk { data: ScratchFile, index: Option<ScratchFile> },
}

impl Run {
    /// How many records there are.
    pub fn records(&self) -> u64 {
        self.records
    }

    /// The size in bytes, with the segments' trailers.
    pub fn size(&self) -> u64 {
        self.offsets[self.offsets.len() - 1]
    }

    /// The file, unless the run is in memory.
    pub fn path(&self) -> Option<&Path> {
        match &self.bytes {
            Bytes::Memory(_) => None,
            Bytes::Disk { data, .. } => Some(data.path()),
        }
    }

    /// The records of one partition.
    pub fn partition(self: &Arc<Self>, partition: u32) -> Slice {
        let partition = partition as usize;
        let span = self.offsets[partition]..self.offsets[partition + 1] - TRAILER_LEN as u64;
        Slice { run: self.clone(), partition, span, damage: ErrorKind::Damaged }
    }

    /// Makes a run on disk a map output as Hadoop has it: `file.out` and `file.out.index`.
    pub(crate) fn publish(&mut self) -> Result<()> {
        if let Bytes::Disk { data, index } = &mut self.bytes {
            let entries = self.offsets.array_windows().map(|&[start, end]| IndexEntry {
                start,
                raw_len: end - start - CHECKSUM_LEN as u64,
                stored_len: end - start,
            });
            data.rename("file.out")?;
            *index = Some(data.write_sibling("index", &ifile::encode_index(entries))?);
        }
        Ok(())
    }
}

/// Consecutive records of one partition of a run: what a reduce task fetches.
#[derive(Clone)]
pub struct Slice {
    pub(crate) run: Arc<Run>,
    partition: usize,
    pub(crate) span: Range<u64>,
    damage: ErrorKind,
}

impl Slice {
    /// The size in bytes.
    pub fn size(&self) -> u64 {
        self.span.end - self.span.start
    }

    /// Sets the kind of error for when the file turns out to be missing or damaged.
    #[must_use]
    pub fn on_damage(self, damage: ErrorKind) -> Self {
        Self { damage, ..self }
    }

    /// The memory that a cursor needs to read this slice `read_size` bytes at a time.
    pub(crate) fn buffer_size(&self, read_size: usize) -> usize {
        match self.run.bytes {
            Bytes::Memory(_) => 0,
            Bytes::Disk { .. } => {
                (read_size + 2 * self.run.largest_record).min(self.size() as usize)
            }
        }
    }
}
