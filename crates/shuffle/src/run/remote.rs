//! Slices of runs that another machine holds.
//!
//! Such a slice can be read like any other, a request at a time. A merge first *gathers* its
//! slices: it copies them here in a few large requests to each machine. Either way the cursor
//! checks every byte against the checksums that the writer made.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex};
use std::thread;

use firesteel_base::{
    CancelFlag, Pages, PathContext, Pool, Reservation, Result, ScratchFile, Workspace, lock,
};

use super::{Bytes, Slice};

/// Small enough to arrive well within a time-out, and large enough to hide a round trip.
const LARGEST_REQUEST: u64 = 16 << 20;
const MACHINES_AT_ONCE: usize = 4;

/// Another machine, which has told of some runs. It displays as its address.
pub trait Remote: Display + Send + Sync {
    /// Writes `pieces` into `out`, one after another. It may stop at one that it no longer has.
    fn read(&self, pieces: &[Piece], out: &mut dyn Write) -> io::Result<()>;

    /// The memory that copies may take. Those that do not fit go to disk.
    fn room(&self) -> &Pool;
}

/// Some bytes of one of a [`Remote`]'s runs.
#[derive(Clone, Debug)]
pub struct Piece {
    /// The number that the run was [opened](crate::Outline::open) with.
    pub run: usize,
    /// The offsets in the run.
    pub span: Range<u64>,
}

/// Where a remote slice has been copied to.
#[derive(Clone)]
pub(super) struct Copied {
    copy: Arc<Copy>,
    /// Takes an offset in the run to one in the copy, with wrapping.
    shift: u64,
}

enum Copy {
    Memory { bytes: Pages<u8>, _room: Reservation },
    Disk(ScratchFile),
}

impl Copied {
    pub fn read_at(&self, bytes: &mut [u8], offset: u64) -> io::Result<()> {
        let at = offset.wrapping_add(self.shift);
        match &*self.copy {
            Copy::Memory { bytes: all, .. } => {
                bytes.copy_from_slice(&all[at as usize..][..bytes.len()])
            }
            Copy::Disk(file) => File::open(file.path())?.read_exact_at(bytes, at)?,
        }
        Ok(())
    }
}

/// Copies those of `slices` that are remote to this machine.
pub fn gather(slices: &mut [Slice], workspace: &Workspace) -> Result<()> {
    let mut machines = BTreeMap::<_, Vec<_>>::new();
    for slice in slices.iter_mut().filter(|slice| slice.size() > 0 && slice.copied.is_none()) {
        if let Bytes::Remote { machine, .. } = &slice.run.bytes {
            machines.entry(Arc::as_ptr(machine).addr()).or_default().push(slice);
        }
    }
    for_each_machine(machines.into_values().collect(), |slices| copy_from_one(slices, workspace))
}

/// Does `work` for a few `machines` at a time, until it has failed for one.
pub fn for_each_machine<M: Send>(
    mut machines: Vec<M>,
    work: impl Fn(M) -> Result<()> + Sync,
) -> Result<()> {
    let helpers = machines.len().min(MACHINES_AT_ONCE).saturating_sub(1);
    // Or all readers would call on the same machine first.
    fastrand::shuffle(&mut machines);
    let waiting = Mutex::new(machines);
    let take_turns = || {
        while let Some(machine) = { lock(&waiting).pop() } {
            work(machine).inspect_err(|_| lock(&waiting).clear())?;
        }
        Ok(())
    };
    thread::scope(|scope| {
        let helpers: Vec<_> = (0..helpers).map(|_| scope.spawn(take_turns)).collect();
        let ended = helpers.into_iter().map(|it| it.join().expect("fetching does not panic"));
        ended.fold(take_turns(), Result::and)
    })
}

fn copy_from_one(slices: Vec<&mut Slice>, workspace: &Workspace) -> Result<()> {
    let Bytes::Remote { machine, .. } = &slices[0].run.bytes else { unreachable!("it is remote") };
    let size: u64 = slices.iter().map(|slice| slice.whole_piece().len()).sum();
    let mut room = machine.room().reserve();
    let copy = if room.try_resize(size as usize) {
        let mut bytes = Pages::zeroed(size as usize)?;
        download(&**machine, &slices, &mut &mut bytes[..], &workspace.cancel)??;
        Copy::Memory { bytes, _room: room }
    } else {
        let (copy, mut file) = workspace.scratch.create("fetched")?;
        download(&**machine, &slices, &mut file, &workspace.cancel)?
            .cannot("write", copy.path())?;
        Copy::Disk(copy)
    };
    let (copy, mut at) = (Arc::new(copy), 0u64);
    for slice in slices {
        let piece = slice.whole_piece();
        slice.copied =
            Some(Copied { copy: copy.clone(), shift: at.wrapping_sub(piece.span.start) });
        at += piece.len();
    }
    Ok(())
}

/// The outer error is the slice's that did not arrive, and the inner one is from `out`.
fn download(
    machine: &dyn Remote,
    slices: &[&mut Slice],
    out: &mut dyn Write,
    cancel: &CancelFlag,
) -> Result<io::Result<()>> {
    let mut pieces = slices.iter().flat_map(|slice| slice.whole_piece().divide()).peekable();
    let (mut out, mut asked) = (Counted { out, bytes: 0, failed: false }, 0);
    while pieces.peek().is_some() {
        cancel.check()?;
        let limit = asked + LARGEST_REQUEST;
        let mut request = Vec::new();
        while let Some(piece) = pieces.next_if(|piece| asked + piece.len() <= limit) {
            asked += piece.len();
            request.push(piece);
        }
        let why = match machine.read(&request, &mut out) {
            Ok(()) if out.bytes == asked => continue,
            Ok(()) => io::ErrorKind::UnexpectedEof.into(),
            Err(error) if out.failed => return Ok(Err(error)),
            Err(error) => error,
        };
        let mut end = 0;
        let missing = slices.iter().find(|slice| {
            end += slice.whole_piece().len();
            end > out.bytes
        });
        return Err(missing.unwrap_or(&slices[0]).unreadable(&why));
    }
    Ok(Ok(()))
}

struct Counted<'o> {
    out: &'o mut dyn Write,
    bytes: u64,
    failed: bool,
}

impl Write for Counted<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write_all(bytes).inspect_err(|_| self.failed = true)?;
        self.bytes += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

impl Piece {
    fn len(&self) -> u64 {
        self.span.end - self.span.start
    }

    fn divide(self) -> impl Iterator<Item = Self> {
        let Self { run, span } = self;
        let starts = span.clone().step_by(LARGEST_REQUEST as usize);
        starts.map(move |start| Self { run, span: start..span.end.min(start + LARGEST_REQUEST) })
    }
}

impl Slice {
    /// All that a cursor over this remote slice will read.
    fn whole_piece(&self) -> Piece {
        let Bytes::Remote { run, .. } = self.run.bytes else { unreachable!("it is remote") };
        Piece { run, span: self.checkable(self.span.clone()) }
    }
}
