//! The types of columns.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

/// The most digits in a decimal.
pub(crate) const MAX_DIGITS: u8 = 38;
/// How deep types may nest.
pub(crate) const MAX_DEPTH: usize = 64;

/// A column, or a part of a struct. Any value may be null.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Field {
    /// Its name.
    pub name: String,
    /// Its type.
    pub kind: Type,
}

impl Field {
    /// The field `name`.
    pub fn new(name: impl Into<String>, kind: Type) -> Self {
        Self { name: name.into(), kind }
    }
}

/// Spark's types, and `u64`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Type {
    /// Nothing but nulls.
    Null,
    /// True or false.
    Bool,
    /// A signed integer of 8, 16, 32 or 64 bits.
    Int(u8),
    /// An unsigned integer of 64 bits. Its values are decimals.
    Unsigned,
    /// An `f32`.
    Float,
    /// An `f64`.
    Double,
    /// So many digits, of which so many follow the point.
    Decimal(u8, u8),
    /// UTF-8.
    Text,
    /// Any bytes.
    Bytes,
    /// A day.
    Date,
    /// An instant.
    Timestamp,
    /// What a calendar and a clock show, in no time zone.
    WallTime,
    /// A length of time.
    Interval,
    /// Any number of values.
    List(Box<Type>),
    /// Keys and their values.
    Map(Box<[Type; 2]>),
    /// Named values.
    Struct(Vec<Field>),
}

impl Type {
    /// The digits before and after the point that every value of an exact number type fits in.
    fn digits(&self) -> Option<(u8, u8)> {
        match *self {
            Self::Int(8) => Some((3, 0)),
            Self::Int(16) => Some((5, 0)),
            Self::Int(32) => Some((10, 0)),
            Self::Int(_) | Self::Unsigned => Some((20, 0)),
            Self::Decimal(digits, scale) => Some((digits.saturating_sub(scale), scale)),
            _ => None,
        }
    }

    fn is_number(&self) -> bool {
        matches!(self, Self::Float | Self::Double) || self.digits().is_some()
    }

    /// Makes this the narrowest type that holds `other` too. Gives false if some part of it had to
    /// become text for that. A struct's new fields come last.
    pub(crate) fn widen(&mut self, other: Type) -> bool {
        *self = match (&mut *self, other) {
            (_, Self::Null) => return true,
            (Self::Null, other) => other,
            (Self::List(item), Self::List(other)) => return item.widen(*other),
            (Self::Map(entry), Self::Map(other)) => {
                let [key, value] = *other;
                return entry[0].widen(key) & entry[1].widen(value);
            }
            (Self::Struct(fields), Self::Struct(others)) => return widen_fields(fields, others),
            (this, other) if *this == other => return true,
            (Self::Int(bits), Self::Int(other)) => Self::Int(other.max(*bits)),
            (Self::Date, wider @ (Self::Timestamp | Self::WallTime)) => wider,
            (Self::Timestamp | Self::WallTime, Self::Date) => return true,
            (this, other) if this.is_number() && other.is_number() => {
                match (this.digits(), other.digits()) {
                    (Some(a), Some(b)) if a.0.max(b.0) + a.1.max(b.1) <= MAX_DIGITS => {
                        Self::Decimal(a.0.max(b.0) + a.1.max(b.1), a.1.max(b.1))
                    }
                    _ => Self::Double,
                }
            }
            _ => {
                *self = Self::Text;
                return false;
            }
        };
        true
    }

    /// Whether values hold other values.
    pub(crate) fn is_nested(&self) -> bool {
        matches!(self, Self::List(_) | Self::Map(_) | Self::Struct(_))
    }
}

/// [`Type::widen`] for the fields of two structs.
pub(crate) fn widen_fields(fields: &mut Vec<Field>, others: Vec<Field>) -> bool {
    let (mut agreed, mut next) = (true, 0);
    for other in others {
        match find_from(fields, next, &other.name) {
            Some(at) => {
                agreed &= fields[at].kind.widen(other.kind);
                next = at + 1;
            }
            None => fields.push(other),
        }
    }
    agreed
}

/// Where the field `name` is. Fields mostly come in one order, so the search starts at `likely`.
pub(crate) fn find_from(fields: &[Field], likely: usize, name: &str) -> Option<usize> {
    (likely..fields.len()).chain(0..likely.min(fields.len())).find(|&at| fields[at].name == name)
}

/// Where `wanted` is among `names`: as it is spelled, or else in any letter case, as in Spark.
pub(crate) fn find_name<'a>(
    mut names: impl Iterator<Item = &'a str> + Clone,
    wanted: &str,
) -> Option<usize> {
    let exact = names.clone().position(|name| name == wanted);
    exact.or_else(|| names.position(|name| name.eq_ignore_ascii_case(wanted)))
}

/// As Spark's DDL spells it.
impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Null => "void",
            Self::Bool => "boolean",
            Self::Int(8) => "byte",
            Self::Int(16) => "short",
            Self::Int(32) => "integer",
            Self::Int(_) => "long",
            Self::Unsigned => "decimal(20,0)",
            Self::Float => "float",
            Self::Double => "double",
            Self::Text => "string",
            Self::Bytes => "binary",
            Self::Date => "date",
            Self::Timestamp => "timestamp",
            Self::WallTime => "timestamp_ntz",
            Self::Interval => "interval day to second",
            Self::Decimal(digits, scale) => return write!(f, "decimal({digits},{scale})"),
            Self::List(item) => return write!(f, "array<{item}>"),
            Self::Map(entry) => return write!(f, "map<{},{}>", entry[0], entry[1]),
            Self::Struct(fields) => {
                let fields = fields.iter().map(|field| format!("{}:{}", field.name, field.kind));
                return write!(f, "struct<{}>", Vec::from_iter(fields).join(","));
            }
        })
    }
}
