//! Runs and slices on their way to another process of the same machine.
//!
//! What is in memory travels in the parcel. Of what is on disk, only the path does.

use std::ffi::OsString;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use firesteel_base::{ErrorKind, Pages, Result, Workspace};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::{Bytes, Index, Run, Slice};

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
            Bytes::Borrowed(_) => unreachable!("a borrowed run is reached only through its slice"),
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

/// A slice that is lent to another process.
#[derive(Serialize, Deserialize)]
pub struct SliceParcel {
    contents: Contents,
    /// Of a run that has only the slice's segment.
    index: Index,
    span: Range<u64>,
    damage: ErrorKind,
}

impl SliceParcel {
    /// Lends `slice`.
    pub fn of(slice: &Slice) -> Self {
        let (run, segment) = (&slice.run, slice.segment());
        let (contents, shift) = match (&run.bytes, run.path()) {
            (Bytes::Memory(bytes), _) => {
                let bytes = bytes[segment.start as usize..segment.end as usize].to_vec();
                (Contents::Bytes(bytes.into()), segment.start)
            }
            (_, path) => (Contents::Path(path.expect("the run is on disk").into()), 0),
        };
        let checks =
            run.index.check_number(segment.start)..=run.index.check_number(segment.end - 1);
        let index = Index {
            offsets: vec![segment.start - shift, segment.end - shift],
            checks: run.index.checks[checks].into(),
            fences: run.index.fences.clone(),
            ..run.index
        };
        let span = slice.span.start - shift..slice.span.end - shift;
        Self { contents, index, span, damage: slice.damage }
    }

    /// The slice. Its file stays the lender's.
    pub fn open(self, workspace: &Workspace) -> Result<Slice> {
        let bytes = match self.contents {
            Contents::Bytes(bytes) => in_memory(&bytes)?,
            Contents::Path(path) => Bytes::Borrowed(path.into()),
        };
        let run = Arc::new(Run::new(bytes, self.index, workspace.kept.reserve()));
        Ok(Slice { run, partition: 0, span: self.span, damage: self.damage })
    }
}
