//! Hadoop's output formats.

use firesteel_base::{Error, Result};
use firesteel_storage::{
    AttemptOutput, Codec, PartWriter, SequenceCompression, SequenceHeader, SequenceWriter,
};
use serde::{Deserialize, Serialize};

use crate::keys::Stored;
use crate::record::{Kind, Kinds, append};
use crate::settings::{Properties, library_class, unsupported_class};

const COMPRESS: &str = "mapreduce.output.fileoutputformat.compress";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OutputFormat {
    format: Format,
    /// Whether a part is created only for its first record.
    lazy: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Format {
    Text { separator: Vec<u8>, codec: Option<Codec> },
    Sequence(SequenceCompression),
    Null,
}

impl OutputFormat {
    pub fn new(properties: &Properties, lazy: bool) -> Result<Self> {
        let codec = || properties.text(&format!("{COMPRESS}.codec"), "DefaultCodec").trim().parse();
        let codec = properties.flag(COMPRESS, false)?.then(codec).transpose()?;
        let class = properties.text("mapred.output.format.class", "");
        let format = match library_class(&class) {
            "TextOutputFormat" => {
                let separator =
                    properties.text("mapreduce.output.textoutputformat.separator", "\t");
                Format::Text { separator: separator.into_bytes(), codec }
            }
            "SequenceFileOutputFormat" => {
                let unit = properties.text(&format!("{COMPRESS}.type"), "RECORD");
                Format::Sequence(match (codec, &*unit.trim().to_ascii_uppercase()) {
                    (None, _) | (_, "NONE") => SequenceCompression::None,
                    (Some(codec), "RECORD") => SequenceCompression::Record(codec),
                    (Some(codec), "BLOCK") => SequenceCompression::Block(codec),
                    _ => {
                        return Err(Error::invalid(format_args!(
                            "{COMPRESS}.type is {unit:?}, but must be NONE, RECORD or BLOCK"
                        )));
                    }
                })
            }
            "NullOutputFormat" => Format::Null,
            _ => return Err(unsupported_class("output format", &class)),
        };
        Ok(Self { format, lazy })
    }

    /// The part file of a task.
    pub fn part<'a>(&'a self, attempt: &'a AttemptOutput, number: u32, kinds: Kinds) -> Part<'a> {
        Part { format: self, attempt, number, kinds, file: None, records: 0 }
    }
}

pub struct Part<'a> {
    format: &'a OutputFormat,
    attempt: &'a AttemptOutput,
    number: u32,
    kinds: Kinds,
    file: Option<File<'a>>,
    pub records: u64,
}

enum File<'a> {
    Text(Box<PartWriter>, &'a [u8]),
    Sequence(Box<SequenceWriter<PartWriter>>, Stored),
    Null,
}

impl<'a> Part<'a> {
    #[inline]
    pub fn write(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        self.records += 1;
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(self.create()?),
        };
        match (file, self.kinds) {
            (File::Null, _) | (File::Text(..), [Kind::Null, Kind::Null]) => Ok(()),
            (File::Text(file, separator), [keys, values]) => file.append(|line| {
                match (keys, values) {
                    (Kind::Null, _) => values.print(value, line),
                    (_, Kind::Null) => keys.print(key, line),
                    _ => {
                        keys.print(key, line);
                        append(separator, line);
                        values.print(value, line);
                    }
                }
                line.push(b'\n');
            }),
            (File::Sequence(file, stored), [keys, values]) => {
                stored.key.clear();
                stored.value.clear();
                keys.serialize(key, &mut stored.key);
                values.serialize(value, &mut stored.value);
                file.append_raw(&stored.key, &stored.value)
            }
        }
    }

    /// Gives the length of the file.
    pub fn finish(mut self) -> Result<u64> {
        if self.file.is_none() && !self.format.lazy {
            self.file = Some(self.create()?);
        }
        match self.file {
            Some(File::Text(file, _)) => file.finish(),
            Some(File::Sequence(file, _)) => file.finish()?.finish(),
            Some(File::Null) | None => Ok(0),
        }
    }

    #[cold]
    fn create(&self) -> Result<File<'a>> {
        let name = format!("part-{:05}", self.number);
        Ok(match &self.format.format {
            Format::Text { separator, codec } => {
                File::Text(Box::new(self.attempt.create_with(&name, *codec)?), separator)
            }
            &Format::Sequence(compression) => {
                let [key_class, value_class] = self.kinds.map(|kind| kind.class_name().into());
                let metadata = Default::default();
                let header = SequenceHeader { key_class, value_class, compression, metadata };
                let file = SequenceWriter::create(self.attempt.create(&name)?, &header)?;
                File::Sequence(Box::new(file), Stored::default())
            }
            Format::Null => File::Null,
        })
    }
}
