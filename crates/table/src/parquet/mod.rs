//! Parquet. A row group belongs to the split that holds its middle, so files can be cut anywhere.

mod chunks;
mod reader;
mod writer;

pub use self::reader::TypedReader;
pub(crate) use self::reader::{File, Reader};
pub use self::writer::Writer;
pub(crate) use self::writer::compression;
