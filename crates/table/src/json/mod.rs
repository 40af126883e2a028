//! JSON Lines.

mod finite;
pub(crate) mod tree;
pub(crate) mod writer;

use std::fmt::Display;
use std::marker::PhantomData;
use std::sync::Arc;

use firesteel_base::{Error, Result};
use firesteel_storage::{InputFile, LineOptions, LineReader, PartWriter, Split};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::flaw::quote;
use crate::{Flaw, text};

/// The lines of a split. A compressed file is all in its first, so that lines can be numbered.
pub(crate) fn open_lines(split: &Split, max_len: usize) -> Result<Option<LineReader>> {
    let own = if split.file.codec().is_some() {
        text::all_or_nothing(split)
    } else {
        Some(split.clone())
    };
    own.map(|split| LineReader::open(&split, &LineOptions { max_len, delimiter: None })).transpose()
}

#[cold]
pub(crate) fn error_at(file: &Arc<InputFile>, offset: u64, why: impl Display) -> Error {
    text::error_at(file, Split::whole(file.clone()).bytes(), offset, why)
}

/// The message of `error` in `json`, with the text at which it arose in place of a position.
#[cold]
pub(crate) fn flaw(error: serde_json::Error, json: impl AsRef<[u8]>) -> Flaw {
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    let line = json.as_ref().split(|&byte| byte == b'\n').nth(error.line().saturating_sub(1));
    let rest = line.and_then(|line| line.get(error.column().saturating_sub(1)..));
    Flaw::new(format_args!("{cause} at {}", quote(rest.unwrap_or_default())))
}

/// Reads the lines of a split as values of `T`. Blank lines are skipped.
pub struct TypedReader<T> {
    lines: Option<LineReader>,
    file: Arc<InputFile>,
    rows: PhantomData<fn() -> T>,
}

impl<T: DeserializeOwned> TypedReader<T> {
    /// Opens `split`.
    pub fn open(split: &Split, max_record: usize) -> Result<Self> {
        let lines = open_lines(split, max_record)?;
        Ok(Self { lines, file: split.file.clone(), rows: PhantomData })
    }

    /// The next value, after its offset.
    #[inline]
    pub fn next_row(&mut self) -> Result<Option<(u64, T)>> {
        let Some(lines) = &mut self.lines else { return Ok(None) };
        while let Some((offset, line)) = lines.next_line()? {
            if !line.trim_ascii().is_empty() {
                return match serde_json::from_slice(line) {
                    Ok(row) => Ok(Some((offset, row))),
                    Err(error) => Err(error_at(&self.file, offset, flaw(error, line))),
                };
            }
        }
        Ok(None)
    }
}

/// Adds a line for `row` to `file`.
pub fn write(file: &mut PartWriter, row: &impl Serialize) -> Result<()> {
    row.serialize(finite::Finite)?;
    let mut written = Ok(());
    file.append(|out| {
        written = serde_json::to_writer(&mut *out, row);
        out.push(b'\n');
    })?;
    Ok(written.map_err(Flaw::new)?)
}
