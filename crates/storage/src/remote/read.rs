//! Reading a remote file in ranges, several at once.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::sync::Arc;

use bytes::{Buf, Bytes};
use firesteel_base::{Error, Result};
use futures::{StreamExt, TryStreamExt, stream};

use super::Ranges;
use super::runtime::{Background, wait};
use crate::InputFile;

/// How many ranges are on their way while the reader works on another.
const AHEAD: usize = 3;
/// What is read past the end of a split, for its last record.
const TAIL: u64 = 64 << 10;
/// Many readers want only a header or the first lines.
const FIRST_RANGE: u64 = 1 << 20;

pub struct RemoteFile {
    file: Arc<InputFile>,
    ranges: Arc<dyn Ranges>,
    longest_range: u64,
}

impl RemoteFile {
    pub(super) fn new(file: Arc<InputFile>, ranges: Arc<dyn Ranges>, buffer: usize) -> Self {
        Self { file, ranges, longest_range: (buffer / (AHEAD + 1)) as u64 }
    }

    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<()> {
        if offset.saturating_add(buffer.len() as u64) > self.file.len {
            return Err(self.error(io::ErrorKind::UnexpectedEof.into()));
        }
        let step = self.longest_range as usize;
        let pieces = stream::iter(buffer.chunks_mut(step).zip((offset..).step_by(step)));
        let filled =
            pieces.map(Ok).try_for_each_concurrent(AHEAD + 1, |(mut room, start)| async move {
                let arrived = self.request(start, room.len() as u64).outcome().await?;
                arrived.iter().try_for_each(|bytes| room.write_all(bytes))
            });
        wait(filled).map_err(|error| self.error(error))
    }

    /// The bytes from `start` to the end of the file, of which those before `end` are expected.
    pub fn prefetch(self, start: u64, end: u64) -> Box<dyn Read + Send> {
        let end = end.saturating_add(TAIL).min(self.file.len);
        let (current, coming, failure) = Default::default();
        Box::new(Prefetcher { from: self, start, end, asked_to: start, current, coming, failure })
    }

    fn request(&self, start: u64, len: u64) -> Background<Vec<Bytes>> {
        let ranges = self.ranges.clone();
        Background::start(async move {
            let bytes = ranges.read(start..start + len).await?;
            let whole = bytes.iter().map(Bytes::len).sum::<usize>() as u64 == len;
            whole.then_some(bytes).ok_or_else(|| io::Error::other("the reply has the wrong length"))
        })
    }

    fn error(&self, cause: io::Error) -> Error {
        Error::input(&self.file.name, cause)
    }
}

struct Prefetcher {
    from: RemoteFile,
    start: u64,
    end: u64,
    asked_to: u64,
    current: VecDeque<Bytes>,
    coming: VecDeque<Background<Vec<Bytes>>>,
    /// After a range has failed, reading on would leave a gap.
    failure: Option<Error>,
}

impl Prefetcher {
    /// Ranges grow with what has been read, so that little is fetched in vain.
    fn ask(&mut self) {
        let len = match self.end.checked_sub(self.asked_to) {
            Some(rest @ 1..) => (2 * (self.asked_to - self.start)).max(FIRST_RANGE).min(rest),
            _ => (self.asked_to - self.end).max(TAIL).min(self.from.file.len - self.asked_to),
        };
        let len = len.min(self.from.longest_range);
        self.coming.push_back(self.from.request(self.asked_to, len));
        self.asked_to += len;
    }

    fn advance(&mut self) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)?;
        let is_first = self.asked_to == self.start;
        if self.coming.is_empty() && self.asked_to < self.from.file.len {
            self.ask();
        }
        while !is_first && self.coming.len() <= AHEAD && self.asked_to < self.end {
            self.ask();
        }
        if let Some(next) = self.coming.pop_front() {
            let next = wait(next.outcome()).map_err(|error| self.from.error(error));
            let next = next.inspect_err(|error| self.failure = Some(error.clone()))?;
            self.current.extend(next.into_iter().filter(|bytes| !bytes.is_empty()));
        }
        Ok(())
    }
}

impl Read for Prefetcher {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.current.is_empty() {
            self.advance()?;
        }
        let Some(bytes) = self.current.front_mut() else { return Ok(0) };
        let len = buffer.len().min(bytes.len());
        bytes.copy_to_slice(&mut buffer[..len]);
        self.current.pop_front_if(|bytes| bytes.is_empty());
        Ok(len)
    }
}
