//! One input file, as it was when it was listed.

use std::fmt::Display;
use std::fs::{self, File, Metadata};
use std::io::{self, Read, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{self, Path, PathBuf};
use std::sync::Arc;

use firesteel_base::{Error, ErrorKind, PathContext, Result};
use serde::{Deserialize, Serialize};

use crate::Codec;
use crate::location::any_path;
use crate::node::{ClusterNode, cannot_see};
use crate::remote::{Remote, RemoteFile};

pub(crate) const CHANGED: &str = "it changed after the job listed it";

/// A file that a job reads.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputFile {
    /// Where the bytes are: an absolute path, or a whole address on S3 or HDFS.
    #[serde(with = "any_path")]
    pub path: PathBuf,
    /// The file as the user knows it, for messages. Its suffix chooses the codec.
    #[serde(with = "any_path")]
    pub name: PathBuf,
    /// The length in bytes.
    pub len: u64,
    /// The time of the last change, in nanoseconds since 1970.
    pub modified: i128,
    pub(crate) stream: bool,
    pub(crate) block_size: Option<u64>,
    /// They follow each other from the start of the file. Only the driver places tasks.
    #[serde(skip)]
    pub(crate) blocks: Vec<Block>,
    pub(crate) remote: Option<Remote>,
}

/// A stretch of a file, and the machines that have it on their disks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Block {
    pub end: u64,
    pub hosts: Vec<Arc<str>>,
}

impl InputFile {
    pub(super) fn new(path: PathBuf, name: PathBuf, found: &Metadata) -> Self {
        let (len, modified, stream) = (found.len(), modified(found), !found.is_file());
        Self {
            path,
            name,
            len,
            modified,
            stream,
            block_size: None,
            blocks: Vec::new(),
            remote: None,
        }
    }

    /// Whether [`path`](Self::path) is one of this machine, and not an address on S3 or HDFS.
    pub fn is_local(&self) -> bool {
        self.remote.is_none()
    }

    /// The file's address, as Hadoop prints it.
    pub fn url(&self) -> String {
        format!("{}{}", if self.is_local() { "file:" } else { "" }, self.path.display())
    }

    /// On HDFS, the size of the file's blocks.
    pub fn block_size(&self) -> Option<u64> {
        self.block_size
    }

    /// Whether this is a FIFO, a device, `/dev/stdin`, a `/proc` file or the like. Its length is
    /// unknown or it cannot be read twice, so it must go through [`spool`] first.
    pub fn is_stream(&self) -> bool {
        self.stream
    }

    /// The codec that the file's suffix names.
    pub fn codec(&self) -> Option<Codec> {
        Codec::for_path(&self.name)
    }

    /// Whether reading can start in the middle of the file.
    pub fn is_splittable(&self) -> bool {
        !self.stream && matches!(self.codec(), None | Some(Codec::Bzip2))
    }

    /// Opens the stored bytes, for reads at any offset.
    pub fn open(self: &Arc<Self>) -> Result<OpenFile> {
        if self.stream {
            return Err(Error::input(&self.name, "it is a stream, and was not spooled"));
        }
        self.check_unchanged()?;
        let handle = match &self.remote {
            None => File::open(ClusterNode::copy_of(&self.path).as_ref().unwrap_or(&self.path))
                .map(Handle::Local),
            Some(remote) => remote.open(self).map(Handle::Remote),
        };
        let handle = handle.map_err(|error| self.error(error))?;
        Ok(OpenFile { file: Arc::clone(self), handle })
    }

    /// The stored bytes from `offset` to the end, whatever the suffix. Errors name the file.
    pub fn stored_bytes(self: &Arc<Self>, offset: u64) -> Result<impl Read + Send + use<>> {
        self.bytes_expecting(offset, self.len)
    }

    /// Like [`Self::stored_bytes`], for a reader that will stop soon after `end`.
    pub(crate) fn bytes_expecting(self: &Arc<Self>, offset: u64, end: u64) -> Result<FileBytes> {
        let OpenFile { file, handle } = self.open()?;
        Ok(match handle {
            Handle::Local(handle) => Box::new(LocalBytes { file, handle, offset }),
            Handle::Remote(remote) => remote.prefetch(offset, end),
        })
    }

