//! A task's side of output.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use firesteel_base::{Error, Result};
use serde::{Deserialize, Serialize};

use super::SUCCESS;
use crate::location::any_path;
use crate::{Codec, PartWriter};

/// Where a job's tasks write until it commits.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Staging {
    #[serde(with = "any_path")]
    pub(super) dir: PathBuf,
    /// The output folder as the user knows it.
    #[serde(with = "any_path")]
    pub(super) name: PathBuf,
}

impl Staging {
    /// Starts the output of one attempt. No other attempt of any task of the job may have `id`.
    pub fn attempt(&self, id: u64) -> AttemptOutput {
        AttemptOutput { staging: self.clone(), id, files: RefCell::default() }
    }

    pub(super) fn file_path(&self, attempt: u64, index: usize) -> PathBuf {
        self.dir.join(format!("attempt-{attempt}-{index}"))
    }
}

/// The files of one attempt of a task. Dropping it deletes them.
#[derive(Debug)]
pub struct AttemptOutput {
    staging: Staging,
    id: u64,
    files: RefCell<HashMap<String, Created>>,
}

#[derive(Debug)]
struct Created {
    index: usize,
    finished: Arc<AtomicBool>,
}

impl AttemptOutput {
    /// Creates the file `name` of the output. It may be in a subfolder, as in `2024/part-00000`.
    pub fn create(&self, name: &str) -> Result<PartWriter> {
        self.create_with(name, None)
    }

    /// Like [`Self::create`]. With a codec, the file is compressed and its name gets the suffix.
    pub fn create_with(&self, name: &str, codec: Option<Codec>) -> Result<PartWriter> {
        let refuse = |why| {
            let folder = &self.staging.name;
            Err(Error::invalid(format_args!("cannot create {name:?} in {folder:?}: {why}")))
        };
        let stays_inside = |part| matches!(part, Component::Normal(name) if name != SUCCESS);
        if name.contains('\0')
            || matches!(name.rsplit('/').next(), Some("" | "."))
            || !Path::new(name).components().all(stays_inside)
        {
            return refuse("the name must be that of a file inside the folder, and not _SUCCESS");
        }
        let name = [name, codec.map_or("", Codec::suffix)].concat();
        let mut files = self.files.borrow_mut();
        if files.contains_key(&name) {
            return refuse("this task has created it already");
        }
        let (index, finished) = (files.len(), Arc::default());
        let path = self.staging.file_path(self.id, index);
        let writer =
            PartWriter::create(&path, self.staging.name.join(&name), codec, Arc::clone(&finished))?;
        files.insert(name, Created { index, finished });
        Ok(writer)
    }

    /// Hands the files over, for [`JobOutput::commit_attempt`](crate::JobOutput::commit_attempt).
    /// Every [`PartWriter`] must have been finished.
    pub fn finish(mut self) -> Result<FinishedAttempt> {
        let files = self.files.get_mut();
        if let Some((name, _)) = files.iter().find(|(_, f)| !f.finished.load(Ordering::Acquire)) {
            let path = self.staging.name.join(name);
            return Err(Error::invalid(format_args!("{path:?} was not written to its end")));
        }
        let mut names = vec![String::new(); files.len()];
        files.drain().for_each(|(name, file)| names[file.index] = name);
        Ok(FinishedAttempt { id: self.id, names })
    }
}

impl Drop for AttemptOutput {
    fn drop(&mut self) {
        for index in 0..self.files.get_mut().len() {
            // What cannot be deleted now goes with the job's staging folder.
            let _ = fs::remove_file(self.staging.file_path(self.id, index));
        }
    }
}

/// The complete and synced files of one attempt.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FinishedAttempt {
    pub(super) id: u64,
    pub(super) names: Vec<String>,
}
