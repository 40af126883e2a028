//! A user's record, taken apart into cells.

use std::fmt::{self, Display};

use serde::Serialize;
use serde::ser::{self, Impossible};

use crate::{Flaw, Value};

/// What a column is called.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Name {
    Field(&'static str),
    /// A tuple's item. Spark calls them `_1`, `_2` and so on.
    Position(usize),
}

impl Name {
    /// Of a record that is one value.
    pub const ONLY: Self = Self::Field("value");
}

impl Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Field(name) => f.write_str(name),
            Self::Position(at) => write!(f, "_{}", at + 1),
        }
    }
}

/// Takes a row's cells in turn.
pub trait Cells {
    fn cell(&mut self, name: Name, value: &Value) -> Result<(), Flaw>;
}

impl Cells for Vec<Name> {
    fn cell(&mut self, name: Name, _: &Value) -> Result<(), Flaw> {
        self.push(name);
        Ok(())
    }
}

/// The parts of a nested value.
impl Cells for Vec<(Name, Value<'static>)> {
    fn cell(&mut self, name: Name, value: &Value) -> Result<(), Flaw> {
        self.push((name, value.clone().into_owned()));
        Ok(())
    }
}

#[inline]
pub fn for_each_cell(row: &impl Serialize, cells: &mut impl Cells) -> Result<(), Flaw> {
    row.serialize(Cell { cells, name: Name::ONLY, is_row: true })
}

struct Cell<'c, C> {
    cells: &'c mut C,
    name: Name,
    /// Whether its parts are cells themselves, and need not be gathered.
    is_row: bool,
}

impl<'c, C: Cells> Cell<'c, C> {
    #[inline(always)]
    fn put(self, value: Value) -> Result<(), Flaw> {
        self.cells.cell(self.name, &value)
    }

    fn parts(self) -> Result<Parts<'c, C>, Flaw> {
        Ok(Parts { whole: self, count: 0, gathered: Vec::new() })
    }
}

macro_rules! scalars {
    ($($method:ident($($argument:tt: $type:ty),*) => $value:expr;)*) => {$(
        #[inline]
        fn $method(self, $($argument: $type),*) -> Result<(), Flaw> {
            self.put($value)
        }
    )*};
}

fn has_data<T>(name: &str, variant: &str) -> Result<T, Flaw> {
    Err(Flaw::new(format_args!("{name}::{variant} holds data, and a column takes only its name")))
}

impl<'c, C: Cells> ser::Serializer for Cell<'c, C> {
    type Ok = ();
    type Error = Flaw;
    type SerializeSeq = Parts<'c, C>;
    type SerializeTuple = Parts<'c, C>;
    type SerializeTupleStruct = Parts<'c, C>;
    type SerializeMap = Parts<'c, C>;
    type SerializeStruct = Parts<'c, C>;
    type SerializeTupleVariant = Impossible<(), Flaw>;
    type SerializeStructVariant = Impossible<(), Flaw>;

    scalars! {
        serialize_bool(value: bool) => Value::Bool(value);
        serialize_i8(value: i8) => Value::Int(value.into());
        serialize_i16(value: i16) => Value::Int(value.into());
        serialize_i32(value: i32) => Value::Int(value.into());
        serialize_i64(value: i64) => Value::Int(value);
        serialize_i128(value: i128) => Value::Decimal(value, 0);
        serialize_u8(value: u8) => Value::Int(value.into());
        serialize_u16(value: u16) => Value::Int(value.into());
        serialize_u32(value: u32) => Value::Int(value.into());
        serialize_u64(value: u64) => {
            value.try_into().map_or(Value::Decimal(value.into(), 0), Value::Int)
        };
        serialize_u128(value: u128) => Value::Decimal(value.try_into().map_err(Flaw::new)?, 0);
        serialize_f32(value: f32) => Value::Float(value);
        serialize_f64(value: f64) => Value::Double(value);
        serialize_char(value: char) => Value::Text((&*value.encode_utf8(&mut [0; 4])).into());
        serialize_str(value: &str) => Value::Text(value.into());
        serialize_bytes(value: &[u8]) => Value::Bytes(value.into());
        serialize_none() => Value::Null;
        serialize_unit() => Value::Null;
        serialize_unit_struct(_: &str) => Value::Null;
        serialize_unit_variant(_: &str, _: u32, name: &str) => Value::Text(name.into());
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<(), Flaw> {
        value.serialize(Self { is_row: false, ..self })
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: &str,
        value: &T,
    ) -> Result<(), Flaw> {
        value.serialize(self)
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Parts<'c, C>, Flaw> {
        self.parts()
    }

    fn serialize_tuple(self, _: usize) -> Result<Parts<'c, C>, Flaw> {
        self.parts()
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Result<Parts<'c, C>, Flaw> {
        self.parts()
    }

