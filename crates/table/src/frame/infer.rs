//! Finds the columns of a table that comes without a schema.

use std::rc::Rc;
use std::sync::Arc;

use firesteel_base::{Error, Result, Site};
use firesteel_engine::{Driver, Task, Work};
use firesteel_storage::{InputFile, Split};
use serde::{Deserialize, Serialize};

use super::{Format, ReadOptions, csv_rows, json_rows};
use crate::jobs::run_near;
use crate::json::tree::settle;
use crate::text::spelling::Spelling;
use crate::{Field, Type, csv};

/// The columns in `files`. If every row has to be seen for that, `tasks` read them.
pub fn columns(
    driver: &Driver,
    site: Site,
    options: &ReadOptions,
    files: &[Arc<InputFile>],
    tasks: &[Vec<Split>],
) -> Result<Vec<Field>> {
    let guess = |start: Vec<Field>, tasks: Vec<Vec<Split>>| {
        let work = Guess { options: options.clone(), start: start.clone(), tasks: tasks.clone() };
        let mut all = Type::Struct(start);
        for found in run_near(driver, ("infer schema", site), tasks, work)? {
            merge(&mut all, found, options)?;
        }
        Ok::<_, Error>(all)
    };
    let fields = |kind| if let Some(Type::Struct(fields)) = kind { fields } else { Vec::new() };
    match &options.format {
        Format::Text { .. } => Ok(vec![Field::new("value", Type::Text)]),
        Format::Json { .. } => Ok(fields(settle(guess(Vec::new(), tasks.to_vec())?))),
        Format::Csv { options, infer } => {
            let mut named = first_header(files, options, driver.config().max_record)?;
            if *infer {
                named = fields(Some(guess(named, tasks.to_vec())?));
            }
            named.iter_mut().filter(|f| f.kind == Type::Null).for_each(|f| f.kind = Type::Text);
            Ok(named)
        }
        #[cfg(feature = "parquet")]
        Format::Parquet { merge: true } => {
            // Columns come in the order of the files, which `tasks` do not keep.
            let wholes = Vec::from_iter(files.iter().cloned().map(Split::whole));
            let shares = wholes.chunks(wholes.len().div_ceil(tasks.len().max(1)).max(1));
            Ok(fields(Some(guess(Vec::new(), shares.map(<[_]>::to_vec).collect())?)))
        }
        #[cfg(feature = "parquet")]
        Format::Parquet { merge: false } => files.first().map_or(Ok(Vec::new()), stored_columns),
    }
}

fn first_header(
    files: &[Arc<InputFile>],
    options: &csv::Options,
    max: usize,
) -> Result<Vec<Field>> {
    for file in files {
        let reader = csv::Reader::open(&Split::whole(file.clone()), options, false, max)?;
        if reader.width > 0 {
            let names = csv_rows::column_names(&reader, options);
            return Ok(names.into_iter().map(|name| Field::new(name, Type::Null)).collect());
        }
    }
    Ok(Vec::new())
}

#[cfg(feature = "parquet")]
fn stored_columns(file: &Arc<InputFile>) -> Result<Vec<Field>> {
    let file = crate::parquet::File::open(file)?;
    file.fields(0..file.names().len())
}

/// Text can hold any value of CSV or JSON, but not of Parquet.
fn merge(all: &mut Type, found: Type, options: &ReadOptions) -> Result<()> {
    let is_text = matches!(options.format, Format::Csv { .. } | Format::Json { .. });
    let before = (all.clone(), found.clone());
    if all.widen(found) || is_text {
        return Ok(());
    }
    Err(Error::invalid(format_args!("cannot merge the schemas {} and {}", before.0, before.1)))
}

#[derive(Serialize, Deserialize)]
struct Guess {
    options: ReadOptions,
    start: Vec<Field>,
    tasks: Vec<Vec<Split>>,
}

impl Work for Guess {
    type Output = Type;

    fn run(&self, partition: u32, task: &Rc<Task>) -> Result<Type> {
        let (splits, options) = (&self.tasks[partition as usize], &self.options);
        let spelling = Spelling::new(&options.spelling)?;
        let mut all = Type::Struct(self.start.clone());
        task.expect(splits.iter().map(|split| split.len).sum());
        for split in splits {
            match (&options.format, &mut all) {
                (Format::Csv { options: csv, .. }, Type::Struct(fields)) => {
                    csv_rows::guess(split, csv, &spelling, options.malformed, fields, task)?;
                }
                (&Format::Json { whole, as_text }, all) => {
                    json_rows::guess(split, whole, as_text, options, all, task)?;
                }
                #[cfg(feature = "parquet")]
                (Format::Parquet { .. }, all) => {
                    merge(all, Type::Struct(stored_columns(&split.file)?), options)?;
                }
                _ => {}
            }
        }
        Ok(all)
    }
}
