//! Records that all have one length.

use serde::{Deserialize, Serialize};

use super::{Cuts, FixedReader, InputFile, InputFormat, Split};
use crate::{Result, Text};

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
