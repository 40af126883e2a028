//! The driver's side of output: set-up, accepting attempts, and commit.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind as IoKind};
use std::path::{self, Path, PathBuf};

use firesteel_base::{Error, ErrorKind, OwnedDir, PathContext, Result};

use super::SUCCESS;
use crate::{FinishedAttempt, Staging, Storage};

/// What becomes of a folder that is there already. Until the job commits, it is not touched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SaveMode {
    /// It is an error.
    #[default]
    New,
    /// It is replaced.
    Overwrite,
    /// The job's files join it. Their names must be new.
    Append,
}

/// A job's output folder in the making. Dropping it aborts, and leaves nothing behind.
#[derive(Debug)]
pub struct JobOutput {
    staging: Staging,
    /// Where the folder is published.
    target: PathBuf,
    /// The folder that becomes `target`.
    staged: PathBuf,
    mode: SaveMode,
    files: Vec<String>,
    subfolders: BTreeSet<PathBuf>,
    /// The nearest folder above `target` that existed at set-up.
    base: PathBuf,
    _owned: OwnedDir,
}

impl JobOutput {
    /// [`Storage::output`] for a new folder, with no properties set.
    pub fn set_up(dir: &Path) -> Result<Self> {
        Storage::default().output(dir, SaveMode::New)
    }

    /// Missing parents are made at commit.
    pub(crate) fn local(name: &Path, mode: SaveMode) -> Result<Self> {
        let target: PathBuf = path::absolute(name).cannot("find", name)?.components().collect();
        match target.symlink_metadata() {
            Ok(_) if mode == SaveMode::New => return Err(exists(name)),
            Ok(_) => {}
            Err(error) if error.kind() == IoKind::NotFound => {}
            Err(error) => return Err(error).cannot("create", name),
        }
        let mut above = target.ancestors().skip(usize::from(mode == SaveMode::Overwrite));
        let base = above.find(|folder| folder.symlink_metadata().is_ok());
        let base = base.unwrap_or(Path::new("/")).to_owned();
        let owned = OwnedDir::create(&base, ".firesteel-staging-").map_err(|error| {
            Error::new(error.kind(), format_args!("cannot create {name:?}: {error}"))
        })?;
        let staged = owned.path().join("output");
        fs::create_dir(&staged).cannot("create", name)?;
        let staging = Staging { dir: owned.path().to_owned(), name: name.to_owned() };
        let (files, subfolders) = Default::default();
        Ok(Self { staging, target, staged, mode, files, subfolders, base, _owned: owned })
    }

    /// What tasks need in order to write.
    pub fn staging(&self) -> Staging {
        self.staging.clone()
    }

    /// Makes the files of a task's one accepted attempt part of the output. Two files of one name
    /// are an error. An attempt that never comes here is deleted when the job ends.
    pub fn commit_attempt(&mut self, attempt: FinishedAttempt) -> Result<()> {
        for (index, name) in attempt.names.iter().enumerate() {
            let (to, shown) = (self.staged.join(name), self.staging.name.join(name));
            let folders = to.ancestors().skip(1).take_while(|folder| *folder != self.staged);
            for folder in folders {
                if self.subfolders.insert(folder.to_owned()) {
                    fs::create_dir_all(folder).cannot("create", &shown)?;
                }
            }
            match rename_new(&self.staging.file_path(attempt.id, index), &to) {
                Err(error) if error.kind() == IoKind::AlreadyExists => {
                    return Err(Error::invalid(format_args!("two tasks wrote {shown:?}")));
                }
                renamed => renamed.cannot("create", &shown)?,
            }
        }
        self.files.extend(attempt.names);
        Ok(())
    }

    /// Writes `_SUCCESS` and publishes the folder by one rename, unless it appends.
    pub fn commit(self) -> Result<()> {
        let name = &self.staging.name;
        File::create_new(self.staged.join(SUCCESS)).cannot("create", &name.join(SUCCESS))?;
        // The parts' data is synced already. Their names must be too, before the rename can be.
        for folder in self.subfolders.iter().chain([&self.staged]) {
            sync_folder(folder).cannot("sync", name)?;
        }
        let parent = self.target.parent().unwrap_or(&self.base);
        fs::create_dir_all(parent).cannot("create", name)?;
        match rename_new(&self.staged, &self.target) {
            Err(_) if self.target.symlink_metadata().is_ok() => match self.mode {
                SaveMode::New => return Err(exists(name)),
                SaveMode::Overwrite => swap(&self.staged, &self.target).cannot("replace", name)?,
                SaveMode::Append => self.append()?,
            },
            renamed => renamed.cannot("create", name)?,
        }
        let mut changed = parent.ancestors().take_while(|folder| folder.starts_with(&self.base));
        changed.try_for_each(sync_folder).cannot("sync", name)
    }

    /// Moves the files into the target one by one. If one fails, the others are taken back.
    fn append(&self) -> Result<()> {
        let (name, mut folders) = (&self.staging.name, BTreeSet::from([self.target.clone()]));
        for (moved, file) in self.files.iter().enumerate() {
            let to = self.target.join(file);
            let above = to.ancestors().skip(1).take_while(|folder| *folder != self.target);
            folders.extend(above.map(Path::to_owned));
            let made = fs::create_dir_all(to.parent().unwrap_or(&self.target));
            if let Err(error) = made.and_then(|()| rename_new(&self.staged.join(file), &to)) {
                let undo = |file| drop(fs::remove_file(self.target.join(file)));
                self.files[..moved].iter().for_each(undo);
                return Err(error).cannot("create", &name.join(file));
            }
        }
        fs::rename(self.staged.join(SUCCESS), self.target.join(SUCCESS)).cannot("create", name)?;
        folders.iter().try_for_each(|folder| sync_folder(folder)).cannot("sync", name)
    }
}

fn exists(name: &Path) -> Error {
    Error::new(ErrorKind::OutputExists, format_args!("the output {name:?} already exists"))
}

/// Renames, unless `to` exists.
fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        use rustix::io::Errno;
        match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {}
            renamed => return Ok(renamed?),
        }
    }
    // NFS has no such rename. Of two jobs only one still wins, since a plain rename never
    // replaces a folder that has `_SUCCESS` in it.
    if to.symlink_metadata().is_ok() {
        return Err(IoKind::AlreadyExists.into());
    }
    fs::rename(from, to)
}

/// Puts `new` in the place of `old`, and `old` in the place of `new`.
fn swap(new: &Path, old: &Path) -> io::Result<()> {
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        use rustix::io::Errno;
        match renameat_with(CWD, new, CWD, old, RenameFlags::EXCHANGE) {
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {}
            swapped => return Ok(swapped?),
        }
    }
    // No sweep deletes this name, so the old data survives a crash between the renames.
    let aside = old.with_file_name(format!(".firesteel-replaced-{:016x}", fastrand::u64(..)));
    fs::rename(old, &aside)?;
    fs::rename(new, old).inspect_err(|_| drop(fs::rename(&aside, old)))?;
    fs::rename(aside, new)
}

fn sync_folder(folder: &Path) -> io::Result<()> {
    // Some file systems cannot sync a folder, and a drop box cannot be opened.
    let impossible = [IoKind::InvalidInput, IoKind::Unsupported, IoKind::PermissionDenied];
    match File::open(folder).and_then(|folder| folder.sync_all()) {
        Err(error) if impossible.contains(&error.kind()) => Ok(()),
        synced => synced,
    }
}
