//! HDFS, through its own protocols and with no JVM.

mod blocks;
mod commit;
mod settings;
mod writer;

use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use firesteel_base::Result;
use futures::TryStreamExt;
use hdfs_native::client::FileStatus;
use hdfs_native::file::{FileReader, FileWriter};
use hdfs_native::{Client, ClientBuilder, HdfsError, WriteOptions};

use self::blocks::Locator;
pub use self::settings::settle;
use super::{Entry, FileSystem, Ranges, Remote, Service, join};
use crate::SaveMode;
use crate::input::file::{Block, CHANGED};
use crate::output::{Folder, Sink};

pub struct Hdfs {
    client: Client,
    locator: Locator,
}

impl Hdfs {
    pub fn connect(service: &Service) -> io::Result<Self> {
        let mut builder = ClientBuilder::new()
            .with_url(format!("hdfs://{}", service.authority))
            .with_config(service.properties.clone())
            .with_io_runtime(tokio::runtime::Handle::current());
        if let Some(user) = service.properties.get(settings::USER) {
            builder = builder.with_user(user);
        }
        Ok(Self { client: builder.build().map_err(explain)?, locator: Locator::new(service)? })
    }

    async fn make_folder(&self, key: &str) -> io::Result<()> {
        self.client.mkdirs(&path(key), 0o777, true).await.map_err(explain)
    }

    /// Never makes a folder, so that an attempt cannot bring back that of a job that has ended.
    async fn create_file(&self, key: &str) -> io::Result<FileWriter> {
        let options = WriteOptions::default().create_parent(false);
        self.client.create(&path(key), options).await.map_err(explain)
    }

    /// Fails if `to` exists.
    async fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        self.client.rename(&path(from), &path(to), false).await.map_err(explain)
    }
}

#[async_trait]
impl FileSystem for Hdfs {
    async fn stat(&self, key: &str) -> io::Result<Option<Entry>> {
        match self.client.get_file_info(&path(key)).await {
            Err(HdfsError::FileNotFound(_)) => Ok(None),
            status => Ok(Some(entry(status.map_err(explain)?))),
        }
    }

    async fn children(&self, folder: &str, _: &str) -> io::Result<Vec<Entry>> {
        match self.client.list_status(&path(folder), false).await {
            Err(HdfsError::FileNotFound(_)) => Ok(Vec::new()),
            listed => {
                // A file lists itself.
                let children = listed.map_err(explain)?.into_iter().map(entry);
                Ok(children.filter(|child| child.key != folder).collect())
            }
        }
    }

    async fn blocks(&self, file: &Entry) -> Vec<Block> {
        self.locator.blocks(&path(&file.key), file.len).await.unwrap_or_default()
    }

    async fn delete(&self, key: &str) -> io::Result<()> {
        self.client.delete(&path(key), true).await.map(drop).map_err(explain)
    }

    async fn open(self: Arc<Self>, at: &Remote, len: u64) -> io::Result<Arc<dyn Ranges>> {
        let reader = self.client.read(&path(&at.key)).await;
        // The reader keeps to the blocks that it found, which this shows to be the listed ones.
        let Some(now) = self.stat(&at.key).await? else {
            return Err(io::Error::other(format!("{CHANGED}, and is gone")));
        };
        let reader = reader.map_err(explain)?;
        if now.version != at.version || (reader.file_length() as u64) < len {
            return Err(io::Error::other(CHANGED));
        }
        Ok(Arc::new(reader))
    }

    async fn stage(
        self: Arc<Self>,
        target: &str,
        name: &Path,
        mode: SaveMode,
    ) -> Result<(String, Box<dyn Folder>)> {
        let job = commit::Job::start(self, target, name, mode).await?;
        Ok((job.staging.clone(), Box::new(job)))
    }

    fn create(
        self: Arc<Self>,
        staging: &Remote,
        staged: &str,
        _: &str,
    ) -> io::Result<Box<dyn Sink>> {
        Ok(Box::new(writer::Writer::create(self, join(&staging.key, staged))?))
    }

    async fn discard(&self, staged: &str) -> io::Result<()> {
        self.delete(staged).await
    }
}

#[async_trait]
impl Ranges for FileReader {
    async fn read(&self, range: Range<u64>) -> io::Result<Vec<Bytes>> {
        let len = range.end - range.start;
        self.read_range_stream(range.start as usize, len as usize)
            .try_collect()
            .await
            .map_err(explain)
    }
}

fn path(key: &str) -> String {
    format!("/{key}")
}

fn entry(status: FileStatus) -> Entry {
    Entry {
        key: status.path.trim_matches('/').into(),
        is_folder: status.isdir,
        len: status.length as u64,
        modified: i128::from(status.modification_time) * 1_000_000,
        version: Some(status.modification_time.to_string()),
        block_size: status.blocksize.filter(|&size| size > 0),
    }
}

/// Leaves out the server's Java stack.
fn explain(error: HdfsError) -> io::Error {
    let why = match error {
        HdfsError::IOError(error) => format!("no answer from HDFS: {error}"),
        HdfsError::PermissionDenied(why)
        | HdfsError::RPCError(_, why)
        | HdfsError::FatalRPCError(_, why) => format!("HDFS says: {why}"),
        error => error.to_string(),
    };
    io::Error::other(why.lines().next().unwrap_or_default())
}