    /// An error that names this file. If the file changed, that is given as the cause instead,
    /// since a change explains any malformed data.
    #[cold]
    pub(crate) fn error(&self, cause: impl Display) -> Error {
        self.check_unchanged().err().unwrap_or_else(|| Error::input(&self.name, cause))
    }

    /// Like [`Self::error`], but passes on an error that names the file already.
    #[cold]
    pub(crate) fn decoding_error(&self, error: io::Error, codec: Codec) -> Error {
        let codec = codec.name();
        error.downcast().unwrap_or_else(|error| {
            self.error(format_args!("it is cut short, corrupt or not {codec} data ({error})"))
        })
    }

    pub(crate) fn check_unchanged(&self) -> Result<()> {
        // A remote read is of the listed version, or fails. A node's copy has no other writer.
        if !self.is_local() || ClusterNode::copy_of(&self.path).is_some() {
            return Ok(());
        }
        match fs::metadata(&self.path) {
            Ok(now) if now.len() == self.len && modified(&now) == self.modified => Ok(()),
            Ok(_) => Err(self.changed("")),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Err(self.changed(", and is gone"))
            }
            Err(error) => Err(Error::input(&self.name, error)),
        }
    }

    fn changed(&self, detail: &str) -> Error {
        let cause = cannot_see("it as the driver did, or it has changed since");
        Error::input(&self.name, cause.unwrap_or_else(|| format!("{CHANGED}{detail}")))
    }
}

fn modified(found: &Metadata) -> i128 {
    i128::from(found.mtime()) * 1_000_000_000 + i128::from(found.mtime_nsec())
}

/// Copies a stream into a new private file in `dir`, which the caller deletes with `dir`.
/// Messages about the copy name `shown_as`.
pub fn spool(mut reader: impl Read, dir: &Path, shown_as: &Path) -> Result<InputFile> {
    let dir = path::absolute(dir).cannot("find", dir)?;
    let scratch = tempfile::Builder::new().prefix("input-").tempfile_in(&dir);
    let mut scratch = scratch.cannot("create a file in", &dir)?;
    let mut buffer = vec![0; 128 << 10];
    loop {
        match reader.read(&mut buffer) {
            Ok(0) => break,
            Ok(len) => scratch.as_file_mut().write_all(&buffer[..len]).cannot("write to", &dir)?,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => {
                return Err(error.downcast().unwrap_or_else(|e| Error::input(shown_as, e)));
            }
        }
    }
    let (file, path) = scratch.keep().map_err(|error| Error::new(ErrorKind::Io, error))?;
    let found = file.metadata().cannot("read", &path)?;
    Ok(InputFile::new(path, shown_as.to_owned(), &found))
}

/// A file whose stored bytes any thread can read at any offset. Errors name the file.
///
/// On S3 and HDFS each read is a request, so reads should be few and large.
pub struct OpenFile {
    file: Arc<InputFile>,
    handle: Handle,
}

enum Handle {
    Local(File),
    Remote(RemoteFile),
}

impl OpenFile {
    /// The file.
    pub fn file(&self) -> &Arc<InputFile> {
        &self.file
    }

    /// Fills `buffer` with the bytes from `offset` on. The end of the file is an error.
    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<()> {
        match &self.handle {
            Handle::Local(file) => {
                file.read_exact_at(buffer, offset).map_err(|e| self.file.error(e))
            }
            Handle::Remote(file) => file.read_at(buffer, offset),
        }
    }
}

/// The stored bytes of a file from some offset to its listed length. Errors name the file.
pub(crate) type FileBytes = Box<dyn Read + Send>;

struct LocalBytes {
    file: Arc<InputFile>,
    handle: File,
    offset: u64,
}

impl Read for LocalBytes {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = self.file.len.saturating_sub(self.offset).min(buffer.len() as u64) as usize;
        let read = self.handle.read_exact_at(&mut buffer[..wanted], self.offset);
        read.map_err(|error| self.file.error(error))?;
        self.offset += wanted as u64;
        Ok(wanted)
    }
}
