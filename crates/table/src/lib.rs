//! Firesteel's tables: CSV, JSON Lines and Parquet, read and written in parallel.
//!
//! Each format is parsed and written once, and serves two kinds of rows:
//!
//! | Rows | Door | Read by | Written by |
//! | --- | --- | --- | --- |
//! | A user's serde type | Rust | each format's `TypedReader` | each format's `Writer` |
//! | [`Value`]s under a schema that is known only at run time | Python | [`frame::Table`] | [`frame::Sink`] |
//!
//! Parquet and Arrow need the feature `parquet`.

#[cfg(feature = "parquet")]
pub mod arrow;
pub mod csv;
mod flaw;
pub mod frame;
mod jobs;
pub mod json;
#[cfg(feature = "parquet")]
pub mod parquet;
mod schema;
mod text;
mod typed;
mod value;

pub use flaw::Flaw;
pub use schema::{Field, Type};
pub use text::spelling::SpellingOptions;
pub use value::Value;
