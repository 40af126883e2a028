//! The driver's side of output on S3, where nothing can be renamed.
//!
//! ```text
//! .firesteel-staging-*/job            there while the job lives
//! .firesteel-staging-*/attempt-7-0    a note: the key and the id of an upload of attempt 7
//! out/_COMMITTING                     a lock, there while the uploads are completed
//! out/part-00003                      appears when the driver completes the accepted upload
//! out/_SUCCESS                        written after all parts
//! ```

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use firesteel_base::{Error, ErrorKind, PathContext, Result};
use object_store::multipart::{MultipartStore, PartId};
use object_store::{ObjectStore, PutMode};

use super::{Bucket, explain, parse};
use crate::SaveMode;
use crate::output::{FinishedFile, Folder, SUCCESS, exists};
use crate::remote::output::{COMMITTING, hidden_key};
use crate::remote::runtime::wait;
use crate::remote::{FileSystem, all, base_name, each, join, parent};

pub const ALIVE: &str = "job";

/// The objects that were in the output's place, with their tags.
type Old = HashMap<String, Option<String>>;

pub struct Job {
    bucket: Arc<Bucket>,
    pub staging: String,
    target: String,
    name: PathBuf,
    mode: SaveMode,
    /// The accepted files, by the names of their notes.
    files: HashMap<String, FinishedFile>,
    committed: bool,
}

impl Job {
    pub async fn start(
        bucket: Arc<Bucket>,
        target: &str,
        name: &Path,
        mode: SaveMode,
    ) -> Result<Self> {
        let found = bucket.stat(target).await.cannot("create", name)?;
        if let Some(found) = found {
            if bucket.head(&join(target, COMMITTING)).await.cannot("create", name)?.is_some() {
                return Err(locked(name));
            }
            if mode == SaveMode::New || mode == SaveMode::Append && !found.is_folder {
                return Err(exists(name));
            }
        }
        let staging = hidden_key(parent(target), "staging");
        bucket.put(&join(&staging, ALIVE), target.into()).await.cannot("create", name)?;
        let (target, name) = (target.into(), name.into());
        Ok(Self { bucket, staging, target, name, mode, files: HashMap::new(), committed: false })
    }

    fn key(&self, name: &str) -> String {
        join(&self.target, name)
    }

    fn new_keys(&self) -> HashSet<String> {
        self.files.values().map(|file| self.key(&file.name)).collect()
    }

    async fn commit(&self) -> Result<()> {
        // Appending jobs share the folder.
        let locks = self.mode != SaveMode::Append;
        if locks && !self.lock().await.cannot("commit", &self.name)? {
            return Err(locked(&self.name));
        }
        let (outcome, is_whole) = match self.old_objects().await {
            Err(error) => (Err(error), true),
            Ok(old) => match self.complete_all(&old).await {
                Err(error) => (Err(error), self.undo(&old).await.unwrap_or(false)),
                Ok(()) => {
                    let finished = self.finish(&old).await.cannot("commit", &self.name);
                    let is_whole =
                        finished.is_ok() || old.is_empty() && self.undo(&old).await.is_ok();
                    (finished, is_whole)
                }
            },
        };
        // The lock of a folder that is neither the old output nor the new one stays, as a warning.
        if locks && is_whole {
            let unlocked = self.bucket.remove([self.key(COMMITTING)]).await;
            return outcome.and(unlocked.cannot("commit", &self.name));
        }
        outcome
    }

    /// Of several jobs, gives true to one.
    async fn lock(&self) -> io::Result<bool> {
        let (key, owner) = (self.key(COMMITTING), self.staging.clone());
        if self.bucket.conditional {
            let (path, mode) = (parse(&key)?, PutMode::Create.into());
            match self.bucket.store.put_opts(&path, owner.into(), mode).await {
                Err(object_store::Error::AlreadyExists { .. }) => {}
                put => return put.map(|_| true).map_err(explain),
            }
        } else if self.bucket.head(&key).await?.is_none() {
            self.bucket.put(&key, owner).await?;
        }
        // A request whose reply was lost is sent again, and then finds its own lock.
        Ok(self.bucket.get(&key).await?.is_some_and(|owner| owner == self.staging))
    }

