//! Schemas, to and from the JSON of Spark's `StructType`.

use firesteel_table::{Field, Type};
use pyo3::prelude::*;
use serde_json::{Value as Json, json};

use super::{from_json, refusal};

pub fn parse(schema: &str) -> PyResult<Vec<Field>> {
    fields_of(&from_json(schema)?)
}

fn fields_of(schema: &Json) -> PyResult<Vec<Field>> {
    let field = |json: &Json| {
        Ok(Field::new(json["name"].as_str().unwrap_or_default(), type_of(&json["type"])?))
    };
    schema["fields"].as_array().into_iter().flatten().map(field).collect()
}

fn type_of(json: &Json) -> PyResult<Type> {
    use Type::*;
    let plain = [Null, Bool, Float, Double, Text, Bytes, Date, Timestamp, WallTime, Interval];
    let unknown = || refusal(format_args!("tables do not hold the type {json}"));
    Ok(match json.as_str().or(json["type"].as_str()).ok_or_else(unknown)? {
        "array" => List(type_of(&json["elementType"])?.into()),
        "map" => Map([type_of(&json["keyType"])?, type_of(&json["valueType"])?].into()),
        "struct" => Struct(fields_of(json)?),
        name => (plain.into_iter().chain([8, 16, 32, 64].map(Int)))
            .find(|kind| kind.to_string() == name)
            .or_else(|| decimal(name))
            .ok_or_else(unknown)?,
    })
}

fn decimal(name: &str) -> Option<Type> {
    let (digits, scale) = name.strip_prefix("decimal(")?.strip_suffix(')')?.split_once(',')?;
    let (digits, scale) = (digits.parse().ok()?, scale.parse().ok()?);
    ((1..=38).contains(&digits) && scale <= digits).then_some(Type::Decimal(digits, scale))
}

pub fn describe(fields: &[Field]) -> String {
    struct_json(fields).to_string()
}

fn struct_json(fields: &[Field]) -> Json {
    let field = |Field { name, kind }: &Field| json!({"name": name, "type": type_json(kind), "nullable": true, "metadata": {}});
    json!({"type": "struct", "fields": Json::from_iter(fields.iter().map(field))})
}

fn type_json(kind: &Type) -> Json {
    match kind {
        Type::List(item) => {
            json!({"type": "array", "elementType": type_json(item), "containsNull": true})
        }
        Type::Map(entry) => {
            let [key, value] = entry.each_ref().map(type_json);
            json!({"type": "map", "keyType": key, "valueType": value, "valueContainsNull": true})
        }
        Type::Struct(fields) => struct_json(fields),
        plain => plain.to_string().into(),
    }
}
