//! `teravalidate`: whether rows are in order within and between their files, and their checksum.

use std::path::PathBuf;

use firesteel::format::{FixedReader, InputFormat, Split};
use firesteel::{Context, Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};

use super::rows::{KEY_LEN, ROW_LEN, checksum};
use crate::properties::Properties;

/// A task can be stopped, and shows progress, after so many rows.
const ROWS_IN_A_STRETCH: usize = 4096;

#[derive(clap::Args)]
pub struct Validate {
    /// What terasort wrote
    input: PathBuf,
    /// The new folder for the checksum, and for an `error` line for each row that is out of order
    report: PathBuf,
    #[command(flatten)]
    pub properties: Properties,
}

pub fn validate(context: &Context, args: &Validate) -> Result<()> {
    let findings = context.read(&args.input, Checker).flat_map(|findings| findings).cache();
    let files = findings.flat_map(Finding::summary).collect()?;
    let misorders = findings.flat_map(Finding::misorder);

    let total = files.iter().map(|file| file.checksum).reduce(|a, b| a + b);
    let overlaps: Vec<_> = files.array_windows().filter_map(|[a, b]| overlap(a, b)).collect();
    let errors = misorders.count()? + overlaps.len() as u64;
    let report = context.parallelize(total.map(|sum| format!("checksum\t{sum:x}")));
    let report = report.union(&misorders).union(&context.parallelize(overlaps));
    report.coalesce(1).save_as_text_file(&args.report)?;

    if errors > 0 {
        let Validate { input, report, .. } = args;
        let cause = format_args!("{input:?} is not sorted; {report:?} has the errors ({errors})");
        return Err(Error::new(ErrorKind::Input, cause));
    }
    Ok(())
}

fn overlap(before: &Summary, after: &Summary) -> Option<String> {
    (after.first < before.last).then(|| {
        let end = format!("file {}:end key {}", before.name, show(before.last));
        let begin = format!("file {}:begin key {}", after.name, show(after.first));
        format!("error\tbad key partitioning:\n  {end}\n  {begin}")
    })
}

fn show(key: Key) -> String {
    key.map(|byte| format!("{byte:02x}")).join(" ")
}

type Key = [u8; KEY_LEN];

/// The rows of one file so far.
#[derive(Clone, Serialize, Deserialize)]
struct Summary {
    name: String,
    first: Key,
    last: Key,
    checksum: u128,
}

#[derive(Clone, Serialize, Deserialize)]
enum Finding {
    /// A line of the report.
    Misorder(String),
    /// The end of a file that has rows.
    End(Summary),
}

impl Finding {
    fn misorder(self) -> Option<String> {
        if let Self::Misorder(line) = self { Some(line) } else { None }
    }

    fn summary(self) -> Option<Summary> {
        if let Self::End(summary) = self { Some(summary) } else { None }
    }
}

/// Reads each file whole, as what is found in each stretch of its rows.
#[derive(Clone, Serialize, Deserialize)]
struct Checker;

impl InputFormat for Checker {
    type Record = Vec<Finding>;
    /// The summary is gone once the file has ended.
    type Reader = (FixedReader, Option<Summary>);

    fn open(&self, split: &Split, max_record: usize) -> Result<Self::Reader> {
        let mut rows = FixedReader::open(split, ROW_LEN, max_record)?;
        let name = split.file.name.file_name().unwrap_or_default().to_string_lossy().into();
        let summary = rows.next_record()?.map(|(_, row)| Summary {
            name,
            first: key_of(row),
            last: key_of(row),
            checksum: checksum(row),
        });
        Ok((rows, summary))
    }

    fn next(&self, (rows, summary): &mut Self::Reader) -> Result<Option<(u64, Vec<Finding>)>> {
        let Some(file) = summary else { return Ok(None) };
        let (start, mut findings) = (rows.offset(), Vec::new());
        for _ in 0..ROWS_IN_A_STRETCH {
            let Some((_, row)) = rows.next_record()? else {
                findings.extend(summary.take().map(Finding::End));
                break;
            };
            let key = key_of(row);
            if key < file.last {
                let (name, last, key) = (&file.name, show(file.last), show(key));
                let line = format!("error\tmisorder in {name} between {last} and {key}");
                findings.push(Finding::Misorder(line));
            }
            file.last = key;
            file.checksum += checksum(row);
        }
        Ok(Some((start, findings)))
    }
}

fn key_of(row: &[u8]) -> Key {
    *row.first_chunk().expect("a row starts with its key")
}
