//! Lines or whole files as a frame's rows.

use std::io::Read;

use firesteel_base::{Error, Result};
use firesteel_storage::{LineOptions, LineReader, Split, text_start};

use super::Put;
use crate::Value;
use crate::text::all_or_nothing;

pub enum TextRows {
    Lines(Box<LineReader>),
    Whole(Option<Vec<u8>>),
}

impl TextRows {
    pub fn open(split: &Split, whole: bool, end: Option<&str>, max_len: usize) -> Result<Self> {
        if whole {
            return Ok(Self::Whole(read_whole(split, max_len)?.map(|(_, text)| text)));
        }
        let options = LineOptions { max_len, delimiter: end.map(Into::into) };
        Ok(Self::Lines(LineReader::open(split, &options)?.into()))
    }

    #[inline]
    pub fn next(&mut self, put: &mut impl Put) -> Result<Option<u64>> {
        let mut give = |offset, text: &[u8]| {
            put(0, &Value::Text(String::from_utf8_lossy(text)));
            offset
        };
        Ok(match self {
            Self::Lines(lines) => lines.next_line()?.map(|(offset, line)| give(offset, line)),
            Self::Whole(text) => text.take().map(|text| give(0, &text)),
        })
    }
}

/// For a file's first split, the offset past any byte-order mark, and all the text from there.
pub fn read_whole(split: &Split, max_len: usize) -> Result<Option<(u64, Vec<u8>)>> {
    let Some(split) = all_or_nothing(split) else { return Ok(None) };
    let mut text = Vec::new();
    split.bytes()?.take((max_len as u64).saturating_add(1)).read_to_end(&mut text)?;
    if text.len() > max_len {
        let why = format_args!("it is over {max_len} bytes, the limit that --max-record sets");
        return Err(Error::input(&split.file.name, why));
    }
    let start = text_start(&split.file, &text)? as usize;
    text.drain(..start);
    Ok(Some((start as u64, text)))
}
