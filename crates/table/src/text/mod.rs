//! What CSV, JSON and folder names share: values as text, and places in text files.

pub mod number;
mod pattern;
pub mod spelling;

use std::fmt::Display;
use std::io::{self, BufRead, BufReader, Read};

use firesteel_base::{Error, Result};
use firesteel_storage::{InputFile, Split};

use crate::Flaw;

pub const BOM: &[u8] = b"\xef\xbb\xbf";

/// For a file that must be read in one piece: all of it for its first split, and else nothing.
pub fn all_or_nothing(split: &Split) -> Option<Split> {
    (split.start == 0).then(|| Split::whole(split.file.clone()))
}

#[inline(always)]
pub fn utf8(bytes: &[u8]) -> Result<&str, Flaw> {
    // For a short field, this is several times as fast as the full check.
    if bytes.is_ascii() {
        // SAFETY: ASCII is UTF-8.
        return Ok(unsafe { str::from_utf8_unchecked(bytes) });
    }
    str::from_utf8(bytes).map_err(|_| Flaw::not_a(bytes, "UTF-8; the file has another encoding"))
}

/// The error for the line at `offset` in `text`, which is all of `file`. Lines are counted only
/// now, so that reading pays nothing for it.
#[cold]
pub fn error_at(
    file: &InputFile,
    text: Result<impl Read>,
    offset: u64,
    why: impl Display,
) -> Error {
    match text.and_then(|text| Ok(count_line_ends(text.take(offset))?)) {
        Ok(ends) => Error::input(&file.name, format_args!("line {}: {why}", ends + 1)),
        Err(error) => error,
    }
}

fn count_line_ends(text: impl Read) -> io::Result<u64> {
    let (mut text, mut ends, mut last) = (BufReader::with_capacity(128 << 10, text), 0, 0);
    while let bytes @ [.., end] = text.fill_buf()? {
        for at in memchr::memchr2_iter(b'\n', b'\r', bytes) {
            let before = at.checked_sub(1).map_or(last, |before| bytes[before]);
            ends += u64::from((before, bytes[at]) != (b'\r', b'\n'));
        }
        last = *end;
        let len = bytes.len();
        text.consume(len);
    }
    Ok(ends)
}
