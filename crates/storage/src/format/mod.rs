//! Record formats. Each reader lends out its next record with that record's offset.

use firesteel_base::Error;

use crate::InputFile;

mod delimiter;
pub mod fixed;
pub mod lines;
pub mod sequence;
pub mod splitter;
pub mod text;
pub mod writable;

/// A record's offset in its file, its key and its value.
pub type Pair<T> = (u64, T, T);

/// The most bytes in one record, unless the user allows more.
pub const DEFAULT_MAX_RECORD: usize = 256 << 20;

#[cold]
fn too_long(file: &InputFile, what: &str, offset: u64, max_len: usize) -> Error {
    file.error(format_args!(
        "the {what} at offset {offset} is longer than {max_len} bytes, the limit that --max-record sets"
    ))
}
