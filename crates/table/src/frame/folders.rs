//! Columns whose values are in the names of folders, as in `year=2024/`.

use std::fmt::Write;

use crate::text::spelling::Spelling;
use crate::{Flaw, Type, Value};

/// What stands for null, and for empty text.
const NO_VALUE: &str = "__HIVE_DEFAULT_PARTITION__";
/// What Spark and Hive escape, besides control characters.
const ESCAPED: &str = "\"#%'*/:=?\\{[]^";

/// Appends the folder for `value` of the column `name`, and a slash. It has a `=` and no slash of
/// its own, so it is always one folder down.
pub fn push_folder(
    name: &str,
    value: &Value,
    spelling: &Spelling,
    path: &mut String,
) -> Result<(), Flaw> {
    let text = spelling.spell(value)?;
    let text = plain_time(&text, value).unwrap_or(text);
    // A folder that starts with a dot would be hidden from every reader.
    let after_dot = name.strip_prefix('.').inspect(|_| path.push_str("%2E"));
    escape(after_dot.unwrap_or(name), path);
    path.push('=');
    escape(if text.is_empty() { NO_VALUE } else { &text }, path);
    path.push('/');
    Ok(())
}

/// For a time, the form that Spark gives it in a folder's name.
fn plain_time(iso: &str, value: &Value) -> Option<String> {
    let (Value::Timestamp(_) | Value::WallTime(_)) = value else { return None };
    let (whole, rest) = iso.split_once('.')?;
    let fraction = rest.split(['Z', '+', '-']).next()?.trim_end_matches('0');
    let point = if fraction.is_empty() { "" } else { "." };
    Some(format!("{}{point}{fraction}", whole.replace('T', " ")))
}

fn escape(text: &str, path: &mut String) {
    for char in text.chars() {
        if char.is_ascii_control() || ESCAPED.contains(char) {
            write!(path, "%{:02X}", char as u32).expect("a string takes any text");
        } else {
            path.push(char);
        }
    }
}

/// The column and the value that a folder's name holds, if it has that form.
pub fn parse_folder(folder: &str) -> Option<(String, Option<String>)> {
    let (name, value) = folder.split_once('=').filter(|(name, _)| !name.is_empty())?;
    Some((unescape(name), (!matches!(value, "" | NO_VALUE)).then(|| unescape(value))))
}

/// Spark escapes only ASCII, and pyarrow and DuckDB the bytes of all UTF-8.
fn unescape(text: &str) -> String {
    let (mut rest, mut bytes) = (text.as_bytes(), Vec::new());
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    while let Some(&first) = rest.first() {
        let escaped = match rest {
            [b'%', high, low, ..] => digit(high).zip(digit(low)),
            _ => None,
        };
        bytes.push(escaped.map_or(first, |(high, low)| (16 * high + low) as u8));
        rest = &rest[if escaped.is_some() { 3 } else { 1 }..];
    }
    String::from_utf8(bytes).unwrap_or_else(|_| text.into())
}

/// The type that Spark would guess for a column with these values.
pub fn guess<'a>(values: impl Iterator<Item = &'a str>, spelling: &Spelling) -> Type {
    let mut kind = Type::Null;
    for value in values {
        kind.widen(spelling.guess(value.as_bytes()));
    }
    if matches!(kind, Type::Null | Type::Bool) { Type::Text } else { kind }
}
