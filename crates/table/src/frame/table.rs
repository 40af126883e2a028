//! A table's files, columns and rows.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use firesteel_base::{Error, Result, Site};
use firesteel_engine::Driver;
use firesteel_storage::{InputFile, ListOptions, Split, Subfolders, local_path};
use serde::{Deserialize, Serialize};

use super::csv_rows::CsvRows;
use super::json_rows::JsonRows;
#[cfg(feature = "parquet")]
use super::parquet_rows::ParquetRows;
use super::text_rows::TextRows;
use super::{Columns, Format, Put, ReadOptions, folders, infer};
use crate::schema::find_name;
use crate::text::spelling::Spelling;
use crate::{Field, SpellingOptions, Type, Value, csv};

/// A table's files, and what the folders above each of them say.
pub struct Listing {
    files: Vec<Arc<InputFile>>,
    names: Vec<String>,
    /// A row for each file.
    values: Vec<Vec<Option<String>>>,
}

impl Listing {
    /// Lists `paths`, and keeps the files whose names pass `keep`. Folders below each path, or
    /// below `base`, must be of the form `name=value`, unless `recursive` has them all mean nothing.
    pub fn new(
        driver: &Driver,
        paths: &[PathBuf],
        base: Option<&Path>,
        recursive: bool,
        keep: impl Fn(&Path) -> bool,
    ) -> Result<Self> {
        let mut listing = Self { files: Vec::new(), names: Vec::new(), values: Vec::new() };
        for path in paths {
            let (storage, scratch) = (&driver.config().storage, || driver.shared_folder());
            let options = ListOptions { subfolders: Subfolders::Partitions };
            let files = storage.list_and_spool(std::slice::from_ref(path), &options, scratch)?;
            for file in files.into_iter().filter(|file| keep(&file.name)) {
                let found = if recursive { Vec::new() } else { folders_of(&file, path, base)? };
                let (names, values): (Vec<_>, _) = found.into_iter().unzip();
                if let Some(first) = listing.files.first().filter(|_| names != listing.names) {
                    let (first, theirs) = (&first.name, &listing.names);
                    let why =
                        format_args!("its folders name {names:?}, those of {first:?} {theirs:?}");
                    return Err(Error::input(&file.name, why));
                }
                listing.names = names;
                listing.values.push(values);
                listing.files.push(file.into());
            }
        }
        Ok(listing)
    }
}

fn folders_of(
    file: &InputFile,
    pattern: &Path,
    base: Option<&Path>,
) -> Result<Vec<(String, Option<String>)>> {
    let below = match base {
        // A pattern has a part for each folder that it matches.
        None => {
            let depth = local_path(pattern).unwrap_or(pattern).components().count();
            file.name.components().skip(depth).collect()
        }
        Some(base) => {
            let absolute = local_path(base).ok().and_then(|base| std::path::absolute(base).ok());
            let below = file.path.strip_prefix(absolute.as_deref().unwrap_or(base));
            let outside = |_| Error::input(&file.name, format_args!("it is not under {base:?}"));
            below.or_else(|_| file.name.strip_prefix(base)).map_err(outside)?.to_owned()
        }
    };
    let folders = below.parent().into_iter().flatten().map(|folder| {
        folder.to_str().and_then(folders::parse_folder).ok_or_else(|| {
            let why = "is not of the form name=value; set recursiveFileLookup to read it anyway";
            Error::input(&file.name, format_args!("the folder {folder:?} {why}"))
        })
    });
    folders.collect()
}

/// Files that are read as one table.
#[derive(Clone, Serialize, Deserialize)]
pub struct Table {
    /// The columns: those in the files, and then those in the names of folders.
    pub fields: Vec<Field>,
    /// How many are in the files, and where each of the others is.
    stored: usize,
    folder_columns: Vec<usize>,
    /// In order of path, for the files that have any.
    folder_values: Vec<(OsString, Vec<Option<String>>)>,
    options: ReadOptions,
}

