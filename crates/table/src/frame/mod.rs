//! Tables whose schema is known only at run time, read and written by Spark's rules.

mod csv_rows;
mod folders;
mod infer;
mod json_rows;
#[cfg(feature = "parquet")]
mod parquet_rows;
mod sink;
mod table;
mod text_rows;

use firesteel_base::Result;
use serde::{Deserialize, Serialize};

pub use self::sink::{Sink, Target, WriteOptions};
pub use self::table::{Listing, Rows, Table};
use crate::text::spelling::Spelling;
use crate::{Field, Flaw, SpellingOptions, Type, Value, csv};

/// How a table is read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReadOptions {
    /// What the files hold.
    pub format: Format,
    /// How text spells dates and times.
    pub spelling: SpellingOptions,
    /// What becomes of a malformed row of CSV or JSON.
    pub malformed: Malformed,
    /// The column that gets the text of a malformed row that is kept.
    pub corrupt_column: String,
    /// Whether a file is refused if its columns have other names than the table's.
    pub check_names: bool,
}

/// What a table's files hold.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Format {
    /// CSV.
    Csv {
        /// Its layout.
        options: csv::Options,
        /// Whether types are guessed. Otherwise all columns are text.
        infer: bool,
    },
    /// JSON objects, or arrays of them.
    Json {
        /// Whether each file is one text. Otherwise each line is.
        whole: bool,
        /// Whether numbers and booleans are guessed to be text.
        as_text: bool,
    },
    /// One column of text.
    Text {
        /// Whether each file is a row. Otherwise each line is.
        whole: bool,
        /// What ends a line, if not LF, CRLF or CR.
        line_end: Option<String>,
    },
    /// Parquet.
    #[cfg(feature = "parquet")]
    Parquet {
        /// Whether the schema comes from all files. Otherwise it is the first one's.
        merge: bool,
    },
}

/// What becomes of a malformed row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Malformed {
    /// The job fails.
    Fail,
    /// The row is left out.
    Drop,
    /// What cannot be read of it is null.
    Keep,
}

/// Takes a cell, after the position of its column. A later cell of a row replaces an earlier one.
pub trait Put: FnMut(usize, &Value<'_>) {}

impl<F: FnMut(usize, &Value<'_>)> Put for F {}

/// The columns that the rows of a text format are made of, and what to do with a bad row.
struct Columns {
    fields: Vec<Field>,
    /// Whether each is parsed. Unless a bad row fails the job all are, so that the choice of
    /// columns does not change which rows are bad.
    parsed: Vec<bool>,
    corrupt: Option<usize>,
    malformed: Malformed,
    spelling: Spelling,
}

impl Columns {
    fn new(fields: &[Field], wanted: &[bool], options: &ReadOptions) -> Result<Self> {
        let malformed = options.malformed;
        let is_corrupt = |field: &Field| {
            malformed != Malformed::Fail
                && field.name == options.corrupt_column
                && field.kind == Type::Text
        };
        Ok(Self {
            fields: fields.to_vec(),
            parsed: wanted.iter().map(|&wanted| wanted || malformed != Malformed::Fail).collect(),
            corrupt: fields.iter().position(is_corrupt),
            malformed,
            spelling: Spelling::new(&options.spelling)?,
        })
    }

    /// Whether the row `raw`, whose cells have been put, is kept.
    #[inline]
    fn judge(&self, flaw: Option<Flaw>, raw: &[u8], put: &mut impl Put) -> Result<bool, Flaw> {
        if let Some(at) = self.corrupt {
            put(
                at,
                &flaw.as_ref().map_or(Value::Null, |_| Value::Text(String::from_utf8_lossy(raw))),
            );
        }
        match (flaw, self.malformed) {
            (Some(flaw), Malformed::Fail) => Err(flaw),
            (flaw, malformed) => Ok(flaw.is_none() || malformed == Malformed::Keep),
        }
    }
}
