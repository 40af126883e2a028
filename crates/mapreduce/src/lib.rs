//! A MapReduce job on the engine, as Streaming and the Rust job API both run it.
//!
//! ```text
//!  input -> map -> Collector -> Combine -> map output => ReduceInput -> reduce -> Output
//! `------------ a map stage for each input -----------'  `------- the last stage -------'
//! ```
//!
//! A door brings the records, the user's code and the order of keys. Here are the [`Graph`] of
//! stages with its commit, a combiner that cannot spoil the order, Hadoop's [`counters`], and the
//! [`Trial`] that tests a combiner.

mod combine;
pub mod counters;
mod graph;
mod reduce;
mod trial;

pub use combine::{Combine, Emit, InOrder, collector};
pub use graph::{Graph, MapOutputs, Maps, Output};
pub use reduce::ReduceInput;
pub use trial::{Printed, SAMPLED_RECORDS, Trial, sampled_tasks};
