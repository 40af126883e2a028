//! Hadoop's SequenceFile, as pairs of Rust values.

use std::any::type_name;
use std::marker::PhantomData;

use firesteel_storage::{SequenceCompression, SequenceHeader, SequenceReader, SequenceWriter};
use serde::{Deserialize, Serialize};

use super::writable::rust_type_for;
use super::{Codec, Cuts, InputFile, InputFormat, OutputFormat, PartWriter, Split, Writable};
use crate::{Error, Result};

/// Reads SequenceFiles with keys of `K` and values of `V`. A file of other classes is an error.
#[derive(Debug, Serialize, Deserialize)]
pub struct SequenceInput<K, V>(PhantomData<fn() -> (K, V)>);

impl<K: Writable, V: Writable> SequenceInput<K, V> {
    /// Files with any compression.
    pub fn new() -> Self {
        Self(PhantomData)
    }
}

impl<K: Writable, V: Writable> Default for SequenceInput<K, V> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K, V> Clone for SequenceInput<K, V> {
    fn clone(&self) -> Self {
        Self(PhantomData)
    }
}

impl<K: Writable, V: Writable> InputFormat for SequenceInput<K, V> {
    type Record = (K, V);
    type Reader = SequenceReader;

    fn open(&self, split: &Split, max_record: usize) -> Result<SequenceReader> {
        let reader = SequenceReader::open(split, max_record)?;
        check_class::<K>("keys", &reader.header().key_class, &split.file)?;
        check_class::<V>("values", &reader.header().value_class, &split.file)?;
        Ok(reader)
    }

    #[inline]
    fn next(&self, reader: &mut SequenceReader) -> Result<Option<(u64, (K, V))>> {
        let Some((offset, key, value)) = reader.next_record()? else { return Ok(None) };
        match (K::decode(key), V::decode(value)) {
            (Some(key), Some(value)) => Ok(Some((offset, (key, value)))),
            (None, _) => Err(malformed::<K>("key", offset, reader.file())),
            (_, None) => Err(malformed::<V>("value", offset, reader.file())),
        }
    }

    fn cuts(&self, _: &InputFile, _: usize) -> Result<Cuts> {
        Ok(Cuts::Anywhere)
    }

    fn codec(&self, file: &InputFile) -> Option<Codec> {
        // The task that reads a bad header reports it.
        SequenceReader::open(&Split::whole(file.clone()), 0).ok()?.header().compression.codec()
    }
}

fn check_class<T: Writable>(what: &str, class: &str, file: &InputFile) -> Result<()> {
    if class == T::CLASS {
        return Ok(());
    }
    let advice = match rust_type_for(class) {
        Some(name) => format!("read them as {name}"),
        None => "implement Writable for that class".into(),
    };
    let cause = format_args!("its {what} are {class:?}, not {:?}; {advice}", T::CLASS);
    Err(Error::input(&file.name, cause))
}

#[cold]
fn malformed<T>(what: &str, offset: u64, file: &InputFile) -> Error {
    let cause = format_args!("the {what} at offset {offset} is no valid {}", type_name::<T>());
    Error::input(&file.name, cause)
}

/// Writes pairs of [`Writable`]s as SequenceFiles.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SequenceOutput {
    compression: SequenceCompression,
}

impl SequenceOutput {
    /// Without compression.
    pub fn new() -> Self {
        Self { compression: SequenceCompression::None }
    }

    /// With each value compressed alone, which pays only for large values.
    pub fn record_compressed(codec: Codec) -> Self {
        Self { compression: SequenceCompression::Record(codec) }
    }

    /// With about a megabyte of records compressed together. The files can still be split.
    pub fn block_compressed(codec: Codec) -> Self {
        Self { compression: SequenceCompression::Block(codec) }
    }
}

impl Default for SequenceOutput {
    fn default() -> Self {
        Self::new()
    }
}

impl<K: Writable, V: Writable> OutputFormat<(K, V)> for SequenceOutput {
    /// The file, and room to encode a record.
    type Writer = (SequenceWriter<PartWriter>, Vec<u8>);

    fn start(&self, file: PartWriter) -> Result<Self::Writer> {
        let header = SequenceHeader {
            key_class: K::CLASS.into(),
            value_class: V::CLASS.into(),
            compression: self.compression,
            metadata: Default::default(),
        };
        Ok((SequenceWriter::create(file, &header)?, Vec::new()))
    }

    #[inline]
    fn write(&self, (file, encoded): &mut Self::Writer, (key, value): &(K, V)) -> Result<()> {
        encoded.clear();
        key.encode(encoded);
        let key_len = encoded.len();
        value.encode(encoded);
        file.append_raw(&encoded[..key_len], &encoded[key_len..])
    }

    fn finish(&self, (file, _): Self::Writer) -> Result<PartWriter> {
        file.finish()
    }
}
