//! Firesteel's files: listing, splits, record formats, codecs and output commit.
//!
//! Input goes from a pattern to files ([`list`]), to splits ([`cut`]), to records
//! ([`LineReader`], [`KeyValueReader`], [`FixedReader`], [`SequenceReader`]). Output goes from
//! parts ([`PartWriter`]) to attempts ([`AttemptOutput`]) to a folder that
//! appears whole or not at all ([`JobOutput`]). Both start from a [`Storage`], which reaches S3 and
//! HDFS too with the features `s3` and `hdfs`.
//!
//! ```
//! use std::io::Write;
//! use firesteel_storage::{JobOutput, LineOptions, LineReader, ListOptions, cut, list};
//!
//! # let scratch = tempfile::tempdir()?;
//! # let folder = scratch.path().join("out");
//! let mut job = JobOutput::set_up(&folder)?;
//! let attempt = job.staging().attempt(0);
//! let mut part = attempt.create("part-00000")?;
//! part.write_all(b"flint\nsteel\n")?;
//! part.finish()?;
//! job.commit_attempt(attempt.finish()?)?;
//! job.commit()?;
//!
//! let mut offsets = Vec::new();
//! for split in list(&folder, &ListOptions::default())?.into_iter().flat_map(|file| cut(file, 4)) {
//!     let mut lines = LineReader::open(&split, &LineOptions::default())?;
//!     while let Some((offset, _line)) = lines.next_line()? {
//!         offsets.push(offset);
//!     }
//! }
//! assert_eq!(offsets, [0, 6]);
//! # Ok::<(), firesteel_base::Error>(())
//! ```

#[cfg(all(feature = "remote", not(any(feature = "s3", feature = "hdfs"))))]
compile_error!("the feature `remote` is only a part of `s3` and `hdfs`");

mod codec;
mod format;
mod input;
mod location;
mod node;
mod output;
#[cfg_attr(not(feature = "remote"), path = "no_remote.rs")]
mod remote;
mod storage;

pub use codec::{Codec, Encoder};
pub use format::fixed::FixedReader;
pub use format::lines::{LineOptions, LineReader, text_start};
pub use format::sequence::header::{SequenceCompression, SequenceHeader};
pub use format::sequence::reader::SequenceReader;
pub use format::sequence::writer::SequenceWriter;
pub use format::splitter::LineSplitter;
pub use format::text::{KeyValueReader, cut_lines};
pub use format::writable::{Writable, WritableType};
pub use format::{DEFAULT_MAX_RECORD, Pair};
pub use input::file::{InputFile, OpenFile, spool};
pub use input::list::{ListOptions, Subfolders, list};
pub use input::source::SplitBytes;
pub use input::split::{Split, cut, preferred_hosts};
pub use location::{is_remote, local_path};
pub use node::ClusterNode;
pub use output::attempt::{AttemptOutput, FinishedAttempt, Staging};
pub use output::job::{JobOutput, SaveMode};
pub use output::part::PartWriter;
pub use remote::abort_remote_outputs;
pub use storage::Storage;
