//! S3, and stores that speak its protocol. A folder is the common start of some keys.

mod client;
mod commit;
mod settings;
mod upload;

use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use firesteel_base::Result;
use futures::{StreamExt, TryStreamExt, stream};
use object_store::aws::AmazonS3;
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::multipart::MultipartStore;
use object_store::path::Path as Key;
use object_store::{GetOptions, ListResult, ObjectMeta, ObjectStore, ObjectStoreExt};

use self::client::explain;
use self::settings::Settings;
use super::{Entry, FileSystem, Properties, Ranges, Remote, Service, join};
use crate::SaveMode;
use crate::input::file::{Block, CHANGED};
use crate::location::Url;
use crate::output::{Folder, Sink};

/// S3's limits on a part that is not the last.
const PART_SIZES: Range<u64> = 5 << 20..5 << 30;

/// The bucket, the settings that travel with the job, and the key.
pub fn settle(url: &Url, given: &Properties) -> io::Result<(String, Properties, String)> {
    let bucket = &url.authority;
    let is_legal = |byte: u8| byte.is_ascii_alphanumeric() || b".-_".contains(&byte);
    if bucket.is_empty() || !bucket.bytes().all(is_legal) {
        return Err(io::Error::other("an S3 address has the form s3a://bucket/key"));
    }
    let settings = Settings::of_bucket(bucket, given)?.with_machine()?;
    Ok((bucket.clone(), settings.0, url.key("")))
}

pub struct Bucket {
    store: AmazonS3,
    part_size: usize,
    /// Whether the store can refuse to replace an object.
    conditional: bool,
}

impl Bucket {
    pub fn connect(service: &Service) -> io::Result<Self> {
        let mut settings = Settings(service.properties.clone());
        if settings.lacks_keys() || settings.get("endpoint").is_none() {
            settings = settings.with_machine()?;
        }
        let part_size = settings.size("multipart.size")?.unwrap_or(service.buffer as u64 / 4);
        Ok(Self {
            part_size: part_size.clamp(PART_SIZES.start, PART_SIZES.end) as usize,
            conditional: settings.flag("create.conditional.enabled")?.unwrap_or(true),
            store: client::build(&service.authority, &settings)?,
        })
    }

    async fn head(&self, key: &str) -> io::Result<Option<ObjectMeta>> {
        if_present(self.store.head(&parse(key)?).await.map_err(explain))
    }

    async fn get(&self, key: &str) -> io::Result<Option<Bytes>> {
        let key = parse(key)?;
        if_present(async { self.store.get(&key).await?.bytes().await }.await.map_err(explain))
    }

    async fn put(&self, key: &str, text: String) -> io::Result<()> {
        self.store.put(&parse(key)?, text.into()).await.map(drop).map_err(explain)
    }

    async fn remove(&self, keys: impl IntoIterator<Item = impl AsRef<str>>) -> io::Result<()> {
        let keys: io::Result<Vec<_>> = keys.into_iter().map(|key| parse(key.as_ref())).collect();
        let removed = self.store.delete_stream(stream::iter(keys?).map(Ok).boxed());
        removed.try_for_each(async |_| Ok(())).await.map_err(explain)
    }

    async fn abort(&self, key: &str, upload: &String) -> io::Result<()> {
        if_present(self.store.abort_multipart(&parse(key)?, upload).await.map_err(explain))
            .map(drop)
    }

    /// Every object in `folder`, at any depth.
    async fn below(&self, folder: &str) -> io::Result<Vec<ObjectMeta>> {
        self.store.list(Some(&parse(folder)?)).try_collect().await.map_err(explain)
    }

    async fn has_any_below(&self, folder: &str) -> io::Result<bool> {
        let mut options = PaginatedListOptions { max_keys: Some(1), ..Default::default() };
        loop {
            let page = self.page(folder, "", &mut options).await?;
            if !page.objects.is_empty() || options.page_token.is_none() {
                return Ok(!page.objects.is_empty());
            }
        }
    }

