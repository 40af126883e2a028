//! Runs: records in IFile layout, partition by partition, in memory or on disk.

mod cursor;
mod parcel;
mod remote;
mod writer;

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use firesteel_base::{ErrorKind, Pages, PathContext, Reservation, Result, ScratchFile, Workspace};
use serde::{Deserialize, Serialize};

pub use self::cursor::RunCursor;
pub use self::parcel::{Outline, RunParcel, SliceParcel};
use self::remote::Copied;

pub use self::remote::{Piece, Remote, for_each_machine, gather};
pub(crate) use self::writer::chain;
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
    pub(crate) index: Index,
    _memory: Reservation,
}

enum Bytes {
    Memory(Arc<Pages<u8>>),
    Disk {
        data: ScratchFile,
        index: Option<ScratchFile>,
    },
    /// A file that another process owns.
    Borrowed(PathBuf),
    Remote {
        machine: Arc<dyn Remote>,
        run: usize,
    },
}

/// What is known of a run without reading it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Index {
    /// Where each segment starts, and last where the run ends.
    offsets: Vec<u64>,
    checks: Vec<u32>,
    /// The [`CHECK_INTERVAL`] that the first of `checks` belongs to.
    first_check: u64,
    pub fences: Vec<Fence>,
    records: u64,
    largest_record: usize,
}

impl Index {
    fn check_number(&self, offset: u64) -> usize {
        (offset / CHECK_INTERVAL - self.first_check) as usize
    }
}

impl Run {
    fn new(bytes: Bytes, index: Index, mut memory: Reservation) -> Self {
        let held = if let Bytes::Memory(bytes) = &bytes { bytes.len() } else { 0 };
        let fences: usize = index.fences.iter().map(Fence::memory).sum();
        let lists = size_of_val(&*index.offsets) + size_of_val(&*index.checks) + fences;
        memory.resize(size_of::<Self>() + lists + held);
        Self { bytes, index, _memory: memory }
    }

    /// How many records there are.
    pub fn records(&self) -> u64 {
        self.index.records
    }

    /// The size in bytes, with the segments' trailers.
    pub fn size(&self) -> u64 {
        self.index.offsets[self.index.offsets.len() - 1]
    }

    /// The file, if the run is on this machine's disk.
    pub fn path(&self) -> Option<&Path> {
        match &self.bytes {
            Bytes::Memory(_) | Bytes::Remote { .. } => None,
            Bytes::Disk { data, .. } => Some(data.path()),
            Bytes::Borrowed(path) => Some(path),
        }
    }

    /// Fills `bytes` from `offset` on, as they are stored, without checking them.
    pub fn read_at(&self, bytes: &mut [u8], offset: u64) -> io::Result<()> {
        let end = offset.checked_add(bytes.len() as u64).filter(|end| *end <= self.size());
        let span = offset..end.ok_or(io::ErrorKind::UnexpectedEof)?;
        match &self.bytes {
            Bytes::Memory(all) => bytes.copy_from_slice(&all[offset as usize..span.end as usize]),
            Bytes::Disk { data, .. } => File::open(data.path())?.read_exact_at(bytes, offset)?,
            Bytes::Borrowed(path) => File::open(path)?.read_exact_at(bytes, offset)?,
            Bytes::Remote { machine, run } => {
                let mut unfilled = bytes;
                machine.read(&[Piece { run: *run, span }], &mut unfilled)?;
                if !unfilled.is_empty() {
                    return Err(io::ErrorKind::UnexpectedEof.into());
                }
            }
        }
        Ok(())
    }

    /// The same run on disk.
    pub fn on_disk(self: &Arc<Self>, workspace: &Workspace) -> Result<Arc<Self>> {
        let Bytes::Memory(bytes) = &self.bytes else { return Ok(self.clone()) };
        let (data, mut file) = workspace.scratch.create("spill")?;
        file.write_all(&bytes[..self.size() as usize]).cannot("write", data.path())?;
        let bytes = Bytes::Disk { data, index: None };
        Ok(Arc::new(Self::new(bytes, self.index.clone(), workspace.kept.reserve())))
    }

    /// The records of one partition.
    pub fn partition(self: &Arc<Self>, partition: u32) -> Slice {
        let partition = partition as usize;
        let span =
            self.index.offsets[partition]..self.index.offsets[partition + 1] - TRAILER_LEN as u64;
        Slice { run: self.clone(), partition, span, damage: ErrorKind::Damaged, copied: None }
    }

    /// Makes a run on disk a map output as Hadoop has it: `file.out` and `file.out.index`.
    pub(crate) fn publish(&mut self) -> Result<()> {
        if let Bytes::Disk { data, index } = &mut self.bytes {
            let entries = self.index.offsets.array_windows().map(|&[start, end]| IndexEntry {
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
    pub(crate) damage: ErrorKind,
    copied: Option<Copied>,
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

    /// The run's fences that lie in this slice.
    pub(crate) fn fences(&self) -> &[Fence] {
        let all = &self.run.index.fences;
        let before = |offset| all.partition_point(|fence| fence.offset < offset);
        &all[before(self.span.start)..before(self.span.end)]
    }

    /// The memory that a cursor needs to read this slice `read_size` bytes at a time.
    pub(crate) fn buffer_size(&self, read_size: usize) -> usize {
        match self.run.bytes {
            Bytes::Memory(_) => 0,
            _ => (read_size + 2 * self.run.index.largest_record).min(self.size() as usize),
        }
    }
}
