//! A step that is a program.

mod guard;
mod process;
mod program;
mod stderr;

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use firesteel_base::{CancelFlag, Error, ErrorKind, Result};
use firesteel_engine::{Status, TaskCounters};
use serde::{Deserialize, Serialize};

pub use self::guard::Sweep;
use self::process::Process;
use crate::record::{Decoder, Encoder, Kinds, Protocol, Sink, Source};
use crate::settings::{Properties, is_class_name, unsupported_class};
use crate::step::Role;

/// Input is gathered up to this size for each write.
const BATCH: usize = 128 << 10;

/// What the commands of one task share.
#[derive(Clone)]
pub struct Surroundings {
    pub folder: PathBuf,
    pub environment: Vec<(String, String)>,
    pub counters: TaskCounters,
    pub status: Status,
    pub cancel: CancelFlag,
    pub max_record: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Command {
    role: Role,
    text: String,
    /// The program, and its arguments.
    words: Vec<String>,
    encoder: Encoder,
    pub decoder: Decoder,
    rules: Rules,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Rules {
    exit_status_counts: bool,
    reporter_prefix: String,
    timeout: Option<Duration>,
    /// How long idle processes that the command left behind may hold its output open.
    join_delay: Option<Duration>,
}

impl Command {
    pub fn new(role: Role, text: &str, properties: &Properties, reads_lines: bool) -> Result<Self> {
        let words = program::words(text);
        if words.is_empty() {
            return Err(Error::invalid(format_args!("the {role} is empty")));
        }
        // A combiner is a reducer, and has its settings.
        let side = if role == Role::Mapper { "map" } else { "reduce" };
        let ignore_key =
            role == Role::Mapper && properties.flag("stream.map.input.ignoreKey", reads_lines)?;
        let (protocol, separator) = wire(properties, &format!("stream.{side}.input"))?;
        let encoder = Encoder { protocol, separator, ignore_key };
        let mut decoder = decoder(properties, side)?;
        if role == Role::Combiner && !properties.has("stream.num.reduce.output.key.fields") {
            // One field, the default, would cut the keys that the mapper made short.
            let mappers = self::decoder(properties, "map")?;
            if mappers.separator == decoder.separator {
                decoder.key_fields = mappers.key_fields;
            }
        }
        let limit = |name, default| -> Result<_> {
            let milliseconds = properties.at_least_zero(name)?.unwrap_or(default);
            Ok((milliseconds > 0).then(|| Duration::from_millis(milliseconds)))
        };
        let rules = Rules {
            exit_status_counts: properties.flag("stream.non.zero.exit.is.failure", true)?,
            reporter_prefix: properties.text("stream.stderr.reporter.prefix", "reporter:"),
            timeout: limit("mapreduce.task.timeout", 600_000)?,
            join_delay: limit("stream.joindelay.milli", 5_000)?,
        };
        Ok(Self { role, text: text.into(), words, encoder, decoder, rules })
    }

    /// Makes sure, before any task runs, that they will find the program: among the `shipped`
    /// files, where the job was started, or along `PATH`.
    pub fn locate(&mut self, shipped: &Path, started_in: &Path) -> Result<()> {
        let program = &self.words[0];
        if program::find(program, shipped).is_some() {
            return Ok(());
        }
        let found = program::find(program, started_in).ok_or_else(|| self.not_found())?;
        if let Some(absolute) = found.to_str().filter(|_| program.contains('/')) {
            self.words[0] = absolute.into();
        }
        Ok(())
    }

    /// If the program is `file`, runs the shipped copy that tasks know as `name`.
    pub fn prefer_shipped(&mut self, file: &Path, name: &str) {
        let program = Path::new(&self.words[0]).canonicalize();
        if program.is_ok_and(|program| file.canonicalize().is_ok_and(|file| file == program)) {
            self.words[0] = name.into();
        }
    }

    pub fn run(
        &self,
        surroundings: &Surroundings,
        kinds: Kinds,
        source: &mut impl Source,
        sink: impl Sink,
    ) -> Result<()> {
        let reader = self.decoder.reader(surroundings.max_record, sink);
        let mut process = Process::start(self, surroundings, reader)?;
        let mut batch = Vec::new();
        while let Some(record) = source.next()? {
            self.encoder.write(kinds, record, &mut batch);
            if batch.len() >= BATCH {
                process.send(&batch)?;
                batch.clear();
            }
        }
        process.send(&batch)?;
        process.finish()
    }

    fn prepare(&self, surroundings: &Surroundings) -> Result<std::process::Command> {
        let Surroundings { folder, environment, .. } = surroundings;
        let file = program::find(&self.words[0], folder).ok_or_else(|| self.not_found())?;
        let launcher = program::launcher(file);
        let mut command = std::process::Command::new(&launcher[0]);
        command.args(&launcher[1..]).args(&self.words[1..]).current_dir(folder);
        command.envs(environment.iter().map(|(name, value)| (name, value)));
        Ok(command)
    }

    fn not_found(&self) -> Error {
        let program = &self.words[0];
        if is_class_name(program) {
            return unsupported_class(&self.role.to_string(), program);
        }
        let cause = format_args!(
            "cannot start {self}: {program:?} is not shipped with -files, in this folder or on PATH"
        );
        Error::new(ErrorKind::User, cause)
    }
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} {:?}", self.role, self.text)
    }
}

/// The protocol and the separator of a stream such as `stream.map.input`.
fn wire(properties: &Properties, stream: &str) -> Result<(Protocol, Vec<u8>)> {
    let protocol =
        properties.checked(stream, "text, keyonlytext, typedbytes or rawbytes", |_| true);
    let separator = properties.text(&format!("{stream}.field.separator"), "\t");
    Ok((protocol?.unwrap_or(Protocol::Text), separator.into_bytes()))
}

fn decoder(properties: &Properties, side: &str) -> Result<Decoder> {
    let (protocol, separator) = wire(properties, &format!("stream.{side}.output"))?;
    let key_fields = properties.at_least_zero(&format!("stream.num.{side}.output.key.fields"))?;
    Ok(Decoder { protocol, separator, key_fields: key_fields.unwrap_or(1) as usize })
}