    fn serialize_struct(self, _: &str, _: usize) -> Result<Parts<'c, C>, Flaw> {
        self.parts()
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Parts<'c, C>, Flaw> {
        if self.is_row {
            return Err(Flaw::new("a map, or a struct with serde's flatten, has no fixed columns"));
        }
        self.parts()
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        name: &str,
        _: u32,
        variant: &str,
        _: &T,
    ) -> Result<(), Flaw> {
        has_data(name, variant)
    }

    fn serialize_tuple_variant(
        self,
        name: &str,
        _: u32,
        variant: &str,
        _: usize,
    ) -> Result<Impossible<(), Flaw>, Flaw> {
        has_data(name, variant)
    }

    fn serialize_struct_variant(
        self,
        name: &str,
        _: u32,
        variant: &str,
        _: usize,
    ) -> Result<Impossible<(), Flaw>, Flaw> {
        has_data(name, variant)
    }
}

struct Parts<'c, C> {
    whole: Cell<'c, C>,
    count: usize,
    gathered: Vec<(Name, Value<'static>)>,
}

impl<C: Cells> Parts<'_, C> {
    #[inline(always)]
    fn add(&mut self, name: Name, part: &(impl Serialize + ?Sized)) -> Result<(), Flaw> {
        self.count += 1;
        if self.whole.is_row {
            part.serialize(Cell { cells: &mut *self.whole.cells, name, is_row: false })
        } else {
            part.serialize(Cell { cells: &mut self.gathered, name, is_row: false })
        }
    }

    #[inline(always)]
    fn end_as(self, make: fn(Vec<(Name, Value<'static>)>) -> Value<'static>) -> Result<(), Flaw> {
        if self.whole.is_row { Ok(()) } else { self.whole.put(make(self.gathered)) }
    }
}

fn list(parts: Vec<(Name, Value<'static>)>) -> Value<'static> {
    Value::List(parts.into_iter().map(|(_, item)| item).collect())
}

fn fields(parts: Vec<(Name, Value<'static>)>) -> Value<'static> {
    Value::Struct(parts.into_iter().map(|(name, part)| (name.to_string().into(), part)).collect())
}

fn entries(parts: Vec<(Name, Value<'static>)>) -> Value<'static> {
    let mut parts = parts.into_iter().map(|(_, part)| part);
    Value::Map(std::iter::from_fn(|| parts.next().zip(parts.next())).collect())
}

macro_rules! in_turn {
    ($($trait:ident: $($method:ident)* => $make:ident;)*) => {$(
        impl<C: Cells> ser::$trait for Parts<'_, C> {
            type Ok = ();
            type Error = Flaw;

            $(#[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, part: &T) -> Result<(), Flaw> {
                self.add(Name::Position(self.count), part)
            })*

            fn end(self) -> Result<(), Flaw> {
                self.end_as($make)
            }
        }
    )*};
}

in_turn! {
    SerializeSeq: serialize_element => list;
    SerializeTuple: serialize_element => fields;
    SerializeTupleStruct: serialize_field => fields;
    SerializeMap: serialize_key serialize_value => entries;
}

impl<C: Cells> ser::SerializeStruct for Parts<'_, C> {
    type Ok = ();
    type Error = Flaw;

    #[inline]
    fn serialize_field<T: Serialize + ?Sized>(
        &mut self,
        name: &'static str,
        part: &T,
    ) -> Result<(), Flaw> {
        self.add(Name::Field(name), part)
    }

    fn skip_field(&mut self, name: &'static str) -> Result<(), Flaw> {
        self.add(Name::Field(name), &())
    }

    fn end(self) -> Result<(), Flaw> {
        self.end_as(fields)
    }
}
