//! The built-in jobs: ordinary programs on the public API.

use std::io::Write;

use firesteel::{Context, Error, Pipeline, Rdd, Result, ToText};
use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use crate::args::{Files, Grep};
use crate::progress::Stdout;

pub fn word_count(context: &Context, files: &Files) -> Result<()> {
    let counts = context
        .text_files(&files.inputs)
        .flat_map(|line| line.words().map(|word| (word, 1u64)))
        .reduce_by_key(|a, b| a + b);
    save_or_print(&counts, files)
}

pub fn sort(context: &Context, files: &Files) -> Result<()> {
    save_or_print(&context.text_files(&files.inputs).sort(), files)
}

pub fn grep(context: &Context, grep: &Grep) -> Result<()> {
    let pattern = Pattern { text: grep.pattern.clone(), ignore_case: grep.ignore_case };
    pattern.compile()?;
    let lines = context.text_files(&grep.files.inputs);
    let matches =
        lines.map_partitions_with((pattern, grep.invert_match), |&(ref pattern, invert), lines| {
            let regex = pattern.compile().expect("it compiled before the job started");
            lines.filter(move |line| regex.is_match(line) != invert)
        });
    save_or_print(&matches, &grep.files)
}

#[derive(Clone, Serialize, Deserialize)]
struct Pattern {
    text: String,
    ignore_case: bool,
}

impl Pattern {
    fn compile(&self) -> Result<Regex> {
        RegexBuilder::new(&self.text).case_insensitive(self.ignore_case).build().map_err(|error| {
            // The last line has the reason; the others draw the pattern.
            let report = error.to_string();
            let reason = report.lines().last().unwrap_or_default().trim_start_matches("error: ");
            Error::invalid(format_args!("cannot use the pattern {:?}: {reason}", self.text))
        })
    }
}

pub fn pi(context: &Context, samples: u64) -> Result<()> {
    let inside = context.range(0..samples).filter(|&sample| {
        let mut random = fastrand::Rng::with_seed(fastrand::Rng::with_seed(sample).u64(..));
        random.f64().powi(2) + random.f64().powi(2) < 1.0
    });
    Ok(writeln!(Stdout, "Pi is roughly {}", 4.0 * inside.count()? as f64 / samples as f64)?)
}

fn save_or_print<T: ToText>(rdd: &Rdd<T, impl Pipeline<Item = T>>, files: &Files) -> Result<()> {
    match &files.output {
        Some(dir) => rdd.save_as_text_file(dir),
        None => rdd.write_text(Stdout),
    }
}
