//! The `-k` options of `KeyFieldBasedComparator` and `KeyFieldBasedPartitioner`.

use firesteel_base::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::settings::Properties;

/// One `-k`. Fields and bytes count from 1, and an end of 0 is that of the key or of the field.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Range {
    start: (u32, u32),
    end: (u32, u32),
    pub numeric: bool,
    pub reverse: bool,
}

/// Ranges of a key that has fields.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fields {
    pub ranges: Vec<Range>,
    pub separator: Vec<u8>,
}

impl Range {
    const WHOLE: Self = Self { start: (1, 1), end: (0, 0), numeric: false, reverse: false };

    /// Reads `field[.byte][nr][,field[.byte][nr]]`.
    fn parse(text: &str) -> Option<Self> {
        let position = |text: &str, usual_byte| {
            let text = text.trim_end_matches(['n', 'r']);
            let (field, byte) = text.split_once('.').unwrap_or((text, usual_byte));
            Some((field.parse().ok()?, byte.parse().ok()?))
        };
        let (start, end) = text.split_once(',').unwrap_or((text, "0"));
        let (start, end) = (position(start, "1")?, position(end, "0")?);
        let (numeric, reverse) = (text.contains('n'), text.contains('r'));
        (start.1 > 0).then_some(Self { start, end, numeric, reverse })
    }
}

impl Fields {
    /// The ranges that the property `name` gives. There are none if it is empty or not set.
    pub fn from_options(properties: &Properties, name: &str) -> Result<Self> {
        let options = properties.text(name, "");
        let wrong = |word: &str| {
            let form = "-n, -r, -nr or -kFIELD[.BYTE][nr][,FIELD[.BYTE][nr]]";
            Error::invalid(format_args!("{name} has {word:?}, which is not {form}"))
        };
        let (mut ranges, mut usual) = (Vec::new(), Range::WHOLE);
        let mut words = options.split_whitespace();
        while let Some(word) = words.next() {
            match word {
                "-n" | "-r" | "-nr" | "-rn" => {
                    usual.numeric |= word.contains('n');
                    usual.reverse |= word.contains('r');
                }
                _ => {
                    let range = if word == "-k" { words.next() } else { word.strip_prefix("-k") };
                    ranges.push(range.and_then(Range::parse).ok_or_else(|| wrong(word))?);
                }
            }
        }
        if ranges.is_empty() && !options.is_empty() {
            ranges.push(usual);
        }
        for range in ranges.iter_mut().filter(|range| !range.numeric && !range.reverse) {
            (range.numeric, range.reverse) = (usual.numeric, usual.reverse);
        }
        Self::new(properties, ranges)
    }

    /// One range over the first `count` fields.
    pub fn first(properties: &Properties, count: u32) -> Result<Self> {
        let range = (count > 0).then_some(Range { end: (count, 0), ..Range::WHOLE });
        Self::new(properties, Vec::from_iter(range))
    }

    fn new(properties: &Properties, ranges: Vec<Range>) -> Result<Self> {
        const NAME: &str = "mapreduce.map.output.key.field.separator";
        match properties.text(NAME, "\t").into_bytes() {
            separator if separator.is_empty() => {
                Err(Error::invalid(format_args!("{NAME} is empty")))
            }
            separator => Ok(Self { ranges, separator }),
        }
    }

    /// The bytes of `key` in `range`, or `None` if it starts past the key's end.
    #[inline]
    pub fn select<'k>(&self, range: &Range, key: &'k [u8]) -> Option<&'k [u8]> {
        let start = self.field(key, range.start.0)?.start + range.start.1 as usize - 1;
        let end = match range.end {
            (0, _) => None,
            (field, 0) => self.field(key, field).map(|field| field.end),
            (field, byte) => self.field(key, field).map(|field| field.start + byte as usize),
        };
        (start < key.len()).then(|| &key[start..end.unwrap_or(key.len()).clamp(start, key.len())])
    }

    /// Where Hadoop takes a field to be. It steps over only one byte of each separator when it
    /// measures fields, and over all when it adds them up, so a longer one shifts later fields.
    #[inline]
    fn field(&self, key: &[u8], number: u32) -> Option<std::ops::Range<usize>> {
        let find = |from: usize| match self.separator[..] {
            [byte] => memchr::memchr(byte, &key[from..]),
            _ => memchr::memmem::find(&key[from..], &self.separator),
        };
        let (mut from, mut start) = (0, 0);
        for _ in 1..number {
            let len = find(from)?;
            from += len + 1;
            start += len + self.separator.len();
        }
        Some(start..start + find(from).unwrap_or(key.len() - from))
    }
}
