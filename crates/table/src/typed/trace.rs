//! What a type looks like, found by letting it deserialise and noting what it asks for.
//!
//! Each run follows one path into the type, and stops with an "error" at its end. So types that
//! check their values, such as dates, need not be given a valid one.

use std::cell::Cell;

use serde::de::value::{StrDeserializer, U32Deserializer};
use serde::de::{DeserializeOwned, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use crate::{Flaw, Type};

/// The outermost layer of a type.
#[cfg_attr(not(feature = "parquet"), expect(dead_code, reason = "only Parquet has column types"))]
pub enum Shape {
    Scalar(Type),
    Option,
    List,
    Map,
    Tuple(usize),
    Struct(&'static [&'static str]),
    Unknown,
}

/// The shape of the part of `T` that `path` leads to. Each step is a position within a layer.
pub fn shape_of<T: DeserializeOwned>(path: &[usize]) -> Shape {
    let found = Cell::new(Shape::Unknown);
    let _ = T::deserialize(Probe { path: Some(path), found: &found });
    found.into_inner()
}

/// The columns that rows of type `T` have.
#[cfg(feature = "parquet")]
pub fn columns_of<T: DeserializeOwned>() -> Result<Vec<crate::Field>, Flaw> {
    use super::Name;
    use crate::Field;

    fn type_at(shape_of: fn(&[usize]) -> Shape, path: &[usize]) -> Result<Type, Flaw> {
        if path.len() > crate::schema::MAX_DEPTH {
            return Err(Flaw::new("it contains itself"));
        }
        let part = |at| type_at(shape_of, &[path, &[at]].concat());
        let field = |at, name: String| match part(at) {
            Ok(kind) => Ok(Field::new(name, kind)),
            Err(flaw) => Err(if path.is_empty() { flaw.in_column(&name) } else { flaw }),
        };
        Ok(match shape_of(path) {
            Shape::Scalar(kind) => kind,
            Shape::Option => part(0)?,
            Shape::List => Type::List(part(0)?.into()),
            Shape::Map => Type::Map([part(0)?, part(1)?].into()),
            Shape::Tuple(len) => Type::Struct(Result::from_iter(
                (0..len).map(|at| field(at, Name::Position(at).to_string())),
            )?),
            Shape::Struct(names) => Type::Struct(Result::from_iter(
                names.iter().enumerate().map(|(at, &name)| field(at, name.into())),
            )?),
            Shape::Unknown => return Err(Flaw::new("its type does not say what it holds")),
        })
    }

    match (shape_of::<T>(&[]), type_at(shape_of::<T>, &[])?) {
        (Shape::Struct(_) | Shape::Tuple(_), Type::Struct(fields)) => Ok(fields),
        (Shape::List | Shape::Map, _) => Err(Flaw::new("a list or a map has no fixed columns")),
        (_, kind) => Ok(vec![Field::new(Name::ONLY.to_string(), kind)]),
    }
}

#[derive(Clone, Copy)]
struct Probe<'a> {
    /// `None` beside the path, where some value is needed only to get past it.
    path: Option<&'a [usize]>,
    found: &'a Cell<Shape>,
}

impl<'a> Probe<'a> {
    /// Stops the run if the path ends here, and otherwise gives the parts of this layer.
    fn enter(self, shape: Shape, len: usize) -> Result<Inside<'a>, Flaw> {
        if let Some([]) = self.path {
            self.found.set(shape);
            return Err(Flaw::new("found"));
        }
        Ok(Inside { outer: self, names: &[], next: 0, len })
    }
}

struct Inside<'a> {
    outer: Probe<'a>,
    names: &'a [&'a str],
    next: usize,
    len: usize,
}

impl<'a> Inside<'a> {
    fn take(&mut self) -> Probe<'a> {
        let path = self.outer.path.and_then(|path| path.strip_prefix(&[self.next]));
        self.next += 1;
        Probe { path, ..self.outer }
    }
}

impl<'de> SeqAccess<'de> for Inside<'_> {
    type Error = Flaw;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Flaw> {
        (self.next < self.len).then(|| seed.deserialize(self.take())).transpose()
    }
}

impl<'de> MapAccess<'de> for Inside<'_> {
    type Error = Flaw;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Flaw> {
        match self.names.get(self.next) {
            Some(name) => seed.deserialize(StrDeserializer::new(name)).map(Some),
            None => self.next_element_seed(seed),
        }
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Flaw> {
        seed.deserialize(self.take())
    }
}

macro_rules! scalars {
    ($($($method:ident($($unused:ty),*))+ => $kind:expr, $visit:ident $value:tt;)*) => {$($(
        fn $method<V: Visitor<'de>>(self, $(_: $unused,)* visitor: V) -> Result<V::Value, Flaw> {
            self.enter(Shape::Scalar($kind), 0)?;
            visitor.$visit $value
        }
    )+)*};
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Flaw;

    scalars! {
        deserialize_bool() => Type::Bool, visit_bool(false);
        deserialize_i8() => Type::Int(8), visit_u8(1);
        deserialize_i16() deserialize_u8() => Type::Int(16), visit_u8(1);
        deserialize_i32() deserialize_u16() => Type::Int(32), visit_u8(1);
        deserialize_i64() deserialize_u32() => Type::Int(64), visit_u8(1);
        deserialize_u64() => Type::Unsigned, visit_u8(1);
        deserialize_i128() deserialize_u128() => Type::Decimal(38, 0), visit_u8(1);
        deserialize_f32() => Type::Float, visit_f32(0.0);
        deserialize_f64() => Type::Double, visit_f64(0.0);
        deserialize_char() deserialize_str() deserialize_string() => Type::Text, visit_str("0");
        // `Text` asks for bytes, and `serde_bytes` for a buffer of them.
        deserialize_bytes() deserialize_identifier() => Type::Text, visit_bytes(b"0");
        deserialize_byte_buf() => Type::Bytes, visit_bytes(b"0");
        deserialize_unit() deserialize_unit_struct(&str) => Type::Null, visit_unit();
        deserialize_enum(&str, &[&str]) => Type::Text, visit_enum(U32Deserializer::new(0));
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Flaw> {
        self.enter(Shape::Unknown, 0)?;
        visitor.visit_unit()
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Flaw> {
        self.deserialize_any(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Flaw> {
        let inner = self.enter(Shape::Option, 1)?.take();
        if self.path.is_some() { visitor.visit_some(inner) } else { visitor.visit_none() }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Flaw> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Flaw> {
        visitor.visit_seq(self.enter(Shape::List, self.path.is_some().into())?)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Flaw> {
        visitor.visit_map(self.enter(Shape::Map, self.path.is_some().into())?)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Flaw> {
        visitor.visit_seq(self.enter(Shape::Tuple(len), len)?)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        len: usize,
        visitor: V,
    ) -> Result<V::Value, Flaw> {
        self.deserialize_tuple(len, visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Flaw> {
        let inside = self.enter(Shape::Struct(names), names.len())?;
        match self.path {
            Some(&[next, ..]) => visitor.visit_map(Inside { names, next, ..inside }),
            _ => visitor.visit_seq(inside),
        }
    }
}
