//! Estimates the memory that a live value takes, by walking it as serde would.

use std::fmt;
use std::mem::needs_drop;

use serde::ser::{self, Serialize};

use super::Text;

/// A `Vec` or `String` itself.
const HANDLE: usize = 24;
/// What the allocator adds to each allocation.
const ALLOCATION: usize = 16;

/// The bytes of `value` and of all that it owns.
#[inline(always)]
pub fn total<T: Serialize>(value: &T) -> usize {
    size_of::<T>() + heap(value)
}

/// The bytes that `value` owns elsewhere. Free for types that own nothing.
#[inline(always)]
pub fn heap<T: Serialize>(value: &T) -> usize {
    if !needs_drop::<T>() {
        return 0;
    }
    let mut bytes = 0;
    // A value that cannot be serialised fails where it is encoded, with a better message.
    let _ = value.serialize(Scale { bytes: &mut bytes, slack: 1 });
    bytes.saturating_sub(size_of::<T>())
}

struct Scale<'b> {
    bytes: &'b mut usize,
    /// 2 inside a collection, which may have twice the room that it uses.
    slack: usize,
}

impl Scale<'_> {
    #[inline(always)]
    fn add(&mut self, inline: usize, heap: usize) -> fmt::Result {
        *self.bytes += inline * self.slack + heap;
        Ok(())
    }

    #[inline(always)]
    fn weigh<T: Serialize + ?Sized>(&mut self, part: &T) -> fmt::Result {
        part.serialize(Scale { bytes: self.bytes, slack: self.slack })
    }

    #[inline(always)]
    fn tagged(mut self) -> Result<Self, fmt::Error> {
        self.add(8, 0).map(|()| self)
    }

    #[inline(always)]
    fn collection(mut self) -> Result<Self, fmt::Error> {
        self.add(HANDLE, 2 * ALLOCATION).map(|()| Self { slack: 2, ..self })
    }
}

macro_rules! methods {
    ($scale:ident; $($name:ident $(<$part:ident>)? ($($argument:tt: $type:ty),*) -> $ok:ty $body:block)*) => {$(
        #[inline(always)]
        fn $name $(<$part: Serialize + ?Sized>)? (self, $($argument: $type),*) -> Result<$ok, fmt::Error> {
            #[allow(unused_mut)]
            let mut $scale = self;
            $body
        }
    )*};
}

macro_rules! scalars {
    ($($name:ident($type:ty)),*) => {
        methods!(scale; $($name(_: $type) -> () { scale.add(size_of::<$type>(), 0) })*);
    };
}

type Name = &'static str;

impl ser::Serializer for Scale<'_> {
    type Ok = ();
    type Error = fmt::Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    scalars!(serialize_i8(i8), serialize_i16(i16), serialize_i32(i32), serialize_i64(i64));
    scalars!(serialize_u8(u8), serialize_u16(u16), serialize_u32(u32), serialize_u64(u64));
    scalars!(serialize_i128(i128), serialize_u128(u128), serialize_f32(f32), serialize_f64(f64));
    scalars!(serialize_bool(bool), serialize_char(char));

    methods! { scale;
        serialize_str(text: &str) -> () { scale.add(HANDLE, ALLOCATION + text.len()) }
        serialize_bytes(bytes: &[u8]) -> () { scale.add(size_of::<Text>(), Text::heap_for(bytes.len())) }
        serialize_none() -> () { scale.add(8, 0) }
        serialize_some<T>(value: &T) -> () { scale.weigh(value) }
        serialize_unit() -> () { scale.add(0, 0) }
        serialize_unit_struct(_: Name) -> () { scale.add(0, 0) }
        serialize_unit_variant(_: Name, _: u32, _: Name) -> () { scale.add(8, 0) }
        serialize_newtype_struct<T>(_: Name, value: &T) -> () { scale.weigh(value) }
        serialize_newtype_variant<T>(_: Name, _: u32, _: Name, value: &T) -> () { scale.tagged()?.weigh(value) }
        serialize_seq(_: Option<usize>) -> Self { scale.collection() }
        serialize_map(_: Option<usize>) -> Self { scale.collection() }
        serialize_tuple(_: usize) -> Self { Ok(scale) }
        serialize_tuple_struct(_: Name, _: usize) -> Self { Ok(scale) }
        serialize_struct(_: Name, _: usize) -> Self { Ok(scale) }
        serialize_tuple_variant(_: Name, _: u32, _: Name, _: usize) -> Self { scale.tagged() }
        serialize_struct_variant(_: Name, _: u32, _: Name, _: usize) -> Self { scale.tagged() }
    }

    #[inline(always)]
    fn is_human_readable(&self) -> bool {
        false
    }
}

macro_rules! compounds {
    ($($compound:ident: $($method:ident($($name:ty)?)),+;)*) => {$(
        impl ser::$compound for Scale<'_> {
            type Ok = ();
            type Error = fmt::Error;

            $(#[inline(always)]
            fn $method<T: Serialize + ?Sized>(&mut self, $(_: $name,)? part: &T) -> fmt::Result {
                self.weigh(part)
            })+

            #[inline(always)]
            fn end(self) -> fmt::Result {
                Ok(())
            }
        }
    )*};
}

compounds! {
    SerializeSeq: serialize_element();
    SerializeTuple: serialize_element();
    SerializeTupleStruct: serialize_field();
    SerializeTupleVariant: serialize_field();
    SerializeMap: serialize_key(), serialize_value();
    SerializeStruct: serialize_field(Name);
    SerializeStructVariant: serialize_field(Name);
}
