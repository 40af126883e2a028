//! An Arrow array, read a value at a time.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{
    Array, ArrayRef, GenericListViewArray, LargeStringArray, OffsetSizeTrait, StringArray,
    StringViewArray,
};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, NullBuffer, ScalarBuffer};
use arrow_schema::{DataType, TimeUnit};

use super::types::type_of;
use crate::{Flaw, Value};

/// The array's type is looked at once, and its many kinds of number are brought to a few.
pub struct Column {
    nulls: Option<NullBuffer>,
    data: Data,
}

/// A value that fits in registers, and has nothing to drop.
pub enum Plain<'a> {
    Int(i64),
    Double(f64),
    Text(&'a str),
}

enum Data {
    Int(ScalarBuffer<i64>),
    Double(ScalarBuffer<f64>),
    TextViews(StringViewArray),
    Text(StringArray),
    LargeText(LargeStringArray),
    Null,
    Bool(BooleanBuffer),
    Float(ScalarBuffer<f32>),
    Decimal(ScalarBuffer<i128>, u8),
    Time(ScalarBuffer<i64>, fn(i64) -> Value<'static>),
    Bytes(ArrayRef),
    Dictionary(Vec<usize>, Box<Column>),
    List(Vec<Range<usize>>, Box<Column>),
    Map(Vec<Range<usize>>, Box<[Column; 2]>),
    Struct(Vec<(String, Column)>),
}

impl Column {
    pub fn new(array: &ArrayRef) -> Result<Self, Flaw> {
        use DataType::*;
        type_of(array.data_type())?;
        let list = |ranges, items| Self::new(items).map(|items| Data::List(ranges, items.into()));
        let data = match array.data_type() {
            Null => Data::Null,
            Boolean => Data::Bool(array.as_boolean().values().clone()),
            Int8 => Data::Int(widened::<Int8Type, _>(array)),
            Int16 => Data::Int(widened::<Int16Type, _>(array)),
            Int32 => Data::Int(widened::<Int32Type, _>(array)),
            Int64 => Data::Int(native(array)),
            UInt8 => Data::Int(widened::<UInt8Type, _>(array)),
            UInt16 => Data::Int(widened::<UInt16Type, _>(array)),
            UInt32 => Data::Int(widened::<UInt32Type, _>(array)),
            UInt64 => Data::Decimal(widened::<UInt64Type, _>(array), 0),
            Float16 => Data::Float(widened::<Float16Type, _>(array)),
            Float32 => Data::Float(native(array)),
            Float64 => Data::Double(native(array)),
            Decimal32(_, scale) => Data::Decimal(widened::<Decimal32Type, _>(array), *scale as u8),
            Decimal64(_, scale) => Data::Decimal(widened::<Decimal64Type, _>(array), *scale as u8),
            Decimal128(_, scale) => Data::Decimal(native(array), *scale as u8),
            Utf8 => Data::Text(array.as_string().clone()),
            LargeUtf8 => Data::LargeText(array.as_string().clone()),
            Utf8View => Data::TextViews(array.as_string_view().clone()),
            Date32 => Data::Time(widened::<Date32Type, _>(array), |days| Value::Date(days as i32)),
            Date64 => Data::Time(native(array), |ms| Value::Date(ms.div_euclid(86_400_000) as i32)),
            Timestamp(unit, Some(_)) => Data::Time(micros(array, unit), Value::Timestamp),
            Timestamp(unit, None) => Data::Time(micros(array, unit), Value::WallTime),
            Duration(unit) => Data::Time(micros(array, unit), Value::Interval),
            Dictionary(..) => match array.as_any_dictionary() {
                all_null if all_null.values().is_empty() => Data::Null,
                array => {
                    Data::Dictionary(array.normalized_keys(), Self::new(array.values())?.into())
                }
            },
            List(_) => {
                let array = array.as_list::<i32>();
                list(between(array.offsets()), array.values())?
            }
            LargeList(_) => {
                let array = array.as_list::<i64>();
                list(between(array.offsets()), array.values())?
            }
            ListView(_) => {
                let array = array.as_list_view::<i32>();
                list(viewed(array), array.values())?
            }
            LargeListView(_) => {
                let array = array.as_list_view::<i64>();
                list(viewed(array), array.values())?
            }
            FixedSizeList(_, len) => {
                let ranges =
                    (0..array.len()).map(|at| at * *len as usize..(at + 1) * *len as usize);
                list(ranges.collect(), array.as_fixed_size_list().values())?
            }
            Map(..) => {
                let map = array.as_map();
                let entry = [Self::new(map.keys())?, Self::new(map.values())?];
                Data::Map(between(map.offsets()), entry.into())
            }
            Struct(fields) => Data::Struct(Result::from_iter(
                (fields.iter().zip(array.as_struct().columns()))
                    .map(|(field, part)| Self::new(part).map(|part| (field.name().clone(), part))),
            )?),
            _ => Data::Bytes(array.clone()),
        };
        Ok(Self { nulls: array.nulls().filter(|nulls| nulls.null_count() > 0).cloned(), data })
    }

