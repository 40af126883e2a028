//! Hadoop's variable-length integers, which frame map output and SequenceFiles.
//!
//! A value from -112 to 127 is one byte. Any other is a marker, which gives the sign and the
//! number of bytes, and then those bytes, most significant first and inverted if negative.
//!
//! ```
//! use firesteel_base::vint;
//!
//! let mut bytes = Vec::new();
//! vint::write(300, &mut bytes);
//! assert_eq!(bytes, [0x8e, 0x01, 0x2c]);
//! assert_eq!(vint::read(&bytes), Some((300, 3)));
//! ```

/// The most bytes that one value takes.
pub const MAX_LEN: usize = 9;

/// The encoding of `value`, and how many of the bytes it takes.
#[inline]
pub fn encode(value: i64) -> ([u8; MAX_LEN], usize) {
    let mut bytes = [0; MAX_LEN];
    if (-112..=127).contains(&value) {
        bytes[0] = value as u8;
        return (bytes, 1);
    }
    let (magnitude, base) = if value < 0 { (!value, -120) } else { (value, -112) };
    let unused = magnitude.leading_zeros() / 8;
    let len = 8 - unused as usize;
    bytes[0] = (base - len as i8) as u8;
    bytes[1..].copy_from_slice(&(magnitude << (unused * 8)).to_be_bytes());
    (bytes, 1 + len)
}

/// Appends the encoding of `value`.
#[inline]
pub fn write(value: i64, out: &mut Vec<u8>) {
    match encode(value) {
        (bytes, 1) => out.push(bytes[0]),
        (bytes, len) => out.extend_from_slice(&bytes[..len]),
    }
}

/// How many bytes the value that starts with `first` takes.
#[inline]
pub fn len_from_first(first: u8) -> usize {
    match first as i8 {
        -112.. => 1,
        marker @ -120.. => (-111 - marker) as usize,
        marker => (-119 - marker) as usize,
    }
}

/// The value at the start of `bytes` and its length, or `None` if `bytes` ends inside it.
#[inline]
pub fn read(bytes: &[u8]) -> Option<(i64, usize)> {
    let first = *bytes.first()?;
    let len = len_from_first(first);
    if len == 1 {
        return Some((i64::from(first as i8), 1));
    }
    let magnitude = bytes.get(1..len)?.iter().fold(0, |sum, &byte| sum << 8 | i64::from(byte));
    Some((if (first as i8) < -120 { !magnitude } else { magnitude }, len))
}
