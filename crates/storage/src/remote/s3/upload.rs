//! A task's side of output on S3: a multipart upload that it never completes.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;

use bytes::Bytes;
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use object_store::PutPayload;
use object_store::multipart::MultipartStore;
use object_store::path::Path as Key;

use super::commit::ALIVE;
use super::{Bucket, PART_SIZES, explain, parse};
use crate::output::Sink;
use crate::remote::output::TIDYING_TIME;
use crate::remote::runtime::{Background, wait};
use crate::remote::{Remote, join};

/// An upload has at most 10,000 parts. They double in size after so many, so that any file fits.
const PARTS_OF_A_SIZE: usize = 900;

pub struct Upload {
    bucket: Arc<Bucket>,
    key: Key,
    /// The upload's id, which is asked for while the task fills the first part.
    id: Shared<BoxFuture<'static, Result<String, Arc<io::Error>>>>,
    buffer: usize,
    part: Vec<Bytes>,
    part_len: usize,
    sending: VecDeque<Background<String>>,
    /// The tags of the parts that have arrived.
    tags: Vec<String>,
}

impl Upload {
    pub fn start(
        bucket: Arc<Bucket>,
        staging: &Remote,
        staged: &str,
        key: &str,
    ) -> io::Result<Self> {
        let (key, buffer) = (parse(key)?, staging.service.buffer);
        let (note, alive) = (join(&staging.key, staged), join(&staging.key, ALIVE));
        let id = Background::start(begin(bucket.clone(), key.clone(), note, alive));
        let id = id.outcome().map(|id| id.map_err(Arc::new)).boxed().shared();
        let (part, sending, tags) = Default::default();
        Ok(Self { bucket, key, id, buffer, part, part_len: 0, sending, tags })
    }

    fn id(&self) -> io::Result<String> {
        wait(self.id.clone()).map_err(io::Error::other)
    }

    fn part_size(&self) -> usize {
        let doublings = (self.tags.len() + self.sending.len()) / PARTS_OF_A_SIZE;
        (self.bucket.part_size << doublings).min(PART_SIZES.end as usize)
    }

    fn send_part(&mut self) -> io::Result<()> {
        let (bucket, key, id) = (self.bucket.clone(), self.key.clone(), self.id()?);
        let (index, bytes) = (self.tags.len() + self.sending.len(), self.part.drain(..));
        let bytes = PutPayload::from_iter(bytes);
        self.part_len = 0;
        self.sending.push_back(Background::start(async move {
            let part = bucket.store.put_part(&key, &id, index, bytes).await;
            Ok(part.map_err(explain)?.content_id)
        }));
        Ok(())
    }

    /// Waits until at most `parts` are on their way.
    fn drain(&mut self, parts: usize) -> io::Result<()> {
        while self.sending.len() > parts
            && let Some(oldest) = self.sending.pop_front()
        {
            self.tags.push(wait(oldest.outcome())?);
        }
        Ok(())
    }
}

impl Sink for Upload {
    fn write(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            let size = self.part_size();
            let (fitting, rest) = bytes.split_at(bytes.len().min(size - self.part_len));
            self.part.push(Bytes::copy_from_slice(fitting));
            self.part_len += fitting.len();
            bytes = rest;
            if self.part_len == size {
                self.send_part()?;
                self.drain((self.buffer / size).saturating_sub(1))?;
            }
        }
        Ok(())
    }

    /// The receipt is the upload's id, and then the tags of its parts.
    fn finish(mut self: Box<Self>) -> io::Result<Vec<String>> {
        if self.part_len > 0 || self.tags.len() + self.sending.len() == 0 {
            self.send_part()?;
        }
        self.drain(0)?;
        Ok([self.id()?].into_iter().chain(self.tags.drain(..)).collect())
    }
}

impl Drop for Upload {
    /// An upload can be aborted only once its note is written.
    fn drop(&mut self) {
        let _ = wait(async { tokio::time::timeout(TIDYING_TIME, self.id.clone()).await });
    }
}

/// Starts an upload, and leaves a note by which the job can abort it.
///
/// A job that ends deletes `alive` and then reads the notes, while this writes its note and then
/// looks for `alive`. So one of the two always sees the other, and aborts the upload.
async fn begin(bucket: Arc<Bucket>, key: Key, note: String, alive: String) -> io::Result<String> {
    let id = bucket.store.create_multipart(&key).await.map_err(explain)?;
    let noted = async {
        bucket.put(&note, format!("{key}\n{id}")).await?;
        bucket.head(&alive).await?.ok_or_else(|| io::Error::other("the job has ended"))
    };
    if let Err(error) = noted.await {
        if error.kind() != io::ErrorKind::NotConnected {
            let _ = bucket.abort(key.as_ref(), &id).await;
            let _ = bucket.remove([note]).await;
        }
        return Err(error);
    }
    Ok(id)
}

impl Bucket {
    pub(super) async fn abort_noted(&self, note: &str) -> io::Result<()> {
        let text = self.get(note).await?.unwrap_or_default();
        match String::from_utf8_lossy(&text).split_once('\n') {
            Some((key, id)) => self.abort(key, &id.into()).await,
            None => Ok(()),
        }
    }
}