    /// The value, if it is of a common kind that borrows all that it has.
    #[inline(always)]
    pub fn get_plain(&self, row: usize) -> Option<Plain<'_>> {
        match &self.data {
            _ if self.is_null(row) => None,
            Data::Int(values) => Some(Plain::Int(values[row])),
            Data::Double(values) => Some(Plain::Double(values[row])),
            Data::TextViews(values) => Some(Plain::Text(values.value(row))),
            _ => None,
        }
    }

    #[inline(always)]
    fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> Value<'_> {
        match &self.data {
            _ if self.is_null(row) => Value::Null,
            Data::Int(values) => Value::Int(values[row]),
            Data::Double(values) => Value::Double(values[row]),
            Data::TextViews(values) => Value::Text(values.value(row).into()),
            _ => self.get_rare(row),
        }
    }

    #[inline(never)]
    fn get_rare(&self, row: usize) -> Value<'_> {
        match &self.data {
            Data::Int(_) | Data::Double(_) | Data::TextViews(_) => self.get(row),
            Data::Null => Value::Null,
            Data::Text(values) => Value::Text(values.value(row).into()),
            Data::LargeText(values) => Value::Text(values.value(row).into()),
            Data::Bool(values) => Value::Bool(values.value(row)),
            Data::Float(values) => Value::Float(values[row]),
            Data::Decimal(values, scale) => Value::Decimal(values[row], *scale),
            Data::Time(values, make) => make(values[row]),
            Data::Bytes(array) => Value::Bytes(bytes_at(array, row).into()),
            Data::Dictionary(keys, values) => values.get(keys[row]),
            Data::List(ranges, items) => {
                Value::List(ranges[row].clone().map(|at| items.get(at)).collect())
            }
            Data::Map(ranges, entry) => Value::Map(
                ranges[row].clone().map(|at| (entry[0].get(at), entry[1].get(at))).collect(),
            ),
            Data::Struct(parts) => Value::Struct(
                parts.iter().map(|(name, part)| (name.into(), part.get(row))).collect(),
            ),
        }
    }
}

fn bytes_at(array: &ArrayRef, row: usize) -> &[u8] {
    match array.data_type() {
        DataType::Binary => array.as_binary::<i32>().value(row),
        DataType::LargeBinary => array.as_binary::<i64>().value(row),
        DataType::BinaryView => array.as_binary_view().value(row),
        _ => array.as_fixed_size_binary().value(row),
    }
}

fn native<T: ArrowNativeType>(array: &ArrayRef) -> ScalarBuffer<T> {
    let data = array.to_data();
    ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len())
}

fn widened<T: ArrowPrimitiveType, U: ArrowNativeType + From<T::Native>>(
    array: &ArrayRef,
) -> ScalarBuffer<U> {
    array.as_primitive::<T>().values().iter().map(|&value| U::from(value)).collect()
}

fn micros(array: &ArrayRef, unit: &TimeUnit) -> ScalarBuffer<i64> {
    let scale: fn(&i64) -> i64 = match unit {
        TimeUnit::Second => |seconds| seconds.saturating_mul(1_000_000),
        TimeUnit::Millisecond => |millis| millis.saturating_mul(1000),
        TimeUnit::Microsecond => return native(array),
        TimeUnit::Nanosecond => |nanos| nanos.div_euclid(1000),
    };
    native(array).iter().map(scale).collect()
}

fn between<O: ArrowNativeType>(offsets: &[O]) -> Vec<Range<usize>> {
    offsets.windows(2).map(|ends| ends[0].as_usize()..ends[1].as_usize()).collect()
}

fn viewed<O: OffsetSizeTrait>(array: &GenericListViewArray<O>) -> Vec<Range<usize>> {
    let views = array.offsets().iter().zip(array.sizes());
    views.map(|(start, len)| start.as_usize()..start.as_usize() + len.as_usize()).collect()
}
