//! Values into Arrow arrays.

use arrow_array::{RecordBatch, RecordBatchOptions, make_array};
use arrow_buffer::{BooleanBufferBuilder, Buffer, MutableBuffer, NullBufferBuilder};
use arrow_data::ArrayData;
use arrow_schema::{DataType, SchemaRef};

use super::types::{schema_of, type_of};
use crate::typed::{Cells, Name};
use crate::{Field, Flaw, Value};

/// A batch ends at either of these.
const MOST_ROWS: usize = 8192;
const MOST_BYTES: usize = 4 << 20;

/// Gathers rows into batches.
pub struct Batcher {
    schema: SchemaRef,
    columns: Vec<Builder>,
    next_column: usize,
    rows: usize,
    bytes: usize,
}

impl Batcher {
    pub fn new(fields: &[Field]) -> Self {
        let schema = schema_of(fields);
        let columns = schema.fields().iter().map(|field| Builder::new(field.data_type())).collect();
        Self { schema, columns, next_column: 0, rows: 0, bytes: 0 }
    }

    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// Adds the next cell of a row.
    #[inline]
    pub fn push(&mut self, value: &Value) -> Result<(), Flaw> {
        let at = self.next_column;
        let column = self.columns.get_mut(at).ok_or_else(uneven)?;
        column
            .push(value, &mut self.bytes)
            .map_err(|f| f.in_column(self.schema.field(at).name()))?;
        self.next_column += 1;
        Ok(())
    }

    /// Ends a row, and gives the batch if that is full.
    #[inline]
    pub fn end_row(&mut self) -> Result<Option<RecordBatch>, Flaw> {
        if std::mem::take(&mut self.next_column) != self.columns.len() {
            return Err(uneven());
        }
        self.rows += 1;
        if self.rows < MOST_ROWS && self.bytes < MOST_BYTES { Ok(None) } else { self.take() }
    }

    /// The rows that are in no batch yet, if there are any.
    pub fn take(&mut self) -> Result<Option<RecordBatch>, Flaw> {
        if self.rows == 0 {
            return Ok(None);
        }
        let options = RecordBatchOptions::new().with_row_count(Some(self.rows));
        (self.rows, self.bytes) = (0, 0);
        let arrays = self.columns.iter_mut().map(|column| column.finish().map(make_array));
        let arrays = arrays.collect::<Result<_, _>>()?;
        RecordBatch::try_new_with_options(self.schema(), arrays, &options)
            .map(Some)
            .map_err(Flaw::new)
    }
}

impl Cells for Batcher {
    #[inline]
    fn cell(&mut self, name: Name, value: &Value) -> Result<(), Flaw> {
        match (name, self.schema.fields().get(self.next_column)) {
            (Name::Field(name), Some(field)) if name != field.name() => Err(uneven()),
            _ => self.push(value),
        }
    }
}

#[cold]
fn uneven() -> Flaw {
    Flaw::new("its type serialises other fields than it deserialises, as with serde's alias")
}

struct Builder {
    data_type: DataType,
    nulls: NullBufferBuilder,
    bits: BooleanBufferBuilder,
    bytes: MutableBuffer,
    /// Where each text, list or map ends, after a zero.
    offsets: Vec<i32>,
    parts: Vec<Builder>,
}

impl Builder {
    fn new(data_type: &DataType) -> Self {
        let parts = match data_type {
            DataType::List(part) | DataType::Map(part, _) => vec![Self::new(part.data_type())],
            DataType::Struct(parts) => parts.iter().map(|p| Self::new(p.data_type())).collect(),
            _ => Vec::new(),
        };
        Self {
            data_type: data_type.clone(),
            nulls: NullBufferBuilder::new(0),
            bits: BooleanBufferBuilder::new(0),
            bytes: MutableBuffer::new(0),
            offsets: vec![0],
            parts,
        }
    }

