//! CSV as a frame's rows.

use std::collections::HashMap;

use firesteel_base::{Error, Result};
use firesteel_engine::Task;
use firesteel_storage::Split;

use super::{Columns, Malformed, Put};
use crate::csv::{Options, Reader};
use crate::text::spelling::Spelling;
use crate::{Field, Type, Value};

pub struct CsvRows {
    reader: Reader,
    columns: Columns,
    /// For each field of a record, its column. The column of corrupt rows is in no file.
    places: Vec<usize>,
    null: Vec<u8>,
}

impl CsvRows {
    pub fn open(
        split: &Split,
        options: &Options,
        columns: Columns,
        check_names: bool,
        max_record: usize,
    ) -> Result<Self> {
        let places = (0..columns.fields.len()).filter(|&at| Some(at) != columns.corrupt);
        let places = Vec::from_iter(places);
        let reader = Reader::open(split, options, places.len() == 1, max_record)?;
        if check_names {
            check_header(&reader, split, options, places.iter().map(|&at| &columns.fields[at]))?;
        }
        Ok(Self { reader, columns, places, null: options.null.clone().into() })
    }

    #[inline]
    pub fn next(&mut self, put: &mut impl Put) -> Result<Option<u64>> {
        while self.reader.records.advance()? {
            let Self { reader, columns, places, null } = &*self;
            let (record, mut flaw) = (reader.records.record(), reader.check(places.len()).err());
            if let Some(flaw) = flaw.as_ref().filter(|_| reader.records.gave_up) {
                return Err(reader.error(flaw));
            }
            for (field, &at) in places.iter().enumerate().filter(|&(_, &at)| columns.parsed[at]) {
                let Field { name, kind } = &columns.fields[at];
                let text = (field < record.len()).then(|| record.field(field)).filter(|text| {
                    // Once null has a word of its own, a pair of quotes is an empty text.
                    let is_quoted = || *kind == Type::Text && record.is_quoted(field);
                    if text.is_empty() { !null.is_empty() && is_quoted() } else { text != null }
                });
                match text.map_or(Ok(Value::Null), |text| columns.spelling.parse(text, kind)) {
                    Ok(ref value) => put(at, value),
                    Err(found) => {
                        flaw.get_or_insert_with(|| found.in_column(name));
                        put(at, &Value::Null);
                    }
                }
            }
            if columns.judge(flaw, reader.records.raw(), put).map_err(|flaw| reader.error(flaw))? {
                return Ok(Some(reader.records.offset()));
            }
        }
        Ok(None)
    }
}

/// The names that Spark gives the columns of a file: none is empty, and no two are alike.
pub fn column_names(reader: &Reader, options: &Options) -> Vec<String> {
    let header = reader.names.clone().unwrap_or_else(|| vec![String::new(); reader.width]);
    let mut counts = HashMap::<_, u32>::new();
    header.iter().for_each(|name| *counts.entry(name.to_lowercase()).or_default() += 1);
    let name = |(at, name): (usize, String)| {
        if name.is_empty() || name == options.null {
            return format!("_c{at}");
        }
        if counts[&name.to_lowercase()] > 1 { format!("{name}{at}") } else { name }
    };
    header.into_iter().enumerate().map(name).collect()
}

/// Fields are taken by position, so a file with other columns would be misread.
fn check_header<'a>(
    reader: &Reader,
    split: &Split,
    options: &Options,
    fields: impl Iterator<Item = &'a Field>,
) -> Result<()> {
    let (names, expected) =
        (column_names(reader, options), Vec::from_iter(fields.map(|f| &f.name)));
    let fold = |name: &String| name.to_lowercase();
    if reader.names.is_none() || names.iter().map(fold).eq(expected.iter().copied().map(fold)) {
        return Ok(());
    }
    let why = format_args!("its header is {names:?}, and the table's columns are {expected:?}");
    Err(Error::input(&split.file.name, why))
}

/// Widens the types of `fields` to hold each row of `split`.
pub fn guess(
    split: &Split,
    options: &Options,
    spelling: &Spelling,
    malformed: Malformed,
    fields: &mut [Field],
    task: &Task,
) -> Result<()> {
    let mut reader = Reader::open(split, options, fields.len() == 1, task.max_record())?;
    while reader.records.advance()? {
        task.tick(reader.records.raw().len() as u64)?;
        match reader.check(fields.len()) {
            Err(flaw) if malformed == Malformed::Fail => return Err(reader.error(flaw)),
            Err(_) if malformed == Malformed::Drop => continue,
            _ => {}
        }
        for (field, text) in fields.iter_mut().zip(reader.records.record().fields()) {
            if field.kind != Type::Text && !text.is_empty() && text != options.null.as_bytes() {
                let found = spelling.guess(text);
                if found != field.kind {
                    field.kind.widen(found);
                }
            }
        }
    }
    Ok(())
}
