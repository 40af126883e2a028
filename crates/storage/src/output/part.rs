//! Writing one file of the output.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use firesteel_base::meter::{self, Count, Phase};
use firesteel_base::{PathContext, Result};

use crate::{Codec, Encoder};

const BUFFER: usize = 256 << 10;
const WRITE_BACK_STEP: u64 = 8 << 20;

/// A buffered writer of one output file. Its errors name the file.
pub struct PartWriter {
    buffer: Vec<u8>,
    output: Encoder<PartFile>,
    finished: Arc<AtomicBool>,
}

impl PartWriter {
    pub(super) fn create(
        path: &Path,
        name: PathBuf,
        codec: Option<Codec>,
        finished: Arc<AtomicBool>,
    ) -> Result<Self> {
        let file = File::create_new(path).cannot("create", &name)?;
        let file = PartFile { file, name, len: 0, written_back: 0, failure: None };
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
        let len = self.output.finish()?.sync()?;
        self.finished.store(true, Ordering::Release);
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
    file: File,
    name: PathBuf,
    len: u64,
    written_back: u64,
    /// The first error. A file that has had one has a gap, and must never be finished.
    failure: Option<firesteel_base::Error>,
}

impl PartFile {
    fn sync(self) -> Result<u64> {
        self.failure.map_or(Ok(()), Err)?;
        // An empty file is only a name, which the job syncs with the folder.
        if self.len > 0 {
            self.file.sync_data().cannot("write", &self.name)?;
        }
        Ok(self.len)
    }
}

impl Write for PartFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Err(error) = self.file.write_all(bytes).cannot("write", &self.name) {
            return Err(self.failure.insert(error).clone().into());
        }
        self.len += bytes.len() as u64;
        if self.len >= self.written_back + WRITE_BACK_STEP {
            let end = self.len - self.len % WRITE_BACK_STEP;
            #[cfg(target_os = "linux")]
            start_write_back(&self.file, self.written_back..end);
            self.written_back = end;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Has the disk work while the task does, so that the final sync finds little to do, and frees
/// the pages before `range` for reuse. Both are hints: the final sync reports any failure.
#[cfg(target_os = "linux")]
fn start_write_back(file: &File, range: std::ops::Range<u64>) {
    use rustix::fs::{Advice, fadvise};
    use std::os::fd::AsRawFd;

    let (start, len) = (range.start as _, (range.end - range.start) as _);
    // SAFETY: the call takes no pointers, and `file` keeps the descriptor open.
    unsafe { libc::sync_file_range(file.as_raw_fd(), start, len, libc::SYNC_FILE_RANGE_WRITE) };
    if let Some(behind) = std::num::NonZero::new(range.start) {
        let _ = fadvise(file, 0, Some(behind), Advice::DontNeed);
    }
}
