//! The way to files, wherever they are.

use std::collections::BTreeMap;
use std::fmt;
use std::fs;
use std::io::{self, ErrorKind as IoKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use firesteel_base::{Error, PathContext, Result, lock};

use crate::{InputFile, JobOutput, ListOptions, SaveMode, list, local_path, spool};

/// Local files, S3 and HDFS, with the Hadoop properties that say how to reach them.
///
/// Clones share their properties. Files and outputs take along those that were set when they were
/// listed or set up, so a task needs no `Storage`.
#[derive(Clone, Default)]
pub struct Storage(Arc<Mutex<BTreeMap<String, String>>>);

impl Storage {
    /// Sets a property such as `fs.s3a.endpoint` or `dfs.replication`.
    pub fn set(&self, name: &str, value: &str) {
        lock(&self.0).insert(name.into(), value.into());
    }

    /// Takes a property back.
    pub fn unset(&self, name: &str) {
        lock(&self.0).remove(name);
    }

    /// A copy that shares nothing with this one, and has `properties` too.
    #[must_use]
    pub fn with<S: AsRef<str>>(&self, properties: impl IntoIterator<Item = (S, S)>) -> Self {
        let copy = Self(Arc::new(lock(&self.0).clone().into()));
        properties.into_iter().for_each(|(name, value)| copy.set(name.as_ref(), value.as_ref()));
        copy
    }

    /// The files that `pattern` names, as [`list`] finds them.
    pub fn list(&self, pattern: &Path, options: &ListOptions) -> Result<Vec<InputFile>> {
        list(pattern, options)
    }

    /// The files that `patterns` name, in their order, where `-` is standard input. Streams are
    /// copied to the folder that `scratch` gives, so that they can be split and read again.
    pub fn list_and_spool(
        &self,
        patterns: &[PathBuf],
        options: &ListOptions,
        scratch: impl Fn() -> Result<PathBuf>,
    ) -> Result<Vec<InputFile>> {
        let mut files = Vec::new();
        for pattern in patterns {
            if pattern == Path::new("-") {
                files.push(spool(io::stdin().lock(), &scratch()?, pattern)?);
                continue;
            }
            for mut file in self.list(pattern, options)? {
                if file.is_stream() {
                    let stream = fs::File::open(&file.path);
                    let stream = stream.map_err(|error| Error::input(&file.name, error))?;
                    file = spool(stream, &scratch()?, &file.name)?;
                }
                files.push(file);
            }
        }
        Ok(files)
    }

    /// Starts the output of a job into the folder `dir`.
    pub fn output(&self, dir: &Path, mode: SaveMode) -> Result<JobOutput> {
        JobOutput::local(local_path(dir)?, mode)
    }

    /// Whether there is a file or a folder at `location`, which is no glob.
    pub fn exists(&self, location: &Path) -> Result<bool> {
        match local_path(location)?.symlink_metadata() {
            Err(error) if error.kind() == IoKind::NotFound => Ok(false),
            found => found.map(|_| true).cannot("find", location),
        }
    }

    /// Deletes the file, or the folder with all in it, if there is one.
    pub fn delete(&self, location: &Path) -> Result<()> {
        let path = local_path(location)?;
        match path.symlink_metadata() {
            Err(error) if error.kind() == IoKind::NotFound => Ok(()),
            Ok(found) if found.is_dir() => fs::remove_dir_all(path),
            _ => fs::remove_file(path),
        }
        .cannot("delete", location)
    }
}

/// Shows no value, since any may be a secret.
impl fmt::Debug for Storage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(lock(&self.0).keys()).finish()
    }
}

/// Whether the value of the property `name` must be kept out of logs, events, pages and the
/// environment of commands.
pub fn is_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase().replace(['_', '-'], ".");
    ["secret", "password", "token", "access.key", "accesskey", "encryption.key", "account.key"]
        .iter()
        .any(|word| name.contains(word))
}