    /// What the output's place holds, if the mode allows that.
    async fn old_objects(&self) -> Result<Old> {
        let both = futures::future::try_join(
            self.bucket.below(&self.target),
            self.bucket.head(&self.target),
        );
        let (below, itself) = both.await.cannot("commit", &self.name)?;
        let objects = below.into_iter().chain(itself);
        let mut old: Old = objects.map(|object| (object.location.into(), object.e_tag)).collect();
        old.remove(&self.key(COMMITTING));
        let is_there = |file: &&FinishedFile| old.contains_key(&self.key(&file.name));
        match (self.mode, self.files.values().find(is_there)) {
            (SaveMode::New, _) if !old.is_empty() => Err(exists(&self.name)),
            (SaveMode::Append, Some(file)) => Err(exists(&self.name.join(&file.name))),
            (SaveMode::Append, None) => Ok(Old::new()),
            _ => Ok(old),
        }
    }

    async fn complete_all(&self, old: &Old) -> Result<()> {
        if old.contains_key(&self.key(SUCCESS)) {
            self.bucket.remove([self.key(SUCCESS)]).await.cannot("commit", &self.name)?;
        }
        // After a failure no more requests start, but none is dropped: it could land after `undo`.
        let failed = AtomicBool::new(false);
        let completions = self.files.values().map(async |file| {
            if failed.load(Relaxed) {
                return Ok(());
            }
            let completed =
                self.complete(file, old).await.inspect_err(|_| failed.store(true, Relaxed));
            completed.cannot("commit", &self.name.join(&file.name))
        });
        each(completions.collect()).await.into_iter().collect()
    }

    async fn complete(&self, file: &FinishedFile, old: &Old) -> io::Result<()> {
        let key = self.key(&file.name);
        let (id, tags) = file.receipt.split_first().expect("a receipt starts with an id");
        let parts = tags.iter().map(|tag| PartId { content_id: tag.clone() }).collect();
        let completed = self.bucket.store.complete_multipart(&parse(&key)?, id, parts).await;
        let Err(error) = completed.map_err(explain) else { return Ok(()) };
        // If only the reply was lost, the repeated request found the upload gone.
        if error.kind() != io::ErrorKind::NotConnected
            && let Some(object) = self.bucket.head(&key).await?
            && object.size == file.len
            && old.get(&key) != Some(&object.e_tag)
        {
            return Ok(());
        }
        Err(error)
    }

    async fn finish(&self, old: &Old) -> io::Result<()> {
        let (new, success) = (self.new_keys(), self.key(SUCCESS));
        self.bucket
            .remove(old.keys().filter(|key| !new.contains(*key) && **key != success))
            .await?;
        self.bucket.put(&success, String::new()).await
    }

    /// Takes the new files away. Gives whether the folder is then as it was.
    async fn undo(&self, old: &Old) -> io::Result<bool> {
        let (new, success) = (self.new_keys(), self.key(SUCCESS));
        if self.mode != SaveMode::Append {
            self.bucket.remove([&success]).await?;
        }
        self.bucket.remove(new.iter().filter(|key| !old.contains_key(*key))).await?;
        let now = self.bucket.below(&self.target).await?;
        let is_intact = now
            .iter()
            .all(|object| old.get(object.location.as_ref()).is_none_or(|tag| *tag == object.e_tag));
        if is_intact && old.contains_key(&success) {
            self.bucket.put(&success, String::new()).await?;
        }
        Ok(is_intact)
    }

    /// Turns late attempts away, aborts every upload that was not completed, and deletes the notes.
    async fn clean_up(&self) -> io::Result<()> {
        self.bucket.remove([join(&self.staging, ALIVE)]).await?;
        let notes = self.bucket.below(&self.staging).await?;
        let notes = Vec::from_iter(notes.iter().map(|note| note.location.as_ref()));
        let is_pending =
            |note: &&&str| !(self.committed && self.files.contains_key(base_name(note)));
        all(notes.iter().filter(is_pending).map(|note| self.bucket.abort_noted(note)).collect())
            .await?;
        self.bucket.remove(notes).await
    }
}

impl Folder for Job {
    fn accept(&mut self, staged: String, file: FinishedFile) -> Result<()> {
        self.files.insert(staged, file);
        Ok(())
    }

    fn publish(mut self: Box<Self>) -> Result<()> {
        wait(self.commit()).inspect(|()| self.committed = true)
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        // What remains is outside the output, and only costs storage.
        let _ = wait(self.clean_up());
    }
}

fn locked(name: &Path) -> Error {
    let cause = format_args!(
        "the output {name:?} already exists: another job is committing to it, or died doing so \
         and left {COMMITTING} in it"
    );
    Error::new(ErrorKind::OutputExists, cause)
}
