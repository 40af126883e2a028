//! Values as JSON, spelled as Spark spells them.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::text::spelling::Spelling;
use crate::{Flaw, Value};

pub struct Style {
    pub spelling: Spelling,
    /// Whether a field that is null is written at all.
    pub keep_nulls: bool,
}

impl Style {
    pub fn write_object<'a>(
        &self,
        fields: impl Iterator<Item = (&'a str, &'a Value<'a>)>,
        out: &mut Vec<u8>,
    ) -> Result<(), Flaw> {
        let fields = fields.filter(|(_, value)| self.keep_nulls || **value != Value::Null);
        enclose(*b"{}", fields, out, |(name, value), out| self.write_entry(name, value, out))
    }

    fn write_entry(&self, key: &str, value: &Value, out: &mut Vec<u8>) -> Result<(), Flaw> {
        write_text(key, out)?;
        out.push(b':');
        self.write(value, out)
    }

    fn write(&self, value: &Value, out: &mut Vec<u8>) -> Result<(), Flaw> {
        match value {
            Value::Null => {
                out.extend_from_slice(b"null");
                Ok(())
            }
            Value::Bool(_) | Value::Int(_) | Value::Decimal(..) => self.spelling.write(value, out),
            Value::Float(number) if number.is_finite() => self.spelling.write(value, out),
            Value::Double(number) if number.is_finite() => self.spelling.write(value, out),
            Value::Text(text) => write_text(text, out),
            Value::Bytes(bytes) => write_text(&BASE64_STANDARD.encode(bytes), out),
            Value::List(items) => enclose(*b"[]", items, out, |item, out| self.write(item, out)),
            Value::Map(entries) => enclose(*b"{}", entries, out, |(key, value), out| {
                self.write_entry(&self.spelling.spell(key)?, value, out)
            }),
            Value::Struct(fields) => {
                self.write_object(fields.iter().map(|(name, value)| (&**name, value)), out)
            }
            _ => write_text(&self.spelling.spell(value)?, out),
        }
    }
}

fn write_text(text: &str, out: &mut Vec<u8>) -> Result<(), Flaw> {
    serde_json::to_writer(out, text).map_err(Flaw::new)
}

fn enclose<T>(
    [open, close]: [u8; 2],
    parts: impl IntoIterator<Item = T>,
    out: &mut Vec<u8>,
    write: impl Fn(T, &mut Vec<u8>) -> Result<(), Flaw>,
) -> Result<(), Flaw> {
    out.push(open);
    for (at, part) in parts.into_iter().enumerate() {
        out.extend((at > 0).then_some(b','));
        write(part, out)?;
    }
    out.push(close);
    Ok(())
}
