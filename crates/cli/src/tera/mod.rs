//! The sort benchmark's three programs, on the public API.

mod rows;
mod validate;

use std::io::{Write, stderr};
use std::path::PathBuf;

use firesteel::format::{FixedLengthInput, FixedLengthOutput};
use firesteel::{Accumulator, Context, Error, Result, Text};

use self::rows::{Generator, KEY_LEN, ROW_LEN, checksum};
pub use self::validate::{Validate, validate};
use crate::properties::Properties;

#[derive(clap::Args)]
pub struct Generate {
    /// How many rows of 100 bytes; k, m, b and t stand for thousand to trillion
    #[arg(value_parser = parse_rows)]
    rows: u64,
    /// The new folder
    dir: PathBuf,
    #[command(flatten)]
    pub properties: Properties,
}

#[derive(clap::Args)]
pub struct Sort {
    /// A file, folder or glob of rows
    input: PathBuf,
    /// The new folder
    output: PathBuf,
    #[command(flatten)]
    pub properties: Properties,
}

pub fn generate(context: &Context, args: &Generate, quiet: bool) -> Result<()> {
    let maps = args.properties.count(["mapreduce.job.maps", "mapred.map.tasks"])?;
    let numbers = context.range_in(0..args.rows, maps.unwrap_or(context.config().slots()));
    let total = Accumulator::<u128>::new();
    let rows = numbers.map_partitions_with(total.clone(), |total, mut numbers| {
        let (total, mut generator, mut sum) = (total.clone(), Generator::default(), 0);
        std::iter::from_fn(move || {
            let row = numbers.next().map(|number| generator.row(number));
            match &row {
                Some(row) => sum += checksum(row),
                None => total.add(std::mem::take(&mut sum)),
            }
            row
        })
    });
    rows.save(&args.dir, FixedLengthOutput::new(ROW_LEN))?;
    if !quiet {
        let sum = total.value();
        let _ = writeln!(stderr(), "CHECKSUM={sum} ({sum:x} in teravalidate's report)");
    }
    Ok(())
}

pub fn sort(context: &Context, args: &Sort) -> Result<()> {
    let mut rows = context.read(&args.input, FixedLengthInput::new(ROW_LEN));
    if let Some(parts) = args.properties.count(["mapreduce.job.reduces", "mapred.reduce.tasks"])? {
        rows = rows.shuffle_into(parts);
    }
    let sorted = rows.sort_by(|row| Text::new(&row[..KEY_LEN]));
    sorted.save(&args.output, FixedLengthOutput::new(ROW_LEN))
}

fn parse_rows(text: &str) -> Result<u64> {
    let unit = ['k', 'm', 'b', 't'].into_iter().zip(1..).find_map(|(suffix, power)| {
        Some((text.strip_suffix([suffix, suffix.to_ascii_uppercase()])?, 1000u64.pow(power)))
    });
    let (digits, unit) = unit.unwrap_or((text, 1));
    (digits.parse().ok().and_then(|count| unit.checked_mul(count)))
        .ok_or_else(|| Error::invalid("give a whole number, such as 5000 or 10m"))
}
