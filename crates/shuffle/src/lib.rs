//! Moves records from map tasks to reduce tasks. It sees bytes, and knows nothing of jobs.
//!
//! ```text
//!            map task                                            reduce task
//! record -> [FoldTable] -> Collector -> sort -> [Combiner] -> Run => Slice -> Merger -> Groups
//!                          (buffer)     (background thread)    memory or disk
//! ```
//!
//! A [`KeyPolicy`] says how keys are ordered and when they are equal. Everything here is stable:
//! records with equal keys come out in the order of their slices, and then of their collection.
//!
//! ```
//! use firesteel_base::{Pool, Scratch, Workspace};
//! use firesteel_shuffle::{ByBytes, Collector, CollectorOptions, Merger, Records};
//!
//! let workspace = Workspace {
//!     working: Pool::new(1 << 20),
//!     kept: Pool::new(1 << 20),
//!     scratch: Scratch::new(std::env::temp_dir()),
//!     cancel: Default::default(),
//! };
//! let mut collector = Collector::new(ByBytes, CollectorOptions::new(2), &workspace);
//! collector.collect(1, b"pear", b"3")?;
//! collector.collect(0, b"plum", b"1")?;
//! collector.collect(1, b"apple", b"2")?;
//! let output = collector.finish()?;
//!
//! let slices = output.runs.iter().map(|run| run.partition(1)).collect();
//! let mut merged = Merger::open(ByBytes, slices, &workspace)?;
//! assert!(merged.advance()?);
//! assert_eq!(merged.record(), (&b"apple"[..], &b"2"[..]));
//! # Ok::<(), firesteel_base::Error>(())
//! ```

mod collect;
pub mod ifile;
mod key;
mod merge;
mod ranges;
mod run;

pub use collect::{
    Collector, CollectorOptions, CollectorStats, Combiner, Fold, FoldingCollector, MapOutput,
    NoCombiner, sort_fallibly,
};
pub use key::{ByBytes, ByHash, KeyPolicy, Order, Unordered};
pub use merge::{Groups, Merger};
pub use ranges::{KeyRange, RangeBounds, Sample};
pub use run::{
    Home, Outline, Piece, Records, Remote, Run, RunCursor, RunParcel, RunWriter, Slice,
    SliceParcel, for_each_machine, gather,
};
