//! A task's rows into files.

use std::collections::HashMap;

use firesteel_base::{Error, Result};
use firesteel_storage::{AttemptOutput, Codec, PartWriter};
use serde::{Deserialize, Serialize};

use super::folders::push_folder;
use super::table::folder_spelling;
use crate::json::writer::Style;
use crate::text::spelling::Spelling;
use crate::{Field, SpellingOptions, Type, Value, csv};

/// How a table is written.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WriteOptions {
    /// What the files hold.
    pub target: Target,
    /// The name of the codec.
    pub codec: Option<String>,
    /// How text spells dates and times.
    pub spelling: SpellingOptions,
    /// The positions of the columns that go into the names of folders, outermost first.
    pub folder_columns: Vec<usize>,
    /// The most rows in a file.
    pub file_rows: Option<u64>,
    /// What makes the names of this job's files differ from all others.
    pub job: String,
}

/// What files are written.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Target {
    /// CSV with this layout.
    Csv(csv::Options),
    /// JSON Lines.
    Json {
        /// Whether a field that is null is written at all.
        keep_nulls: bool,
        /// What follows each row.
        line_end: String,
    },
    /// The one column's text.
    Text {
        /// What follows each row.
        line_end: String,
    },
    /// Parquet.
    #[cfg(feature = "parquet")]
    Parquet,
}

impl WriteOptions {
    /// Fails if rows of `fields` cannot be written so.
    pub fn check(&self, fields: &[Field]) -> Result<()> {
        let refuse = |field: &Field, place: &str| {
            let Field { name, kind } = field;
            Err(Error::invalid(format_args!("the column {name:?} is {kind}, which {place}")))
        };
        let is_flat =
            |kind: &Type| !kind.is_nested() && !matches!(kind, Type::Bytes | Type::Interval);
        if let Some(&at) = self.folder_columns.iter().find(|&&at| !is_flat(&fields[at].kind)) {
            return refuse(&fields[at], "cannot name a folder");
        }
        let stored = Vec::from_iter(self.stored(fields).map(|at| &fields[at]));
        Spelling::new(&self.spelling)?;
        match (&self.target, &stored[..], self.codec()?) {
            (_, [], _) => Err(Error::invalid("no column is left to write into the files")),
            (Target::Csv(_), ..) => match stored.iter().find(|field| !is_flat(&field.kind)) {
                Some(field) => refuse(field, "CSV cannot hold"),
                None => Ok(()),
            },
            (Target::Text { .. }, [Field { kind: Type::Text, .. }], _)
            | (Target::Json { .. }, ..) => Ok(()),
            (Target::Text { .. }, ..) => {
                Err(Error::invalid("text is written from exactly one column, of strings"))
            }
            #[cfg(feature = "parquet")]
            (Target::Parquet, _, codec) => crate::parquet::compression(codec).map(drop),
        }
    }

    fn stored(&self, fields: &[Field]) -> impl Iterator<Item = usize> {
        (0..fields.len()).filter(|at| !self.folder_columns.contains(at))
    }

    fn codec(&self) -> Result<Option<Codec>> {
        self.codec.as_deref().map(str::parse).transpose()
    }
}

enum File {
    Csv(Box<csv::Writer>),
    Lines(Box<PartWriter>),
    #[cfg(feature = "parquet")]
    Parquet(Box<crate::parquet::Writer>),
}

/// Writes one partition. One file is open at a time, so rows should come grouped by folder.
pub struct Sink<'a> {
    options: &'a WriteOptions,
    fields: &'a [Field],
    attempt: &'a AttemptOutput,
    partition: u32,
    stored: Vec<usize>,
    style: Style,
    folder_spelling: Spelling,
    /// The open file, its folder and its rows.
    file: Option<File>,
    folder: String,
    rows: u64,
    /// How many files each folder has.
    counts: HashMap<String, u32>,
}

