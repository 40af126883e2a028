//! Tables, written from the user's serde types.

#[cfg(feature = "parquet")]
use firesteel_table::parquet;
use firesteel_table::{csv, json};
use serde::{Deserialize, Serialize};

use super::{Codec, OutputFormat, PartWriter};
use crate::Result;

/// Writes CSV from structs, tuples or single values. `None` is an empty field.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CsvOutput {
    options: csv::Options,
    codec: Option<Codec>,
}

impl CsvOutput {
    /// Commas, quotes where they are needed, and a header in each file that has rows.
    pub fn new() -> Self {
        Self::default()
    }

    /// The same, compressed.
    pub fn compressed(codec: Codec) -> Self {
        Self { codec: Some(codec), ..Self::new() }
    }

    /// Writes no header.
    #[must_use]
    pub fn without_header(mut self) -> Self {
        self.options.header = false;
        self
    }

    /// Sets what stands between fields.
    #[must_use]
    pub fn separator(mut self, separator: impl Into<String>) -> Self {
        self.options.separator = Some(separator.into());
        self
    }

    /// Writes `None` as `word`.
    #[must_use]
    pub fn null(mut self, word: impl Into<String>) -> Self {
        self.options.null = word.into();
        self
    }
}

impl<T: Serialize> OutputFormat<T> for CsvOutput {
    type Writer = csv::Writer;

    fn start(&self, file: PartWriter) -> Result<csv::Writer> {
        csv::Writer::new(file, &self.options)
    }

    #[inline]
    fn write(&self, writer: &mut csv::Writer, record: &T) -> Result<()> {
        writer.write(record)
    }

    fn finish(&self, writer: csv::Writer) -> Result<PartWriter> {
        Ok(writer.finish())
    }

    fn codec(&self) -> Option<Codec> {
        self.codec
    }

    fn suffix(&self) -> &str {
        ".csv"
    }
}

/// Writes JSON Lines, as `serde_json` spells each record.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct JsonOutput {
    codec: Option<Codec>,
}

impl JsonOutput {
    /// Plain text.
    pub fn new() -> Self {
        Self::default()
    }

    /// Compressed text.
    pub fn compressed(codec: Codec) -> Self {
        Self { codec: Some(codec) }
    }
}

impl<T: Serialize> OutputFormat<T> for JsonOutput {
    type Writer = PartWriter;

    fn start(&self, file: PartWriter) -> Result<PartWriter> {
        Ok(file)
    }

    #[inline]
    fn write(&self, file: &mut PartWriter, record: &T) -> Result<()> {
        json::write(file, record)
    }

    fn finish(&self, file: PartWriter) -> Result<PartWriter> {
        Ok(file)
    }

    fn codec(&self) -> Option<Codec> {
        self.codec
    }

    fn suffix(&self) -> &str {
        ".jsonl"
    }
}

/// Writes Parquet. The columns come from the record's type, so all files have the same ones.
#[cfg(feature = "parquet")]
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ParquetOutput {
    codec: Option<Codec>,
}

#[cfg(feature = "parquet")]
impl ParquetOutput {
    /// Pages compressed with Snappy.
    pub fn new() -> Self {
        Self::compressed(Codec::Snappy)
    }

    /// Pages compressed with Snappy, gzip, Zstandard or LZ4.
    pub fn compressed(codec: Codec) -> Self {
        Self { codec: Some(codec) }
    }

    /// Pages as they are.
    pub fn uncompressed() -> Self {
        Self { codec: None }
    }
}

#[cfg(feature = "parquet")]
impl Default for ParquetOutput {
    fn default() -> Self {
        Self::new()
    }
}

#[cfg(feature = "parquet")]
impl<T: Serialize + serde::de::DeserializeOwned> OutputFormat<T> for ParquetOutput {
    type Writer = parquet::Writer;

    fn start(&self, file: PartWriter) -> Result<parquet::Writer> {
        parquet::Writer::of_type::<T>(file, self.codec)
    }

    #[inline]
    fn write(&self, writer: &mut parquet::Writer, record: &T) -> Result<()> {
        writer.write(record)
    }

    fn finish(&self, writer: parquet::Writer) -> Result<PartWriter> {
        writer.finish()
    }

    fn suffix(&self) -> &str {
        ".parquet"
    }
}
