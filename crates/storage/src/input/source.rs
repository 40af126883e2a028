//! The decoded bytes from the start of a split to the end of its file.

use std::io::{self, BufReader, Read};

use firesteel_base::Result;

use super::file::FileBytes;
use crate::Split;

/// Readers go on past the end of their split to finish a record, so a source does not stop there.
pub trait Source: Read + Send {
    /// The offset at which the split ends, counted in the bytes that this source gives.
    fn split_end(&self) -> u64;
}

pub fn open(split: &Split) -> Result<Box<dyn Source>> {
    let file = &split.file;
    let bytes = FileBytes::open(file, split.start)?;
    Ok(match file.codec().filter(|_| file.len > 0) {
        None => Box::new(EndingAt(split.end(), bytes)),
        Some(_) if split.start > 0 => Box::new(EndingAt(0, io::empty())),
        Some(codec) => {
            let bytes = BufReader::with_capacity(file.len.min(64 << 10) as usize, bytes);
            Box::new(EndingAt(u64::MAX, codec.decoder(bytes)?))
        }
    })
}

struct EndingAt<R>(u64, R);

impl<R: Read> Read for EndingAt<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.read(buffer)
    }
}

impl<R: Read + Send> Source for EndingAt<R> {
    fn split_end(&self) -> u64 {
        self.0
    }
}
