//! What must hold on every kind of storage. These tests use a local folder, unless `TEST_ROOT`
//! names one on S3 or HDFS and `TEST_PROPERTIES` says how to reach it, as `tests/cluster` does.

mod commit;
mod jobs;

use std::env;
use std::io::{Read, Write};
use std::path::PathBuf;
use std::sync::Arc;

use firesteel::Config;
use firesteel_storage::{FinishedAttempt, JobOutput, ListOptions, SaveMode, Storage};
use tempfile::TempDir;

/// A folder for one test.
struct Root {
    config: Config,
    path: PathBuf,
    local: TempDir,
}

impl Root {
    fn new() -> Self {
        let local = tempfile::tempdir().unwrap();
        let path = match env::var("TEST_ROOT") {
            Ok(root) => format!("{root}/test-{:x}", fastrand::u64(..)).into(),
            Err(_) => local.path().into(),
        };
        let properties = env::var("TEST_PROPERTIES").unwrap_or_default();
        let properties = properties.lines().filter_map(|line| line.split_once('='));
        let config = properties.fold(Config::default(), |c, (name, v)| c.with_property(name, v));
        Self { config, path, local }
    }

    fn storage(&self) -> &Storage {
        &self.config.storage
    }

    fn out(&self) -> PathBuf {
        self.path.join("out")
    }

    /// A job into [`Self::out`] that has only to commit.
    fn job(&self, mode: SaveMode, files: &[(&str, &str)]) -> JobOutput {
        let mut job = self.storage().output(&self.out(), mode).unwrap();
        job.commit_attempt(attempt(&job, 0, files)).unwrap();
        job
    }

    /// `name=text` for each file of the output, which must be complete.
    fn contents(&self) -> Vec<String> {
        assert!(self.storage().exists(&self.out().join("_SUCCESS")).unwrap());
        let files = self.storage().list(&self.out(), &ListOptions::default()).unwrap();
        let describe = |file: Arc<firesteel_storage::InputFile>| {
            let mut text = format!("{}=", file.name.strip_prefix(self.out()).unwrap().display());
            file.stored_bytes(0).unwrap().read_to_string(&mut text).unwrap();
            text
        };
        files.into_iter().map(Arc::new).map(describe).collect()
    }
}

fn attempt(job: &JobOutput, id: u64, files: &[(&str, &str)]) -> FinishedAttempt {
    let attempt = job.staging().attempt(id);
    for (name, text) in files {
        let mut part = attempt.create(name).unwrap();
        part.write_all(text.as_bytes()).unwrap();
        part.finish().unwrap();
    }
    attempt.finish().unwrap()
}
