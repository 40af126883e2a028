//! The common types of Hadoop's serialisation.

use std::fmt::{Display, LowerExp};
use std::io::Write;

use firesteel_base::vint;
use serde::{Deserialize, Serialize};

/// A class of Hadoop's whose bytes are understood.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum WritableType {
    /// `Text`.
    Text,
    /// `BytesWritable`.
    Bytes,
    /// `BooleanWritable`.
    Boolean,
    /// `ByteWritable`.
    Byte,
    /// `ShortWritable`.
    Short,
    /// `IntWritable`.
    Int,
    /// `LongWritable`.
    Long,
    /// `VIntWritable`.
    VInt,
    /// `VLongWritable`.
    VLong,
    /// `FloatWritable`.
    Float,
    /// `DoubleWritable`.
    Double,
    /// `NullWritable`.
    Null,
}

/// A value of a [`WritableType`].
///
/// ```
/// use firesteel_storage::{Writable, WritableType};
///
/// let (mut bytes, mut text) = (Vec::new(), Vec::new());
/// Writable::Double(1e7).encode(&mut bytes);
/// WritableType::Double.decode(&bytes).unwrap().print(&mut text);
/// assert_eq!(text, b"1.0E7");
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Writable<'a> {
    /// Text, which need not be UTF-8.
    Text(&'a [u8]),
    /// Bytes.
    Bytes(&'a [u8]),
    /// One byte, which is true unless it is 0.
    Boolean(bool),
    /// An integer in one byte.
    Byte(i8),
    /// An integer in two bytes.
    Short(i16),
    /// An integer in four bytes.
    Int(i32),
    /// An integer in eight bytes.
    Long(i64),
    /// An integer in one to five bytes.
    VInt(i32),
    /// An integer in one to nine bytes.
    VLong(i64),
    /// A single-precision number.
    Float(f32),
    /// A double-precision number.
    Double(f64),
    /// Nothing, in no bytes.
    Null,
}

impl WritableType {
    /// Every type.
    pub const ALL: [Self; 12] = {
        use WritableType::*;
        [Text, Bytes, Boolean, Byte, Short, Int, Long, VInt, VLong, Float, Double, Null]
    };

    /// The type that Hadoop's class of this full name has.
    pub fn for_class(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|known| known.class_name() == name)
    }

    /// The full name of Hadoop's class.
    pub const fn class_name(self) -> &'static str {
        match self {
            Self::Text => "org.apache.hadoop.io.Text",
            Self::Bytes => "org.apache.hadoop.io.BytesWritable",
            Self::Boolean => "org.apache.hadoop.io.BooleanWritable",
            Self::Byte => "org.apache.hadoop.io.ByteWritable",
            Self::Short => "org.apache.hadoop.io.ShortWritable",
            Self::Int => "org.apache.hadoop.io.IntWritable",
            Self::Long => "org.apache.hadoop.io.LongWritable",
            Self::VInt => "org.apache.hadoop.io.VIntWritable",
            Self::VLong => "org.apache.hadoop.io.VLongWritable",
            Self::Float => "org.apache.hadoop.io.FloatWritable",
            Self::Double => "org.apache.hadoop.io.DoubleWritable",
            Self::Null => "org.apache.hadoop.io.NullWritable",
        }
    }

    /// The value in `bytes`, or `None` unless they are exactly one value of this type.
    #[inline]
    pub fn decode(self, bytes: &[u8]) -> Option<Writable<'_>> {
        let whole_vint = || vint::read(bytes).filter(|read| read.1 == bytes.len()).map(|r| r.0);
        Some(match self {
            Self::Text => {
                let (len, start) = vint::read(bytes)?;
                Writable::Text(Some(&bytes[start..]).filter(|text| text.len() as i64 == len)?)
            }
            Self::Bytes => {
                let (&len, rest) = bytes.split_first_chunk()?;
                (u32::from_be_bytes(len) as usize == rest.len()).then_some(Writable::Bytes(rest))?
            }
            Self::Boolean => Writable::Boolean(u8::from_be_bytes(bytes.try_into().ok()?) != 0),
            Self::Byte => Writable::Byte(i8::from_be_bytes(bytes.try_into().ok()?)),
            Self::Short => Writable::Short(i16::from_be_bytes(bytes.try_into().ok()?)),
            Self::Int => Writable::Int(i32::from_be_bytes(bytes.try_into().ok()?)),
            Self::Long => Writable::Long(i64::from_be_bytes(bytes.try_into().ok()?)),
            Self::VInt => Writable::VInt(whole_vint()?.try_into().ok()?),
            Self::VLong => Writable::VLong(whole_vint()?),
            Self::Float => Writable::Float(f32::from_be_bytes(bytes.try_into().ok()?)),
            Self::Double => Writable::Double(f64::from_be_bytes(bytes.try_into().ok()?)),
            Self::Null => bytes.is_empty().then_some(Writable::Null)?,
        })
    }
}

