//! Output on a local or shared file system.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind as IoKind, Write};
use std::path::{self, Path, PathBuf};

use firesteel_base::{Error, OwnedDir, PathContext, Result};

use super::{FinishedFile, Folder, SUCCESS, Sink, exists, written_twice};
use crate::SaveMode;

const WRITE_BACK_STEP: u64 = 8 << 20;

pub struct LocalFolder {
    /// The folder as the user knows it.
    name: PathBuf,
    /// Where the folder is published.
    target: PathBuf,
    /// The folder that becomes `target`.
    staged: PathBuf,
    mode: SaveMode,
    files: Vec<String>,
    subfolders: BTreeSet<PathBuf>,
    /// The nearest folder above `target` that existed at set-up.
    base: PathBuf,
    staging: OwnedDir,
}

impl LocalFolder {
    /// Missing parents are made at commit.
    pub fn create(name: &Path, mode: SaveMode) -> Result<Self> {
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
        let staging = OwnedDir::create(&base, &staging_prefix()).map_err(|error| {
            Error::new(error.kind(), format_args!("cannot create {name:?}: {error}"))
        })?;
        let staged = staging.path().join("output");
        fs::create_dir(&staged).cannot("create", name)?;
        let (name, (files, subfolders)) = (name.to_owned(), Default::default());
        Ok(Self { name, target, staged, mode, files, subfolders, base, staging })
    }

    pub fn staging(&self) -> &Path {
        self.staging.path()
    }

    /// Moves the files into the target one by one. If one fails, the others are taken back.
    fn append(&self) -> Result<()> {
        let (name, mut folders) = (&self.name, BTreeSet::from([self.target.clone()]));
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

impl Folder for LocalFolder {
    fn accept(&mut self, staged: String, file: FinishedFile) -> Result<()> {
        let (to, shown) = (self.staged.join(&file.name), self.name.join(&file.name));
        for folder in to.ancestors().skip(1).take_while(|folder| *folder != self.staged) {
            if self.subfolders.insert(folder.to_owned()) {
                fs::create_dir_all(folder).cannot("create", &shown)?;
            }
        }
        match rename_new(&self.staging().join(staged), &to) {
            // Some file systems take two names for the same.
            Err(error) if error.kind() == IoKind::AlreadyExists => {
                return Err(written_twice(&shown));
            }
            renamed => renamed.cannot("create", &shown)?,
        }
        self.files.push(file.name);
        Ok(())
    }

    /// Writes `_SUCCESS` and publishes the folder by one rename, unless it appends.
    fn publish(self: Box<Self>) -> Result<()> {
        let name = &self.name;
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
}

impl Drop for LocalFolder {
    /// A deletion fails if an attempt that lives on makes a file meanwhile, so there are several.
    fn drop(&mut self) {
        let _ = (0..8).find(|_| {
            !fs::remove_dir_all(self.staging())
                .is_err_and(|e| e.kind() == IoKind::DirectoryNotEmpty)
        });
    }
}

/// Has the machine's name in it. On a shared file system the lock on a folder holds only on its
/// own machine, so a job elsewhere would take the folder for abandoned and sweep it away.
fn staging_prefix() -> String {
    let mut machine = flate2::Crc::new();
    machine.update(rustix::system::uname().nodename().to_bytes());
    format!(".firesteel-staging-{:08x}-", machine.sum())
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

pub struct LocalFile {
    file: File,
    len: u64,
    written_back: u64,
}

impl LocalFile {
    pub fn create(path: &Path) -> io::Result<Self> {
        Ok(Self { file: File::create_new(path)?, len: 0, written_back: 0 })
    }
}

impl Sink for LocalFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all(bytes)?;
        self.len += bytes.len() as u64;
        if self.len >= self.written_back + WRITE_BACK_STEP {
            let end = self.len - self.len % WRITE_BACK_STEP;
            #[cfg(target_os = "linux")]
            start_write_back(&self.file, self.written_back..end);
            self.written_back = end;
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> io::Result<Vec<String>> {
        // An empty file is only a name, which the job syncs with the folder.
        if self.len > 0 {
            self.file.sync_data()?;
        }
        Ok(Vec::new())
    }
}

/// Has the disk work while the task does, so that the final sync finds little to do, and frees
/// the pages before `range` for reuse. Both are hints: the final sync reports any failure.
#[cfg(target_os = "linux")]
fn start_write_back(file: &File, range: std::ops::Range<u64>) {
    use rustix::fs::{Advice, fadvise};
    use std::os::fd::AsRawFd;

    let (start, len) = (range.start as _, (range.end - range.start) as _);
    // SAFETY: the call takes no pointers, and `file` keeps the descriptor open.
    unsafe { libc::sync_file_range(file.as_raw_fd(), start, len, libc::SYNC_FILE_RANGE_WRITE) };
    if let Some(behind) = std::num::NonZero::new(range.start) {
        let _ = fadvise(file, 0, Some(behind), Advice::DontNeed);
    }
}
