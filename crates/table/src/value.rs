//! One cell, on its way between a file and a door.

use std::borrow::Cow;

/// A value of some [`Type`](crate::Type). Only nested values and unescaped text allocate.
#[derive(Clone, Debug, PartialEq)]
pub enum Value<'a> {
    /// No value.
    Null,
    /// True or false.
    Bool(bool),
    /// An integer of any width.
    Int(i64),
    /// An `f32`.
    Float(f32),
    /// An `f64`.
    Double(f64),
    /// The digits, and how many of them follow the point.
    Decimal(i128, u8),
    /// Text.
    Text(Cow<'a, str>),
    /// Bytes.
    Bytes(Cow<'a, [u8]>),
    /// Days since 1970.
    Date(i32),
    /// Microseconds since 1970 began in UTC.
    Timestamp(i64),
    /// Microseconds since 1970 began on the same clock.
    WallTime(i64),
    /// Microseconds.
    Interval(i64),
    /// Items.
    List(Vec<Value<'a>>),
    /// Keys and values.
    Map(Vec<(Value<'a>, Value<'a>)>),
    /// Names and values.
    Struct(Vec<(Cow<'a, str>, Value<'a>)>),
}

impl Value<'_> {
    /// The same value, with nothing borrowed.
    pub fn into_owned(self) -> Value<'static> {
        match self {
            Self::Null => Value::Null,
            Self::Bool(value) => Value::Bool(value),
            Self::Int(value) => Value::Int(value),
            Self::Float(value) => Value::Float(value),
            Self::Double(value) => Value::Double(value),
            Self::Decimal(digits, scale) => Value::Decimal(digits, scale),
            Self::Text(text) => Value::Text(text.into_owned().into()),
            Self::Bytes(bytes) => Value::Bytes(bytes.into_owned().into()),
            Self::Date(days) => Value::Date(days),
            Self::Timestamp(micros) => Value::Timestamp(micros),
            Self::WallTime(micros) => Value::WallTime(micros),
            Self::Interval(micros) => Value::Interval(micros),
            Self::List(items) => Value::List(items.into_iter().map(Self::into_owned).collect()),
            Self::Map(entries) => Value::Map(
                entries.into_iter().map(|(k, v)| (k.into_owned(), v.into_owned())).collect(),
            ),
            Self::Struct(fields) => Value::Struct(
                fields.into_iter().map(|(n, v)| (n.into_owned().into(), v.into_owned())).collect(),
            ),
        }
    }

    /// The decimal that `text` spells, rounded half up to `scale`, if it has at most `digits`.
    pub fn decimal(text: &str, digits: u8, scale: u8) -> Option<Self> {
        let units = crate::text::number::parse_decimal(text, scale)?;
        (units.unsigned_abs() < 10u128.checked_pow(digits.into())?)
            .then_some(Self::Decimal(units, scale))
    }
}
