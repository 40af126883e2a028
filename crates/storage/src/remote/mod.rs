//! Files on S3 and HDFS. Their clients are asynchronous; nothing outside this module is.

#[cfg(feature = "hdfs")]
mod hdfs;
mod list;
mod output;
mod read;
mod runtime;
#[cfg(feature = "s3")]
mod s3;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

use async_trait::async_trait;
use bytes::Bytes;
use firesteel_base::Result;
use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};

pub use self::output::abort_remote_outputs;
pub use self::read::RemoteFile;
use self::runtime::wait;
use crate::input::file::Block;
use crate::location::{System, Url};
use crate::output::{Folder, Sink};
use crate::{InputFile, SaveMode, Storage};

/// How many small requests, such as those of a listing or a commit, are under way at once.
const CONCURRENCY: usize = 32;

type Properties = BTreeMap<String, String>;

/// A bucket or a NameNode, with all that another machine needs in order to reach it.
#[derive(PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Service {
    system: System,
    scheme: String,
    authority: String,
    properties: Properties,
    /// The bytes that a reader or a writer may have on their way.
    buffer: usize,
}

/// A file or a folder of a service.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remote {
    service: Arc<Service>,
    /// The path, with no slash at either end.
    key: String,
    /// What tells a listed file from a later one of the same name.
    version: Option<String>,
}

/// A file or a folder, as a service describes it.
#[derive(Clone, Default)]
struct Entry {
    key: String,
    is_folder: bool,
    len: u64,
    modified: i128,
    version: Option<String>,
    block_size: Option<u64>,
}

/// A connection to a service. Its errors are one line, and hold no secret.
#[async_trait]
trait FileSystem: Send + Sync {
    async fn stat(&self, key: &str) -> io::Result<Option<Entry>>;

    /// What is directly in `folder`. Names that do not start with `prefix` may be left out.
    async fn children(&self, folder: &str, prefix: &str) -> io::Result<Vec<Entry>>;

    /// Where the blocks of a file are, if that can be found out.
    async fn blocks(&self, file: &Entry) -> Vec<Block>;

    async fn delete(&self, key: &str) -> io::Result<()>;

    /// Opens a file, which must be as it was listed.
    async fn open(self: Arc<Self>, at: &Remote, len: u64) -> io::Result<Arc<dyn Ranges>>;

    /// Starts a job's output, and gives the key of its staging folder.
    async fn stage(
        self: Arc<Self>,
        target: &str,
        name: &Path,
        mode: SaveMode,
    ) -> Result<(String, Box<dyn Folder>)>;

    /// Starts the file that is `staged` in `staging`, and will have the key `target`.
    fn create(
        self: Arc<Self>,
        staging: &Remote,
        staged: &str,
        target: &str,
    ) -> io::Result<Box<dyn Sink>>;

    /// Deletes a file that was created and will not be committed.
    async fn discard(&self, staged: &str) -> io::Result<()>;
}

#[async_trait]
trait Ranges: Send + Sync {
    /// The bytes, in the pieces that they came in: joining those would only cost a copy.
    async fn read(&self, range: Range<u64>) -> io::Result<Vec<Bytes>>;
}

impl Remote {
    /// Settles, on the driver, which properties travel with the job.
    pub fn new(url: &Url, storage: &Storage) -> io::Result<Self> {
        let (given, buffer) = (storage.properties(), storage.buffer());
        let (authority, properties, key) = match url.system {
            #[cfg(feature = "s3")]
            System::S3 => s3::settle(url, &given)?,
            #[cfg(feature = "hdfs")]
            System::Hdfs => hdfs::settle(url, given)?,
            #[cfg(not(all(feature = "s3", feature = "hdfs")))]
            system => return Err(system.left_out()),
        };
        let (system, scheme) = (url.system, url.scheme.clone());
        let service = Arc::new(Service { system, scheme, authority, properties, buffer });
        Ok(Self { service, key, version: None })
    }

    pub fn exists(&self) -> io::Result<bool> {
        Ok(wait(self.connect()?.stat(&self.key))?.is_some())
    }

    pub fn delete(&self) -> io::Result<()> {
        if self.key.is_empty() {
            return Err(io::Error::other("it is the root"));
        }
        wait(self.connect()?.delete(&self.key))
    }

    pub fn url(&self) -> String {
        format!("{}://{}/{}", self.service.scheme, self.service.authority, self.key)
    }

    pub fn open(&self, file: &Arc<InputFile>) -> io::Result<RemoteFile> {
        let ranges = wait(self.connect()?.open(self, file.len))?;
        Ok(RemoteFile::new(file.clone(), ranges, self.service.buffer))
    }

    fn at(&self, key: String, version: Option<String>) -> Self {
        Self { service: self.service.clone(), key, version }
    }

    fn connect(&self) -> io::Result<Arc<dyn FileSystem>> {
        runtime::connection(&self.service, |service| match service.system {
            #[cfg(feature = "s3")]
            System::S3 => Ok(Arc::new(s3::Bucket::connect(service)?)),
            #[cfg(feature = "hdfs")]
            System::Hdfs => Ok(Arc::new(hdfs::Hdfs::connect(service)?)),
            #[cfg(not(all(feature = "s3", feature = "hdfs")))]
            system => Err(system.left_out()),
        })
    }
}

/// Leaves out the properties, which hold secrets.
impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.url().fmt(f)
    }
}

fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.into() } else { format!("{folder}/{name}") }
}

fn parent(key: &str) -> &str {
    key.rsplit_once('/').map_or("", |(folder, _)| folder)
}

fn base_name(key: &str) -> &str {
    key.rsplit_once('/').map_or(key, |(_, name)| name)
}

/// Sends many requests, some at a time, until one fails. The answers come in any order.
async fn all<T>(requests: Vec<impl Future<Output = io::Result<T>>>) -> io::Result<Vec<T>> {
    stream::iter(requests).buffer_unordered(CONCURRENCY).try_collect().await
}

/// Like [`all`], but sends every request whatever becomes of the others.
async fn each<T>(requests: Vec<impl Future<Output = T>>) -> Vec<T> {
    stream::iter(requests).buffer_unordered(CONCURRENCY).collect().await
}
