//! A field of CSV, as serde asks for it.

use std::any::type_name;
use std::str::FromStr;

use serde::de::value::StrDeserializer;
use serde::de::{Deserializer, Visitor};
use serde::forward_to_deserialize_any;

use crate::Flaw;
use crate::text::number::{parse_bool, parse_int};
use crate::text::utf8;

pub struct TextCell<'a> {
    pub text: &'a [u8],
    /// What is `None`, besides an empty field.
    pub null: &'a [u8],
}

impl TextCell<'_> {
    #[inline]
    fn parse<T: FromStr>(&self) -> Result<T, Flaw> {
        let parsed = str::from_utf8(self.text.trim_ascii()).ok().and_then(|text| text.parse().ok());
        parsed.ok_or_else(|| Flaw::not_a(self.text, type_name::<T>()))
    }

    #[inline(always)]
    fn integer<T: FromStr + TryFrom<i64>>(&self) -> Result<T, Flaw> {
        parse_int(self.text).and_then(|int| int.try_into().ok()).map_or_else(|| self.parse(), Ok)
    }
}

macro_rules! numbers {
    ($($method:ident $visit:ident $parse:ident,)*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Flaw> {
            visitor.$visit(self.$parse()?)
        }
    )*};
}

impl<'de> Deserializer<'de> for TextCell<'de> {
    type Error = Flaw;

    /// A type that does not say what it wants gets text. A guess would make `007` a number.
    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Flaw> {
        visitor.visit_borrowed_str(utf8(self.text)?)
    }

    numbers! {
        deserialize_i8 visit_i8 integer,
        deserialize_i16 visit_i16 integer,
        deserialize_i32 visit_i32 integer,
        deserialize_i64 visit_i64 integer,
        deserialize_i128 visit_i128 integer,
        deserialize_u8 visit_u8 integer,
        deserialize_u16 visit_u16 integer,
        deserialize_u32 visit_u32 integer,
        deserialize_u64 visit_u64 integer,
        deserialize_u128 visit_u128 integer,
        deserialize_f32 visit_f32 parse,
        deserialize_f64 visit_f64 parse,
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Flaw> {
        let value = parse_bool(self.text.trim_ascii());
        visitor.visit_bool(value.ok_or_else(|| Flaw::not_a(self.text, "bool"))?)
    }

    #[inline(always)]
    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Flaw> {
        visitor.visit_borrowed_bytes(self.text)
    }

    fn deserialize_byte_buf<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Flaw> {
        self.deserialize_bytes(visitor)
    }

    #[inline(always)]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Flaw> {
        let is_null = self.text.is_empty() || self.text == self.null;
        if is_null { visitor.visit_none() } else { visitor.visit_some(self) }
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
        visitor.visit_enum(StrDeserializer::new(utf8(self.text)?))
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Flaw> {
        visitor.visit_unit()
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Flaw> {
        visitor.visit_unit()
    }

    forward_to_deserialize_any! {
        char str string unit_struct seq tuple tuple_struct map struct identifier
    }
}