impl<'a> Sink<'a> {
    /// For rows of `fields`, which have passed [`WriteOptions::check`].
    pub fn new(
        options: &'a WriteOptions,
        fields: &'a [Field],
        attempt: &'a AttemptOutput,
        partition: u32,
    ) -> Result<Self> {
        let keep_nulls = matches!(options.target, Target::Json { keep_nulls: true, .. });
        let mut sink = Self {
            options,
            fields,
            attempt,
            partition,
            stored: options.stored(fields).collect(),
            style: Style { spelling: Spelling::new(&options.spelling)?, keep_nulls },
            folder_spelling: folder_spelling(&options.spelling)?,
            file: None,
            folder: String::new(),
            rows: 0,
            counts: <_>::default(),
        };
        // Even a table without rows has a file, which tells its columns.
        if partition == 0 && options.folder_columns.is_empty() {
            sink.file = Some(sink.create()?);
        }
        Ok(sink)
    }

    /// Adds a row.
    pub fn write(&mut self, row: &[Value]) -> Result<()> {
        let mut folder = String::new();
        for &at in &self.options.folder_columns {
            push_folder(&self.fields[at].name, &row[at], &self.folder_spelling, &mut folder)?;
        }
        let has_moved = !folder.is_empty() && folder != self.folder;
        if has_moved || Some(self.rows) == self.options.file_rows {
            self.close()?;
            self.folder = folder;
        }
        if self.file.is_none() {
            self.file = Some(self.create()?);
        }
        self.rows += 1;
        let values = self.stored.iter().map(|&at| &row[at]);
        match (self.file.as_mut().expect("a file was just opened"), &self.options.target) {
            (File::Csv(file), _) => file.write_values(values),
            #[cfg(feature = "parquet")]
            (File::Parquet(file), _) => file.write_values(values),
            (File::Lines(file), Target::Json { line_end, .. } | Target::Text { line_end }) => {
                let (names, mut written) =
                    (self.stored.iter().map(|&at| &*self.fields[at].name), Ok(()));
                file.append(|out| {
                    written = match self.options.target {
                        Target::Json { .. } => self.style.write_object(names.zip(values), out),
                        _ => self.style.spelling.write(&row[self.stored[0]], out),
                    };
                    out.extend_from_slice(line_end.as_bytes());
                })?;
                Ok(written?)
            }
            (File::Lines(_), _) => unreachable!("only JSON and text are written as lines"),
        }
    }

    /// Ends the open file.
    pub fn close(&mut self) -> Result<()> {
        self.rows = 0;
        let file = match self.file.take() {
            None => return Ok(()),
            Some(File::Csv(file)) => file.finish(),
            Some(File::Lines(file)) => *file,
            #[cfg(feature = "parquet")]
            Some(File::Parquet(file)) => file.finish()?,
        };
        file.finish().map(drop)
    }

    /// Starts the next file of the current folder, under the name that Spark would give it.
    fn create(&mut self) -> Result<File> {
        let Self { folder, partition, options, attempt, .. } = &*self;
        let count = self.counts.get(folder).copied().unwrap_or(0);
        let dot = if folder.is_empty() { '-' } else { '.' };
        let name = format!("{folder}part-{partition:05}-{}{dot}c{count:03}", options.job);
        let (codec, stored) = (options.codec()?, self.stored.iter().map(|&at| &self.fields[at]));
        let create = |suffix: &str| attempt.create_with(&format!("{name}.{suffix}"), codec);
        let file = match &options.target {
            Target::Csv(options) => {
                let spelling = self.style.spelling.clone();
                let mut file = csv::Writer::with_spelling(create("csv")?, options, spelling)?;
                file.write_header(stored.map(|field| field.name.clone()))?;
                File::Csv(file.into())
            }
            Target::Json { .. } => File::Lines(create("json")?.into()),
            Target::Text { .. } => File::Lines(create("txt")?.into()),
            #[cfg(feature = "parquet")]
            Target::Parquet => {
                let suffix =
                    codec.map_or("", |c| if c == Codec::Zstd { ".zstd" } else { c.suffix() });
                let file = attempt.create(&format!("{name}{suffix}.parquet"))?;
                let fields = Vec::from_iter(stored.cloned());
                File::Parquet(crate::parquet::Writer::new(file, &fields, codec)?.into())
            }
        };
        self.counts.insert(self.folder.clone(), count + 1);
        Ok(file)
    }
}
