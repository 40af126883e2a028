//! Sorts lines across all parts: `total_sort INPUT OUTPUT [THREADS]`.

use firesteel::format::TextOutput;
use firesteel::mapreduce::{Job, Outcome};
use firesteel::{Config, Context, Text};

fn main() -> Outcome {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let (input, output, config) = match &args[..] {
        [input, output] => (input, output, Config::default()),
        [input, output, threads] => {
            (input, output, Config::default().with_threads(threads.parse()?))
        }
        _ => return Err("usage: total_sort INPUT OUTPUT [THREADS]".into()),
    };
    let lines = Context::with_config(config)?.text_file(input);
    Job::map(&lines, |line: Text, out| {
        out.emit((line, ()));
        Ok(())
    })
    .sort()
    .total_order()
    .reduce(|line, copies, out| {
        out.extend(copies.map(|()| line.clone()));
        Ok(())
    })
    .save(output, TextOutput::new())?;
    Ok(())
}
