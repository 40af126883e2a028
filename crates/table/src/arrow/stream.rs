//! Rows to and from other libraries, through Arrow's C stream interface.

use std::fmt::Display;
use std::io::Cursor;

use arrow_array::ffi_stream::RecordBatchStreamReader;
use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::ArrowError;
use firesteel_base::{Error, Result};

use super::types::schema_of;
use super::{Batcher, CStream, Column, fields_of};
use crate::{Field, Flaw, Value};

/// Turns a partition's rows into bytes that [`export`] takes.
pub struct Encoder {
    batcher: Batcher,
    stream: StreamWriter<Vec<u8>>,
}

impl Encoder {
    /// For rows of `fields`.
    pub fn new(fields: &[Field]) -> Result<Self> {
        let batcher = Batcher::new(fields);
        let stream = StreamWriter::try_new(Vec::new(), &batcher.schema()).map_err(Flaw::new)?;
        Ok(Self { batcher, stream })
    }

    /// Adds a row.
    pub fn write(&mut self, row: &[Value]) -> Result<()> {
        row.iter().try_for_each(|value| self.batcher.push(value))?;
        let full = self.batcher.end_row()?;
        self.add(full)
    }

    /// The bytes.
    pub fn finish(mut self) -> Result<Vec<u8>> {
        let rest = self.batcher.take()?;
        self.add(rest)?;
        Ok(self.stream.into_inner().map_err(Flaw::new)?)
    }

    fn add(&mut self, batch: Option<RecordBatch>) -> Result<()> {
        Ok(batch.map_or(Ok(()), |batch| self.stream.write(&batch)).map_err(Flaw::new)?)
    }
}

/// A stream of `fields`. When its first batch is wanted, it calls `encode` for the partitions.
pub fn export(
    fields: &[Field],
    encode: impl FnOnce() -> Result<Vec<Vec<u8>>, String> + Send + 'static,
) -> CStream {
    type Batches = Box<dyn Iterator<Item = Result<RecordBatch, ArrowError>> + Send>;
    let failed = |error| -> Batches { Box::new(std::iter::once(Err(error))) };
    let decode = move |bytes| {
        StreamReader::try_new(Cursor::new(bytes), None).map_or_else(failed, |it| Box::new(it))
    };
    let batches = std::iter::once_with(encode).flat_map(move |encoded| match encoded {
        Ok(partitions) => Box::new(partitions.into_iter().flat_map(decode)),
        // The message becomes a C string.
        Err(why) => failed(ArrowError::ExternalError(why.replace('\0', "").into())),
    });
    CStream::new(Box::new(RecordBatchIterator::new(batches, schema_of(fields))))
}

/// Another library's stream, as rows.
pub struct Import {
    /// The columns.
    pub fields: Vec<Field>,
    batches: RecordBatchStreamReader,
    columns: Vec<Column>,
}

impl Import {
    /// Takes over `stream`.
    pub fn new(stream: CStream) -> Result<Self> {
        let batches = RecordBatchStreamReader::try_new(stream).map_err(unreadable)?;
        let fields = fields_of(batches.schema().fields()).map_err(unreadable)?;
        Ok(Self { fields, batches, columns: Vec::new() })
    }

    /// Moves to the next batch, and gives its number of rows.
    pub fn next_batch(&mut self) -> Result<Option<usize>> {
        let Some(batch) = self.batches.next().transpose().map_err(unreadable)? else {
            return Ok(None);
        };
        self.columns =
            Result::from_iter(batch.columns().iter().map(Column::new)).map_err(unreadable)?;
        Ok(Some(batch.num_rows()))
    }

    /// The cells of a row of the current batch.
    pub fn row(&self, row: usize) -> impl ExactSizeIterator<Item = Value<'_>> {
        self.columns.iter().map(move |column| column.get(row))
    }
}

fn unreadable(why: impl Display) -> Error {
    Error::invalid(format_args!("cannot read the Arrow stream: {why}"))
}
