//! What a task works with: memory, scratch files and a way to be stopped.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use crate::owned_dir::sweep;
use crate::{Error, ErrorKind, OwnedDir, PathContext, Pool, Result, lock};

const SCRATCH_PREFIX: &str = "firesteel-";

/// The resources of one task.
#[derive(Clone, Debug)]
pub struct Workspace {
    /// The task's own memory, for buffers and tables.
    pub working: Pool,
    /// The node's memory for what outlives a task: map output and cached partitions.
    pub kept: Pool,
    /// Where data goes when a pool refuses it.
    pub scratch: Arc<Scratch>,
    /// Set when the task should stop.
    pub cancel: CancelFlag,
}

/// Tells a task, from another thread, to stop.
#[derive(Clone, Debug, Default)]
pub struct CancelFlag(Arc<AtomicBool>);

impl CancelFlag {
    /// Makes every later [`check`](Self::check) fail.
    pub fn cancel(&self) {
        self.0.store(true, Relaxed);
    }

    /// Fails once cancelled. Cheap enough to call for each record.
    #[inline]
    pub fn check(&self) -> Result<()> {
        if self.0.load(Relaxed) { Err(Error::cancelled()) } else { Ok(()) }
    }
}

/// A private folder for temporary files, made when first needed.
#[derive(Debug)]
pub struct Scratch {
    parent: PathBuf,
    dir: Mutex<Option<OwnedDir>>,
    files_made: AtomicU64,
}

impl Scratch {
    /// Scratch space inside `parent`.
    pub fn new(parent: PathBuf) -> Arc<Self> {
        Arc::new(Self { parent, dir: Mutex::new(None), files_made: AtomicU64::new(0) })
    }

    /// Deletes the scratch folders that dead processes left beside this one.
    pub fn sweep(&self) {
        sweep(&self.parent, SCRATCH_PREFIX);
    }

    /// The folder.
    pub fn dir(&self) -> Result<PathBuf> {
        let mut dir = lock(&self.dir);
        if let Some(dir) = &*dir {
            return Ok(dir.path().into());
        }
        fs::create_dir_all(&self.parent).cannot("create", &self.parent)?;
        Ok(dir.insert(OwnedDir::create(&self.parent, SCRATCH_PREFIX)?).path().into())
    }

    /// Creates a file named by a new number and `suffix`.
    pub fn create(self: &Arc<Self>, suffix: &str) -> Result<(ScratchFile, File)> {
        let named = self.name(suffix)?;
        let file = File::create_new(&named.path).cannot("create", &named.path)?;
        Ok((named, file))
    }

    /// Moves in a file that another process has [disowned](ScratchFile::disown).
    pub fn adopt(self: &Arc<Self>, path: &Path, suffix: &str) -> Result<ScratchFile> {
        let named = self.name(suffix)?;
        move_file(path, &named.path).map(|()| named)
    }

    fn name(self: &Arc<Self>, suffix: &str) -> Result<ScratchFile> {
        let path = self.dir()?.join(format!("{}.{suffix}", self.files_made.fetch_add(1, Relaxed)));
        Ok(ScratchFile { path, owned: true.into(), scratch: self.clone() })
    }
}

fn move_file(from: &Path, to: &Path) -> Result<()> {
    fs::rename(from, to).map_err(|error| {
        Error::new(ErrorKind::Damaged, format_args!("cannot move {from:?}: {error}"))
    })
}

/// A file in a [`Scratch`] folder, deleted when this is dropped.
#[derive(Debug)]
pub struct ScratchFile {
    path: PathBuf,
    owned: AtomicBool,
    scratch: Arc<Scratch>,
}

impl ScratchFile {
    /// Where the file is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Leaves the file in place when this is dropped, for another process to adopt.
    pub fn disown(&self) -> &Path {
        self.owned.store(false, Relaxed);
        &self.path
    }

    /// Replaces the last part of the file's name.
    pub fn rename(&mut self, suffix: &str) -> Result<()> {
        let renamed = self.path.with_extension(suffix);
        move_file(&self.path, &renamed)?;
        self.path = renamed;
        Ok(())
    }

    /// Writes `contents` beside this file, under its name and `suffix`.
    pub fn write_sibling(&self, suffix: &str, contents: &[u8]) -> Result<Self> {
        let path = self.path.with_added_extension(suffix);
        let sibling = Self { path, owned: true.into(), scratch: self.scratch.clone() };
        fs::write(&sibling.path, contents).cannot("write", &sibling.path)?;
        Ok(sibling)
    }
}

impl Drop for ScratchFile {
    fn drop(&mut self) {
        if *self.owned.get_mut() {
            // What cannot be deleted now goes with the folder.
            let _ = fs::remove_file(&self.path);
        }
    }
}
