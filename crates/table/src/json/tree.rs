//! JSON whose shape is known only at run time.
//!
//! It is opened one layer at a time, and what lies below stays text. So a number keeps all its
//! digits until its column's type is known, and a column that nobody wants is only skipped.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::flaw;
use crate::schema::{MAX_DEPTH, find_from, widen_fields};
use crate::text::spelling::{Spelling, guess_integer};
use crate::{Field, Flaw, Type, Value};

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// An object's keys and values, in their order.
pub struct Entries<'a>(pub Vec<(Cow<'a, str>, &'a str)>);

impl<'de> Deserialize<'de> for Entries<'de> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(Self(Vec::with_capacity(16)))
    }
}

impl<'de> Visitor<'de> for Entries<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((Text(key), value)) = map.next_entry::<_, &RawValue>()? {
            self.0.push((key, value.get()));
        }
        Ok(self)
    }
}

impl<'a> Entries<'a> {
    pub fn of(json: &'a str) -> Result<Self, Flaw> {
        serde_json::from_str(json).map_err(|error| flaw(error, json))
    }

    /// The values that `fields` name, each after its position there.
    pub fn matching(self, fields: &[Field]) -> impl Iterator<Item = (usize, &'a str)> {
        let mut next = 0;
        self.0.into_iter().filter_map(move |(key, json)| {
            next = find_from(fields, next, &key)? + 1;
            Some((next - 1, json))
        })
    }
}

fn items(json: &str) -> Result<impl Iterator<Item = &str>, Flaw> {
    Ok(serde_json::from_str::<Vec<&RawValue>>(json)
        .map_err(|error| flaw(error, json))?
        .into_iter()
        .map(RawValue::get))
}

fn text(json: &str) -> Result<Cow<'_, str>, Flaw> {
    Ok(serde_json::from_str::<Text>(json).map_err(|error| flaw(error, json))?.0)
}

/// The value of type `kind` that the well-formed `json` holds. Any JSON can be read as text.
pub fn value<'a>(json: &'a str, kind: &'a Type, spelling: &Spelling) -> Result<Value<'a>, Flaw> {
    let is_spelled = matches!(kind, Type::Bytes | Type::Date | Type::Timestamp | Type::WallTime);
    Ok(match (json.as_bytes()[0], kind) {
        (b'n', _) => Value::Null,
        (b'"', Type::Text) => Value::Text(text(json)?),
        (_, Type::Text) => Value::Text(json.into()),
        (b'[', Type::List(item)) => {
            Value::List(Result::from_iter(items(json)?.map(|json| value(json, item, spelling)))?)
        }
        (b'{', Type::Map(entry)) => {
            let entries = Entries::of(json)?.0.into_iter().map(|(key, json)| {
                let key = spelling.parse(key.as_bytes(), &entry[0])?.into_owned();
                Ok((key, value(json, &entry[1], spelling)?))
            });
            Value::Map(entries.collect::<Result<_, Flaw>>()?)
        }
        (b'{', Type::Struct(fields)) => {
            let mut values =
                Vec::from_iter(fields.iter().map(|f| ((&*f.name).into(), Value::Null)));
            for (at, json) in Entries::of(json)?.matching(fields) {
                values[at].1 = value(json, &fields[at].kind, spelling)?;
            }
            Value::Struct(values)
        }
        (b'"', _) if !matches!(kind, Type::Bool | Type::Int(_)) => {
            spelling.parse(text(json)?.as_bytes(), kind)?.into_owned()
        }
        (b'-' | b'0'..=b'9', Type::Timestamp) => {
            let micros = json.parse().ok().and_then(|seconds: i64| seconds.checked_mul(1_000_000));
            Value::Timestamp(micros.ok_or_else(|| Flaw::not_a(json, kind))?)
        }
        _ if is_spelled => return Err(Flaw::not_a(json, kind)),
        _ => spelling.parse(json.as_bytes(), kind)?,
    })
}

/// The type that Spark would guess for an object. With `as_text`, whatever is not nested is text.
pub fn guess_object(json: &str, as_text: bool, depth: usize) -> Result<Type, Flaw> {
    let fields = Entries::of(json)?.0.into_iter();
    let fields = fields.map(|(key, json)| Ok(Field::new(key, guess(json, as_text, depth + 1)?)));
    fields.collect::<Result<_, _>>().map(Type::Struct)
}

fn guess(json: &str, as_text: bool, depth: usize) -> Result<Type, Flaw> {
    if depth > MAX_DEPTH {
        return Err(Flaw::new(format_args!("it is nested more than {MAX_DEPTH} deep")));
    }
    Ok(match json.as_bytes()[0] {
        b'n' => Type::Null,
        b'{' => guess_object(json, as_text, depth)?,
        b'[' => {
            let mut item = Type::Null;
            for json in items(json)? {
                item.widen(guess(json, as_text, depth + 1)?);
            }
            Type::List(item.into())
        }
        b'"' => Type::Text,
        _ if as_text => Type::Text,
        b't' | b'f' => Type::Bool,
        _ => match guess_integer(json.as_bytes()) {
            Some(Type::Int(_)) => Type::Int(64),
            other => other.unwrap_or(Type::Double),
        },
    })
}

/// A guessed type as Spark reports it: fields by name, text where there were only nulls, and
/// nothing for an object that never had a key.
pub fn settle(kind: Type) -> Option<Type> {
    Some(match kind {
        Type::Null => Type::Text,
        Type::List(item) => Type::List(settle(*item)?.into()),
        Type::Struct(found) => {
            // An object may have a key twice.
            let mut fields = Vec::new();
            widen_fields(&mut fields, found);
            fields.sort_by(|a, b| a.name.cmp(&b.name));
            let settled = |field: Field| Some(Field::new(field.name, settle(field.kind)?));
            let fields = Vec::from_iter(fields.into_iter().filter_map(settled));
            (!fields.is_empty()).then_some(Type::Struct(fields))?
        }
        other => other,
    })
}
