//! A row of cells, as serde asks for it.

use serde::de::value::StrDeserializer;
use serde::de::{DeserializeOwned, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::{Deserializer, forward_to_deserialize_any};

use super::trace::{Shape, shape_of};
use crate::Flaw;

/// Which columns of a file make a row, and in which order. It is worked out once for each file, so
/// that no name is compared for each row.
pub struct Layout {
    /// Their positions in the file.
    pub picks: Vec<usize>,
    names: Vec<String>,
    has_names: bool,
    /// Whether they are a struct's fields, one for one.
    in_order: bool,
    /// All the file's columns, for messages.
    all: String,
}

impl Layout {
    pub fn unnamed(width: usize) -> Self {
        let (picks, names) = (0..width).map(|at| (at, (at + 1).to_string())).unzip();
        Self { picks, names, has_names: false, in_order: true, all: String::new() }
    }

    /// Takes the `chosen` columns or else all of them, and of those only what a struct names.
    pub fn named<T: DeserializeOwned>(
        all: &[String],
        chosen: Option<&[String]>,
    ) -> Result<Self, Flaw> {
        let listed = format!("the columns are {all:?}");
        let find = |name: &String| {
            let found = all.iter().position(|column| column == name);
            found.ok_or_else(|| Flaw::new(format_args!("there is no column {name:?}; {listed}")))
        };
        let mut picks = match chosen {
            Some(chosen) => chosen.iter().map(find).collect::<Result<_, _>>()?,
            None => Vec::from_iter(0..all.len()),
        };
        let (mut in_order, mut all) = (true, all.to_vec());
        if let Shape::Struct(fields) = shape_of::<T>(&[]) {
            respell(&mut all, fields);
            let place = |&pick: &usize| fields.iter().position(|field| *field == all[pick]);
            picks.retain(|pick| place(pick).is_some());
            picks.sort_by_key(place);
            in_order = picks.iter().map(|&pick| &all[pick]).eq(fields);
            if picks.is_empty() && !fields.is_empty() {
                return Err(Flaw::new(format_args!("it has none of {fields:?}; {listed}")));
            }
        }
        let names = picks.iter().map(|&pick| all[pick].clone()).collect();
        Ok(Self { picks, names, has_names: true, in_order, all: listed })
    }

    pub fn is_one_column<T: DeserializeOwned>() -> bool {
        matches!(shape_of::<T>(&[]), Shape::Scalar(_) | Shape::Tuple(1) | Shape::Struct([_]))
    }

    /// The row whose cell for each of [`picks`](Self::picks) is given by `cell`.
    #[inline(always)]
    pub fn read<'de, T: DeserializeOwned, C: Deserializer<'de, Error = Flaw>>(
        &self,
        cell: impl Fn(usize) -> C,
    ) -> Result<T, Flaw> {
        T::deserialize(&mut Row { layout: self, cell, next: 0 })
    }

    #[cold]
    fn too_wide(&self, used: usize) -> Flaw {
        let width = self.picks.len();
        Flaw::new(format_args!("it has {width} columns, and the record's type takes {used}"))
    }
}

/// Gives a field that has no column the one whose name differs only in case or outer spaces. An
/// `Option` would otherwise be `None` in every row, without a word.
fn respell(columns: &mut [String], fields: &[&str]) {
    for &field in fields {
        let is_like = |column: &&mut String| {
            !fields.contains(&column.as_str()) && column.trim().eq_ignore_ascii_case(field)
        };
        if !columns.iter().any(|column| column == field)
            && let Some(column) = columns.iter_mut().find(is_like)
        {
            *column = field.into();
        }
    }
}

struct Row<'l, F> {
    layout: &'l Layout,
    cell: F,
    next: usize,
}

impl<C, F: Fn(usize) -> C> Row<'_, F> {
    #[inline(always)]
    fn with_next<R>(&mut self, read: impl FnOnce(C) -> Result<R, Flaw>) -> Result<R, Flaw> {
        self.next += 1;
        read((self.cell)(self.next - 1)).map_err(|f| f.in_column(&self.layout.names[self.next - 1]))
    }

    fn with_only<R>(&mut self, read: impl FnOnce(C) -> Result<R, Flaw>) -> Result<R, Flaw> {
        if self.layout.picks.len() == 1 {
            self.with_next(read)
        } else {
            Err(self.layout.too_wide(1))
        }
    }
}

macro_rules! from_the_only_cell {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Flaw> {
            self.with_only(|cell| cell.$method(visitor))
        }
    )*};
}

impl<'de, C: Deserializer<'de, Error = Flaw>, F: Fn(usize) -> C> Deserializer<'de>
    for &mut Row<'_, F>
{
    type Error = Flaw;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Flaw> {
        if self.layout.has_names { visitor.visit_map(self) } else { self.deserialize_seq(visitor) }
    }

    #[inline(always)]
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Flaw> {
        let row = visitor.visit_seq(&mut *self)?;
        if self.next < self.layout.picks.len() {
            Err(self.layout.too_wide(self.next))
        } else {
            Ok(row)
        }
    }

    #[inline(always)]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Flaw> {
        if self.layout.in_order {
            return self.deserialize_seq(visitor);
        }
        // Some field has a default or an alias, or is missing. Serde knows which.
        let all = &self.layout.all;
        visitor.visit_map(self).map_err(|flaw| Flaw::new(format_args!("{flaw}; {all}")))
    }

    #[inline(always)]
    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Flaw> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: usize,
        visitor: V,
    ) -> Result<V::Value, Flaw> {
        self.deserialize_seq(visitor)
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
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Flaw> {
        self.with_only(|cell| cell.deserialize_enum(name, variants, visitor))
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Flaw> {
        visitor.visit_unit()
    }

    from_the_only_cell! {
        deserialize_bool deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64
        deserialize_i128 deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64
        deserialize_u128 deserialize_f32 deserialize_f64 deserialize_char deserialize_str
        deserialize_string deserialize_bytes deserialize_byte_buf deserialize_option
    }

    forward_to_deserialize_any! { unit unit_struct map identifier }
}

impl<'de, C: Deserializer<'de, Error = Flaw>, F: Fn(usize) -> C> SeqAccess<'de> for Row<'_, F> {
    type Error = Flaw;

    #[inline(always)]
    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Flaw> {
        if self.next == self.layout.picks.len() {
            return Ok(None);
        }
        self.with_next(|cell| seed.deserialize(cell)).map(Some)
    }
}

impl<'de, C: Deserializer<'de, Error = Flaw>, F: Fn(usize) -> C> MapAccess<'de> for Row<'_, F> {
    type Error = Flaw;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Flaw> {
        let name = self.layout.names.get(self.next);
        name.map(|name| seed.deserialize(StrDeserializer::new(name))).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Flaw> {
        self.with_next(|cell| seed.deserialize(cell))
    }
}
