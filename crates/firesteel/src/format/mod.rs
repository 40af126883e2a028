//! File formats, for [`Context::read`](crate::Context::read) and [`Rdd::save`](crate::Rdd::save).
//!
//! | Format | Read as | Written from |
//! | --- | --- | --- |
//! | Lines | [`TextInput`], [`NLineInput`] | [`TextOutput`] |
//! | Lines of a key and a value | [`KeyValueInput`] | [`KeyValueOutput`] |
//! | Records of one length | [`FixedLengthInput`] | [`FixedLengthOutput`] |
//! | Hadoop's SequenceFile | [`SequenceInput`] | [`SequenceOutput`] |
//! | CSV | [`CsvInput`] | [`CsvOutput`] |
//! | JSON Lines | [`JsonInput`] | [`JsonOutput`] |
//! | Parquet, with the feature `parquet` | `ParquetInput` | `ParquetOutput` |
//!
//! ```
//! use firesteel::format::{Codec, SequenceInput, SequenceOutput};
//! use firesteel::{Context, Text};
//!
//! # let scratch = tempfile::tempdir()?;
//! # let dir = scratch.path().join("stock");
//! let context = Context::new()?;
//! let stock = context.parallelize([(Text::from("flint"), 12i64), (Text::from("steel"), 7)]);
//! stock.save(&dir, SequenceOutput::block_compressed(Codec::Zstd))?;
//!
//! let read_back = context.read(&dir, SequenceInput::<Text, i64>::new());
//! assert_eq!(read_back.collect()?, stock.collect()?);
//! # Ok::<(), firesteel::Error>(())
//! ```
//!
//! For a format of your own, implement [`InputFormat`] or [`OutputFormat`].

mod fixed;
mod input;
mod output;
mod pack;
mod sequence;
mod table_input;
mod table_output;
mod text;
mod writable;

pub use firesteel_storage::{
    Codec, FixedReader, InputFile, LineOptions, LineReader, PartWriter, Split, SplitBytes,
};

pub use self::fixed::{FixedLengthInput, FixedLengthOutput};
pub use self::input::{Cuts, InputFormat, Paths, WithOffsets};
pub(crate) use self::output::OutputFile;
pub use self::output::OutputFormat;
pub(crate) use self::pack::pack;
pub use self::sequence::{SequenceInput, SequenceOutput};
#[cfg(feature = "parquet")]
pub use self::table_input::ParquetInput;
pub use self::table_input::{CsvInput, JsonInput};
#[cfg(feature = "parquet")]
pub use self::table_output::ParquetOutput;
pub use self::table_output::{CsvOutput, JsonOutput};
pub use self::text::{KeyValueInput, KeyValueOutput, NLineInput, TextInput, TextOutput};
pub use self::writable::{Bytes, VInt, VLong, Writable};
