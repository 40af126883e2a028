//! Rows into Parquet.

use std::any::type_name;

use arrow_array::RecordBatch;
use firesteel_base::{Error, Result};
use firesteel_storage::{Codec, PartWriter};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::arrow::Batcher;
use crate::typed::{columns_of, for_each_cell};
use crate::{Field, Flaw, Value};

/// A row group waits in memory, encoded, until it has this many bytes.
const GROUP_BYTES: usize = 32 << 20;

/// Writes one Parquet file.
pub struct Writer {
    batcher: Batcher,
    file: ArrowWriter<PartWriter>,
}

impl Writer {
    /// Starts on an empty file, with a column for each field of `T`.
    pub fn of_type<T: DeserializeOwned>(file: PartWriter, codec: Option<Codec>) -> Result<Self> {
        let columns = columns_of::<T>().map_err(|flaw| {
            Error::invalid(format_args!("cannot write {} as Parquet: {flaw}", type_name::<T>()))
        })?;
        Self::new(file, &columns, codec)
    }

    pub(crate) fn new(file: PartWriter, fields: &[Field], codec: Option<Codec>) -> Result<Self> {
        let properties = WriterProperties::builder()
            .set_compression(compression(codec)?)
            .set_max_row_group_bytes(Some(GROUP_BYTES));
        let batcher = Batcher::new(fields);
        let file = ArrowWriter::try_new(file, batcher.schema(), Some(properties.build()));
        Ok(Self { batcher, file: file.map_err(failure)? })
    }

    /// Adds a row of the type that this was made for.
    #[inline]
    pub fn write(&mut self, row: &impl Serialize) -> Result<()> {
        for_each_cell(row, &mut self.batcher)?;
        let full = self.batcher.end_row()?;
        self.add(full)
    }

    pub(crate) fn write_values<'a>(
        &mut self,
        mut values: impl Iterator<Item = &'a Value<'a>>,
    ) -> Result<()> {
        values.try_for_each(|value| self.batcher.push(value))?;
        let full = self.batcher.end_row()?;
        self.add(full)
    }

    /// Writes the footer, and gives the file back.
    pub fn finish(mut self) -> Result<PartWriter> {
        let rest = self.batcher.take()?;
        self.add(rest)?;
        self.file.into_inner().map_err(failure)
    }

    #[inline]
    fn add(&mut self, batch: Option<RecordBatch>) -> Result<()> {
        batch.map_or(Ok(()), |batch| self.file.write(&batch).map_err(failure))
    }
}

pub fn compression(codec: Option<Codec>) -> Result<Compression> {
    Ok(match codec {
        None => Compression::UNCOMPRESSED,
        Some(Codec::Snappy) => Compression::SNAPPY,
        Some(Codec::Gzip) => Compression::GZIP(<_>::default()),
        Some(Codec::Zstd) => Compression::ZSTD(<_>::default()),
        Some(Codec::Lz4) => Compression::LZ4_RAW,
        Some(other) => {
            let name = other.name();
            return Err(Error::invalid(format_args!(
                "Parquet has no codec {name}; it has snappy, gzip, zstd and lz4"
            )));
        }
    })
}

/// A full disk stays an error of the disk.
fn failure(error: ParquetError) -> Error {
    match error {
        ParquetError::External(cause) => match cause.downcast::<std::io::Error>() {
            Ok(error) => (*error).into(),
            Err(other) => Flaw::new(other).into(),
        },
        other => Flaw::new(other).into(),
    }
}
