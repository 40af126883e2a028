//! The driver's side of output on HDFS, which is laid out and renamed as a local one is.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use firesteel_base::{PathContext, Result};

use super::{Hdfs, explain};
use crate::SaveMode;
use crate::output::{FinishedFile, Folder, SUCCESS, exists};
use crate::remote::output::hidden_key;
use crate::remote::runtime::wait;
use crate::remote::{FileSystem, all, each, join, parent};

pub struct Job {
    hdfs: Arc<Hdfs>,
    pub staging: String,
    target: String,
    name: PathBuf,
    mode: SaveMode,
    /// Each accepted file's name in the staging folder, and in the output.
    files: Vec<(String, String)>,
}

impl Job {
    pub async fn start(hdfs: Arc<Hdfs>, target: &str, name: &Path, mode: SaveMode) -> Result<Self> {
        // Missing parents are made at commit.
        let mut base = if mode == SaveMode::Overwrite { parent(target) } else { target };
        while !base.is_empty() && hdfs.stat(base).await.cannot("create", name)?.is_none() {
            base = parent(base);
        }
        if base == target && mode == SaveMode::New {
            return Err(exists(name));
        }
        let staging = hidden_key(base, "staging");
        hdfs.make_folder(&join(&staging, "output")).await.cannot("create", name)?;
        Ok(Self {
            hdfs,
            staging,
            target: target.into(),
            name: name.into(),
            mode,
            files: Vec::new(),
        })
    }

    /// Gives false if the target is in the way.
    async fn commit(&self) -> io::Result<bool> {
        let (hdfs, staged) = (&self.hdfs, join(&self.staging, "output"));
        let moves =
            self.files.iter().map(|(from, to)| (join(&self.staging, from), join(&staged, to)));
        self.move_files(moves.collect()).await?;
        hdfs.create_file(&join(&staged, SUCCESS)).await?.close().await.map_err(explain)?;
        hdfs.make_folder(parent(&self.target)).await?;
        let Err(error) = hdfs.rename(&staged, &self.target).await else { return Ok(true) };
        if hdfs.stat(&self.target).await?.is_none() {
            return Err(error);
        }
        // If the staged folder is gone, only the reply was lost.
        match self.mode {
            _ if hdfs.stat(&join(&staged, SUCCESS)).await?.is_none() => {
                return hdfs.stat(&self.staging).await?.map(|_| true).ok_or(error);
            }
            SaveMode::New => return Ok(false),
            SaveMode::Overwrite => self.replace(&staged).await?,
            SaveMode::Append => self.append(&staged).await?,
        }
        Ok(true)
    }

    /// Renames all the files, or leaves none of them at its new name.
    async fn move_files(&self, moves: Vec<(String, String)>) -> io::Result<()> {
        let folders = BTreeSet::from_iter(moves.iter().map(|(_, to)| parent(to)));
        all(folders.into_iter().map(|folder| self.hdfs.make_folder(folder)).collect()).await?;
        let renames =
            moves.iter().map(async |(from, to)| self.hdfs.rename(from, to).await.map(|()| to));
        let outcomes = each(renames.collect()).await;
        if outcomes.iter().any(Result::is_err) {
            each(outcomes.iter().flatten().map(|moved| self.hdfs.delete(moved)).collect()).await;
        }
        outcomes.into_iter().try_for_each(|outcome| outcome.map(drop))
    }

    async fn replace(&self, staged: &str) -> io::Result<()> {
        let aside = hidden_key(parent(&self.target), "replaced");
        self.hdfs.rename(&self.target, &aside).await?;
        if let Err(error) = self.hdfs.rename(staged, &self.target).await {
            let _ = self.hdfs.rename(&aside, &self.target).await;
            return Err(error);
        }
        self.hdfs.delete(&aside).await
    }

    async fn append(&self, staged: &str) -> io::Result<()> {
        let places = |name: &str| (join(staged, name), join(&self.target, name));
        self.move_files(self.files.iter().map(|(_, name)| places(name)).collect()).await?;
        let (from, to) = places(SUCCESS);
        match self.hdfs.rename(&from, &to).await {
            Err(error) if self.hdfs.stat(&to).await?.is_none() => Err(error),
            _ => Ok(()),
        }
    }
}

impl Folder for Job {
    fn accept(&mut self, staged: String, file: FinishedFile) -> Result<()> {
        self.files.push((staged, file.name));
        Ok(())
    }

    fn publish(self: Box<Self>) -> Result<()> {
        let published = wait(self.commit()).cannot("commit", &self.name)?;
        published.then_some(()).ok_or_else(|| exists(&self.name))
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        // What remains is hidden, and only costs storage.
        let _ = wait(self.hdfs.delete(&self.staging));
    }
}
