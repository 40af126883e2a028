//! A cell of an Arrow column, as serde asks for it. Only the rarer kinds become a `Value` first.

use serde::de::{Deserializer, Visitor};

use crate::Flaw;
use crate::arrow::{Column, Plain};

pub struct ColumnCell<'a> {
    pub column: &'a Column,
    pub row: usize,
}

macro_rules! plain_or_value {
    ($($method:ident())*) => {$(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Flaw> {
            match self.column.get_plain(self.row) {
                Some(Plain::Int(int)) => visitor.visit_i64(int),
                Some(Plain::Double(number)) => visitor.visit_f64(number),
                Some(Plain::Text(text)) => visitor.visit_str(text),
                None => rarely(|| self.column.get(self.row).$method(visitor)),
            }
        }
    )*};
}

macro_rules! value {
    ($($method:ident($($arg:ident: $type:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $($arg: $type,)* visitor: V) -> Result<V::Value, Flaw> {
            self.column.get(self.row).$method($($arg,)* visitor)
        }
    )*};
}

#[inline(never)]
fn rarely<R>(work: impl FnOnce() -> R) -> R {
    work()
}

impl<'de> Deserializer<'de> for ColumnCell<'de> {
    type Error = Flaw;

    #[inline(always)]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Flaw> {
        match self.column.get_plain(self.row) {
            Some(_) => visitor.visit_some(self),
            None => rarely(|| self.column.get(self.row).deserialize_option(visitor)),
        }
    }

    plain_or_value! {
        deserialize_any() deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_f32()
        deserialize_f64() deserialize_str() deserialize_string() deserialize_bytes()
    }

    value! {
        deserialize_bool() deserialize_i128() deserialize_u128() deserialize_char()
        deserialize_byte_buf() deserialize_unit() deserialize_seq() deserialize_map()
        deserialize_identifier() deserialize_ignored_any() deserialize_tuple(len: usize)
        deserialize_unit_struct(name: &'static str) deserialize_newtype_struct(name: &'static str)
        deserialize_tuple_struct(name: &'static str, len: usize)
        deserialize_struct(name: &'static str, fields: &'static [&'static str])
        deserialize_enum(name: &'static str, variants: &'static [&'static str])
    }
}
