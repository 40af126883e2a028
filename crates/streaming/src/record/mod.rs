//! Records. A key or a value is plain bytes, and its [`Kind`] is known for the whole stream.

pub mod java;
#[cfg(test)]
mod tests;
mod typed;
mod wire;

use firesteel_base::{Result, vint};
use firesteel_storage::{Writable, WritableType};
use serde::{Deserialize, Serialize};

pub use self::wire::{Decoder, Encoder, Protocol};

const TYPED_CLASS: &str = "org.apache.hadoop.typedbytes.TypedBytesWritable";

/// A key and its value.
pub type Pair<'r> = (&'r [u8], &'r [u8]);

/// Lends out records.
pub trait Source {
    fn next(&mut self) -> Result<Option<Pair<'_>>>;
}

/// Takes records.
pub trait Sink: FnMut(&[u8], &[u8]) -> Result<()> {}

impl<F: FnMut(&[u8], &[u8]) -> Result<()>> Sink for F {}

/// The Java class of a key or a value. Its content is what Hadoop serialises, less any length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Text,
    Bytes,
    /// One value in the typed bytes encoding.
    Typed,
    Null,
    /// A number or a truth value.
    Scalar(WritableType),
}

/// The kinds of a stream's keys and values.
pub type Kinds = [Kind; 2];

impl Kind {
    pub const LONG: Self = Self::Scalar(WritableType::Long);

    pub fn for_class(name: &str) -> Option<Self> {
        Some(match WritableType::for_class(name) {
            Some(WritableType::Text) => Self::Text,
            Some(WritableType::Bytes) => Self::Bytes,
            Some(WritableType::Null) => Self::Null,
            Some(scalar) => Self::Scalar(scalar),
            None if name == TYPED_CLASS => Self::Typed,
            None => return None,
        })
    }

    pub fn class_name(self) -> &'static str {
        if self == Self::Typed { TYPED_CLASS } else { self.stored_as().class_name() }
    }

    fn stored_as(self) -> WritableType {
        match self {
            Self::Text => WritableType::Text,
            Self::Bytes | Self::Typed => WritableType::Bytes,
            Self::Null => WritableType::Null,
            Self::Scalar(scalar) => scalar,
        }
    }

    #[inline]
    pub fn writable(self, content: &[u8]) -> Writable<'_> {
        match self {
            Self::Text => Writable::Text(content),
            Self::Bytes | Self::Typed => Writable::Bytes(content),
            Self::Null => Writable::Null,
            Self::Scalar(scalar) => scalar.decode(content).expect("it was checked when read"),
        }
    }

    #[inline(always)]
    pub fn serialize(self, content: &[u8], out: &mut Vec<u8>) {
        match self {
            Self::Text => vint::write(content.len() as i64, out),
            Self::Bytes | Self::Typed => out.extend((content.len() as u32).to_be_bytes()),
            Self::Null | Self::Scalar(_) => {}
        }
        append(content, out);
    }

    /// Undoes [`serialize`](Self::serialize).
    #[inline(always)]
    pub fn content(self, serialized: &[u8]) -> &[u8] {
        match self {
            Self::Text => &serialized[vint::len_from_first(serialized[0])..],
            Self::Bytes | Self::Typed => &serialized[4..],
            Self::Null | Self::Scalar(_) => serialized,
        }
    }

    /// Whether bytes from a file are one value of this kind.
    pub fn is_valid(self, serialized: &[u8]) -> bool {
        self.stored_as().decode(serialized).is_some()
            && (self != Self::Typed || typed::is_one_value(self.content(serialized)))
    }

    /// Appends what `toString` gives, but keeps text that is not UTF-8.
    #[inline(always)]
    pub fn print(self, content: &[u8], out: &mut Vec<u8>) {
        match self {
            Self::Text => append(content, out),
            Self::Typed => typed::print(content, out),
            _ => self.writable(content).print(out),
        }
    }

    /// What `toString` gives.
    pub fn string(self, content: &[u8]) -> std::borrow::Cow<'_, str> {
        if self == Self::Text {
            return java::string(content);
        }
        let mut printed = Vec::new();
        self.print(content, &mut printed);
        java::string(&printed).into_owned().into()
    }

    /// What `hashCode` gives.
    #[inline]
    pub fn hash(self, content: &[u8]) -> i32 {
        match self.writable(content) {
            Writable::Text(bytes) | Writable::Bytes(bytes) => java::hash_bytes(1, bytes),
            Writable::Boolean(value) => i32::from(!value),
            Writable::Byte(value) => value.into(),
            Writable::Short(value) => value.into(),
            Writable::Int(value) | Writable::VInt(value) => value,
            Writable::Long(value) | Writable::VLong(value) => value as i32,
            Writable::Float(value) => value.to_bits() as i32,
            Writable::Double(value) => value.to_bits() as i32,
            Writable::Null => 0,
        }
    }
}

/// A number that sorts as a scalar does.
pub fn scalar_rank(scalar: Writable) -> u64 {
    let signed = match scalar {
        Writable::Boolean(value) => value.into(),
        Writable::Byte(value) => value.into(),
        Writable::Short(value) => value.into(),
        Writable::Int(value) | Writable::VInt(value) => value.into(),
        Writable::Long(value) | Writable::VLong(value) => value,
        Writable::Float(value) => return scalar_rank(Writable::Double(value.into())),
        Writable::Double(value) if value.is_sign_negative() => value.to_bits() as i64 ^ i64::MAX,
        Writable::Double(value) => value.to_bits() as i64,
        Writable::Text(_) | Writable::Bytes(_) | Writable::Null => 0,
    };
    (signed ^ i64::MIN) as u64
}

/// Values are often empty and separators one byte, and neither is worth a call to `memcpy`.
#[inline(always)]
pub fn append(bytes: &[u8], out: &mut Vec<u8>) {
    match bytes {
        [] => {}
        [byte] => out.push(*byte),
        _ => out.extend_from_slice(bytes),
    }
}
