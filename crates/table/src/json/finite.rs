//! Finds NaN and infinity in a record. JSON has neither, and `serde_json` writes `null` for them.

use serde::{Serialize, ser};

use crate::Flaw;

pub struct Finite;

macro_rules! pass {
    ($($method:ident($($type:ty),*))*) => {$(
        fn $method(self, $(_: $type),*) -> Result<(), Flaw> {
            Ok(())
        }
    )*};
}

macro_rules! look_inside {
    ($($method:ident($($type:ty),*))*) => {$(
        fn $method<T: Serialize + ?Sized>(self, $(_: $type,)* inner: &T) -> Result<(), Flaw> {
            inner.serialize(self)
        }
    )*};
}

macro_rules! compounds {
    ($($start:ident($($type:ty),*) $trait:ident: $($add:ident($($key:ty)?))+;)*) => {
        $(impl ser::$trait for Finite {
            type Ok = ();
            type Error = Flaw;

            $(fn $add<T: Serialize + ?Sized>(&mut self, $(_: $key,)? part: &T) -> Result<(), Flaw> {
                part.serialize(Self)
            })+

            pass!(end());
        })*

        impl ser::Serializer for Finite {
            type Ok = ();
            type Error = Flaw;
            $(type $trait = Self;

            fn $start(self, $(_: $type),*) -> Result<Self, Flaw> {
                Ok(self)
            })*

            fn serialize_f32(self, number: f32) -> Result<(), Flaw> {
                self.serialize_f64(number.into())
            }

            fn serialize_f64(self, number: f64) -> Result<(), Flaw> {
                let flaw = || Flaw::new(format_args!("JSON cannot hold the number {number}"));
                number.is_finite().then_some(()).ok_or_else(flaw)
            }

            look_inside! {
                serialize_some() serialize_newtype_struct(&str)
                serialize_newtype_variant(&str, u32, &str)
            }

            pass! {
                serialize_bool(bool) serialize_char(char) serialize_str(&str) serialize_bytes(&[u8])
                serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64)
                serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64)
                serialize_i128(i128) serialize_u128(u128) serialize_none() serialize_unit()
                serialize_unit_struct(&str) serialize_unit_variant(&str, u32, &str)
            }
        }
    };
}

compounds! {
    serialize_seq(Option<usize>) SerializeSeq: serialize_element();
    serialize_tuple(usize) SerializeTuple: serialize_element();
    serialize_tuple_struct(&str, usize) SerializeTupleStruct: serialize_field();
    serialize_tuple_variant(&str, u32, &str, usize) SerializeTupleVariant: serialize_field();
    serialize_map(Option<usize>) SerializeMap: serialize_key() serialize_value();
    serialize_struct(&str, usize) SerializeStruct: serialize_field(&str);
    serialize_struct_variant(&str, u32, &str, usize) SerializeStructVariant: serialize_field(&str);
}
