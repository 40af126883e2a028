//! Counts words: `word_count INPUT OUTPUT [THREADS]`. Each part is sorted by word.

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
        _ => return Err("usage: word_count INPUT OUTPUT [THREADS]".into()),
    };
    let lines = Context::with_config(config)?.text_file(input);
    Job::map(&lines, |line: Text, out| {
        out.extend(line.words().map(|word| (word, 1u64)));
        Ok(())
    })
    .sort()
    .fold(|a, b| a + b)
    .reduce(|word, counts, out| {
        out.emit((word.clone(), counts.sum::<u64>()));
        Ok(())
    })
    .save(output, TextOutput::new())?;
    Ok(())
}
