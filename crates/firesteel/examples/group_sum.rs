//! Sums the column `cents` of a table for each `item`: `group_sum INPUT OUTPUT [THREADS]`.
//! An input whose name ends in `.parquet` is Parquet, and any other is CSV.

use firesteel::format::{CsvInput, InputFormat, ParquetInput};
use firesteel::{Config, Context, Result, Text};

#[derive(serde::Deserialize)]
struct Sale {
    item: Text,
    cents: i64,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let (input, output, config) = match &args[..] {
        [input, output] => (input, output, Config::default()),
        [input, output, threads] => {
            (input, output, Config::default().with_threads(threads.parse()?))
        }
        _ => return Err("usage: group_sum INPUT OUTPUT [THREADS]".into()),
    };
    let context = Context::with_config(config)?;
    if input.ends_with(".parquet") {
        Ok(sum(&context, input, ParquetInput::new(), output)?)
    } else {
        Ok(sum(&context, input, CsvInput::new(), output)?)
    }
}

fn sum(
    context: &Context,
    input: &str,
    format: impl InputFormat<Record = Sale>,
    output: &str,
) -> Result<()> {
    context
        .read(input, format)
        .map(|sale| (sale.item, sale.cents))
        .reduce_by_key(|a, b| a + b)
        .save_as_text_file(output)
}
