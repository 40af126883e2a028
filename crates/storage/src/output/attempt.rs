//! A task's side of output.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use firesteel_base::{Error, PathContext, Result};
use serde::{Deserialize, Serialize};

use super::local::LocalFile;
use super::part::Finished;
use super::{FinishedFile, SUCCESS, Sink, staged_name};
use crate::location::any_path;
use crate::node::cannot_see;
use crate::remote::Remote;
use crate::{Codec, PartWriter};

/// Where a job's tasks write until it commits.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Staging {
    pub(super) place: Place,
    /// The output folder as the user knows it.
    #[serde(with = "any_path")]
    pub(super) name: PathBuf,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Place {
    Local(#[serde(with = "any_path")] PathBuf),
    Remote { staging: Remote, target: Remote },
}

impl Staging {
    /// Starts the output of one attempt. No other attempt of any task of the job may have `id`.
    pub fn attempt(&self, id: u64) -> AttemptOutput {
        AttemptOutput { staging: self.clone(), id, files: RefCell::default() }
    }

    fn create(&self, staged: &str, name: &str) -> std::io::Result<Box<dyn Sink>> {
        match &self.place {
            Place::Local(dir) => match LocalFile::create(&dir.join(staged)) {
                Ok(file) => Ok(Box::new(file)),
                Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
                    Err(cannot_see("that folder").map_or(error, std::io::Error::other))
                }
                Err(error) => Err(error),
            },
            Place::Remote { staging, target } => staging.create(staged, target, name),
        }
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
    finished: Finished,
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
            || name.contains("//")
            || !Path::new(name).components().all(stays_inside)
        {
            return refuse("the name must be that of a file inside the folder, and not _SUCCESS");
        }
        let name = [name, codec.map_or("", Codec::suffix)].concat();
        let mut files = self.files.borrow_mut();
        if files.contains_key(&name) {
            return refuse("this task has created it already");
        }
        let (index, finished, shown) =
            (files.len(), Finished::default(), self.staging.name.join(&name));
        let sink =
            self.staging.create(&staged_name(self.id, index), &name).cannot("create", &shown)?;
        let writer = PartWriter::create(sink, shown, codec, finished.clone())?;
        files.insert(name, Created { index, finished });
        Ok(writer)
    }

    /// Hands the files over, for [`JobOutput::commit_attempt`](crate::JobOutput::commit_attempt).
    /// Every [`PartWriter`] must have been finished.
    pub fn finish(mut self) -> Result<FinishedAttempt> {
        let mut created = Vec::from_iter(self.files.get_mut().iter());
        created.sort_unstable_by_key(|(_, file)| file.index);
        let finished = |(name, file): (&String, &Created)| match file.finished.get().cloned() {
            Some((len, receipt)) => Ok(FinishedFile { name: name.clone(), len, receipt }),
            None => {
                let path = self.staging.name.join(name);
                Err(Error::invalid(format_args!("{path:?} was not written to its end")))
            }
        };
        let files = created.into_iter().map(finished).collect::<Result<_>>()?;
        self.files.get_mut().clear();
        Ok(FinishedAttempt { id: self.id, files })
    }
}

impl Drop for AttemptOutput {
    /// What cannot be deleted now goes with the job's staging folder.
    fn drop(&mut self) {
        let staged = (0..self.files.get_mut().len()).map(|index| staged_name(self.id, index));
        match &self.staging.place {
            Place::Local(dir) => staged.for_each(|name| drop(fs::remove_file(dir.join(name)))),
            Place::Remote { staging, .. } => staging.discard(staged.collect()),
        }
    }
}

/// The complete and synced files of one attempt.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FinishedAttempt {
    pub(super) id: u64,
    pub(super) files: Vec<FinishedFile>,
}