impl Writable<'_> {
    /// The type of this value.
    #[inline]
    pub fn kind(self) -> WritableType {
        match self {
            Self::Text(_) => WritableType::Text,
            Self::Bytes(_) => WritableType::Bytes,
            Self::Boolean(_) => WritableType::Boolean,
            Self::Byte(_) => WritableType::Byte,
            Self::Short(_) => WritableType::Short,
            Self::Int(_) => WritableType::Int,
            Self::Long(_) => WritableType::Long,
            Self::VInt(_) => WritableType::VInt,
            Self::VLong(_) => WritableType::VLong,
            Self::Float(_) => WritableType::Float,
            Self::Double(_) => WritableType::Double,
            Self::Null => WritableType::Null,
        }
    }

    /// Appends the bytes that Hadoop writes for this value.
    #[inline]
    pub fn encode(self, out: &mut Vec<u8>) {
        match self {
            Self::Text(text) => {
                vint::write(text.len() as i64, out);
                out.extend_from_slice(text);
            }
            Self::Bytes(bytes) => {
                out.extend((bytes.len() as u32).to_be_bytes());
                out.extend_from_slice(bytes);
            }
            Self::Boolean(value) => out.push(value.into()),
            Self::Byte(value) => out.extend(value.to_be_bytes()),
            Self::Short(value) => out.extend(value.to_be_bytes()),
            Self::Int(value) => out.extend(value.to_be_bytes()),
            Self::Long(value) => out.extend(value.to_be_bytes()),
            Self::VInt(value) => vint::write(value.into(), out),
            Self::VLong(value) => vint::write(value, out),
            Self::Float(value) => out.extend(value.to_be_bytes()),
            Self::Double(value) => out.extend(value.to_be_bytes()),
            Self::Null => {}
        }
    }

    /// Appends what Hadoop's `toString` gives, except that text keeps bytes that are not UTF-8.
    pub fn print(self, out: &mut Vec<u8>) {
        match self {
            Self::Text(text) => out.extend_from_slice(text),
            Self::Bytes(bytes) => {
                for (index, byte) in bytes.iter().enumerate() {
                    print(format_args!("{}{byte:02x}", if index > 0 { " " } else { "" }), out);
                }
            }
            Self::Boolean(value) => print(value, out),
            Self::Byte(value) => print(value, out),
            Self::Short(value) => print(value, out),
            Self::Int(value) | Self::VInt(value) => print(value, out),
            Self::Long(value) | Self::VLong(value) => print(value, out),
            Self::Float(value) => print_float(value, out),
            Self::Double(value) => print_float(value, out),
            Self::Null => out.extend_from_slice(b"(null)"),
        }
    }
}

fn print(value: impl Display, out: &mut Vec<u8>) {
    write!(out, "{value}").expect("a Vec takes any write");
}

/// Java's layout: the shortest digits that give the number back, but at least one after the point,
/// and with an exponent outside 0.001 to 10,000,000.
fn print_float(value: impl Into<f64> + Display + LowerExp + Copy, out: &mut Vec<u8>) {
    let (wide, start): (f64, _) = (value.into(), out.len());
    if wide.is_nan() {
        out.extend_from_slice(b"NaN");
    } else if wide.is_infinite() {
        out.extend_from_slice(if wide < 0.0 { b"-Infinity" } else { b"Infinity" });
    } else if wide == 0.0 || (1e-3..1e7).contains(&wide.abs()) {
        print(value, out);
        if !out[start..].contains(&b'.') {
            out.extend_from_slice(b".0");
        }
    } else {
        print(format_args!("{value:e}"), out);
        if !out[start..].contains(&b'.') {
            out.truncate(start);
            print(format_args!("{value:.1e}"), out);
        }
        out[start..].make_ascii_uppercase();
    }
}
