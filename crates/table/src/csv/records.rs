//! Bytes into records and fields.
//!
//! A vector pass notes where the separators, line ends, quotes and escapes of a batch are. A usual
//! record is then cut at those marks, with no look at its other bytes and no copy. Any other, and
//! the one at the end of a batch, goes through the [grammar](super::syntax) byte by byte.

use std::io::Read;

use firesteel_base::Result;
use wide::u8x16;

use super::Options;
use super::syntax::{Class, State, Syntax};
use crate::Flaw;
use crate::text::BOM;

const FIRST_READ: usize = 8 << 10;
const USUAL_READ: usize = 128 << 10;
/// How many bytes are marked at once.
const BATCH: usize = 32 << 10;
const BLOCK: usize = 64;
/// How many marks are stored without checking that there are any.
const UNROLL: usize = 12;
/// Positions in the buffer have 32 bits.
const LONGEST: usize = 1 << 30;

#[derive(Clone, Copy)]
struct Span {
    start: u32,
    end: u32,
    quoted: bool,
}

/// The latest record.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    bytes: &'a [u8],
    spans: &'a [Span],
}

impl<'a> Record<'a> {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.spans.len()
    }

    #[inline(always)]
    pub fn field(&self, at: usize) -> &'a [u8] {
        &self.bytes[self.spans[at].start as usize..self.spans[at].end as usize]
    }

    pub fn is_quoted(&self, at: usize) -> bool {
        self.spans[at].quoted
    }

    pub fn fields(self) -> impl Iterator<Item = &'a [u8]> {
        (0..self.len()).map(move |at| self.field(at))
    }
}

pub struct Records {
    syntax: Syntax,
    source: Box<dyn Read>,
    exhausted: bool,
    max_len: usize,
    buffer: Vec<u8>,
    /// The offset in the file of the buffer's first byte.
    base: u64,
    /// Where in the buffer the latest record starts, and where the next one may.
    start: usize,
    cursor: usize,
    marks: Vec<u32>,
    next_mark: usize,
    spans: Vec<Span>,
    /// The latest record's fields, if it went through the grammar.
    copied: Option<Vec<u8>>,
    spare: Vec<u8>,
    /// What is wrong with the latest record.
    pub flaw: Option<Flaw>,
    /// Whether the latest record was too long, and ended the reading.
    pub gave_up: bool,
}

impl Records {
    /// Reads `source`, which starts before a record, at `offset` in its file.
    pub fn new(source: Box<dyn Read>, offset: u64, options: &Options, max: usize) -> Result<Self> {
        let mut records = Self {
            syntax: Syntax::new(options)?,
            source,
            exhausted: false,
            max_len: max.min(LONGEST),
            buffer: Vec::new(),
            base: offset,
            start: 0,
            cursor: 0,
            marks: Vec::new(),
            next_mark: 0,
            spans: Vec::new(),
            copied: None,
            spare: Vec::new(),
            flaw: None,
            gave_up: false,
        };
        records.read_more()?;
        records.rewind();
        Ok(records)
    }

    /// Goes back to the start of the file, if that is still in the buffer.
    pub fn rewind(&mut self) -> bool {
        if self.base == 0 {
            self.cursor = if self.buffer.starts_with(BOM) { BOM.len() } else { 0 };
            self.marks.clear();
        }
        self.base == 0
    }

    /// What has been read and not yet parsed.
    pub fn unparsed(&self) -> &[u8] {
        &self.buffer[self.cursor..]
    }

    /// The offset of the latest record.
    #[inline(always)]
    pub fn offset(&self) -> u64 {
        self.base + self.start as u64
    }

