//! Tables, read as the user's serde types.

use std::marker::PhantomData;

use firesteel_base::Site;
use firesteel_engine::Driver;
#[cfg(feature = "parquet")]
use firesteel_table::parquet;
use firesteel_table::{csv, json};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

#[cfg(feature = "parquet")]
use super::Codec;
use super::{Cuts, InputFile, InputFormat, Split};
use crate::Result;

/// Reads CSV. A struct's fields are found by their names in the header, and other columns are
/// skipped. A tuple takes the columns in order. An empty field is `None`.
///
/// ```
/// use firesteel::format::CsvInput;
/// use firesteel::{Context, Text};
///
/// #[derive(serde::Deserialize)]
/// struct Sale {
///     item: Text,
///     cents: u64,
/// }
///
/// # let scratch = tempfile::tempdir()?;
/// # let file = scratch.path().join("sales.csv");
/// std::fs::write(&file, "cents,note,item\n5,\"two\nlines\",flint\n7,,flint\n")?;
/// let sales = Context::new()?.read(&file, CsvInput::<Sale>::new());
/// let totals = sales.map(|sale| (sale.item, sale.cents)).reduce_by_key(|a, b| a + b);
/// assert_eq!(totals.collect()?, [("flint".into(), 12)]);
/// # Ok::<(), firesteel::Error>(())
/// ```
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct CsvInput<T> {
    options: csv::Options,
    columns: Option<Vec<String>>,
    rows: PhantomData<fn() -> T>,
}

impl<T> CsvInput<T> {
    /// Commas, double quotes and a header, in UTF-8 or marked UTF-16.
    pub fn new() -> Self {
        Self { options: csv::Options::default(), columns: None, rows: PhantomData }
    }

    /// Takes the first record as a row too. A struct's fields are then the columns in order.
    #[must_use]
    pub fn without_header(mut self) -> Self {
        self.options.header = false;
        self
    }

    /// Sets what stands between fields. A file is shared among tasks only if that is one byte.
    #[must_use]
    pub fn separator(mut self, separator: impl Into<String>) -> Self {
        self.options.separator = Some(separator.into());
        self
    }

    /// Sets what encloses a field, or that nothing does.
    #[must_use]
    pub fn quote(mut self, quote: Option<u8>) -> Self {
        self.options.quote = quote;
        self
    }

    /// Sets what makes a quote or itself plain within quotes. Spark writes a backslash.
    #[must_use]
    pub fn escape(mut self, escape: u8) -> Self {
        self.options.escape = Some(escape);
        self
    }

    /// Skips the lines that start with `mark`.
    #[must_use]
    pub fn comment(mut self, mark: u8) -> Self {
        self.options.comment = Some(mark);
        self
    }

    /// Reads `word`, such as `NA`, as `None` too.
    #[must_use]
    pub fn null(mut self, word: impl Into<String>) -> Self {
        self.options.null = word.into();
        self
    }

    /// Reads another encoding, such as `windows-1252`. Each file is then read by one task.
    #[must_use]
    pub fn encoding(mut self, name: impl Into<String>) -> Self {
        self.options.encoding = Some(name.into());
        self
    }

    /// Makes a row of just these columns, in this order.
    #[must_use]
    pub fn columns(self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { columns: Some(names.into_iter().map(Into::into).collect()), ..self }
    }
}

impl<T: DeserializeOwned + 'static> InputFormat for CsvInput<T> {
    type Record = T;
    type Reader = csv::TypedReader<T>;

    fn open(&self, split: &Split, max_record: usize) -> Result<Self::Reader> {
        csv::TypedReader::open(split, &self.options, self.columns.as_deref(), max_record)
    }

    #[inline(always)]
    fn next(&self, reader: &mut Self::Reader) -> Result<Option<(u64, T)>> {
        reader.next_row()
    }

    fn cuts(&self, _: &InputFile, _: usize) -> Result<Cuts> {
        Ok(if self.options.can_be_cut() { Cuts::Anywhere } else { Cuts::Nowhere })
    }

    fn align(&self, driver: &Driver, site: Site, tasks: &mut [Vec<Split>]) -> Result<()> {
        csv::align(driver, site, &self.options, tasks)
    }
}

/// Reads JSON Lines: a value on each line that is not blank.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct JsonInput<T> {
    rows: PhantomData<fn() -> T>,
}

impl<T> JsonInput<T> {
    /// Lines as `serde_json` reads them.
    pub fn new() -> Self {
        Self { rows: PhantomData }
    }
}

impl<T: DeserializeOwned + 'static> InputFormat for JsonInput<T> {
    type Record = T;
    type Reader = json::TypedReader<T>;

    fn open(&self, split: &Split, max_record: usize) -> Result<Self::Reader> {
        json::TypedReader::open(split, max_record)
    }

    #[inline(always)]
    fn next(&self, reader: &mut Self::Reader) -> Result<Option<(u64, T)>> {
        reader.next_row()
    }

    fn cuts(&self, _: &InputFile, _: usize) -> Result<Cuts> {
        Ok(Cuts::Anywhere)
    }
}

/// Reads Parquet. Of each file, only the columns that a struct names are fetched and decoded.
#[cfg(feature = "parquet")]
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct ParquetInput<T> {
    columns: Option<Vec<String>>,
    rows: PhantomData<fn() -> T>,
}

#[cfg(feature = "parquet")]
impl<T> ParquetInput<T> {
    /// The columns that `T` names, or all if it names none.
    pub fn new() -> Self {
        Self { columns: None, rows: PhantomData }
    }

    /// Makes a row of just these columns, in this order.
    #[must_use]
    pub fn columns(self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { columns: Some(names.into_iter().map(Into::into).collect()), ..self }
    }
}

#[cfg(feature = "parquet")]
impl<T: DeserializeOwned + 'static> InputFormat for ParquetInput<T> {
    type Record = T;
    type Reader = parquet::TypedReader<T>;

    fn open(&self, split: &Split, _: usize) -> Result<Self::Reader> {
        parquet::TypedReader::open(split, self.columns.as_deref())
    }

    #[inline(always)]
    fn next(&self, reader: &mut Self::Reader) -> Result<Option<(u64, T)>> {
        reader.next_row()
    }

    fn cuts(&self, _: &InputFile, _: usize) -> Result<Cuts> {
        Ok(Cuts::Anywhere)
    }

    fn codec(&self, _: &InputFile) -> Option<Codec> {
        Some(Codec::Snappy)
    }
}

/// Deriving these would ask the same of `T`.
macro_rules! plain_settings {
    ($format:ident { $($field:ident),* }) => {
        impl<T> Clone for $format<T> {
            fn clone(&self) -> Self {
                Self { $($field: self.$field.clone(),)* rows: PhantomData }
            }
        }

        impl<T> Default for $format<T> {
            fn default() -> Self {
                Self::new()
            }
        }
    };
}

plain_settings!(CsvInput { options, columns });
plain_settings!(JsonInput {});
#[cfg(feature = "parquet")]
plain_settings!(ParquetInput { columns });
