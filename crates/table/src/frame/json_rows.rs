//! JSON as a frame's rows.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use firesteel_base::{Error, Result};
use firesteel_engine::Task;
use firesteel_storage::{InputFile, LineReader, Split};
use serde_json::value::RawValue;

use super::text_rows::read_whole;
use super::{Columns, Malformed, Put, ReadOptions};
use crate::json::tree::{self, Entries};
use crate::json::{error_at, flaw, open_lines};
use crate::text::utf8;
use crate::{Field, Flaw, Type, Value};

/// Finds what should be objects: each line, or each item of a line that is an array. A whole file
/// may hold any number of both.
struct Objects {
    lines: Option<LineReader>,
    /// The current line or file, and its offset.
    text: Vec<u8>,
    offset: u64,
    pending: VecDeque<Range<usize>>,
}

impl Objects {
    fn open(split: &Split, whole: bool, max_len: usize) -> Result<Self> {
        let mut objects =
            Self { lines: None, text: Vec::new(), offset: 0, pending: VecDeque::new() };
        if !whole {
            objects.lines = open_lines(split, max_len)?;
        } else if let Some((offset, text)) = read_whole(split, max_len)? {
            (objects.offset, objects.text) = (offset, text);
            objects.take_apart();
        }
        Ok(objects)
    }

    /// Text that is not JSON stays in one piece, and fails when it is parsed as an object.
    fn take_apart(&mut self) {
        let place = |part: &RawValue| {
            let start = part.get().as_ptr().addr() - self.text.as_ptr().addr();
            start..start + part.get().len()
        };
        let mut done = 0;
        for value in serde_json::Deserializer::from_slice(&self.text).into_iter::<&RawValue>() {
            let Ok(value) = value else {
                let rest = self.text[done..].trim_ascii_start();
                return self.pending.push_back(self.text.len() - rest.len()..self.text.len());
            };
            let items = serde_json::from_str(value.get()).unwrap_or_else(|_| vec![value]);
            self.pending.extend(items.into_iter().map(place));
            done = place(value).end;
        }
    }

    #[inline]
    fn next(&mut self) -> Result<Option<(u64, &[u8])>> {
        loop {
            if let Some(part) = self.pending.pop_front() {
                return Ok(Some((self.offset + part.start as u64, &self.text[part])));
            }
            let Some(lines) = &mut self.lines else { return Ok(None) };
            let Some((offset, line)) = lines.next_line()? else { return Ok(None) };
            self.offset = offset;
            line.clone_into(&mut self.text);
            match line.trim_ascii_start() {
                [] => {}
                [b'[', _, ..] => self.take_apart(),
                _ => self.pending.push_back(0..line.len()),
            }
        }
    }
}

/// The error for `json`, which is at `offset`. Where it is not JSON at all, the line is the one at
/// which that shows.
#[cold]
fn refusal(file: &Arc<InputFile>, offset: u64, json: &[u8], why: Flaw) -> Error {
    let Err(error) = serde_json::from_slice::<&RawValue>(json) else {
        return error_at(file, offset, why);
    };
    let before = json.split_inclusive(|&byte| byte == b'\n').take(error.line().saturating_sub(1));
    let offset = offset + before.map(|line| line.len() as u64).sum::<u64>();
    let hint = if error.is_eof() { "; if a record spans lines, set multiLine" } else { "" };
    error_at(file, offset, format_args!("{}{hint}", flaw(error, json)))
}

pub struct JsonRows {
    objects: Objects,
    columns: Columns,
    file: Arc<InputFile>,
}

impl JsonRows {
    pub fn open(split: &Split, whole: bool, columns: Columns, max_record: usize) -> Result<Self> {
        let objects = Objects::open(split, whole, max_record)?;
        Ok(Self { objects, columns, file: split.file.clone() })
    }

    pub fn next(&mut self, put: &mut impl Put) -> Result<Option<u64>> {
        let columns = &self.columns;
        while let Some((offset, json)) = self.objects.next()? {
            (0..columns.fields.len()).for_each(|at| put(at, &Value::Null));
            let (entries, mut flaw) = match utf8(json).and_then(Entries::of) {
                Ok(entries) => (entries, None),
                Err(flaw) => (Entries(Vec::new()), Some(flaw)),
            };
            for (at, json) in
                entries.matching(&columns.fields).filter(|&(at, _)| columns.parsed[at])
            {
                let Field { name, kind } = &columns.fields[at];
                match tree::value(json, kind, &columns.spelling) {
                    Ok(value) => put(at, &value),
                    Err(found) => _ = flaw.get_or_insert_with(|| found.in_column(name)),
                }
            }
            match columns.judge(flaw, json, put) {
                Ok(true) => return Ok(Some(offset)),
                Ok(false) => {}
                Err(flaw) => return Err(refusal(&self.file, offset, json, flaw)),
            }
        }
        Ok(None)
    }
}

/// Widens the struct `kind` to hold each row of `split`.
pub fn guess(
    split: &Split,
    whole: bool,
    as_text: bool,
    options: &ReadOptions,
    kind: &mut Type,
    task: &Task,
) -> Result<()> {
    let mut objects = Objects::open(split, whole, task.max_record())?;
    while let Some((offset, json)) = objects.next()? {
        task.tick(json.len() as u64)?;
        kind.widen(match utf8(json).and_then(|json| tree::guess_object(json, as_text, 0)) {
            Ok(found) => found,
            Err(flaw) => match options.malformed {
                Malformed::Fail => return Err(refusal(&split.file, offset, json, flaw)),
                Malformed::Drop => Type::Null,
                Malformed::Keep => {
                    Type::Struct(vec![Field::new(&options.corrupt_column, Type::Text)])
                }
            },
        });
    }
    Ok(())
}
