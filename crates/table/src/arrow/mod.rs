//! Arrow, through which Parquet is read and written, and frames reach other libraries.

mod builder;
mod column;
mod stream;
mod types;

pub use arrow_array::ffi_stream::FFI_ArrowArrayStream as CStream;

pub(crate) use self::builder::Batcher;
pub(crate) use self::column::{Column, Plain};
pub use self::stream::{Encoder, Import, export};
pub(crate) use self::types::fields_of;
