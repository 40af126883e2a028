//! MapReduce and RDD programs without a JVM.
//!
//! A [`Context`] makes [`Rdd`]s from files or values. Transformations describe new ones, and an
//! action runs them: on every core, within one memory budget, and through disk where that is short.
//!
//! ```
//! use firesteel::{Context, Text};
//!
//! # let dir = tempfile::tempdir()?;
//! # let (books, counts) = (dir.path().join("book.txt"), dir.path().join("counts"));
//! # std::fs::write(&books, "to be or not to be")?;
//! Context::new()?
//!     .text_file(&books)
//!     .flat_map(|line| line.words().map(|word| (word, 1u64)))
//!     .reduce_by_key(|a, b| a + b)
//!     .save_as_text_file(&counts)?;
//! # assert_eq!(Context::new()?.text_file(&counts).filter(|l| l == "be\t2").count()?, 1);
//! # Ok::<(), firesteel::Error>(())
//! ```

mod context;
mod data;
pub mod format;
pub mod mapreduce;
mod pipeline;
mod rdd;

pub use context::{Context, JobHandle};
pub use data::{Broadcast, Data, Group, GroupIter, Key, SortKey, Text, ToText, Words};
pub use firesteel_base::{Error, ErrorKind, Result};
pub use firesteel_engine::{
    Accumulator, Config, Executors, JobScope, Merge, Monitoring, StorageLevel, UiAddress,
    parse_size,
};
pub use firesteel_events as events;
pub use firesteel_events::{PlanFormat, StageProgress};
pub use pipeline::{Boxed, Pipeline, Records};
pub use rdd::{Gang, Rdd};

/// What a user's function may fail with: any error type, or a string.
pub trait Failure: Into<Box<dyn std::error::Error + Send + Sync>> + 'static {}

impl<E: Into<Box<dyn std::error::Error + Send + Sync>> + 'static> Failure for E {}
