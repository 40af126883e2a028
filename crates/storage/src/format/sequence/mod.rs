//! Hadoop's SequenceFile, version 6. Fixed-size integers are big-endian.
//!
//! ```text
//! file   = header, { record | sync }      or, with block compression: header, { sync, block }
//! header = "SEQ" 6, key class, value class, is compressed, is in blocks, [codec class],
//!          metadata count, { name, value }, marker
//! sync   = ff ff ff ff, marker
//! record = key and value length, key length, key, value
//! block  = record count, then each as a length and a compressed stream:
//!          key lengths, keys, value lengths, values
//! ```

pub mod header;
pub mod reader;
pub mod writer;

const SYNC_ESCAPE: [u8; 4] = [0xff; 4];

/// The escape, and 16 random bytes that are particular to the file. Readers of a split look for it.
type SyncMark = [u8; 20];

/// The keys or the values of a block.
#[derive(Default)]
struct Column {
    /// A variable-length integer for each record.
    lengths: Vec<u8>,
    bytes: Vec<u8>,
}
