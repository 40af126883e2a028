//! How records travel to a command, and back.

use std::str::FromStr;

use firesteel_base::{Error, ErrorKind, Result};
use firesteel_storage::LineSplitter;
use memchr::memmem::Finder;
use serde::{Deserialize, Serialize};

use super::typed::{self, Flaw};
use super::{Kind, Kinds, Pair, Sink, append};

const LONG_LINE: usize = 1 << 20;

/// What `-io` chooses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Protocol {
    Text,
    KeyOnlyText,
    RawBytes,
    TypedBytes,
}

impl FromStr for Protocol {
    type Err = ();

    fn from_str(name: &str) -> Result<Self, ()> {
        match name {
            "text" => Ok(Self::Text),
            "keyonlytext" => Ok(Self::KeyOnlyText),
            "rawbytes" => Ok(Self::RawBytes),
            "typedbytes" => Ok(Self::TypedBytes),
            _ => Err(()),
        }
    }
}

/// Writes a command's input.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Encoder {
    pub protocol: Protocol,
    pub separator: Vec<u8>,
    /// Whether a line of text is the value alone.
    pub ignore_key: bool,
}

impl Encoder {
    #[inline(always)]
    pub fn write(&self, kinds: Kinds, (key, value): Pair, out: &mut Vec<u8>) {
        if self.protocol != Protocol::Text {
            return self.write_other(kinds, (key, value), out);
        }
        if !self.ignore_key {
            write_text(kinds[0], key, out);
            append(&self.separator, out);
        }
        write_text(kinds[1], value, out);
        out.push(b'\n');
    }

    fn write_other(&self, kinds: Kinds, (key, value): Pair, out: &mut Vec<u8>) {
        if self.protocol == Protocol::KeyOnlyText {
            write_text(kinds[0], key, out);
            return out.push(b'\n');
        }
        for (kind, content) in kinds.into_iter().zip([key, value]) {
            match (self.protocol, kind) {
                (Protocol::TypedBytes, _) => typed::write(kind, content, out),
                // Raw text keeps its own length, inside that of the protocol.
                (_, Kind::Text) => {
                    let start = out.len();
                    out.extend([0; 4]);
                    kind.serialize(content, out);
                    let len = (out.len() - start - 4) as u32;
                    out[start..start + 4].copy_from_slice(&len.to_be_bytes());
                }
                _ => Kind::Bytes.serialize(content, out),
            }
        }
    }
}

#[inline(always)]
fn write_text(kind: Kind, content: &[u8], out: &mut Vec<u8>) {
    match kind {
        Kind::Text | Kind::Bytes | Kind::Typed => append(content, out),
        Kind::Null | Kind::Scalar(_) => kind.writable(content).print(out),
    }
}

/// Reads a command's output.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Decoder {
    pub protocol: Protocol,
    pub separator: Vec<u8>,
    /// The key of a line ends at this occurrence of the separator.
    pub key_fields: usize,
}

impl Decoder {
    pub fn kinds(&self) -> Kinds {
        match self.protocol {
            Protocol::Text => [Kind::Text; 2],
            Protocol::KeyOnlyText => [Kind::Text, Kind::Null],
            Protocol::RawBytes => [Kind::Bytes; 2],
            Protocol::TypedBytes => [Kind::Typed; 2],
        }
    }

    /// A function that gives `sink` the whole records in some bytes, and says how many bytes they
    /// took. It is also told whether those are the last; if not, it gets the rest again with more.
    pub fn reader(
        &self,
        max_record: usize,
        mut sink: impl Sink,
    ) -> impl FnMut(&[u8], bool) -> Result<usize> {
        let (mut lines, separator) = (LineSplitter::default(), Finder::new(&self.separator));
        let mut wanted = 0;
        move |bytes, is_last| {
            let used = match self.protocol {
                Protocol::Text | Protocol::KeyOnlyText => {
                    // One search spares one for each line, unless it would go over a long line again.
                    let has_values = self.protocol == Protocol::Text
                        && (bytes.len() > LONG_LINE || separator.find(bytes).is_some());
                    lines.split(bytes, is_last, |line| {
                        let (key, value) =
                            if has_values { self.cut(line, &separator) } else { (line, &[][..]) };
                        sink(key, value)
                    })?
                }
                _ if bytes.len() < wanted && !is_last => 0,
                _ => {
                    let used = self.read_binary(bytes, is_last, max_record, &mut sink)?;
                    // Measuring a nested value after every read would take quadratic time.
                    wanted = max_record.min(2 * (bytes.len() - used));
                    used
                }
            };
            if bytes.len() - used > max_record { Err(too_long(max_record)) } else { Ok(used) }
        }
    }

    #[inline]
    fn cut<'l>(&self, line: &'l [u8], separator: &Finder) -> Pair<'l> {
        let mut value = 0;
        for _ in 0..self.key_fields.max(1) {
            let found = match self.separator[..] {
                [byte] => memchr::memchr(byte, &line[value..]),
                _ => separator.find(&line[value..]),
            };
            let Some(found) = found else { return (line, &[]) };
            value += found + self.separator.len();
        }
        (&line[..value - self.separator.len()], &line[value..])
    }

    fn read_binary(
        &self,
        bytes: &[u8],
        is_last: bool,
        max_record: usize,
        sink: &mut impl Sink,
    ) -> Result<usize> {
        let mut used = 0;
        while used < bytes.len() {
            match self.binary_record(&bytes[used..]) {
                Ok(((key, value), len)) => {
                    sink(key, value)?;
                    used += len;
                }
                Err(Flaw::Malformed(why)) => return Err(self.unreadable(&why)),
                Err(Flaw::Short(_)) if is_last => {
                    return Err(self.unreadable("it ends inside a record"));
                }
                Err(Flaw::Short(needed)) if needed > max_record => {
                    return Err(too_long(max_record));
                }
                Err(Flaw::Short(_)) => break,
            }
        }
        Ok(used)
    }

    fn binary_record<'b>(&self, bytes: &'b [u8]) -> Result<(Pair<'b>, usize), Flaw> {
        let item = |at| match self.protocol {
            Protocol::TypedBytes => typed::end_of(bytes, at).map(|end| at..end),
            _ => match at + 4 + typed::length_at(bytes, at)? {
                end if end > bytes.len() => Err(Flaw::Short(end)),
                end => Ok(at + 4..end),
            },
        };
        let key = item(0)?;
        let value = item(key.end)?;
        Ok(((&bytes[key], &bytes[value.clone()]), value.end))
    }

    fn unreadable(&self, why: &str) -> Error {
        let name = if self.protocol == Protocol::RawBytes { "rawbytes" } else { "typedbytes" };
        Error::new(ErrorKind::User, format_args!("a command's output is not {name}: {why}"))
    }
}

fn too_long(max_record: usize) -> Error {
    let cause = format_args!(
        "a command wrote a record of over {max_record} bytes, the limit that --max-record sets"
    );
    Error::new(ErrorKind::User, cause)
}
