//! The way to files, wherever they are.

use std::collections::BTreeMap;
use std::fmt;
use std::fs;
use std::io::{self, ErrorKind as IoKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use firesteel_base::{Error, PathContext, Result, lock};

use crate::input::list::list_local;
use crate::location::{Location, Url, split_scheme};
use crate::remote::Remote;
use crate::{InputFile, JobOutput, ListOptions, SaveMode, local_path, spool};

/// Enough to keep a fast network busy from one task.
const LARGEST_BUFFER: usize = 32 << 20;
const SMALLEST_BUFFER: usize = 1 << 20;

/// Local files, S3 and HDFS, with the Hadoop properties that say how to reach them.
///
/// Clones share their properties. Files and outputs take along those that were set when they were
/// listed or set up, so a task needs no `Storage`.
#[derive(Clone)]
pub struct Storage {
    properties: Arc<Mutex<BTreeMap<String, String>>>,
    buffer: usize,
}

impl Default for Storage {
    fn default() -> Self {
        Self { properties: Arc::default(), buffer: LARGEST_BUFFER }
    }
}

impl Storage {
    /// Sets a property such as `fs.s3a.endpoint` or `dfs.replication`.
    pub fn set(&self, name: &str, value: &str) {
        lock(&self.properties).insert(name.into(), value.into());
    }

    /// Takes a property back.
    pub fn unset(&self, name: &str) {
        lock(&self.properties).remove(name);
    }

    /// A copy that shares nothing with this one, and has `properties` too.
    #[must_use]
    pub fn with<S: AsRef<str>>(&self, properties: impl IntoIterator<Item = (S, S)>) -> Self {
        let copy = self.with_buffer(self.buffer);
        properties.into_iter().for_each(|(name, value)| copy.set(name.as_ref(), value.as_ref()));
        copy
    }

    /// A copy whose readers and writers each have about `bytes` on their way, from 1 to 32 MiB.
    #[must_use]
    pub fn with_buffer(&self, bytes: usize) -> Self {
        let properties = Arc::new(self.properties().into());
        Self { properties, buffer: bytes.clamp(SMALLEST_BUFFER, LARGEST_BUFFER) }
    }

    /// The files that `pattern` names, sorted by name. It is a file, a folder, or a glob in
    /// Hadoop's syntax: `*`, `?`, `[a-z]`, `[^a]`, `{a,b}` and `\`.
    ///
    /// As much of the pattern as exists is taken literally. Folders and wildcards leave out names
    /// that start with `_` or `.`, links that lead nowhere, and special files such as FIFOs.
    pub fn list(&self, pattern: &Path, options: &ListOptions) -> Result<Vec<InputFile>> {
        match self.locate(pattern)? {
            Location::Local(path) => list_local(path, options),
            Location::Remote(remote) => remote.list(pattern, options),
        }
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
        JobOutput::at(self.locate(dir)?, dir, mode)
    }

    /// Whether there is a file or a folder at `location`, which is no glob.
    pub fn exists(&self, location: &Path) -> Result<bool> {
        match self.locate(location)? {
            Location::Remote(remote) => remote.exists(),
            Location::Local(path) => match path.symlink_metadata() {
                Err(error) if error.kind() == IoKind::NotFound => Ok(false),
                found => found.map(|_| true),
            },
        }
        .cannot("find", location)
    }

    /// Deletes the file, or the folder with all in it, if there is one.
    pub fn delete(&self, location: &Path) -> Result<()> {
        match self.locate(location)? {
            Location::Remote(remote) => remote.delete(),
            Location::Local(path) => match path.symlink_metadata() {
                Err(error) if error.kind() == IoKind::NotFound => Ok(()),
                Ok(found) if found.is_dir() => fs::remove_dir_all(path),
                _ => fs::remove_file(path),
            },
        }
        .cannot("delete", location)
    }

    /// The file or folder at `location` as a local path. One on S3 or HDFS is copied, under its
    /// own name, into a new folder in `scratch`. `fs.defaultFS` does not count here.
    pub fn fetch(&self, location: &Path, scratch: &Path) -> Result<PathBuf> {
        let Some(url) = Url::parse(location)? else { return Ok(local_path(location)?.into()) };
        let remote = Remote::new(&url, self).cannot("use", location)?;
        let folder =
            tempfile::TempDir::with_prefix_in("fetched-", scratch).cannot("write to", scratch)?;
        let copy = folder.keep().join(location.file_name().unwrap_or("root".as_ref()));
        remote.download(location, &copy).map(|()| copy)
    }

    /// The whole address of `location`, if it is on S3 or HDFS.
    pub fn remote_url(&self, location: &Path) -> Result<Option<String>> {
        Ok(match self.locate(location)? {
            Location::Local(_) => None,
            Location::Remote(remote) => Some(remote.url()),
        })
    }

    /// All properties, credentials among them.
    pub fn properties(&self) -> BTreeMap<String, String> {
        lock(&self.properties).clone()
    }

    #[cfg(feature = "remote")]
    pub(crate) fn buffer(&self) -> usize {
        self.buffer
    }

    fn locate<'p>(&self, location: &'p Path) -> Result<Location<'p>> {
        let by_default = lock(&self.properties).get("fs.defaultFS").map(PathBuf::from);
        let is_plain = split_scheme(location).is_none() && !location.as_os_str().is_empty();
        let url = match by_default.filter(|_| is_plain) {
            None => Url::parse(location)?,
            Some(root) => match Url::parse(&root)? {
                Some(root) => Some(root.resolve(location)?),
                None => local_path(&root).map(|_| None)?,
            },
        };
        Ok(match url {
            Some(url) => Location::Remote(Remote::new(&url, self).cannot("use", location)?),
            None => Location::Local(local_path(location)?),
        })
    }
}

/// Shows no value, since any may be a secret.
impl fmt::Debug for Storage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(lock(&self.properties).keys()).finish()
    }
}
