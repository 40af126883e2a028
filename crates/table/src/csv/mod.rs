//! CSV, as RFC 4180 has it and as Spark's options vary it.

mod align;
mod head;
mod reader;
mod records;
mod syntax;
mod writer;

use serde::{Deserialize, Serialize};

pub use self::align::align;
pub(crate) use self::reader::Reader;
pub use self::reader::TypedReader;
pub use self::writer::Writer;

/// How a CSV file is laid out.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    /// What stands between fields. By default a comma.
    pub separator: Option<String>,
    /// What encloses a field, and stands for itself there when doubled.
    pub quote: Option<u8>,
    /// What makes a quote or itself plain within quotes.
    pub escape: Option<u8>,
    /// What starts a line that is no record.
    pub comment: Option<u8>,
    /// Whether the first record names the columns.
    pub header: bool,
    /// Whether a line end within quotes is part of the field.
    pub multi_line: bool,
    /// Whether spaces before a field are dropped.
    pub trim_start: bool,
    /// Whether spaces after a field are dropped.
    pub trim_end: bool,
    /// What stands for null, besides an empty field.
    pub null: String,
    /// The name of the encoding to read, if it is neither UTF-8 nor marked as UTF-16.
    pub encoding: Option<String>,
    /// Whether every field is written in quotes.
    pub quote_all: bool,
    /// What is written after each record.
    pub line_end: String,
}

impl Options {
    /// Whether [`align`] can find the starts of records in the stored bytes.
    pub fn can_be_cut(&self) -> bool {
        self.encoding.is_none() && self.separator.as_ref().is_none_or(|text| text.len() == 1)
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            separator: None,
            quote: Some(b'"'),
            escape: None,
            comment: None,
            header: true,
            multi_line: true,
            trim_start: false,
            trim_end: false,
            null: String::new(),
            encoding: None,
            quote_all: false,
            line_end: "\n".into(),
        }
    }
}
