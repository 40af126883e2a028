//! MapReduce jobs: mappers, a sort, and reducers that see each key's values together.
//!
//! ```
//! use firesteel::format::TextOutput;
//! use firesteel::mapreduce::{Job, counters};
//! use firesteel::{Context, Text};
//!
//! # let scratch = tempfile::tempdir()?;
//! # let (book, dir) = (scratch.path().join("book"), scratch.path().join("counts"));
//! # std::fs::write(&book, "to be or not to be")?;
//! let lines = Context::new()?.text_file(&book);
//! let totals = Job::map(&lines, |line: Text, out| {
//!     out.extend(line.words().map(|word| (word, 1u64)));
//!     Ok(())
//! })
//! .sort()
//! .fold(|a, b| a + b)
//! .reducers(1)
//! .reduce(|word, counts, out| {
//!     out.emit((word.clone(), counts.sum::<u64>()));
//!     Ok(())
//! })
//! .save(&dir, TextOutput::new())?;
//!
//! let counts = std::fs::read_to_string(dir.join("part-00000"))?;
//! assert_eq!(counts, "be\t2\nnot\t1\nor\t1\nto\t2\n");
//! assert_eq!(counters::MAP_OUTPUT_RECORDS.of(&totals), 6);
//! # Ok::<(), firesteel::Error>(())
//! ```
//!
//! A [`Job`] reads any [`Rdd`](crate::Rdd), and so any [format](crate::format). Its parts are
//! closures, or types with `setup` and `cleanup`: [`Mapper`] and [`Reducer`]. Records pass between
//! them in small batches, so that a job's type need not name its parts.

mod check;
mod collect;
mod emitter;
mod fold;
mod job;
mod keys;
mod reduce;
mod shuffle;
mod user;
mod values;

pub use firesteel_engine::Counters;
pub use firesteel_mapreduce::counters;

pub use self::emitter::Emitter;
pub use self::job::Job;
pub use self::keys::KeyOrder;
pub use self::shuffle::Shuffle;
pub use self::user::{Mapper, Outcome, Reducer};
pub use self::values::Values;

/// A batch ends at this many records, or earlier at [`BATCH_BYTES`].
const BATCH: usize = 64;
const BATCH_BYTES: usize = 64 << 10;
