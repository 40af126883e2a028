//! Parquet as a frame's rows. Columns are found by name, and may be narrower than the table's.

use firesteel_base::{Error, Result};
use firesteel_storage::Split;

use super::Put;
use crate::parquet::{File, Reader};
use crate::schema::find_name;
use crate::{Field, Type, Value};

pub struct ParquetRows {
    reader: Reader,
    /// For each column that is read, its place in the table, and its type there if that differs.
    found: Vec<(usize, Option<Type>)>,
    missing: Vec<usize>,
}

impl ParquetRows {
    pub fn open(
        split: &Split,
        fields: &[Field],
        wanted: &[bool],
        check_names: bool,
    ) -> Result<Self> {
        let file = File::open(&split.file)?;
        let names = file.names();
        let is_new = |name: &&String| find_field(fields, name).is_none();
        if check_names && let Some(name) = names.iter().find(is_new) {
            let why = format_args!("its column {name:?} is not in the first file; set mergeSchema");
            return Err(Error::input(&split.file.name, why));
        }
        let (mut picks, mut found, mut missing) = (Vec::new(), Vec::new(), Vec::new());
        for (at, Field { name, kind }) in fields.iter().enumerate().filter(|&(at, _)| wanted[at]) {
            let Some(pick) = find_name(names.iter().map(String::as_str), name) else {
                missing.push(at);
                continue;
            };
            let stored = file.fields([pick])?.remove(0).kind;
            if !fits(&stored, kind, check_names) {
                let why =
                    format_args!("its column {name:?} is {stored}, and the table's is {kind}");
                return Err(Error::input(&split.file.name, why));
            }
            picks.push(pick);
            found.push((at, (stored != *kind).then(|| kind.clone())));
        }
        Ok(Self { reader: file.read(split, &picks)?, found, missing })
    }

    #[inline]
    pub fn next(&mut self, put: &mut impl Put) -> Result<Option<u64>> {
        if !self.reader.advance()? {
            return Ok(None);
        }
        self.missing.iter().for_each(|&at| put(at, &Value::Null));
        for (column, (at, kind)) in self.found.iter().enumerate() {
            match kind {
                None => put(*at, &self.reader.cell(column)),
                Some(kind) => put(*at, &convert(self.reader.cell(column), kind)),
            }
        }
        Ok(Some(self.reader.offset()))
    }
}

fn find_field(fields: &[Field], name: &str) -> Option<usize> {
    find_name(fields.iter().map(|field| &*field.name), name)
}

/// Whether `stored` can be read as `kind`. Unless `whole`, parts of structs may be left out.
fn fits(stored: &Type, kind: &Type, whole: bool) -> bool {
    match (stored, kind) {
        (Type::List(stored), Type::List(kind)) => fits(stored, kind, whole),
        (Type::Map(stored), Type::Map(kind)) => {
            (0..2).all(|at| fits(&stored[at], &kind[at], whole))
        }
        (Type::Struct(stored), Type::Struct(fields)) => stored.iter().all(|part| {
            find_field(fields, &part.name)
                .map_or(!whole, |at| fits(&part.kind, &fields[at].kind, whole))
        }),
        (Type::Text, Type::Bytes) | (Type::Bytes, Type::Text) => true,
        (Type::Date, Type::Timestamp) => false,
        _ => {
            let mut both = stored.clone();
            both.widen(kind.clone()) && both == *kind
        }
    }
}

/// `value` as the type `kind`, which it [`fits`].
fn convert<'a>(value: Value<'a>, kind: &'a Type) -> Value<'a> {
    match (value, kind) {
        (Value::Int(int), Type::Double) => Value::Double(int as f64),
        (Value::Float(number), Type::Double) => Value::Double(number.into()),
        (Value::Decimal(units, scale), Type::Double) => {
            Value::Double(units as f64 / 10f64.powi(scale.into()))
        }
        (Value::Int(int), Type::Decimal(..)) => convert(Value::Decimal(int.into(), 0), kind),
        (Value::Decimal(units, own), &Type::Decimal(_, scale)) => {
            Value::Decimal(units.saturating_mul(10i128.pow((scale - own).into())), scale)
        }
        (Value::Date(days), Type::WallTime) => {
            Value::WallTime(i64::from(days).saturating_mul(86_400_000_000))
        }
        (Value::Text(text), Type::Bytes) => Value::Bytes(text.as_bytes().to_vec().into()),
        (Value::Bytes(bytes), Type::Text) => {
            Value::Text(String::from_utf8_lossy(&bytes).into_owned().into())
        }
        (Value::List(items), Type::List(kind)) => {
            Value::List(items.into_iter().map(|item| convert(item, kind)).collect())
        }
        (Value::Map(entries), Type::Map(kind)) => Value::Map(Vec::from_iter(
            entries.into_iter().map(|(k, v)| (convert(k, &kind[0]), convert(v, &kind[1]))),
        )),
        (Value::Struct(parts), Type::Struct(fields)) => {
            let mut values =
                Vec::from_iter(fields.iter().map(|f| ((&*f.name).into(), Value::Null)));
            for (name, part) in parts {
                if let Some(at) = find_field(fields, &name) {
                    values[at].1 = convert(part, &fields[at].kind);
                }
            }
            Value::Struct(values)
        }
        (value, _) => value,
    }
}
