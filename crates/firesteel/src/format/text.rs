//! Formats that are made of lines.

use std::num::NonZero;

use firesteel_storage::{KeyValueReader, cut_lines};
use serde::{Deserialize, Serialize};

use super::{
    Codec, Cuts, InputFile, InputFormat, LineOptions, LineReader, OutputFormat, PartWriter, Split,
};
use crate::{Error, Result, Text, ToText};

/// Reads lines, without their ends.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TextInput {
    delimiter: Option<Vec<u8>>,
}

impl TextInput {
    /// Lines that end in LF, CRLF or CR.
    pub fn new() -> Self {
        Self::default()
    }

    /// Records that end in `delimiter`, and in nothing else.
    pub fn delimited_by(delimiter: impl AsRef<[u8]>) -> Self {
        Self { delimiter: Some(delimiter.as_ref().into()) }
    }

    /// Cuts each record at its first `separator`, into a key and a value.
    pub fn key_value(self, separator: u8) -> KeyValueInput {
        KeyValueInput { lines: self, separator }
    }

    /// Makes a partition of every `count` records of a file.
    pub fn n_lines(self, count: u64) -> NLineInput {
        NLineInput { lines: self, count }
    }

    fn options(&self, max_len: usize) -> LineOptions {
        LineOptions { max_len, delimiter: self.delimiter.clone() }
    }
}

impl InputFormat for TextInput {
    type Record = Text;
    type Reader = LineReader;

    fn open(&self, split: &Split, max_record: usize) -> Result<LineReader> {
        LineReader::open(split, &self.options(max_record))
    }

    #[inline(always)]
    fn next(&self, reader: &mut LineReader) -> Result<Option<(u64, Text)>> {
        let Some((offset, line)) = reader.next_line()? else { return Ok(None) };
        Ok(Some((offset, Text::new(line))))
    }

    fn cuts(&self, _: &InputFile, _: usize) -> Result<Cuts> {
        Ok(Cuts::AsText)
    }
}

/// Reads lines as a key and a value. A line without the separator is all key.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KeyValueInput {
    lines: TextInput,
    separator: u8,
}

impl KeyValueInput {
    /// Lines that are cut at the first `separator`. Hadoop's default is a tab.
    pub fn new(separator: u8) -> Self {
        TextInput::new().key_value(separator)
    }
}

impl InputFormat for KeyValueInput {
    type Record = (Text, Text);
    type Reader = KeyValueReader;

    fn open(&self, split: &Split, max_record: usize) -> Result<KeyValueReader> {
        KeyValueReader::open(split, &self.lines.options(max_record), self.separator)
    }

    #[inline(always)]
    fn next(&self, reader: &mut KeyValueReader) -> Result<Option<(u64, (Text, Text))>> {
        let Some((offset, key, value)) = reader.next_record()? else { return Ok(None) };
        Ok(Some((offset, (Text::new(key), Text::new(value)))))
    }

    fn cuts(&self, _: &InputFile, _: usize) -> Result<Cuts> {
        Ok(Cuts::AsText)
    }
}

/// Reads lines, so many to a partition: for lines that each stand for much work.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NLineInput {
    lines: TextInput,
    count: u64,
}

impl NLineInput {
    /// Partitions of `count` lines. The last one of each file may have fewer.
    pub fn new(count: u64) -> Self {
        TextInput::new().n_lines(count)
    }
}

impl InputFormat for NLineInput {
    type Record = Text;
    type Reader = LineReader;

    fn open(&self, split: &Split, max_record: usize) -> Result<LineReader> {
        self.lines.open(split, max_record)
    }

    #[inline(always)]
    fn next(&self, reader: &mut LineReader) -> Result<Option<(u64, Text)>> {
        self.lines.next(reader)
    }

    fn cuts(&self, file: &InputFile, max_record: usize) -> Result<Cuts> {
        let count = NonZero::new(self.count)
            .ok_or_else(|| Error::invalid("the lines in a partition must be at least 1"))?;
        cut_lines(file.clone(), count, &self.lines.options(max_record)).map(Cuts::Into)
    }
}

/// Writes a line for each record, as [`ToText`] spells it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TextOutput {
    codec: Option<Codec>,
}

impl TextOutput {
    /// Plain text.
    pub fn new() -> Self {
        Self::default()
    }

    /// Compressed text, in files with the codec's suffix.
    pub fn compressed(codec: Codec) -> Self {
        Self { codec: Some(codec) }
    }

    /// Writes pairs with `separator` between the key and the value, in place of a tab.
    pub fn key_value(self, separator: impl AsRef<[u8]>) -> KeyValueOutput {
        KeyValueOutput { codec: self.codec, separator: separator.as_ref().into() }
    }
}

impl<T: ToText> OutputFormat<T> for TextOutput {
    type Writer = PartWriter;

    fn start(&self, file: PartWriter) -> Result<PartWriter> {
        Ok(file)
    }

    #[inline(always)]
    fn write(&self, file: &mut PartWriter, record: &T) -> Result<()> {
        file.append(|line| {
            record.write_text(line);
            line.push(b'\n');
        })
    }

    fn finish(&self, file: PartWriter) -> Result<PartWriter> {
        Ok(file)
    }

    fn codec(&self) -> Option<Codec> {
        self.codec
    }
}

/// Writes a line for each pair: the key, a separator and the value.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KeyValueOutput {
    codec: Option<Codec>,
    separator: Vec<u8>,
}

impl KeyValueOutput {
    /// Plain text with this `separator`. [`TextOutput::key_value`] makes compressed text.
    pub fn new(separator: impl AsRef<[u8]>) -> Self {
        TextOutput::new().key_value(separator)
    }
}

impl<K: ToText, V: ToText> OutputFormat<(K, V)> for KeyValueOutput {
    type Writer = PartWriter;

    fn start(&self, file: PartWriter) -> Result<PartWriter> {
        Ok(file)
    }

    #[inline(always)]
    fn write(&self, file: &mut PartWriter, (key, value): &(K, V)) -> Result<()> {
        file.append(|line| {
            key.write_text(line);
            line.extend_from_slice(&self.separator);
            value.write_text(line);
            line.push(b'\n');
        })
    }

    fn finish(&self, file: PartWriter) -> Result<PartWriter> {
        Ok(file)
    }

    fn codec(&self) -> Option<Codec> {
        self.codec
    }
}
