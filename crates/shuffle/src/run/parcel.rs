//! Runs and slices on their way to another process.
//!
//! What is in memory travels in the parcel. Of what is on disk, only the path does. To another
//! machine goes no more than an [`Outline`].

use std::ffi::OsString;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use firesteel_base::{ErrorKind, Pages, Result, Workspace};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::{Bytes, CHECK_INTERVAL, Index, Remote, Run, Slice};

#[derive(Serialize, Deserialize)]
enum Contents {
    Bytes(ByteBuf),
    Path(OsString),
}

fn in_memory(bytes: &[u8]) -> Result<Bytes> {
    let mut pages = Pages::zeroed(bytes.len())?;
    pages.copy_from_slice(bytes);
    Ok(Bytes::Memory(Arc::new(pages)))
}

/// A run that changes its owner.
#[derive(Serialize, Deserialize)]
pub struct RunParcel {
    contents: Contents,
    index: Index,
    is_map_output: bool,
}

impl RunParcel {
    /// Gives `run` away: dropping it no longer deletes its records.
    pub fn of(run: &Run) -> Self {
        let contents = match &run.bytes {
            Bytes::Memory(bytes) => Contents::Bytes(bytes[..run.size() as usize].to_vec().into()),
            Bytes::Disk { data, .. } => Contents::Path(data.disown().into()),
            Bytes::Borrowed(_) | Bytes::Remote { .. } => {
                unreachable!("a borrowed run is reached only through its slice")
            }
        };
        let is_map_output = matches!(run.bytes, Bytes::Disk { index: Some(_), .. });
        Self { contents, index: run.index.clone(), is_map_output }
    }

    /// Takes the run over, within the budget of `workspace`.
    pub fn adopt(self, workspace: &Workspace) -> Result<Arc<Run>> {
        let bytes = match self.contents {
            Contents::Bytes(bytes) => in_memory(&bytes)?,
            Contents::Path(path) => Bytes::Disk {
                data: workspace.scratch.adopt(Path::new(&path), "spill")?,
                index: None,
            },
        };
        let mut run = Run::new(bytes, self.index, workspace.kept.reserve());
        if self.is_map_output {
            run.publish()?;
        }
        let over_budget = workspace.kept.used() > workspace.kept.limit();
        if over_budget { Arc::new(run).on_disk(workspace) } else { Ok(Arc::new(run)) }
    }
}

/// A slice that is lent to another process of this machine.
#[derive(Serialize, Deserialize)]
pub struct SliceParcel {
    contents: Contents,
    outline: Outline,
}

impl SliceParcel {
    /// Lends `slice`.
    pub fn of(slice: &Slice) -> Self {
        let mut outline = Outline::of(slice);
        let Bytes::Memory(bytes) = &slice.run.bytes else {
            let path = slice.run.path().expect("the run is on disk");
            return Self { contents: Contents::Path(path.into()), outline };
        };
        let Range { start, end } = slice.span;
        outline.index.fences.iter_mut().for_each(|fence| fence.offset -= start);
        (outline.index.offsets, outline.span) = (vec![0, end - start], 0..end - start);
        let bytes = bytes[start as usize..end as usize].to_vec();
        Self { contents: Contents::Bytes(bytes.into()), outline }
    }

    /// The slice. Its file stays the lender's.
    pub fn open(self, workspace: &Workspace) -> Result<Slice> {
        let bytes = match self.contents {
            Contents::Bytes(bytes) => in_memory(&bytes)?,
            Contents::Path(path) => Bytes::Borrowed(path.into()),
        };
        Ok(self.outline.fill(bytes, workspace))
    }
}

/// All of a slice but its bytes.
#[derive(Serialize, Deserialize)]
pub struct Outline {
    /// Of a run that has one segment, with only the checks and fences that the slice needs.
    index: Index,
    span: Range<u64>,
    damage: ErrorKind,
}

impl Outline {
    /// The outline of `slice`.
    pub fn of(slice: &Slice) -> Self {
        Self::sparse(slice, usize::MAX, 0)
    }

    /// The same with at most so many fences. Similar runs need different `seed`s, or a sample of
    /// their fences would have the same few keys.
    pub fn sparse(slice: &Slice, most_fences: usize, seed: usize) -> Self {
        let stride = slice.fences().len().div_ceil(most_fences.max(1)).max(1);
        let (whole, segment) = (&slice.run.index, slice.segment());
        let read = slice.checkable(slice.span.clone());
        let checks =
            whole.check_number(read.start)..=whole.check_number(read.end.min(segment.end - 1));
        let index = Index {
            offsets: vec![segment.start, segment.end],
            checks: whole.checks[checks].into(),
            first_check: read.start / CHECK_INTERVAL,
            fences: slice.fences().iter().skip(seed % stride).step_by(stride).cloned().collect(),
            ..*whole
        };
        Self { index, span: slice.span.clone(), damage: slice.damage }
    }

    /// The slice, whose bytes `machine` gives when it is asked for the number `run`.
    pub fn open(self, machine: Arc<dyn Remote>, run: usize, workspace: &Workspace) -> Slice {
        self.fill(Bytes::Remote { machine, run }, workspace)
    }

    fn fill(self, bytes: Bytes, workspace: &Workspace) -> Slice {
        let run = Arc::new(Run::new(bytes, self.index, workspace.kept.reserve()));
        Slice { run, partition: 0, span: self.span, damage: self.damage, copied: None }
    }
}
