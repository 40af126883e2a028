//! One attempt's private folder.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use firesteel_base::{PathContext, Result};
use firesteel_engine::Task;
use firesteel_storage::AttemptOutput;
use tempfile::TempDir;

use super::Links;

/// It is deleted when dropped.
pub struct TaskFolder(TempDir);

impl TaskFolder {
    pub fn create(task: &Task, links: &Links) -> Result<Self> {
        let scratch = task.workspace().scratch.dir()?;
        let create = || {
            let folder = Self(TempDir::with_prefix_in("task-", &scratch)?);
            [folder.working(), folder.temporary(), folder.output()]
                .iter()
                .try_for_each(fs::create_dir)?;
            for (name, target) in links {
                symlink(task.local_copy(target.as_ref()), folder.working().join(name))?;
            }
            Ok(folder)
        };
        create().cannot("create a task's folder in", &scratch)
    }

    /// Where commands start.
    pub fn working(&self) -> PathBuf {
        self.0.path().join("work")
    }

    pub fn temporary(&self) -> PathBuf {
        self.0.path().join("tmp")
    }

    /// Where commands may leave files for the job's output folder.
    pub fn output(&self) -> PathBuf {
        self.0.path().join("output")
    }

    /// Copies those files into the attempt's output.
    pub fn hand_over(&self, attempt: &AttemptOutput) -> Result<()> {
        let mut folders = vec![PathBuf::new()];
        while let Some(inside) = folders.pop() {
            let folder = self.output().join(&inside);
            for entry in fs::read_dir(&folder).cannot("read", &folder)? {
                let entry = entry.cannot("read", &folder)?;
                let (name, path) = (inside.join(entry.file_name()), entry.path());
                if entry.file_type()?.is_dir() {
                    folders.push(name);
                } else if path.is_file() {
                    let mut part = attempt.create(&name.to_string_lossy())?;
                    std::io::copy(&mut File::open(&path).cannot("read", &path)?, &mut part)?;
                    part.finish()?;
                }
            }
        }
        Ok(())
    }
}
