//! What would change a job's result in Hadoop, and cannot be done here.

use firesteel_base::{Error, Result};

use super::Properties;

const SKIPPING: &str = "skipping bad records is not supported";
const FAILURES: &str = "a job fails if any of its tasks does";
const JAVA: &str = "Java classes cannot run without a JVM";

/// Each property, the values at which it changes nothing, and why others are refused.
const LIMITED: &[(&str, &[&str], &str)] = &[
    ("mapreduce.map.skip.maxrecords", &["0"], SKIPPING),
    ("mapreduce.reduce.skip.maxgroups", &["0"], SKIPPING),
    ("mapreduce.job.skiprecords", &["false"], SKIPPING),
    ("mapreduce.map.failures.maxpercent", &["0"], FAILURES),
    ("mapreduce.reduce.failures.maxpercent", &["0"], FAILURES),
    ("stream.recordreader.slowmatch", &["false"], "the marks of a record must be plain text"),
    ("aggregator.descriptor.num", &["0"], JAVA),
    ("mapred.mapper.new-api", &["false"], JAVA),
    ("mapred.reducer.new-api", &["false"], JAVA),
    ("mapred.map.runner.class", &["MapRunner", "PipeMapRunner"], JAVA),
    ("mapred.output.committer.class", &["FileOutputCommitter"], JAVA),
    ("stream.io.identifier.resolver.class", &["IdentifierResolver"], JAVA),
    // Hadoop asks these about objects, for which this class compares whole keys.
    ("mapreduce.job.output.group.comparator.class", &["KeyFieldBasedComparator"], JAVA),
    ("mapreduce.job.combiner.group.comparator.class", &["KeyFieldBasedComparator"], JAVA),
    ("mapreduce.input.pathFilter.class", &[], JAVA),
    ("mapreduce.job.map.class", &[], JAVA),
    ("mapreduce.job.combine.class", &[], JAVA),
    ("mapreduce.job.reduce.class", &[], JAVA),
    ("mapreduce.job.partitioner.class", &[], JAVA),
    ("mapreduce.job.inputformat.class", &[], JAVA),
    ("mapreduce.job.outputformat.class", &[], JAVA),
];

pub fn check(properties: &Properties) -> Result<()> {
    for (name, harmless, why) in LIMITED {
        let Some(value) = properties.get(name) else { continue };
        let short = library_class(&value);
        if !short.is_empty() && !harmless.iter().any(|fine| fine.eq_ignore_ascii_case(short)) {
            return Err(Error::invalid(format_args!("cannot use {name}={value:?}: {why}")));
        }
    }
    Ok(())
}

/// A class of Hadoop's own without its package, which differs between its two APIs. Any other text
/// stays as it is.
pub fn library_class(name: &str) -> &str {
    let inside = name.trim().strip_prefix("org.apache.hadoop.");
    inside.and_then(|inside| inside.rsplit('.').next()).unwrap_or(name.trim())
}

/// Whether `text` has the look of `com.example.Mapper`.
pub fn is_class_name(text: &str) -> bool {
    text.chars().all(|letter| letter.is_alphanumeric() || "._$".contains(letter))
        && text.rsplit_once('.').is_some_and(|(_, class)| {
            class.len() > 1 && class.starts_with(|letter: char| letter.is_uppercase())
        })
}

pub fn unsupported_class(role: &str, class: &str) -> Error {
    Error::invalid(format_args!(
        "the {role} {class:?} is not one of the classes that are built in, and other {JAVA}"
    ))
}
