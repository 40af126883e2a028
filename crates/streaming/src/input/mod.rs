//! Hadoop's input formats: which splits there are, and what records they hold.

mod reader;

use std::cmp::Reverse;
use std::io::Read;
use std::num::NonZero;
use std::path::PathBuf;

use firesteel_base::{Error, Result};
use firesteel_engine::Driver;
use firesteel_storage::{
    InputFile, LineOptions, ListOptions, SequenceReader, Split, Storage, Subfolders, cut, cut_lines,
};
use serde::{Deserialize, Serialize};

pub use self::reader::Reader;
use crate::record::{Kind, Kinds};
use crate::settings::{Arguments, Properties, library_class, unsupported_class};

pub const INPUTS: &str = "mapreduce.input.fileinputformat.inputdir";
const MAX_LINE: &str = "mapreduce.input.linerecordreader.line.maxlength";
const BLOCK_SIZE: u64 = 32 << 20;
/// SequenceFiles have a sync this often, so a smaller split would often be empty.
const SMALLEST_SEQUENCE_SPLIT: u64 = 102_400;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Input {
    format: Format,
    delimiter: Option<Vec<u8>>,
    max_line: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Format {
    Text,
    KeyValue(u8),
    NLine(NonZero<u64>),
    FixedLength(usize),
    Sequence(View),
    /// Text or SequenceFile, by each file's first bytes.
    Auto,
    /// Records from a `begin` mark to the delimiter.
    Marked(Vec<u8>),
}

/// How the records of a SequenceFile are given.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum View {
    Stored,
    Text,
    Binary,
}

impl Input {
    pub fn new(properties: &Properties) -> Result<Self> {
        let class = properties.text("mapred.input.format.class", "");
        let format = match library_class(&class) {
            "TextInputFormat" => Format::Text,
            "KeyValueTextInputFormat" | "StreamInputFormat" => {
                let name = "mapreduce.input.keyvaluelinerecordreader.key.value.separator";
                // Hadoop takes the low byte of the first character.
                let first = properties.text(name, "\t").encode_utf16().next();
                Format::KeyValue(first.ok_or_else(|| missing(name))? as u8)
            }
            "NLineInputFormat" => {
                let name = "mapreduce.input.lineinputformat.linespermap";
                let count = properties.checked(name, "at least 1", |_| true)?;
                Format::NLine(count.unwrap_or(NonZero::<u64>::MIN))
            }
            "FixedLengthInputFormat" => {
                let name = "fixedlengthinputformat.record.length";
                let len = properties.checked(name, "at least 1", |len| *len > 0)?;
                Format::FixedLength(len.ok_or_else(|| missing(name))?)
            }
            "SequenceFileInputFormat" => Format::Sequence(View::Stored),
            "SequenceFileAsTextInputFormat" => Format::Sequence(View::Text),
            "SequenceFileAsBinaryInputFormat" => Format::Sequence(View::Binary),
            "AutoInputFormat" => Format::Auto,
            _ => return Err(unsupported_class("input format", &class)),
        };
        let max_line = properties.number(MAX_LINE)?.map_or(usize::MAX, |len| len as usize);
        let bytes = |name| properties.get(name).filter(|s| !s.is_empty()).map(String::into_bytes);
        let mark = |name| bytes(name).ok_or_else(|| missing(name));
        let reader = properties.get("stream.recordreader.class");
        match reader.filter(|_| library_class(&class) == "StreamInputFormat") {
            None => {
                // N-line splits are cut at line ends, whatever the delimiter is.
                let is_custom = !matches!(format, Format::NLine(_));
                let delimiter = bytes("textinputformat.record.delimiter").filter(|_| is_custom);
                Ok(Self { format, delimiter, max_line })
            }
            Some(class) if library_class(&class) == "StreamXmlRecordReader" => Ok(Self {
                format: Format::Marked(mark("stream.recordreader.begin")?),
                delimiter: Some(mark("stream.recordreader.end")?),
                max_line: usize::MAX,
            }),
            Some(class) => Err(unsupported_class("record reader", &class)),
        }
    }

    /// Whether this is `TextInputFormat`, whose keys mappers do not get.
    pub fn is_plain_text(&self) -> bool {
        self.format == Format::Text
    }

