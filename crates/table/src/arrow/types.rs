//! Arrow's types and ours.

use std::sync::Arc;

use arrow_schema::{DataType, Fields, Schema, SchemaRef, TimeUnit::Microsecond};

use crate::{Field, Flaw, Type};

pub fn schema_of(fields: &[Field]) -> SchemaRef {
    Arc::new(Schema::new(to_fields(fields)))
}

fn to_fields(fields: &[Field]) -> Fields {
    fields.iter().map(|field| to_field(&field.name, &field.kind)).collect()
}

fn to_field(name: &str, kind: &Type) -> arrow_schema::Field {
    let data_type = match kind {
        Type::Null => DataType::Null,
        Type::Bool => DataType::Boolean,
        Type::Int(8) => DataType::Int8,
        Type::Int(16) => DataType::Int16,
        Type::Int(32) => DataType::Int32,
        Type::Int(_) => DataType::Int64,
        Type::Unsigned => DataType::UInt64,
        Type::Float => DataType::Float32,
        Type::Double => DataType::Float64,
        Type::Decimal(digits, scale) => DataType::Decimal128(*digits, *scale as i8),
        Type::Text => DataType::Utf8,
        Type::Bytes => DataType::Binary,
        Type::Date => DataType::Date32,
        Type::Timestamp => DataType::Timestamp(Microsecond, Some("UTC".into())),
        Type::WallTime => DataType::Timestamp(Microsecond, None),
        Type::Interval => DataType::Duration(Microsecond),
        Type::List(item) => DataType::List(to_field("element", item).into()),
        Type::Map(entry) => {
            let key = to_field("key", &entry[0]).with_nullable(false);
            let entries = [key, to_field("value", &entry[1])].to_vec();
            DataType::Map(
                arrow_schema::Field::new_struct("key_value", entries, false).into(),
                false,
            )
        }
        Type::Struct(fields) => DataType::Struct(to_fields(fields)),
    };
    arrow_schema::Field::new(name, data_type, true)
}

pub fn fields_of(fields: &Fields) -> Result<Vec<Field>, Flaw> {
    let convert = |field: &arrow_schema::FieldRef| match type_of(field.data_type()) {
        Ok(kind) => Ok(Field::new(field.name(), kind)),
        Err(flaw) => Err(flaw.in_column(field.name())),
    };
    fields.iter().map(convert).collect()
}

pub fn type_of(data_type: &DataType) -> Result<Type, Flaw> {
    use DataType::*;
    Ok(match data_type {
        Null => Type::Null,
        Boolean => Type::Bool,
        Int8 => Type::Int(8),
        Int16 | UInt8 => Type::Int(16),
        Int32 | UInt16 => Type::Int(32),
        Int64 | UInt32 => Type::Int(64),
        UInt64 => Type::Unsigned,
        Float16 | Float32 => Type::Float,
        Float64 => Type::Double,
        Decimal32(digits, scale) | Decimal64(digits, scale) | Decimal128(digits, scale)
            if *scale >= 0 =>
        {
            Type::Decimal(*digits, *scale as u8)
        }
        Utf8 | LargeUtf8 | Utf8View => Type::Text,
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => Type::Bytes,
        Date32 | Date64 => Type::Date,
        Timestamp(_, Some(_)) => Type::Timestamp,
        Timestamp(_, None) => Type::WallTime,
        Duration(_) => Type::Interval,
        Dictionary(_, values) => type_of(values)?,
        List(item)
        | LargeList(item)
        | FixedSizeList(item, _)
        | ListView(item)
        | LargeListView(item) => Type::List(type_of(item.data_type())?.into()),
        Struct(fields) => Type::Struct(fields_of(fields)?),
        Map(entries, _) => match type_of(entries.data_type())? {
            Type::Struct(entry) if entry.len() == 2 => {
                Type::Map([0, 1].map(|at| entry[at].kind.clone()).into())
            }
            _ => return Err(Flaw::new("a map does not hold keys and values")),
        },
        other => return Err(Flaw::new(format_args!("the type {other} is not supported"))),
    })
}
