//! Rows into CSV.

use firesteel_base::Result;
use firesteel_storage::PartWriter;
use serde::Serialize;

use super::Options;
use super::syntax::{Class, Syntax};
use crate::flaw::quote;
use crate::text::BOM;
use crate::text::spelling::Spelling;
use crate::typed::{Cells, Name, for_each_cell};
use crate::{Flaw, Value};

/// Writes one CSV file.
pub struct Writer {
    file: PartWriter,
    line: Line,
    /// The names of the columns, once a row of a user's type has shown them.
    names: Option<Vec<Name>>,
}

struct Line {
    options: Options,
    syntax: Syntax,
    spelling: Spelling,
    bytes: Vec<u8>,
    fields: usize,
    spelled: Vec<u8>,
}

impl Writer {
    /// Starts on an empty file.
    pub fn new(file: PartWriter, options: &Options) -> Result<Self> {
        Self::with_spelling(file, options, Spelling::STANDARD)
    }

    pub(crate) fn with_spelling(
        file: PartWriter,
        options: &Options,
        spelling: Spelling,
    ) -> Result<Self> {
        let (syntax, options) = (Syntax::new(options)?, options.clone());
        let line = Line { options, syntax, spelling, bytes: vec![], fields: 0, spelled: vec![] };
        Ok(Self { file, line, names: None })
    }

    /// Adds a struct, a tuple or a single value. The first one's names are the header.
    pub fn write(&mut self, row: &impl Serialize) -> Result<()> {
        if self.names.is_none() {
            let mut names = Vec::new();
            for_each_cell(row, &mut names)?;
            self.write_header(names.iter().map(Name::to_string))?;
            self.names = Some(names);
        }
        for_each_cell(row, &mut self.line)?;
        let (width, found) = (self.names.as_ref().map_or(0, Vec::len), self.line.fields);
        if found != width {
            Err(Flaw::new(format_args!("it has {found} fields, and the first had {width}")))?;
        }
        self.end_line()
    }

    pub(crate) fn write_header(&mut self, names: impl Iterator<Item = String>) -> Result<()> {
        if !self.line.options.header {
            return Ok(());
        }
        self.write_values(Vec::from_iter(names.map(|name| Value::Text(name.into()))).iter())
    }

    pub(crate) fn write_values<'a>(
        &mut self,
        mut values: impl Iterator<Item = &'a Value<'a>>,
    ) -> Result<()> {
        values.try_for_each(|value| self.line.push(value))?;
        self.end_line()
    }

    fn end_line(&mut self) -> Result<()> {
        let Line { bytes, fields, options, syntax, .. } = &mut self.line;
        // A blank line would be no row when it is read.
        if std::mem::take(fields) == 1 && bytes.trim_ascii().is_empty() {
            bytes.splice(..0, syntax.quote);
            bytes.extend(syntax.quote);
        }
        self.file.append(|out| {
            out.append(bytes);
            out.extend_from_slice(options.line_end.as_bytes());
        })
    }

    /// Gives the file back.
    pub fn finish(self) -> PartWriter {
        self.file
    }
}

impl Cells for Line {
    #[inline]
    fn cell(&mut self, name: Name, value: &Value) -> Result<(), Flaw> {
        self.push(value).map_err(|flaw| flaw.in_column(&name.to_string()))
    }
}

impl Line {
    fn push(&mut self, value: &Value) -> Result<(), Flaw> {
        let Self { options, syntax, bytes: out, .. } = self;
        let mut text = match value {
            Value::Null => options.null.as_bytes(),
            Value::Text(text) => text.as_bytes(),
            _ => {
                self.spelled.clear();
                self.spelling.write(value, &mut self.spelled)?;
                &self.spelled
            }
        };
        text = if options.trim_start { text.trim_ascii_start() } else { text };
        text = if options.trim_end { text.trim_ascii_end() } else { text };
        let is_first = self.fields == 0;
        if !is_first {
            out.extend_from_slice(&syntax.separator);
        }
        self.fields += 1;

        let is_special = |&byte: &u8| match syntax.class(byte) {
            Class::Separator | Class::LineEnd | Class::Quote => true,
            _ => syntax.separator.len() > 1 && syntax.separator.contains(&byte),
        };
        let must = text.iter().any(is_special);
        let may_be_skipped =
            || text.starts_with(BOM) || text.first() == Some(&options.comment.unwrap_or(b'#'));
        let should = options.quote_all
            || text.is_empty() && !matches!(value, Value::Null)
            || is_first && may_be_skipped();
        match syntax.quote {
            Some(mark) if must || should => {
                out.push(mark);
                for &byte in text {
                    if byte == mark || Some(byte) == syntax.escape {
                        out.push(syntax.escape.unwrap_or(mark));
                    }
                    out.push(byte);
                }
                out.push(mark);
            }
            None if must => {
                let text = quote(text);
                return Err(Flaw::new(format_args!("{text} needs quotes, which are turned off")));
            }
            _ => out.extend_from_slice(text),
        }
        Ok(())
    }
}
