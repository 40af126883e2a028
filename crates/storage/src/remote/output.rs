//! What output on S3 and on HDFS have in common.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, Weak, mpsc};
use std::time::{Duration, SystemTime};

use firesteel_base::{Error, PathContext, Result, lock};

use super::runtime::wait;
use super::{Remote, each, join};
use crate::SaveMode;
use crate::output::{FinishedFile, Folder, Sink};

/// Lies in an output folder on S3 while its files are appearing.
pub const COMMITTING: &str = "_COMMITTING";
/// How long a failed attempt tries to delete its files. The job deletes what remains.
pub const TIDYING_TIME: Duration = Duration::from_secs(5);

type Slot = Mutex<Option<Box<dyn Folder>>>;

static OPEN: Mutex<Vec<Weak<Slot>>> = Mutex::new(Vec::new());

/// Aborts this process's outputs on S3 and HDFS, for one that must exit while their owners are
/// stuck. A commit that has begun is waited for, up to a minute.
pub fn abort_remote_outputs() {
    let open = Vec::from_iter(lock(&OPEN).iter().filter_map(Weak::upgrade));
    let (working, done) = mpsc::channel::<()>();
    std::thread::spawn(move || {
        open.iter().for_each(|slot| *lock(slot) = None);
        drop(working);
    });
    let _ = done.recv_timeout(Duration::from_secs(60));
}

/// A folder that [`abort_remote_outputs`] can take away.
struct Abortable(Arc<Slot>);

impl Folder for Abortable {
    fn accept(&mut self, staged: String, file: FinishedFile) -> Result<()> {
        lock(&self.0).as_mut().ok_or_else(Error::cancelled)?.accept(staged, file)
    }

    fn publish(self: Box<Self>) -> Result<()> {
        let mut slot = lock(&self.0);
        slot.take().ok_or_else(Error::cancelled)?.publish()
    }
}

impl Drop for Abortable {
    fn drop(&mut self) {
        *lock(&self.0) = None;
    }
}

impl Remote {
    /// Starts the output into this folder, and gives its staging folder.
    pub fn stage(&self, name: &Path, mode: SaveMode) -> Result<(Self, Box<dyn Folder>)> {
        if self.key.is_empty() {
            return Err(Error::invalid(format_args!("cannot write {name:?}: it is the root")));
        }
        let system = self.connect().cannot("create", name)?;
        let (staging, folder) = wait(system.stage(&self.key, name, mode))?;
        let (slot, mut open) = (Arc::new(Mutex::new(Some(folder))), lock(&OPEN));
        open.retain(|slot| slot.strong_count() > 0);
        open.push(Arc::downgrade(&slot));
        Ok((self.at(staging, None), Box::new(Abortable(slot))))
    }

    /// Starts the file `staged` of this staging folder, which will have the key `target`.
    pub fn create(&self, staged: &str, target: &Self, name: &str) -> io::Result<Box<dyn Sink>> {
        self.connect()?.create(self, staged, &join(&target.key, name))
    }

    /// Deletes files of this staging folder, as far as that is quick.
    pub fn discard(&self, staged: Vec<String>) {
        let Ok(system) = self.connect() else { return };
        let keys = Vec::from_iter(staged.iter().map(|name| join(&self.key, name)));
        let discarded = each(keys.iter().map(|key| system.discard(key)).collect());
        let _ = wait(async { tokio::time::timeout(TIDYING_TIME, discarded).await });
    }
}

/// A new key in `folder` that listings leave out.
pub fn hidden_key(folder: &str, purpose: &str) -> String {
    let random = RandomState::new().hash_one((std::process::id(), SystemTime::now()));
    join(folder, &format!(".firesteel-{purpose}-{random:016x}"))
}
