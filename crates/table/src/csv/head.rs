//! The first records of a file, which give its columns and show how it was really saved.

use firesteel_base::Result;

use super::Options;
use super::records::Records;
use crate::flaw::quote;

/// How many records are looked at. A title may take several.
const LOOK: usize = 6;
const SEPARATORS: [u8; 4] = *b",;\t|";

pub struct Line {
    pub offset: u64,
    pub fields: Vec<Vec<u8>>,
    /// The record, unless it has quotes.
    bare: Vec<u8>,
    flaw: Option<String>,
}

impl Line {
    fn filled(&self) -> usize {
        self.fields.iter().filter(|field| !field.is_empty()).count()
    }
}

pub struct Head {
    lines: Vec<Line>,
    has_zeros: bool,
}

impl Head {
    pub fn read(records: &mut Records) -> Result<Self> {
        let start = &records.unparsed()[..records.unparsed().len().min(256)];
        let has_zeros = 4 * memchr::memchr_iter(0, start).count() > start.len();
        let mut lines = Vec::new();
        while lines.len() < LOOK && !has_zeros && records.advance()? {
            let record = records.record();
            let is_bare = (0..record.len()).all(|at| !record.is_quoted(at));
            lines.push(Line {
                offset: records.offset(),
                fields: record.fields().map(<[u8]>::to_vec).collect(),
                bare: if is_bare { records.raw().to_vec() } else { Vec::new() },
                flaw: records.flaw.as_ref().map(ToString::to_string),
            });
        }
        Ok(Self { lines, has_zeros })
    }

    pub fn first(&self) -> Option<&Line> {
        self.lines.first()
    }

    /// Why reading the file with `options` would be a misreading. `one_column` says that the user
    /// has asked for exactly one.
    pub fn objection(&self, options: &Options, one_column: bool) -> Option<String> {
        if self.has_zeros {
            return Some(
                "it is full of zero bytes: is it UTF-16 without a byte-order mark, or \
                UTF-32? Save it as UTF-8"
                    .into(),
            );
        }
        let (first, rest) = self.lines.split_first()?;
        if options.header && first.flaw.is_some() {
            return first.flaw.clone();
        }
        if let Some(named) = first.bare.strip_prefix(b"sep=").filter(|named| named.len() == 1) {
            return Some(format!("it only names the separator, {}; remove it", quote(named)));
        }
        let width = first.fields.len();
        let is_doubtful = !one_column && (options.header || options.separator.is_none());
        if width == 1 && is_doubtful {
            let is_in = |line: &Line, byte| line.bare.is_empty() || line.bare.contains(byte);
            let fits = |byte| first.bare.contains(byte) && rest.iter().all(|l| is_in(l, byte));
            if let Some(other) = SEPARATORS.iter().find(|byte| fits(byte)) {
                return Some(format!(
                    "its fields seem to be separated by '{}'; give that as the separator (sep), \
                     or ask for exactly one column",
                    other.escape_ascii()
                ));
            }
        }
        // A spreadsheet pads a title with empty fields, to the width of the table.
        let is_padded = first.fields[width - 1].is_empty() && 2 * first.filled() <= width;
        let is_title = if width == 1 { !one_column } else { is_padded };
        let wider = rest.iter().find(|line| line.filled() > first.filled().max(1))?;
        (options.header && is_title).then(|| {
            format!(
                "{} seems to be a title above the header, since a later line has {} fields; \
                 remove what stands above the header",
                quote(&first.fields[0]),
                wider.filled()
            )
        })
    }
}