    #[inline(always)]
    pub fn record(&self) -> Record<'_> {
        Record { bytes: self.copied.as_ref().unwrap_or(&self.buffer), spans: &self.spans }
    }

    /// The latest record as it stands in the file.
    pub fn raw(&self) -> &[u8] {
        let raw = &self.buffer[self.start..self.cursor];
        let raw = raw.strip_suffix(b"\n").unwrap_or(raw);
        raw.strip_suffix(b"\r").unwrap_or(raw)
    }

    /// Moves to the next record, past blank lines and comments. Gives false at the end.
    #[inline(always)]
    pub fn advance(&mut self) -> Result<bool> {
        if self.copied.is_none() && self.cut_at_marks().is_some() {
            return Ok(true);
        }
        self.advance_slowly()
    }

    #[inline(always)]
    fn cut_at_marks(&mut self) -> Option<()> {
        let (bytes, syntax) = (&self.buffer[..], &self.syntax);
        let mut marks = self.marks.get(self.next_mark..)?.iter();
        let mut next = || marks.next().map(|&at| (at, syntax.class(bytes[at as usize])));
        let mut start = self.cursor as u32;
        self.spans.clear();
        let end = loop {
            let (mut end, mut class) = next()?;
            let mut span = Span { start, end, quoted: false };
            if class == Class::Quote && end == start {
                let close = loop {
                    match next()? {
                        (at, Class::Quote) => break at,
                        (_, Class::Separator) => {}
                        (_, Class::LineEnd) if syntax.multi_line => {}
                        _ => return None,
                    }
                };
                span = Span { start: start + 1, end: close, quoted: true };
                (end, class) = next().filter(|&(at, _)| at == close + 1)?;
            }
            self.spans.push(span);
            match class {
                Class::Separator => start = end + 1,
                Class::LineEnd => break end as usize,
                _ => return None,
            }
        };
        // These may start a comment or a blank line.
        let first = syntax.class(bytes[self.cursor]);
        if matches!(first, Class::Comment | Class::LineEnd)
            || first == Class::Space && self.spans.len() == 1
            || end - self.cursor > self.max_len
        {
            return None;
        }
        let is_crlf = bytes[end..].starts_with(b"\r\n");
        self.next_mark = self.marks.len() - marks.len() + usize::from(is_crlf);
        self.start = std::mem::replace(&mut self.cursor, end + 1 + usize::from(is_crlf));
        Some(())
    }

    #[inline(never)]
    fn advance_slowly(&mut self) -> Result<bool> {
        self.flaw = None;
        if let Some(copied) = self.copied.take() {
            self.spare = copied;
            self.find_marks();
            if self.cut_at_marks().is_some() {
                return Ok(true);
            }
        }
        let mut copy = std::mem::take(&mut self.spare);
        loop {
            if self.exhausted && self.cursor == self.buffer.len() || self.gave_up {
                return Ok(false);
            }
            let end = self.run_grammar(&mut copy);
            if end.unwrap_or(self.buffer.len()) - self.cursor > self.max_len.saturating_add(2) {
                self.flaw = Some(Flaw::new(format_args!(
                    "the record is longer than {} bytes, the limit that --max-record sets; \
                     is a quote not closed?",
                    self.max_len
                )));
                (self.start, self.gave_up) = (self.cursor, true);
                break;
            }
            let Some(end) = end else {
                self.read_more()?;
                continue;
            };
            self.start = std::mem::replace(&mut self.cursor, end);
            if !self.spans.is_empty() {
                break;
            }
        }
        self.copied = Some(copy);
        Ok(true)
    }

    /// Copies the fields of the next line, and gives its end if that is in the buffer.
    fn run_grammar(&mut self, copy: &mut Vec<u8>) -> Option<usize> {
        let (syntax, bytes) = (&self.syntax, &self.buffer[..]);
        let (mut state, mut at) = (State::Line, self.cursor);
        let mut span = Span { start: 0, end: 0, quoted: false };
        copy.clear();
        self.spans.clear();
        self.flaw = None;
        loop {
            let is_last = at == bytes.len();
            let byte = if is_last { self.exhausted.then_some(b'\n')? } else { bytes[at] };
            let mut class = syntax.class(byte);
            let is_inside = matches!(state, State::Quoted | State::Escaped);
            if syntax.separator.len() > 1
                && !is_inside
                && bytes[at..].starts_with(&syntax.separator)
            {
                (class, at) = (Class::Separator, at + syntax.separator.len() - 1);
            }
            let next = if is_last { State::Line } else { syntax.step(state, class) };
            match (state, next) {
                (State::Comment | State::Line, State::Line) => {}
                (_, State::Line | State::Field) if class != Class::Space => {
                    if is_inside {
                        self.flaw.get_or_insert_with(|| Flaw::new("a quote is not closed"));
                    }
                    if syntax.trim_end && !span.quoted {
                        let field = &copy[span.start as usize..];
                        copy.truncate(span.start as usize + field.trim_ascii_end().len());
                    }
                    let end = copy.len() as u32;
                    self.spans.push(Span { end, ..span });
                    span = Span { start: end, end, quoted: false };
                }
                (State::Line | State::Field, State::Quoted) => span.quoted = true,
                (State::Escaped, _) if !matches!(class, Class::Quote | Class::Escape) => {
                    copy.extend([bytes[at - 1], byte]);
                }
                (State::Closed | State::Padded, State::Bare) => {
                    self.flaw.get_or_insert_with(|| stray_quote(byte, syntax));
                    copy.push(byte);
                }
                (_, State::Bare | State::Quoted) => copy.push(byte),
                _ => {}
            }
            (state, at) = (next, at + usize::from(!is_last));
            if state == State::Line {
                break;
            }
        }
        if self.spans.len() == 1 && bytes[self.cursor..at].trim_ascii().is_empty() {
            self.spans.clear();
        }
        Some(at + usize::from(bytes[at - 1..].starts_with(b"\r\n")))
    }

    /// Keeps what is not parsed, and reads at least as much again.
    fn read_more(&mut self) -> Result<()> {
        let wanted = (2 * self.buffer.len()).clamp(FIRST_READ, USUAL_READ);
        self.buffer.drain(..self.cursor);
        self.base += std::mem::take(&mut self.cursor) as u64;
        self.marks.clear();
        let (mut filled, wanted) = (self.buffer.len(), wanted.max(self.buffer.len()));
        self.buffer.resize(filled + wanted, 0);
        while filled < self.buffer.len() && !self.exhausted {
            let len = self.source.read(&mut self.buffer[filled..])?;
            (filled, self.exhausted) = (filled + len, len == 0);
        }
        self.buffer.truncate(filled);
        Ok(())
    }

    /// Makes the next mark the first from the cursor on.
    fn find_marks(&mut self) {
        let cursor = self.cursor as u32;
        self.next_mark = self.marks.partition_point(|&mark| mark < cursor);
        let Syntax { ref separator, quote, escape, trim_start, trim_end, .. } = self.syntax;
        if self.next_mark < self.marks.len() || separator.len() > 1 || trim_start || trim_end {
            return;
        }
        let [quote, escape] = [quote, escape].map(|byte| byte.unwrap_or(b'\n'));
        let [a, b, c, d, e] = [separator[0], b'\n', b'\r', quote, escape].map(u8x16::splat);
        let batch = &self.buffer[self.cursor..self.buffer.len().min(self.cursor + BATCH)];
        self.marks.clear();
        self.next_mark = 0;
        let mut at = cursor;
        for block in batch.as_chunks::<BLOCK>().0 {
            let mut bits = 0u64;
            for (index, lane) in block.as_chunks().0.iter().enumerate() {
                let is = |byte| u8x16::from(*lane).simd_eq(byte);
                let found = (is(a) | is(b) | is(c) | is(d) | is(e)).to_bitmask();
                bits |= u64::from(found) << (16 * index);
            }
            let len = self.marks.len() + bits.count_ones() as usize;
            while bits != 0 {
                let mut marks = [0; UNROLL];
                for mark in &mut marks {
                    *mark = at + bits.trailing_zeros();
                    bits &= bits.wrapping_sub(1);
                }
                self.marks.extend_from_slice(&marks);
            }
            self.marks.truncate(len);
            at += BLOCK as u32;
        }
    }
}

#[cold]
fn stray_quote(byte: u8, syntax: &Syntax) -> Flaw {
    let hint = match byte {
        b',' | b';' | b'\t' | b'|' => "; is that the file's separator?",
        _ if syntax.escape.is_some() => "; if a backslash is plain text, set escape to the quote",
        _ => "; a quote within quotes must be doubled",
    };
    Flaw::new(format_args!("a closing quote is followed by '{}'{hint}", byte.escape_ascii()))
}
