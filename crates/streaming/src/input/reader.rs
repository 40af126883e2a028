//! The records of one split.

use firesteel_base::{Error, Result};
use firesteel_engine::Task;
use firesteel_storage::{FixedReader, KeyValueReader, LineReader, SequenceReader, Split};

use super::{Format, Input, MAX_LINE, View, stored_kinds};
use crate::record::{Kind, Kinds, Pair, Source};

/// It keeps the task's progress.
pub struct Reader<'t> {
    pub kinds: Kinds,
    /// How many records it has given.
    pub count: u64,
    /// How many it may give.
    pub limit: u64,
    open: Open,
    max_line: usize,
    offset: [u8; 8],
    /// Where a record is put together, if the file does not have it as it is given.
    made: [Vec<u8>; 2],
    split: &'t Split,
    task: &'t Task,
}

enum Open {
    Lines(LineReader),
    KeyValue(KeyValueReader),
    Fixed(FixedReader),
    Binary(SequenceReader),
    Sequence { reader: SequenceReader, stored: Kinds, as_text: bool },
    Marked { lines: LineReader, begin: Vec<u8>, end: Vec<u8> },
}

impl<'t> Reader<'t> {
    pub fn open(input: &Input, split: &'t Split, task: &'t Task) -> Result<Self> {
        let (format, max_record) = (input.format_of(&split.file)?, task.max_record());
        let (mut kinds, options) = (format.kinds(), input.lines(max_record));
        let open = match format {
            Format::Text | Format::NLine(_) | Format::Auto => {
                Open::Lines(LineReader::open(split, &options)?)
            }
            Format::KeyValue(byte) => Open::KeyValue(KeyValueReader::open(split, &options, byte)?),
            Format::FixedLength(len) => Open::Fixed(FixedReader::open(split, len, max_record)?),
            Format::Sequence(View::Binary) => {
                Open::Binary(SequenceReader::open(split, max_record)?)
            }
            Format::Sequence(view) => {
                let reader = SequenceReader::open(split, max_record)?;
                let (stored, as_text) = (stored_kinds(&reader)?, view == View::Text);
                kinds = if as_text { kinds } else { stored };
                Open::Sequence { reader, stored, as_text }
            }
            Format::Marked(begin) => {
                let lines = LineReader::open(split, &options)?;
                Open::Marked { lines, begin, end: options.delimiter.unwrap_or_default() }
            }
        };
        task.expect(split.len);
        let (max_line, made) = (input.max_line, Default::default());
        Ok(Self {
            kinds,
            count: 0,
            limit: u64::MAX,
            open,
            max_line,
            offset: [0; 8],
            made,
            split,
            task,
        })
    }
}

impl Source for Reader<'_> {
    #[inline]
    fn next(&mut self) -> Result<Option<Pair<'_>>> {
        let Self { open, offset: key, made, split, max_line, .. } = self;
        let bad = |offset: u64, what: &str| {
            Error::input(&split.file.name, format_args!("the record at offset {offset} {what}"))
        };
        let check_line = |offset, len| match len > *max_line {
            true => Err(bad(offset, &format!("is longer than the {max_line} bytes of {MAX_LINE}"))),
            false => Ok(()),
        };
        if self.count == self.limit {
            return Ok(None);
        }
        let record: Pair = match open {
            Open::Lines(lines) => {
                let Some((offset, line)) = lines.next_line()? else { return Ok(None) };
                check_line(offset, line.len())?;
                *key = offset.to_be_bytes();
                (key, line)
            }
            Open::KeyValue(lines) => {
                let Some((offset, key, value)) = lines.next_record()? else { return Ok(None) };
                check_line(offset, key.len() + value.len())?;
                (key, value)
            }
            Open::Fixed(records) => {
                let Some((offset, record)) = records.next_record()? else { return Ok(None) };
                *key = offset.to_be_bytes();
                (key, record)
            }
            Open::Binary(reader) => {
                let Some((_, key, value)) = reader.next_record()? else { return Ok(None) };
                (key, value)
            }
            Open::Sequence { reader, stored, as_text } => {
                let Some((offset, key, value)) = reader.next_record()? else { return Ok(None) };
                if !stored[0].is_valid(key) || !stored[1].is_valid(value) {
                    return Err(bad(offset, "is not of the classes that the header names"));
                }
                let record = (stored[0].content(key), stored[1].content(value));
                if *as_text { as_texts(*stored, record, made) } else { record }
            }
            Open::Marked { lines, begin, end } => loop {
                let Some((offset, text)) = lines.next_line()? else { return Ok(None) };
                let Some(start) = memchr::memmem::find(text, begin) else { continue };
                let (len, record) = (text.len(), &mut made[0]);
                text[start..].clone_into(record);
                record.extend_from_slice(end);
                if lines.offset() - offset < (len + end.len()) as u64 {
                    return Err(bad(offset + start as u64, "has no end mark"));
                }
                break (&made[0], &[]);
            },
        };
        self.count += 1;
        self.task.tick(record.1.len() as u64 + 1).map(|()| Some(record))
    }
}

fn as_texts<'m>(kinds: [Kind; 2], (key, value): Pair, made: &'m mut [Vec<u8>; 2]) -> Pair<'m> {
    for ((kind, content), text) in kinds.into_iter().zip([key, value]).zip(&mut *made) {
        text.clear();
        text.extend_from_slice(kind.string(content).as_bytes());
    }
    (&made[0], &made[1])
}