    /// The splits of the files that `patterns` name, the largest first.
    pub fn splits(
        &self,
        patterns: &[PathBuf],
        properties: &Properties,
        storage: &Storage,
        driver: &Driver,
    ) -> Result<Vec<Split>> {
        let flag =
            |name| properties.flag(&format!("mapreduce.input.fileinputformat.{name}"), false);
        let subfolders = match () {
            () if flag("input.dir.recursive")? => Subfolders::Recurse,
            () if flag("input.dir.nonrecursive.ignore.subdirs")? => Subfolders::Skip,
            () => Subfolders::Refuse,
        };
        let files = storage
            .list_and_spool(patterns, &ListOptions { subfolders }, || driver.shared_folder())?;

        let total: u64 = files.iter().map(|file| file.len).sum();
        let goal = total / properties.number("mapreduce.job.maps")?.unwrap_or(1).max(1);
        let block = properties.number("fs.local.block.size")?.unwrap_or(BLOCK_SIZE);
        let least = properties.number("mapreduce.input.fileinputformat.split.minsize")?;

        let mut splits = Vec::new();
        for file in files {
            let size = goal.min(file.block_size().unwrap_or(block)).max(least.unwrap_or(1));
            match self.format {
                Format::NLine(count) => {
                    splits.extend(cut_lines(file, count, &self.lines(driver.config().max_record))?);
                }
                Format::FixedLength(_) if file.codec().is_some() => splits.push(Split::whole(file)),
                Format::Sequence(_) => splits.extend(cut(file, size.max(SMALLEST_SEQUENCE_SPLIT))),
                _ => splits.extend(cut(file, size)),
            }
        }
        splits.sort_by_key(|split| Reverse(start_and_len(split).1));
        Ok(splits)
    }

    /// The kinds of the records of `split`, or of any split if there is none.
    pub fn kinds(&self, split: Option<&Split>, max_record: usize) -> Result<Kinds> {
        let Some(split) = split else { return Ok(self.format.kinds()) };
        match self.format_of(&split.file)? {
            Format::Sequence(View::Stored) => {
                stored_kinds(&SequenceReader::open(split, max_record)?)
            }
            format => Ok(format.kinds()),
        }
    }

    fn format_of(&self, file: &std::sync::Arc<InputFile>) -> Result<Format> {
        if self.format != Format::Auto {
            return Ok(self.format.clone());
        }
        let mut magic = Vec::new();
        Split::whole(file.clone()).bytes()?.take(3).read_to_end(&mut magic)?;
        Ok(if magic == b"SEQ" { Format::Sequence(View::Stored) } else { Format::Text })
    }

    fn lines(&self, max_len: usize) -> LineOptions {
        LineOptions { max_len, delimiter: self.delimiter.clone() }
    }
}

impl Format {
    /// The kinds of its records, unless a file's header names others.
    fn kinds(&self) -> Kinds {
        match self {
            Self::Text | Self::NLine(_) | Self::Auto => [Kind::LONG, Kind::Text],
            Self::FixedLength(_) => [Kind::LONG, Kind::Bytes],
            Self::Sequence(View::Binary) => [Kind::Bytes; 2],
            Self::KeyValue(_) | Self::Marked(_) | Self::Sequence(_) => [Kind::Text; 2],
        }
    }
}

fn stored_kinds(reader: &SequenceReader) -> Result<Kinds> {
    let kind = |class: &str| {
        let hint = "SequenceFileAsBinaryInputFormat gives its bytes";
        let why = format_args!("it holds the Java class {class:?}; {hint}");
        Kind::for_class(class).ok_or_else(|| Error::input(&reader.file().name, why))
    };
    Ok([kind(&reader.header().key_class)?, kind(&reader.header().value_class)?])
}

/// A split as Hadoop describes it. Its N-line splits start and end a byte early.
pub fn start_and_len(split: &Split) -> (u64, u64) {
    match (split.exact, split.start) {
        (false, start) => (start, split.len),
        (true, 0) => (0, split.len - 1),
        (true, start) => (start - 1, split.len),
    }
}

/// The paths of every `-input`. Commas separate them, except inside a glob's braces.
pub fn patterns(arguments: &Arguments, properties: &Properties) -> Vec<PathBuf> {
    let (given, mut depth) = (properties.get(INPUTS), 0u32);
    let mut separates = |letter| {
        depth = depth.saturating_add_signed(i32::from(letter == '{') - i32::from(letter == '}'));
        letter == ',' && depth == 0
    };
    let mut patterns = Vec::new();
    for list in given.as_deref().into_iter().chain(arguments.all("input")) {
        match std::path::Path::new(list).exists() {
            true => patterns.push(list.into()),
            false => patterns.extend(list.split(&mut separates).map(PathBuf::from)),
        }
    }
    patterns
}

fn missing(name: &str) -> Error {
    Error::invalid(format_args!("the input format needs a value for {name}"))
}
