//! The command line of `hadoop jar hadoop-streaming.jar`, before any of it is understood.

use std::collections::HashMap;

use firesteel_base::{Error, Result};

/// What `firesteel streaming -help` prints.
pub const USAGE: &str = "\
Runs a Hadoop Streaming job. It takes the arguments of `hadoop jar hadoop-streaming.jar`.

Usage: firesteel streaming -input PATH -output DIR [-mapper COMMAND] [-reducer COMMAND] [OPTIONS]

Options:
  -input PATH...         Files, folders or globs; commas separate them too
  -output DIR            The folder to write, which must not exist
  -mapper COMMAND        A program and its arguments, or one of Hadoop's library classes
  -combiner COMMAND      Runs on sorted map output, as often as the engine likes
  -reducer COMMAND       The same, or `aggregate`, or `NONE` for a map-only job
  -numReduceTasks N      How many reducers, and so parts, there are [default: 1]
  -D NAME=VALUE          Sets a property, by its old or its new name
  -conf FILE             Reads properties from a Hadoop XML file
  -files A,B#NAME        Puts files in each task's working folder
  -archives A,B#NAME     Unpacks tar, tar.gz, zip and jar files there
  -cmdenv NAME=VALUE     Sets an environment variable for the commands
  -inputformat CLASS     TextInputFormat, KeyValueTextInputFormat, NLineInputFormat, ...
  -inputreader SPEC      StreamXmlRecordReader,begin=TEXT,end=TEXT
  -outputformat CLASS    TextOutputFormat, SequenceFileOutputFormat or NullOutputFormat
  -partitioner CLASS     HashPartitioner or KeyFieldBasedPartitioner
  -io KIND               text, keyonlytext, typedbytes or rawbytes
  -lazyOutput            Creates no part for a task that writes nothing
  -verbose               Lists the job's properties
  --check-combiner       First tests on a sample that the combiner does not change the result

--threads, --memory, --ui, --event-log, --explain and other settings of `firesteel --help` work too.

Example:
  firesteel streaming -input books -output counts -mapper \"tr ' ' '\\012'\" -reducer 'uniq -c'
";

/// The options that take every word up to the next option.
const LISTS: &str = "input file cacheFile cacheArchive";
const SINGLE: &str = "D conf fs jt files archives libjars tokenCacheFile output mapper combiner \
    reducer dfs additionalconfspec inputformat outputformat partitioner numReduceTasks inputreader \
    mapdebug reducedebug jobconf cmdenv io";
const SWITCHES: &str = "background verbose info debug help lazyOutput check-combiner";

/// A Streaming command line, sorted by option.
#[derive(Clone, Debug, Default)]
pub struct Arguments {
    values: HashMap<&'static str, Vec<String>>,
    others: Vec<String>,
}

impl Arguments {
    /// Reads `words`. Generic options such as `-D` may stand anywhere.
    pub fn parse(words: impl IntoIterator<Item: Into<String>>) -> Result<Self> {
        let mut parsed = Self::default();
        let mut words = words.into_iter().map(Into::<String>::into).peekable();
        let is_value = |word: &String| word == "-" || !word.starts_with('-');
        while let Some(word) = words.next() {
            let Some((name, joined)) = option(&word) else {
                if !word.starts_with("--") && word != "-q" {
                    return Err(unexpected(&word));
                }
                parsed.others.push(word);
                parsed.others.extend(words.next_if(is_value));
                continue;
            };
            let values = parsed.values.entry(name).or_default();
            if is_in(SWITCHES, name) && joined.is_none() {
                continue;
            } else if is_in(SWITCHES, name) {
                return Err(Error::invalid(format_args!("-{name} takes no value")));
            }
            let first = joined.or_else(|| words.next_if(|word| option(word).is_none()));
            let first =
                first.ok_or_else(|| Error::invalid(format_args!("{word} needs a value")))?;
            values.push(unquoted(first));
            while let Some(more) = words.next_if(|word| is_in(LISTS, name) && is_value(word)) {
                values.push(unquoted(more));
            }
        }
        Ok(parsed)
    }

    /// The `--flags` that are not Streaming's, with their values, for the caller to judge.
    pub fn others(&self) -> &[String] {
        &self.others
    }

    /// Whether [`USAGE`] is asked for, rather than a job.
    pub fn wants_help(&self) -> bool {
        self.has("help") || self.has("info")
    }

    pub(crate) fn has(&self, option: &str) -> bool {
        self.values.contains_key(option)
    }

    pub(crate) fn all(&self, option: &str) -> impl Iterator<Item = &str> {
        self.values.get(option).into_iter().flatten().map(String::as_str)
    }

    /// As in Hadoop, the first counts where an option is repeated.
    pub(crate) fn get(&self, option: &str) -> Option<&str> {
        self.all(option).next()
    }
}

fn is_in(names: &str, name: &str) -> bool {
    names.split(' ').any(|known| known == name)
}

/// The option that `word` names, and any value that is joined to it.
fn option(word: &str) -> Option<(&'static str, Option<String>)> {
    let bare = word.strip_prefix("--").or_else(|| word.strip_prefix('-'))?;
    if let Some(setting) = bare.strip_prefix('D').filter(|setting| !setting.is_empty()) {
        return Some(("D", Some(setting.into())));
    }
    let (name, value) = bare.split_once('=').map_or((bare, None), |(a, b)| (a, Some(b.into())));
    let mut known = [LISTS, SINGLE, SWITCHES].into_iter().flat_map(|names| names.split(' '));
    known.find(|known| *known == name).map(|name| (name, value))
}

/// Hadoop's parser takes one pair of double quotes off a value that has no others.
fn unquoted(value: String) -> String {
    match value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inside) if !inside.contains('"') => inside.into(),
        _ => value,
    }
}

fn unexpected(word: &str) -> Error {
    let hint = match word.starts_with('-') {
        true => "`firesteel streaming -help` lists the options",
        false => "a command with arguments needs quotes around it",
    };
    Error::invalid(format_args!("unexpected argument {word:?}; {hint}"))
}
