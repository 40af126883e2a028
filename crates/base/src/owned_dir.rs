//! Folders that go away with the process that made them, however it ends.

use std::collections::BTreeSet;
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::{PathContext, Result, lock};

const RANDOM_CHARS: usize = 12;

/// The folders of this process.
static OWNED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

/// A private folder that is deleted when dropped.
///
/// Its owner holds a lock on it, which the system releases even after `kill -9`. Whoever next
/// creates a folder with the same prefix in the same place deletes those that nobody holds.
#[derive(Debug)]
pub struct OwnedDir {
    path: PathBuf,
    _lock: File,
}

impl OwnedDir {
    /// Creates `parent/<prefix><random>`, and sweeps up abandoned folders of that form.
    pub fn create(parent: &Path, prefix: &str) -> Result<Self> {
        sweep(parent, prefix);
        loop {
            if let Some(dir) = try_create(parent, prefix).cannot("create a folder in", parent)? {
                lock(&OWNED).insert(dir.path.clone());
                return Ok(dir);
            }
        }
    }

    /// Deletes all folders of this process, for one that must exit while their owners are stuck.
    pub fn remove_all() {
        lock(&OWNED).iter().for_each(|path| drop(fs::remove_dir_all(path)));
    }

    /// Where the folder is.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for OwnedDir {
    fn drop(&mut self) {
        // What cannot be deleted now is left to the next sweep.
        let _ = fs::remove_dir_all(&self.path);
        lock(&OWNED).remove(&self.path);
    }
}

/// Gives `None` if another process swept the folder away before it was locked.
fn try_create(parent: &Path, prefix: &str) -> io::Result<Option<OwnedDir>> {
    let path = tempfile::Builder::new()
        .prefix(prefix)
        .rand_bytes(RANDOM_CHARS)
        .permissions(Permissions::from_mode(0o700))
        .tempdir_in(parent)
        .map_err(|error| io::Error::from(error.kind()))?
        .keep();
    let lock = match File::open(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        opened => opened?,
    };
    // Where the file system has no locks, a sweep gets none either and leaves the folder alone.
    let _ = lock.lock();
    Ok(path.exists().then_some(OwnedDir { path, _lock: lock }))
}

pub(crate) fn sweep(parent: &Path, prefix: &str) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let ours = name.as_encoded_bytes().strip_prefix(prefix.as_bytes()).is_some_and(|rest| {
            rest.len() == RANDOM_CHARS && rest.iter().all(u8::is_ascii_alphanumeric)
        });
        if ours
            && entry.metadata().is_ok_and(|found| found.is_dir() && found.mode() & 0o077 == 0)
            && let Ok(dir) = File::open(entry.path())
            && dir.try_lock().is_ok()
        {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
