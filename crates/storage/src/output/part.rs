//! Writing one file of the output.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use firesteel_base::meter::{self, Count, Phase};
use firesteel_base::{PathContext, Result};

use super::Sink;
use crate::{Codec, Encoder};

const BUFFER: usize = 256 << 10;

/// A file's length and receipt, once it is written to its end.
pub(super) type Finished = Arc<OnceLock<(u64, Vec<String>)>>;

/// A buffered writer of one output file. Its errors name the file.
pub struct PartWriter {
    buffer: Vec<u8>,
    output: Encoder<PartFile>,
    finished: Finished,
}

impl PartWriter {
    pub(super) fn create(
        sink: Box<dyn Sink>,
        name: PathBuf,
        codec: Option<Codec>,
        finished: Finished,
    ) -> Result<Self> {
        let file = PartFile { sink, name, len: 0, failure: None };
        let output = match codec {
            Some(codec) => codec.encoder(file)?,
            None => Encoder::plain(file),
        };
        Ok(Self { buffer: Vec::with_capacity(BUFFER), output, finished })
    }

    /// Writes what `fill` appends to the buffer, which spares a copy. It must only append.
    #[inline(always)]
    pub fn append(&mut self, fill: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        fill(&mut self.buffer);
        if self.buffer.len() < BUFFER { Ok(()) } else { self.write_full_buffers() }
    }

    #[cold]
    fn write_full_buffers(&mut self) -> Result<()> {
        let full = self.buffer.len() - self.buffer.len() % BUFFER;
        let written = self.write_first(full);
        self.buffer.drain(..full);
        Ok(written?)
    }

    /// Writes what is buffered and syncs the data. Gives the length of the file.
    pub fn finish(mut self) -> Result<u64> {
        let _writing = meter::time(Phase::Write);
        self.write_buffer()?;
        let PartFile { sink, name, len, failure } = self.output.finish()?;
        failure.map_or(Ok(()), Err)?;
        let receipt = sink.finish().cannot("write", &name)?;
        self.finished.get_or_init(|| (len, receipt));
        Ok(len)
    }

    /// Unlike `BufWriter`, fills the buffer to its end first. Linux takes aligned writes with a
    /// quarter less work.
    #[cold]
    fn write_across_buffers(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while let Some(fitting) = bytes.split_off(..BUFFER - self.buffer.len()) {
            self.buffer.extend_from_slice(fitting);
            self.write_buffer()?;
        }
        self.buffer.extend_from_slice(bytes);
        Ok(())
    }

    fn write_buffer(&mut self) -> io::Result<()> {
        let written = self.write_first(self.buffer.len());
        self.buffer.clear();
        written
    }

    fn write_first(&mut self, len: usize) -> io::Result<()> {
        let _writing = meter::time(Phase::Write);
        meter::count(Count::OutputBytes, len as u64);
        self.output.write_all(&self.buffer[..len])
    }
}

impl Write for PartWriter {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.buffer.len() + bytes.len() > BUFFER {
            return self.write_across_buffers(bytes);
        }
        self.buffer.extend_from_slice(bytes);
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.write_buffer()?;
        self.output.flush()
    }
}

struct PartFile {
    sink: Box<dyn Sink>,
    name: PathBuf,
    len: u64,
    /// The first error. A file that has had one has a gap, and must never be finished.
    failure: Option<firesteel_base::Error>,
}

impl Write for PartFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.failure.clone().map_or(Ok(()), Err)?;
        if let Err(error) = self.sink.write(bytes).cannot("write", &self.name) {
            return Err(self.failure.insert(error).clone().into());
        }
        self.len += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
