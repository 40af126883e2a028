//! The event log: JSON Lines, of which the first is `application_started` and has the version.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use firesteel_base::{Error, PathContext, Result};

use crate::{Application, Event, Kind, Listener, Micros};

/// The version of the format. It rises only if a reader of the last one would misread a log.
pub const VERSION: u32 = 1;

/// Far more than the driver writes in a line. Another kind of file is not read into memory.
const LONGEST_LINE: u64 = 64 << 20;
const LONGEST_NAME: usize = 50;
/// Samples are logged at a hundredth of the application's age, but at least this often.
const LONGEST_SAMPLE_GAP: Micros = 5_000_000;

/// The listener that writes a log. If a write fails it says so once, and the job goes on.
pub struct LogWriter {
    path: PathBuf,
    file: Option<BufWriter<File>>,
    next_sample: Micros,
}

impl LogWriter {
    /// Creates `NAME-START.jsonl` in `dir`, which is made if need be. A taken name gets a number.
    pub fn create(dir: &Path, application: &Application) -> Result<Self> {
        fs::create_dir_all(dir).cannot("create the event log's folder", dir)?;
        let plain = |c: char| if c.is_alphanumeric() || "-_.".contains(c) { c } else { '_' };
        let name = String::from_iter(application.name.chars().take(LONGEST_NAME).map(plain));
        let name = format!("{}-{}", name.trim_start_matches(['.', '-']), application.started_at);
        let (mut path, mut number) = (dir.join(format!("{name}.jsonl")), 1);
        loop {
            match OpenOptions::new().write(true).create_new(true).open(&path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
                file => {
                    let file = BufWriter::with_capacity(64 << 10, file.cannot("create", &path)?);
                    return Ok(Self { path, file: Some(file), next_sample: 0 });
                }
            }
            path = dir.join(format!("{name}-{number}.jsonl"));
        }
    }

    /// The file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    fn write(&mut self, write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) {
        if let Some(Err(error)) = self.file.as_mut().map(write) {
            self.file = None;
            let _ = writeln!(
                io::stderr(),
                "firesteel: the event log {:?} ends here: {error}",
                self.path
            );
        }
    }
}

impl Listener for LogWriter {
    fn on_event(&mut self, event: &Event) {
        if let Kind::Sample(sample) = &event.kind {
            if event.time < self.next_sample && !sample.stages.is_empty() {
                return;
            }
            self.next_sample = event.time + LONGEST_SAMPLE_GAP.min(event.time / 100);
        }
        self.write(|file| {
            serde_json::to_writer(&mut *file, event)?;
            file.write_all(b"\n")
        });
    }

    fn on_idle(&mut self) {
        self.write(Write::flush);
    }
}

/// The events of a log. A last line that a crash cut off is left out, and other damage is an error.
pub struct LogReader {
    path: PathBuf,
    file: BufReader<File>,
    line: Vec<u8>,
    lines_read: u64,
    first: Option<Event>,
}

impl LogReader {
    /// Opens the log at `path`, and checks that it is one that this release can read.
    pub fn open(path: &Path) -> Result<Self> {
        let file = BufReader::new(File::open(path).map_err(|error| Error::input(path, error))?);
        let mut log =
            Self { path: path.into(), file, line: Vec::new(), lines_read: 0, first: None };
        log.read_line()?;
        // The version is looked at alone, since a later one may have changed all else.
        let header: serde_json::Value = serde_json::from_slice(&log.line).unwrap_or_default();
        match header["version"].as_u64().filter(|_| header["event"] == "application_started") {
            None if log.line.is_empty() => Err(Error::input(path, "it is empty")),
            None => Err(Error::input(path, "it is not a Firesteel event log")),
            Some(version) if version > VERSION.into() => Err(Error::input(
                path,
                format_args!(
                    "it is an event log of version {version}, which needs a later release"
                ),
            )),
            Some(_) => {
                log.first = log.parse_line()?;
                Ok(log)
            }
        }
    }

    fn read_line(&mut self) -> Result<()> {
        self.line.clear();
        self.lines_read += 1;
        let read = (&mut self.file).take(LONGEST_LINE).read_until(b'\n', &mut self.line);
        read.map(drop).map_err(|error| Error::input(&self.path, error))
    }

    fn parse_line(&mut self) -> Result<Option<Event>> {
        match serde_json::from_slice(&self.line) {
            Ok(event) => Ok(Some(event)),
            Err(_) if !self.line.ends_with(b"\n") && (self.line.len() as u64) < LONGEST_LINE => {
                Ok(None)
            }
            Err(_) => Err(Error::input(
                &self.path,
                format_args!("line {} is not an event", self.lines_read),
            )),
        }
    }

    fn read_event(&mut self) -> Result<Option<Event>> {
        self.read_line()?;
        while self.line.ends_with(b"\n") && self.line.trim_ascii().is_empty() {
            self.read_line()?;
        }
        self.parse_line()
    }
}

impl Iterator for LogReader {
    type Item = Result<Event>;

    fn next(&mut self) -> Option<Result<Event>> {
        self.first.take().map(Ok).or_else(|| self.read_event().transpose())
    }
}
