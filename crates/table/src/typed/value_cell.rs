//! A value of Parquet, as serde asks for it.

use serde::de::value::{CowStrDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{Deserializer, IntoDeserializer, Visitor};
use serde::forward_to_deserialize_any;

use crate::text::spelling::Spelling;
use crate::{Flaw, Value};

impl<'de> IntoDeserializer<'de, Flaw> for Value<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Value<'de> {
    /// Dates, times and decimals are text for a type that wants text, as those of chrono, jiff and
    /// `rust_decimal` do.
    fn visit_text<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Flaw> {
        match self {
            Self::Date(_) | Self::Timestamp(_) | Self::WallTime(_) | Self::Decimal(..) => {
                visitor.visit_string(Spelling::STANDARD.spell(&self)?)
            }
            _ => self.deserialize_any(visitor),
        }
    }
}

macro_rules! forward {
    ($to:ident: $($method:ident($($unused:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $(_: $unused,)* visitor: V) -> Result<V::Value, Flaw> {
            self.$to(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Value<'de> {
    type Error = Flaw;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Flaw> {
        match self {
            Self::Null => Err(Flaw::new("it is null, which needs an Option")),
            Self::Bool(value) => visitor.visit_bool(value),
            Self::Float(value) => visitor.visit_f32(value),
            Self::Double(value) => visitor.visit_f64(value),
            Self::Decimal(units, 0) => match (units.try_into(), units.try_into()) {
                (Ok(signed), _) => visitor.visit_i64(signed),
                (_, Ok(unsigned)) => visitor.visit_u64(unsigned),
                _ => visitor.visit_i128(units),
            },
            Self::Decimal(..) => visitor.visit_string(Spelling::STANDARD.spell(&self)?),
            Self::Text(text) => visitor.visit_str(&text),
            Self::Bytes(bytes) => visitor.visit_bytes(&bytes),
            Self::Date(days) => visitor.visit_i32(days),
            Self::Int(int) | Self::Timestamp(int) | Self::WallTime(int) | Self::Interval(int) => {
                visitor.visit_i64(int)
            }
            Self::List(items) => SeqDeserializer::new(items.into_iter()).deserialize_any(visitor),
            Self::Map(entries) => visitor.visit_map(MapDeserializer::new(entries.into_iter())),
            Self::Struct(fields) => visitor.visit_map(MapDeserializer::new(fields.into_iter())),
        }
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Flaw> {
        match self {
            Self::Decimal(units, scale) => {
                visitor.visit_f64(units as f64 / 10f64.powi(scale.into()))
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Flaw> {
        if matches!(self, Self::Null) { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Flaw> {
        let items = match self {
            Self::Bytes(bytes) => bytes.iter().map(|&byte| Self::Int(byte.into())).collect(),
            Self::Struct(fields) => fields.into_iter().map(|(_, value)| value).collect(),
            other => return other.deserialize_any(visitor),
        };
        Self::List(items).deserialize_any(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Flaw> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Flaw> {
        match self {
            Self::Text(name) => visitor.visit_enum(CowStrDeserializer::new(name)),
            other => other.deserialize_any(visitor),
        }
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Flaw> {
        visitor.visit_unit()
    }

    forward!(deserialize_f64: deserialize_f32());
    forward!(visit_text: deserialize_str() deserialize_string() deserialize_bytes());
    forward!(deserialize_seq: deserialize_tuple(usize) deserialize_tuple_struct(&str, usize));
    forward!(deserialize_unit: deserialize_ignored_any() deserialize_unit_struct(&str));

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 char byte_buf map struct identifier
    }
}