    /// Adds `value`, and about its bytes to `size`.
    fn push(&mut self, value: &Value, size: &mut usize) -> Result<(), Flaw> {
        use DataType::*;
        let bytes = &mut self.bytes;
        *size += 8;
        let has_fitted = match (&self.data_type, value) {
            (Int8, &Value::Int(int)) => i8::try_from(int).map(|int| bytes.push(int)).is_ok(),
            (Int16, &Value::Int(int)) => i16::try_from(int).map(|int| bytes.push(int)).is_ok(),
            (Int32, &Value::Int(int)) => i32::try_from(int).map(|int| bytes.push(int)).is_ok(),
            (UInt64, &Value::Int(int)) => u64::try_from(int).map(|int| bytes.push(int)).is_ok(),
            (UInt64, &Value::Decimal(int, 0)) => u64::try_from(int).map(|i| bytes.push(i)).is_ok(),
            (Decimal128(digits, scale), &Value::Decimal(units, own)) => {
                bytes.push(units);
                own as i8 == *scale && units.unsigned_abs() < 10u128.pow((*digits).into())
            }
            _ => {
                self.push_other(value, size)?;
                true
            }
        };
        if !has_fitted {
            return Err(self.misfit(value));
        }
        if let Utf8 | Binary | List(_) | Map(..) = self.data_type {
            let end = self.parts.first().map_or(self.bytes.len(), |items| items.nulls.len());
            self.offsets.push(end.try_into().map_err(|_| Flaw::new("a value is over 2 GiB"))?);
        }
        self.nulls.append(!matches!(value, Value::Null));
        Ok(())
    }

    /// Adds the data of a value whose type has no range to check.
    #[inline(always)]
    fn push_other(&mut self, value: &Value, size: &mut usize) -> Result<(), Flaw> {
        use DataType::*;
        let Self { bytes, parts, .. } = self;
        match (&self.data_type, value) {
            (Int64, &Value::Int(int))
            | (Timestamp(..), &Value::Timestamp(int) | &Value::WallTime(int))
            | (Duration(_), &Value::Interval(int)) => bytes.push(int),
            (Float32, &Value::Float(number)) => bytes.push(number),
            (Float64, &Value::Double(number)) => bytes.push(number),
            (Date32, &Value::Date(days)) => bytes.push(days),
            (Boolean, _) if matches!(value, Value::Bool(_) | Value::Null) => {
                self.bits.append(*value == Value::Bool(true));
            }
            (Utf8, Value::Text(text)) => {
                bytes.extend_from_slice(text.as_bytes());
                *size += text.len();
            }
            (Binary, Value::Bytes(data)) => {
                bytes.extend_from_slice(data);
                *size += data.len();
            }
            (List(_), Value::List(items)) => {
                items.iter().try_for_each(|item| parts[0].push(item, size))?;
            }
            (Map(..), Value::Map(entries)) => {
                for (key, value) in entries {
                    parts[0].nulls.append(true);
                    parts[0].parts[0].push(key, size)?;
                    parts[0].parts[1].push(value, size)?;
                }
            }
            (Struct(fields), Value::Struct(values)) => {
                if !fields.iter().map(|field| field.name()).eq(values.iter().map(|(name, _)| name))
                {
                    return Err(uneven());
                }
                parts.iter_mut().zip(values).try_for_each(|(part, (_, v))| part.push(v, size))?;
            }
            (Struct(_), Value::Null) => parts.iter_mut().try_for_each(|p| p.push(value, size))?,
            (other, Value::Null) => bytes.extend_zeros(other.primitive_width().unwrap_or(0)),
            _ => return Err(self.misfit(value)),
        }
        Ok(())
    }

    #[cold]
    fn misfit(&self, value: &Value) -> Flaw {
        match (type_of(&self.data_type), value) {
            (Ok(_), Value::Bytes(bytes)) => Flaw::not_a(bytes, "UTF-8"),
            (Ok(kind), _) => Flaw::new(format_args!("{:.80} is no {kind}", format!("{value:?}"))),
            (Err(flaw), _) => flaw,
        }
    }

    fn finish(&mut self) -> Result<ArrayData, Flaw> {
        let data = ArrayData::builder(self.data_type.clone()).len(self.nulls.len());
        let nulls = self.nulls.finish().filter(|_| !self.data_type.is_null());
        let offsets = Buffer::from_vec(std::mem::replace(&mut self.offsets, vec![0]));
        let bytes = std::mem::replace(&mut self.bytes, MutableBuffer::new(0)).into();
        let buffers = match self.data_type {
            DataType::Null | DataType::Struct(_) => vec![],
            DataType::Boolean => vec![self.bits.finish().into_inner()],
            DataType::Utf8 | DataType::Binary => vec![offsets, bytes],
            DataType::List(_) | DataType::Map(..) => vec![offsets],
            _ => vec![bytes],
        };
        let parts = self.parts.iter_mut().map(Self::finish).collect::<Result<_, _>>()?;
        data.nulls(nulls).buffers(buffers).child_data(parts).build().map_err(Flaw::new)
    }
}
