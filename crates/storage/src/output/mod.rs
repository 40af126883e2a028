//! Output that appears whole or not at all.
//!
//! ```text
//! .firesteel-staging-*/        private, and locked while the job lives
//!     attempt-7-0              the first file of attempt 7, being written
//!     output/part-00003        a file of an accepted attempt
//!     output/_SUCCESS          written at commit, when `output` is renamed into place
//! ```
//!
//! Only the driver moves a file, and no attempt makes a folder. So an attempt that goes on after
//! it was given up for dead can write nowhere but in the staging folder, and only while that lasts.

pub mod attempt;
pub mod job;
mod local;
pub mod part;

use std::io;
use std::path::Path;

use firesteel_base::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};

pub const SUCCESS: &str = "_SUCCESS";

/// The driver's side of an output, on one kind of storage. Dropping it deletes what was staged.
pub trait Folder: Send + Sync {
    /// Takes the file that the staging folder knows as `staged`.
    fn accept(&mut self, staged: String, file: FinishedFile) -> Result<()>;

    fn publish(self: Box<Self>) -> Result<()>;
}

/// Where the bytes of one file go.
pub trait Sink: Send {
    fn write(&mut self, bytes: &[u8]) -> io::Result<()>;

    /// Makes the bytes last, and gives what the [`Folder`] needs to know about them.
    fn finish(self: Box<Self>) -> io::Result<Vec<String>>;
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FinishedFile {
    pub name: String,
    pub len: u64,
    pub receipt: Vec<String>,
}

fn staged_name(attempt: u64, index: usize) -> String {
    format!("attempt-{attempt}-{index}")
}

pub fn exists(name: &Path) -> Error {
    Error::new(ErrorKind::OutputExists, format_args!("the output {name:?} already exists"))
}

fn written_twice(name: &Path) -> Error {
    Error::invalid(format_args!("two tasks wrote {name:?}"))
}