impl Table {
    /// Finds the columns, unless `schema` has them. `cut` shares the files out among tasks, and
    /// their splits come back with the table.
    pub fn open(
        driver: &Driver,
        site: Site,
        listing: Listing,
        options: ReadOptions,
        schema: Option<Vec<Field>>,
        cut: impl FnOnce(Vec<InputFile>) -> Result<Vec<Vec<Split>>>,
    ) -> Result<(Self, Vec<Vec<Split>>)> {
        let Listing { files, names, values } = listing;
        Spelling::new(&options.spelling)?;
        let filled = Vec::from_iter(files.iter().filter(|file| file.len > 0).cloned());
        let mut tasks = cut(filled.iter().map(|file| InputFile::clone(file)).collect())?;
        if let Format::Csv { options, .. } = &options.format {
            csv::align(driver, site, options, &mut tasks)?;
        }
        let find = |fields: &[Field], name: &str| find_name(fields.iter().map(|f| &*f.name), name);
        let in_folders = |field: &Field| names.iter().any(|n| n.eq_ignore_ascii_case(&field.name));
        let (given, mut fields): (Vec<_>, _) = match schema {
            Some(schema) => schema.into_iter().partition(in_folders),
            None if files.is_empty() && !matches!(options.format, Format::Text { .. }) => {
                return Err(Error::invalid("there is no file to take a schema from; give one"));
            }
            None => (Vec::new(), infer::columns(driver, site, &options, &filled, &tasks)?),
        };
        let (stored, spelling) = (fields.len(), folder_spelling(&options.spelling)?);
        let mut folder_columns = Vec::new();
        for (at, name) in names.iter().enumerate() {
            let guess =
                || folders::guess(values.iter().flat_map(|row| row[at].as_deref()), &spelling);
            let field = find(&given, name).map(|found| given[found].clone());
            let field = field.unwrap_or_else(|| Field::new(name, guess()));
            // Where the files have the column too, it keeps its place and the folder wins.
            let place = find(&fields, name);
            folder_columns.push(place.unwrap_or(fields.len()));
            fields.extend(place.is_none().then_some(field));
        }
        let paths = files.iter().map(|file| file.path.as_os_str().to_owned());
        let mut folder_values = Vec::from_iter(paths.zip(values).filter(|_| !names.is_empty()));
        folder_values.sort();
        Ok((Self { fields, stored, folder_columns, folder_values, options }, tasks))
    }

    /// Opens `split` for the columns that are `wanted`. The cells that all its rows share go to
    /// `put` now.
    pub fn rows(
        &self,
        split: &Split,
        wanted: &[bool],
        max_record: usize,
        put: &mut impl Put,
    ) -> Result<Rows> {
        let (fields, options) = (&self.fields[..self.stored], &self.options);
        let mut wanted = wanted.to_vec();
        let found =
            self.folder_values.binary_search_by_key(&split.file.path.as_os_str(), |(path, _)| path);
        let values = found.map_or(&[][..], |at| &self.folder_values[at].1);
        for (&at, text) in self.folder_columns.iter().zip(values) {
            let (Field { name, kind }, spelling) =
                (&self.fields[at], folder_spelling(&options.spelling)?);
            let value =
                text.as_ref().map_or(Ok(Value::Null), |t| spelling.parse(t.as_bytes(), kind));
            put(at, &value.map_err(|flaw| Error::input(&split.file.name, flaw.in_column(name)))?);
            wanted[at] = false;
        }
        let (stored, check) = (&wanted[..self.stored], options.check_names);
        let columns = || Columns::new(fields, stored, options);
        let source = match &options.format {
            Format::Csv { options, .. } => {
                Source::Csv(CsvRows::open(split, options, columns()?, check, max_record)?.into())
            }
            Format::Json { whole, .. } => {
                Source::Json(JsonRows::open(split, *whole, columns()?, max_record)?.into())
            }
            Format::Text { .. } if !matches!(fields, [Field { kind: Type::Text, .. }]) => {
                return Err(Error::invalid("text is read as exactly one column, of strings"));
            }
            Format::Text { whole, line_end } => {
                Source::Text(TextRows::open(split, *whole, line_end.as_deref(), max_record)?)
            }
            #[cfg(feature = "parquet")]
            Format::Parquet { .. } => {
                Source::Parquet(ParquetRows::open(split, fields, stored, check)?.into())
            }
        };
        Ok(Rows { source, wanted })
    }
}

/// The patterns are for what is in the files.
pub(super) fn folder_spelling(options: &SpellingOptions) -> Result<Spelling> {
    Spelling::new(&SpellingOptions { zone: options.zone.clone(), ..<_>::default() })
}

/// The rows of one split.
pub struct Rows {
    source: Source,
    wanted: Vec<bool>,
}

enum Source {
    Csv(Box<CsvRows>),
    Json(Box<JsonRows>),
    Text(TextRows),
    #[cfg(feature = "parquet")]
    Parquet(Box<ParquetRows>),
}

impl Rows {
    /// Gives the next row's cells to `put`, and then its offset.
    #[inline]
    pub fn next(&mut self, put: &mut impl Put) -> Result<Option<u64>> {
        let put = &mut |at: usize, value: &Value| {
            if self.wanted[at] {
                put(at, value);
            }
        };
        match &mut self.source {
            Source::Csv(rows) => rows.next(put),
            Source::Json(rows) => rows.next(put),
            Source::Text(rows) => rows.next(put),
            #[cfg(feature = "parquet")]
            Source::Parquet(rows) => rows.next(put),
        }
    }
}
