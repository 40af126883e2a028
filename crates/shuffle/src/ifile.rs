//! The layout of Hadoop's IFile and its index, which every run has.
//!
//! ```text
//! file    = segment for each partition
//! segment = { vint key length, vint value length, key, value }*  ff ff  CRC-32 of all that
//! index   = { start, length before compression, length on disk } for each partition, CRC-32
//! ```
//!
//! Numbers are big-endian; those of the index have 64 bits.

use firesteel_base::vint;

/// Ends a segment's records: two lengths of -1.
pub const END_MARK: [u8; 2] = [0xff, 0xff];
/// The bytes of a segment's checksum.
pub const CHECKSUM_LEN: usize = 4;
/// The bytes of a segment besides its records.
pub const TRAILER_LEN: usize = END_MARK.len() + CHECKSUM_LEN;
/// The most bytes that a record's two lengths take.
pub const MAX_HEADER_LEN: usize = 2 * vint::MAX_LEN;

/// The lengths of one record's three parts.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    /// The bytes that the two lengths take.
    pub header: usize,
    /// The bytes of the key.
    pub key: usize,
    /// The bytes of the value.
    pub value: usize,
}

impl Frame {
    /// The frame for a key and a value.
    #[inline]
    pub fn of(key: &[u8], value: &[u8]) -> Self {
        let (key, value) = (key.len(), value.len());
        let header = if key | value < 0x80 { 2 } else { long_header(key, value).1 };
        Self { header, key, value }
    }

    /// The frame at the start of `bytes`. `None` if they end inside its header, or if a length
    /// is not one that a record can have, as in the end mark.
    #[inline]
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        if let [key @ ..0x80, value @ ..0x80, ..] = *bytes {
            return Some(Self { header: 2, key: key.into(), value: value.into() });
        }
        let (key, first) = vint::read(bytes)?;
        let (value, second) = vint::read(&bytes[first..])?;
        let length = |number| u32::try_from(number).ok().map(|number| number as usize);
        Some(Self { header: first + second, key: length(key)?, value: length(value)? })
    }

    /// The bytes of the whole record.
    #[inline]
    pub fn total(&self) -> usize {
        self.header + self.key + self.value
    }

    /// The key and value in `record`, which starts with this frame.
    #[inline]
    pub fn split<'r>(&self, record: &'r [u8]) -> (&'r [u8], &'r [u8]) {
        record[self.header..self.total()].split_at(self.key)
    }

    /// Lays the record out in `out`, which has its [`total`](Self::total) length.
    #[inline]
    pub fn write(&self, key: &[u8], value: &[u8], out: &mut [u8]) {
        let (header, body) = out.split_at_mut(self.header);
        match header {
            [key_len, value_len] => (*key_len, *value_len) = (key.len() as u8, value.len() as u8),
            _ => header.copy_from_slice(&long_header(key.len(), value.len()).0[..self.header]),
        }
        let (key_out, value_out) = body.split_at_mut(key.len());
        key_out.copy_from_slice(key);
        if !value.is_empty() {
            value_out.copy_from_slice(value);
        }
    }
}

/// The two lengths of a record, and how many of the bytes they take.
#[inline]
pub(crate) fn long_header(key: usize, value: usize) -> ([u8; MAX_HEADER_LEN], usize) {
    let ((key, first), (value, second)) = (vint::encode(key as i64), vint::encode(value as i64));
    let mut header = [0; MAX_HEADER_LEN];
    header[..vint::MAX_LEN].copy_from_slice(&key);
    header[first..][..vint::MAX_LEN].copy_from_slice(&value);
    (header, first + second)
}

/// Where one partition's segment lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IndexEntry {
    /// Its offset in the file.
    pub start: u64,
    /// The length of its records and end mark, before any compression.
    pub raw_len: u64,
    /// Its length in the file, with the checksum.
    pub stored_len: u64,
}

/// The contents of `file.out.index`.
pub fn encode_index(entries: impl IntoIterator<Item = IndexEntry>) -> Vec<u8> {
    let numbers = entries.into_iter().flat_map(|e| [e.start, e.raw_len, e.stored_len]);
    let mut bytes: Vec<u8> = numbers.flat_map(u64::to_be_bytes).collect();
    bytes.extend(u64::from(crc32fast::hash(&bytes)).to_be_bytes());
    bytes
}

/// The entries of `file.out.index`, or `None` if its length or checksum is wrong.
pub fn decode_index(bytes: &[u8]) -> Option<Vec<IndexEntry>> {
    let (entries, checksum) = bytes.split_last_chunk()?;
    if entries.len() % 24 != 0 || u64::from_be_bytes(*checksum) != crc32fast::hash(entries).into() {
        return None;
    }
    let entry = |numbers: &[[u8; 8]; 3]| {
        let [start, raw_len, stored_len] = numbers.map(u64::from_be_bytes);
        IndexEntry { start, raw_len, stored_len }
    };
    Some(entries.as_chunks().0.as_chunks().0.iter().map(entry).collect())
}
