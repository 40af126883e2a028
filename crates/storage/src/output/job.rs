//! The driver's side of output: set-up, accepting attempts, and commit.

use std::collections::HashSet;
use std::fmt;
use std::path::Path;

use firesteel_base::Result;

use super::attempt::Place;
use super::local::LocalFolder;
use super::{Folder, staged_name};
use crate::location::Location;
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
pub struct JobOutput {
    staging: Staging,
    names: HashSet<String>,
    folder: Box<dyn Folder>,
}

impl JobOutput {
    /// [`Storage::output`] for a new folder, with no properties set.
    pub fn set_up(dir: &Path) -> Result<Self> {
        Storage::default().output(dir, SaveMode::New)
    }

    pub(crate) fn at(location: Location, given: &Path, mode: SaveMode) -> Result<Self> {
        let (place, name, folder): (_, _, Box<dyn Folder>) = match location {
            Location::Local(name) => {
                let folder = LocalFolder::create(name, mode)?;
                (Place::Local(folder.staging().into()), name, Box::new(folder))
            }
            Location::Remote(target) => {
                let (staging, folder) = target.stage(given, mode)?;
                (Place::Remote { staging, target }, given, folder)
            }
        };
        Ok(Self { staging: Staging { place, name: name.into() }, names: HashSet::new(), folder })
    }

    /// What tasks need in order to write.
    pub fn staging(&self) -> Staging {
        self.staging.clone()
    }

    /// Makes the files of a task's one accepted attempt part of the output. Two files of one name
    /// are an error. An attempt that never comes here is deleted when the job ends.
    pub fn commit_attempt(&mut self, attempt: FinishedAttempt) -> Result<()> {
        for (index, file) in attempt.files.into_iter().enumerate() {
            if !self.names.insert(file.name.clone()) {
                return Err(super::written_twice(&self.staging.name.join(&file.name)));
            }
            self.folder.accept(staged_name(attempt.id, index), file)?;
        }
        Ok(())
    }

    /// Publishes the files, and `_SUCCESS`.
    pub fn commit(self) -> Result<()> {
        self.folder.publish()
    }
}

impl fmt::Debug for JobOutput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JobOutput").field("staging", &self.staging).finish_non_exhaustive()
    }
}
