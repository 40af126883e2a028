//! Typed bytes: a code, and then what the code calls for.

use std::cmp::Ordering;

use firesteel_storage::Writable;

use super::{Kind, java, scalar_rank};

const BYTES: u8 = 0;
const BYTE: u8 = 1;
const BOOLEAN: u8 = 2;
const INT: u8 = 3;
const LONG: u8 = 4;
const FLOAT: u8 = 5;
const DOUBLE: u8 = 6;
const STRING: u8 = 7;
const VECTOR: u8 = 8;
const LIST: u8 = 9;
const MAP: u8 = 10;
/// The first of the codes that are left to applications. Hadoop uses it for any other Writable.
const WRITABLE: u8 = 50;
const LAST_CUSTOM: u8 = 200;
const LIST_END: u8 = 255;

const DEEPEST: usize = 200;

/// Why bytes do not start with a value.
#[derive(Debug, PartialEq)]
pub enum Flaw {
    /// It would take at least this many.
    Short(usize),
    Malformed(String),
}

/// Where the value that starts at `at` ends. It allocates nothing, whatever lengths it is told.
pub fn end_of(bytes: &[u8], at: usize) -> Result<usize, Flaw> {
    nested_end(bytes, at, 0)
}

/// The 32-bit length at `at`.
pub fn length_at(bytes: &[u8], at: usize) -> Result<usize, Flaw> {
    let length = i32::from_be_bytes(*bytes[at..].first_chunk().ok_or(Flaw::Short(at + 4))?);
    usize::try_from(length).map_err(|_| Flaw::Malformed(format!("a length is {length}")))
}

pub fn is_one_value(bytes: &[u8]) -> bool {
    end_of(bytes, 0) == Ok(bytes.len())
}

fn nested_end(bytes: &[u8], at: usize, depth: usize) -> Result<usize, Flaw> {
    if depth > DEEPEST {
        return Err(Flaw::Malformed(format!("values are nested more than {DEEPEST} deep")));
    }
    let end = match *bytes.get(at).ok_or(Flaw::Short(at + 1))? {
        BYTE | BOOLEAN => at + 2,
        INT | FLOAT => at + 5,
        LONG | DOUBLE => at + 9,
        BYTES | STRING | WRITABLE..=LAST_CUSTOM => at + 5 + length_at(bytes, at + 1)?,
        code @ (VECTOR | MAP) => {
            let items = length_at(bytes, at + 1)? * if code == MAP { 2 } else { 1 };
            (0..items).try_fold(at + 5, |at, _| nested_end(bytes, at, depth + 1))?
        }
        LIST => {
            let mut at = at + 1;
            while bytes.get(at) != Some(&LIST_END) {
                at = nested_end(bytes, at, depth + 1)?;
            }
            at + 1
        }
        code => return Err(Flaw::Malformed(format!("{code} is not a type code"))),
    };
    if end > bytes.len() { Err(Flaw::Short(end)) } else { Ok(end) }
}

/// Appends a key or a value of any kind as typed bytes.
pub fn write(kind: Kind, content: &[u8], out: &mut Vec<u8>) {
    let mut fixed = |code, bytes: &[u8]| out.extend([code].iter().chain(bytes));
    match kind.writable(content) {
        _ if kind == Kind::Typed => out.extend_from_slice(content),
        Writable::Byte(_) => fixed(BYTE, content),
        Writable::Boolean(value) => fixed(BOOLEAN, &[value.into()]),
        Writable::Int(value) | Writable::VInt(value) => fixed(INT, &value.to_be_bytes()),
        Writable::Long(value) | Writable::VLong(value) => fixed(LONG, &value.to_be_bytes()),
        Writable::Float(_) => fixed(FLOAT, content),
        Writable::Double(_) => fixed(DOUBLE, content),
        Writable::Bytes(bytes) => write_sized(BYTES, bytes, out),
        Writable::Text(text) => write_sized(STRING, java::string(text).as_bytes(), out),
        Writable::Short(_) | Writable::Null => {
            let mut named = Vec::new();
            Writable::Bytes(kind.class_name().as_bytes()).encode(&mut named);
            write_sized(WRITABLE, &[&named, content].concat(), out);
        }
    }
}

fn write_sized(code: u8, bytes: &[u8], out: &mut Vec<u8>) {
    out.push(code);
    Writable::Bytes(bytes).encode(out);
}

/// Appends one whole value as Java prints the object that it stands for.
pub fn print(value: &[u8], out: &mut Vec<u8>) {
    match value[0] {
        STRING => out.extend_from_slice(java::string(&value[5..]).as_bytes()),
        VECTOR => print_joined(b"[]", items(&value[5..]), print, out),
        LIST => print_joined(b"[]", items(&value[1..]), print, out),
        MAP => {
            let items: Vec<_> = items(&value[5..]).collect();
            // Java's map is sorted, and keeps the last value of a key.
            let mut entries: Vec<_> = items.as_chunks::<2>().0.iter().rev().collect();
            entries.sort_by(|a, b| compare(a[0], b[0]));
            entries.dedup_by_key(|entry| entry[0]);
            let print_entry = |&[key, value]: &[&[u8]; 2], out: &mut Vec<u8>| {
                print(key, out);
                out.push(b'=');
                print(value, out);
            };
            print_joined(b"{}", entries.into_iter(), print_entry, out);
        }
        _ => match scalar(value) {
            Some(scalar) => scalar.print(out),
            None => value[5..].iter().for_each(|byte| out.extend(format!("{byte:02x}").bytes())),
        },
    }
}

fn scalar(value: &[u8]) -> Option<Writable<'_>> {
    use firesteel_storage::WritableType::{Boolean, Byte, Double, Float, Int, Long};
    let kinds = [Byte, Boolean, Int, Long, Float, Double];
    kinds.get(usize::from(value[0].checked_sub(BYTE)?))?.decode(&value[1..])
}

fn compare(a: &[u8], b: &[u8]) -> Ordering {
    let rank = |value: &[u8]| scalar(value).map(scalar_rank);
    (a[0], rank(a), a.get(5..)).cmp(&(b[0], rank(b), b.get(5..)))
}

fn items(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || bytes.split_off(..end_of(bytes, 0).ok()?))
}

fn print_joined<T>(
    &[open, close]: &[u8; 2],
    items: impl Iterator<Item = T>,
    print: impl Fn(T, &mut Vec<u8>),
    out: &mut Vec<u8>,
) {
    out.push(open);
    for (index, item) in items.enumerate() {
        if index > 0 {
            out.extend_from_slice(b", ");
        }
        print(item, out);
    }
    out.push(close);
}
