//! From the command line to properties, and from those to the collector's settings.

mod arguments;
mod properties;
mod unsupported;

use std::path::Path;

use firesteel_base::{Error, Result};
use firesteel_shuffle::{CollectorOptions, Home};

pub use self::arguments::{Arguments, USAGE};
pub use self::properties::Properties;
pub use self::unsupported::{is_class_name, library_class, unsupported_class};

pub const REDUCES: &str = "mapreduce.job.reduces";
/// Hadoop keeps the files of the tasks whose attempt id matches this.
pub const KEEP_PATTERN: &str = "mapreduce.task.files.preserve.filepattern";

/// The options that only set properties.
const SHORTHANDS: [(&str, &[&str]); 7] = [
    ("fs", &["fs.defaultFS"]),
    ("dfs", &["fs.defaultFS"]),
    ("numReduceTasks", &[REDUCES]),
    ("partitioner", &["mapred.partitioner.class"]),
    ("inputformat", &["mapred.input.format.class"]),
    ("outputformat", &["mapred.output.format.class"]),
    (
        "io",
        &["stream.map.input", "stream.map.output", "stream.reduce.input", "stream.reduce.output"],
    ),
];

/// Files count least, then `-D`, then `-jobconf`, and Streaming's own options most.
pub fn properties(arguments: &Arguments) -> Result<Properties> {
    let mut properties = Properties::default();
    for file in arguments.all("conf").chain(arguments.get("additionalconfspec")) {
        properties.load(Path::new(file))?;
    }
    for (name, value) in assignments(arguments, "D").chain(assignments(arguments, "jobconf")) {
        // Hadoop's tasks read their properties from XML, which loses the empty ones.
        match value {
            "" => properties.unset(name),
            _ => properties.set(name, value),
        }
    }
    // Hadoop always overwrites these, whatever they were.
    properties.set("mapred.input.format.class", "org.apache.hadoop.mapred.TextInputFormat");
    properties.set("mapred.output.format.class", "org.apache.hadoop.mapred.TextOutputFormat");
    for (option, names) in SHORTHANDS {
        if let Some(value) = arguments.get(option) {
            names.iter().for_each(|name| properties.set(name, value));
        }
    }
    if let Some(mut parts) = arguments.get("inputreader").map(|spec| spec.split(',')) {
        // Any other format has its own reader, and keeps it.
        let format = arguments.get("inputformat").map(library_class);
        if matches!(format, None | Some("KeyValueTextInputFormat" | "SequenceFileInputFormat")) {
            properties.set("mapred.input.format.class", "StreamInputFormat");
        }
        properties.set("stream.recordreader.class", parts.next().unwrap_or_default());
        for (name, value) in parts.map(|part| part.split_once('=').unwrap_or((part, ""))) {
            properties.set(&format!("stream.recordreader.{name}"), value);
        }
    }
    if arguments.get("reducer") == Some("NONE") {
        properties.set(REDUCES, 0);
    }
    properties.set_default(REDUCES, 1);
    if let Ok(user) = std::env::var("USER") {
        properties.set_default("mapreduce.job.user.name", &user);
        properties.set_default("user.name", user);
    }
    unsupported::check(&properties).map(|()| properties)
}

/// The `name=value` pairs given to `option`. As in Hadoop, anything else has no effect.
pub fn assignments<'a>(
    arguments: &'a Arguments,
    option: &'a str,
) -> impl Iterator<Item = (&'a str, &'a str)> {
    arguments.all(option).filter_map(move |text| {
        let pair = text.split_once('=').filter(|(name, _)| !name.is_empty());
        if pair.is_none() {
            crate::warn(format_args!("-{option} {text:?} is not NAME=VALUE, and has no effect"));
        }
        pair
    })
}

pub fn required<'a>(arguments: &'a Arguments, option: &str) -> Result<&'a str> {
    arguments.get(option).ok_or_else(|| {
        Error::invalid(format_args!("-{option} is required; see `firesteel streaming -help`"))
    })
}

/// The quickest settings, unless the job tunes or keeps its spills. Then they are Hadoop's: every
/// spill goes to disk, and they are merged into one file.
pub fn collector_options(properties: &Properties, partitions: u32) -> Result<CollectorOptions> {
    let within = |name, least: usize, most: usize| {
        let what = format!("from {least} to {most}");
        properties.checked(name, &what, |number| (least..=most).contains(number))
    };
    let megabytes = within("mapreduce.task.io.sort.mb", 1, 2047)?;
    let factor = within("mapreduce.task.io.sort.factor", 2, i32::MAX as usize)?;
    let least_spills = within("mapreduce.map.combine.minspills", 0, i32::MAX as usize)?;
    let is_share = |share: &f64| *share > 0.0 && *share <= 1.0;
    let threshold = properties.checked(
        "mapreduce.map.sort.spill.percent",
        "above 0 and at most 1",
        is_share,
    )?;

    let quickest = CollectorOptions::new(partitions);
    let is_tuned = megabytes.or(factor).or(least_spills).is_some() || threshold.is_some();
    if !is_tuned && !properties.has(KEEP_PATTERN) {
        return Ok(quickest);
    }
    Ok(CollectorOptions {
        buffer_size: megabytes.unwrap_or(100) << 20,
        spill_threshold: threshold.unwrap_or(0.8),
        merge_factor: factor.unwrap_or(10),
        min_spills_for_combine: least_spills.unwrap_or(3),
        home: Home::Disk,
        max_runs: 1,
        ..quickest
    })
}
