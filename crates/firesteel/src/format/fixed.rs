//! Records that all have one length.

use std::io::Write;

use serde::{Deserialize, Serialize};

use super::{Cuts, FixedReader, InputFile, InputFormat, OutputFormat, PartWriter, Split};
use crate::{Error, Result, Text};

/// Reads records of so many bytes, with nothing between. A partial last record is an error.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FixedLengthInput {
    record_len: usize,
}

impl FixedLengthInput {
    /// Records of `record_len` bytes.
    pub fn new(record_len: usize) -> Self {
        Self { record_len }
    }
}

impl InputFormat for FixedLengthInput {
    type Record = Text;
    type Reader = FixedReader;

    fn open(&self, split: &Split, max_record: usize) -> Result<FixedReader> {
        FixedReader::open(split, self.record_len, max_record)
    }

    #[inline(always)]
    fn next(&self, reader: &mut FixedReader) -> Result<Option<(u64, Text)>> {
        Ok(reader.next_record()?.map(|(offset, bytes)| (offset, Text::new(bytes))))
    }

    fn cuts(&self, _: &InputFile, _: usize) -> Result<Cuts> {
        Ok(Cuts::Anywhere)
    }
}

/// Writes the bytes of each record, with nothing between. A record of another length is an error.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FixedLengthOutput {
    record_len: usize,
}

impl FixedLengthOutput {
    /// Records of `record_len` bytes.
    pub fn new(record_len: usize) -> Self {
        Self { record_len }
    }
}

impl<T: AsRef<[u8]>> OutputFormat<T> for FixedLengthOutput {
    type Writer = PartWriter;

    fn start(&self, file: PartWriter) -> Result<PartWriter> {
        Ok(file)
    }

    #[inline(always)]
    fn write(&self, file: &mut PartWriter, record: &T) -> Result<()> {
        let (bytes, expected) = (record.as_ref(), self.record_len);
        if bytes.len() != expected {
            return Err(Error::user(format!("a record has {} bytes, not {expected}", bytes.len())));
        }
        Ok(file.write_all(bytes)?)
    }

    fn finish(&self, file: PartWriter) -> Result<PartWriter> {
        Ok(file)
    }
}
