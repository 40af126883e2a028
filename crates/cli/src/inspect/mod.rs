//! `firesteel inspect`: the records of Hadoop's binary files, as text.

mod map_output;

use std::fmt::Arguments;
use std::io::{BufWriter, Read, Write, stderr};
use std::path::PathBuf;

use firesteel::{Config, Error, Result};
use firesteel_base::Scratch;
use firesteel_storage::{
    InputFile, ListOptions, SequenceCompression, SequenceReader, Split, WritableType,
};

use self::map_output::MapOutput;
use crate::progress::Stdout;
use crate::properties::Properties;

#[derive(clap::Args)]
pub struct Inspect {
    /// SequenceFiles, or map outputs with their `.index` beside them; folders and globs too
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The class of a map output's keys, such as IntWritable [default: Text, if all keys fit it]
    #[arg(long, value_name = "CLASS", value_parser = parse_class)]
    key_class: Option<WritableType>,
    /// The same for its values
    #[arg(long, value_name = "CLASS", value_parser = parse_class)]
    value_class: Option<WritableType>,
    #[command(flatten)]
    pub properties: Properties,
}

fn short_name(class: WritableType) -> &'static str {
    class.class_name().trim_start_matches("org.apache.hadoop.io.")
}

fn parse_class(name: &str) -> Result<WritableType> {
    let is_it = |&class: &_| [short_name(class), class.class_name()].contains(&name);
    WritableType::ALL.into_iter().find(is_it).ok_or_else(|| {
        Error::invalid(format_args!("use {}", WritableType::ALL.map(short_name).join(", ")))
    })
}

pub fn inspect(args: &Inspect, config: &Config, quiet: bool) -> Result<()> {
    let scratch = Scratch::new(config.tmp_dir.clone());
    let mut files =
        config.storage.list_and_spool(&args.files, &ListOptions::default(), || scratch.dir())?;
    // A folder or a glob lists an index right after its map output.
    files.dedup_by(|next, file| next.path == map_output::index_path(&file.path));

    let out = BufWriter::with_capacity(64 << 10, Stdout);
    let mut printer = Printer { out, line: Vec::new(), max_record: config.max_record, quiet };
    for file in files {
        match MapOutput::open(&file)? {
            Some(output) => printer.map_output(&output, [args.key_class, args.value_class])?,
            None => printer.sequence_file(file)?,
        }
        printer.out.flush()?;
    }
    Ok(())
}

struct Printer {
    out: BufWriter<Stdout>,
    line: Vec<u8>,
    max_record: usize,
    quiet: bool,
}

impl Printer {
    fn sequence_file(&mut self, file: InputFile) -> Result<()> {
        let mut magic = Vec::new();
        let file = std::sync::Arc::new(file);
        file.stored_bytes(0)?.take(3).read_to_end(&mut magic)?;
        if magic != b"SEQ" {
            let index = map_output::index_path(&file.name);
            let cause = format_args!("it is no SequenceFile, and a map output needs {index:?}");
            return Err(Error::input(&file.name, cause));
        }
        let name = file.name.clone();
        let mut reader = SequenceReader::open(&Split::whole(file), self.max_record)?;
        let header = reader.header();
        let compression = match header.compression {
            SequenceCompression::None => "not compressed".into(),
            SequenceCompression::Record(codec) => format!("records in {}", codec.name()),
            SequenceCompression::Block(codec) => format!("blocks in {}", codec.name()),
        };
        self.note(format_args!("{name:?}: SequenceFile, {compression}"));
        self.note(format_args!("  keys: {}", header.key_class.escape_debug()));
        self.note(format_args!("  values: {}", header.value_class.escape_debug()));
        for (name, value) in &header.metadata {
            self.note(format_args!("  metadata: {name:?} = {value:?}"));
        }
        let classes = header.types();
        while let Some((offset, key, value)) = reader.next_record()? {
            self.record([key, value], classes, |class| {
                Error::input(&name, format_args!("the {class} at offset {offset} is malformed"))
            })?;
        }
        Ok(())
    }

    /// The file does not name its classes, so a first pass sees whether `Text` fits.
    fn map_output(&mut self, output: &MapOutput, given: [Option<WritableType>; 2]) -> Result<()> {
        let (name, mut is_text, mut counts) = (output.name(), [true; 2], Vec::new());
        for partition in 0..output.partitions() {
            counts.push(output.read(partition, self.max_record, |record| {
                for (is_text, field) in is_text.iter_mut().zip(record) {
                    *is_text &= WritableType::Text.decode(field).is_some();
                }
                Ok(())
            })?);
        }
        let classes = [0, 1].map(|at| given[at].or(is_text[at].then_some(WritableType::Text)));
        let [keys, values] = classes.map(|class| class.map_or("plain bytes", short_name));
        let codec = output.codec().map_or("not compressed", |codec| codec.name());
        self.note(format_args!("{name:?}: map output, {codec}"));
        self.note(format_args!("  keys: shown as {keys}\n  values: shown as {values}"));
        self.note(format_args!("  records in each partition: {counts:?}"));

        for partition in 0..output.partitions() {
            let prefix = format!("{partition}\t");
            output.read(partition, self.max_record, |record| {
                self.line.extend(prefix.bytes());
                self.record(record, classes, |class| {
                    Error::input(
                        name,
                        format_args!("a record of partition {partition} is no {class}"),
                    )
                })
            })?;
        }
        Ok(())
    }

    /// Ends the line with a key and a value, as Hadoop prints their classes or else escaped.
    fn record(
        &mut self,
        fields: [&[u8]; 2],
        classes: [Option<WritableType>; 2],
        malformed: impl Fn(&str) -> Error,
    ) -> Result<()> {
        for ((field, class), end) in fields.into_iter().zip(classes).zip(*b"\t\n") {
            match class {
                Some(class) => (class.decode(field))
                    .ok_or_else(|| malformed(short_name(class)))?
                    .print(&mut self.line),
                None => self.line.extend(field.escape_ascii()),
            }
            self.line.push(end);
        }
        self.out.write_all(&self.line)?;
        self.line.clear();
        Ok(())
    }

    fn note(&self, text: Arguments) {
        if !self.quiet {
            let _ = writeln!(stderr(), "{text}");
        }
    }
}