    /// Lists one page, and sets `options` for the next.
    async fn page(
        &self,
        folder: &str,
        prefix: &str,
        options: &mut PaginatedListOptions,
    ) -> io::Result<ListResult> {
        let prefix = join(folder, prefix);
        let page = self.store.list_paginated(Some(&prefix), options.clone()).await;
        let page = page.map_err(explain)?;
        options.page_token = page.page_token;
        Ok(page.result)
    }
}

#[async_trait]
impl FileSystem for Bucket {
    async fn stat(&self, key: &str) -> io::Result<Option<Entry>> {
        let object = if key.is_empty() { Ok(None) } else { self.head(key).await };
        match object {
            Ok(Some(object)) if object.size > 0 => return Ok(Some(file(object))),
            Err(error) if error.kind() == io::ErrorKind::NotConnected => return Err(error),
            _ => {}
        }
        // Some tools mark a folder with an empty object. And unlike the reply to a HEAD, that to a
        // listing says why it was refused.
        match (self.has_any_below(key).await, object) {
            (Ok(found), _) if found || key.is_empty() => Ok(Some(folder(key.into()))),
            (_, Ok(Some(object))) => Ok(Some(file(object))),
            (Err(error), _) | (_, Err(error)) => Err(error),
            (Ok(_), Ok(None)) => Ok(None),
        }
    }

    async fn children(&self, inside: &str, prefix: &str) -> io::Result<Vec<Entry>> {
        let mut options =
            PaginatedListOptions { delimiter: Some("/".into()), ..Default::default() };
        let mut children = Vec::new();
        loop {
            let page = self.page(inside, prefix, &mut options).await?;
            children.extend(page.common_prefixes.into_iter().map(|key| folder(key.into())));
            // The object that marks the folder itself is none of its children.
            children.extend(page.objects.into_iter().map(file).filter(|file| file.key != inside));
            if options.page_token.is_none() {
                return Ok(children);
            }
        }
    }

    async fn blocks(&self, _: &Entry) -> Vec<Block> {
        Vec::new()
    }

    async fn delete(&self, key: &str) -> io::Result<()> {
        let mut objects = self.below(key).await?;
        objects.extend(self.head(key).await?);
        self.remove(Vec::from_iter(objects.into_iter().map(|object| object.location))).await
    }

    async fn open(self: Arc<Self>, at: &Remote, _: u64) -> io::Result<Arc<dyn Ranges>> {
        Ok(Arc::new(Object { bucket: self, key: parse(&at.key)?, tag: at.version.clone() }))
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
        target: &str,
    ) -> io::Result<Box<dyn Sink>> {
        Ok(Box::new(upload::Upload::start(self, staging, staged, target)?))
    }

    async fn discard(&self, note: &str) -> io::Result<()> {
        self.abort_noted(note).await?;
        self.remove([note]).await
    }
}

/// One version of an object.
struct Object {
    bucket: Arc<Bucket>,
    key: Key,
    tag: Option<String>,
}

#[async_trait]
impl Ranges for Object {
    async fn read(&self, range: Range<u64>) -> io::Result<Vec<Bytes>> {
        let options = GetOptions::new().with_range(Some(range)).with_if_match(self.tag.clone());
        let bytes = async { self.bucket.store.get_opts(&self.key, options).await?.bytes().await };
        bytes.await.map(|bytes| vec![bytes]).map_err(|error| match error {
            object_store::Error::Precondition { .. } => io::Error::other(CHANGED),
            object_store::Error::NotFound { .. } => {
                io::Error::other(format!("{CHANGED}, and is gone"))
            }
            error => explain(error),
        })
    }
}

fn parse(key: &str) -> io::Result<Key> {
    Key::parse(key).map_err(|_| io::Error::other("a key cannot have control characters"))
}

fn if_present<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}

fn file(object: ObjectMeta) -> Entry {
    Entry {
        key: object.location.into(),
        len: object.size,
        modified: i128::from(object.last_modified.timestamp_millis()) * 1_000_000,
        version: object.e_tag,
        ..Entry::default()
    }
}

fn folder(key: String) -> Entry {
    Entry { key, is_folder: true, ..Entry::default() }
}
