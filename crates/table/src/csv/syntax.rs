//! The grammar of CSV, as a state machine. It alone says where a record ends: the parser runs it,
//! and so does the search for places to cut a file.

use firesteel_base::{Error, Result};

use super::Options;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum State {
    /// Before a record.
    Line,
    /// Before a field.
    Field,
    /// In a field without quotes.
    Bare,
    /// Between quotes.
    Quoted,
    /// Between quotes, after the escape.
    Escaped,
    /// After a quote that ends the field, unless another follows.
    Closed,
    /// In spaces after the closing quote.
    Padded,
    Comment,
}

impl State {
    pub const ALL: [Self; 8] = {
        use State::*;
        [Line, Field, Bare, Quoted, Escaped, Closed, Padded, Comment]
    };
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Other,
    Space,
    Separator,
    LineEnd,
    Quote,
    Escape,
    Comment,
}

pub struct Syntax {
    pub separator: Vec<u8>,
    pub quote: Option<u8>,
    /// Never the quote, which escapes itself anyway.
    pub escape: Option<u8>,
    pub multi_line: bool,
    pub trim_start: bool,
    pub trim_end: bool,
    /// A separator of several bytes is not among these.
    classes: [Class; 256],
}

impl Syntax {
    pub fn new(options: &Options) -> Result<Self> {
        let Options { quote, comment, multi_line, trim_start, trim_end, .. } = *options;
        let separator = options.separator.as_deref().unwrap_or(",").as_bytes().to_vec();
        let escape = options.escape.filter(|_| quote.is_some() && options.escape != quote);
        let mut classes = [Class::Other; 256];
        for (bytes, class) in [(b" \t", Class::Space), (b"\r\n", Class::LineEnd)] {
            bytes.iter().for_each(|&byte| classes[usize::from(byte)] = class);
        }
        let is_free = |class| matches!(class, Class::Other | Class::Space);
        let mut usable = !separator.is_empty();
        for (byte, role) in
            [(quote, Class::Quote), (escape, Class::Escape), (comment, Class::Comment)]
        {
            if let Some(byte) = byte {
                usable &= is_free(std::mem::replace(&mut classes[usize::from(byte)], role));
            }
        }
        if !usable || !separator.iter().all(|&byte| is_free(classes[usize::from(byte)])) {
            return Err(Error::invalid(
                "CSV needs a separator, and that, the quote, the escape and the comment character \
                 must differ from each other and from line ends",
            ));
        }
        if let [byte] = separator[..] {
            classes[usize::from(byte)] = Class::Separator;
        }
        Ok(Self { separator, quote, escape, multi_line, trim_start, trim_end, classes })
    }

    #[inline(always)]
    pub fn class(&self, byte: u8) -> Class {
        self.classes[usize::from(byte)]
    }

    #[inline(always)]
    pub fn step(&self, state: State, class: Class) -> State {
        use State::*;
        match (state, class) {
            (Quoted | Escaped, Class::LineEnd) if self.multi_line => Quoted,
            (_, Class::LineEnd) => Line,
            (Comment, _) | (Line, Class::Comment) => Comment,
            (Quoted, Class::Quote) => Closed,
            (Quoted, Class::Escape) => Escaped,
            (Quoted | Escaped, _) | (Line | Field | Closed, Class::Quote) => Quoted,
            (_, Class::Separator) => Field,
            (Line | Field, Class::Space) if self.trim_start => Field,
            (Closed | Padded, Class::Space) => Padded,
            _ => Bare,
        }
    }
}
