//! Values that are not nested, to and from text, as Spark spells them.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use firesteel_base::{Error, Result};
use jiff::civil::{Date, DateTime};
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::number::{parse_bool, parse_int, write_decimal, write_float};
use super::pattern::{self, Pattern};
use super::utf8;
use crate::schema::MAX_DIGITS;
use crate::{Flaw, Type, Value};

const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);
const SECOND: i64 = 1_000_000;
const DAY: i64 = 86_400 * SECOND;

/// How dates, times and unusual numbers are spelled. What is left out is as in ISO 8601 and Java.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SpellingOptions {
    /// The pattern of dates, such as `dd/MM/yyyy`.
    pub date: Option<String>,
    /// The pattern of instants.
    pub timestamp: Option<String>,
    /// The pattern of times in no zone.
    pub wall_time: Option<String>,
    /// The zone of instants that name none. By default the machine's.
    pub zone: Option<String>,
    /// Further words for NaN, infinity and minus infinity, in that order.
    pub not_finite: [Option<String>; 3],
}

/// [`SpellingOptions`], ready for use.
#[derive(Clone)]
pub struct Spelling {
    date: Option<Pattern>,
    timestamp: Option<Pattern>,
    wall_time: Option<Pattern>,
    zone: TimeZone,
    not_finite: [Option<String>; 3],
}

struct Iso {
    any_date: Pattern,
    any_time: Pattern,
    date: Pattern,
    /// To the millisecond and to the microsecond.
    times: [Pattern; 2],
    offset: Pattern,
}

static ISO: LazyLock<Iso> = LazyLock::new(|| {
    let pattern = |text| Pattern::new(text).expect("the pattern is right");
    Iso {
        any_date: pattern("yyyy-M-d"),
        any_time: pattern("yyyy-M-d[['T'][ ]H:m[:s[.S]][[ ]X]]"),
        date: pattern("yyyy-MM-dd"),
        times: ["yyyy-MM-dd'T'HH:mm:ss.SSS", "yyyy-MM-dd'T'HH:mm:ss.SSSSSS"].map(pattern),
        offset: pattern("XXX"),
    }
});

impl Spelling {
    /// ISO 8601 in UTC.
    pub const STANDARD: Self = Self {
        date: None,
        timestamp: None,
        wall_time: None,
        zone: TimeZone::UTC,
        not_finite: [None, None, None],
    };

    pub fn new(options: &SpellingOptions) -> Result<Self> {
        let pattern = |text: &Option<String>| text.as_deref().map(Pattern::new).transpose();
        Ok(Self {
            date: pattern(&options.date)?,
            timestamp: pattern(&options.timestamp)?,
            wall_time: pattern(&options.wall_time)?,
            zone: options.zone.as_deref().map_or_else(|| Ok(TimeZone::system()), find_zone)?,
            not_finite: options.not_finite.clone(),
        })
    }

    /// The value of type `kind` that `text` spells. Only text keeps the spaces around it.
    #[inline(always)]
    pub fn parse<'a>(&self, text: &'a [u8], kind: &Type) -> Result<Value<'a>, Flaw> {
        match kind {
            Type::Text => Ok(Value::Text(utf8(text)?.into())),
            _ => self.parse_trimmed(text.trim_ascii(), kind).ok_or_else(|| Flaw::not_a(text, kind)),
        }
    }

    #[inline(always)]
    fn parse_trimmed(&self, text: &[u8], kind: &Type) -> Option<Value<'static>> {
        let string = || utf8(text).ok();
        Some(match *kind {
            Type::Bool => Value::Bool(parse_bool(text)?),
            Type::Int(bits) => {
                Value::Int(parse_int(text).filter(|int| matches!(int >> (bits - 1), 0 | -1))?)
            }
            Type::Float => {
                Value::Float(string()?.parse().ok().or_else(|| Some(self.word(text)? as f32))?)
            }
            Type::Double => Value::Double(string()?.parse().ok().or_else(|| self.word(text))?),
            Type::Decimal(digits, scale) => Value::decimal(string()?, digits, scale)?,
            Type::Bytes => Value::Bytes(BASE64_STANDARD.decode(text).ok()?.into()),
            Type::Date => Value::Date(self.parse_date(text)?),
            Type::WallTime => {
                let (time, offset) = self.parse_time(self.wall_time.as_ref(), text)?;
                offset.is_none().then_some(Value::WallTime(micros(time)))?
            }
            Type::Timestamp => {
                let (time, offset) = self.parse_time(self.timestamp.as_ref(), text)?;
                let offset = offset.unwrap_or_else(|| self.offset_at(time).seconds());
                Value::Timestamp(micros(time) - i64::from(offset) * SECOND)
            }
            _ => return None,
        })
    }

    #[inline]
    fn parse_date(&self, text: &[u8]) -> Option<i32> {
        // Most dates need no pattern.
        if self.date.is_none()
            && let [y1 @ b'0'..=b'9', y2, y3, y4, b'-', m1, m2, b'-', d1, d2] = *text
            && let Some(digits) = parse_int(&[y1, y2, y3, y4, m1, m2, d1, d2])
        {
            let date = Date::new(
                (digits / 10_000) as i16,
                (digits / 100 % 100) as i8,
                (digits % 100) as i8,
            );
            return Some((date.ok()?.duration_since(EPOCH.date()).as_hours() / 24) as i32);
        }
        let (time, _) = self.date.as_ref().unwrap_or(&ISO.any_time).parse(text)?;
        Some(micros(time).div_euclid(DAY) as i32)
    }

    /// A column of times may have plain dates among them.
    fn parse_time(&self, own: Option<&Pattern>, text: &[u8]) -> Option<(DateTime, Option<i32>)> {
        let date = || self.date.as_ref().unwrap_or(&ISO.any_date).parse(text);
        own.unwrap_or(&ISO.any_time).parse(text).or_else(date)
    }

    /// Where clocks were changed, the offset before the change holds, as in Java.
    fn offset_at(&self, time: DateTime) -> Offset {
        match self.zone.to_ambiguous_timestamp(time).offset() {
            AmbiguousOffset::Unambiguous { offset } => offset,
            AmbiguousOffset::Gap { before, .. } | AmbiguousOffset::Fold { before, .. } => before,
        }
    }

    fn word(&self, text: &[u8]) -> Option<f64> {
        let is_it = |word: &Option<String>| word.as_ref().is_some_and(|w| w.as_bytes() == text);
        Some([f64::NAN, f64::INFINITY, f64::NEG_INFINITY][self.not_finite.iter().position(is_it)?])
    }

    /// The narrowest type that Spark would guess for `text`.
    pub fn guess(&self, text: &[u8]) -> Type {
        if let Some(kind) = guess_integer(text) {
            return kind;
        }
        // Rust would take `nan` and `inf` in any letter case, and those may well be names.
        let is_word = matches!(text, b"NaN" | b"Inf" | b"-Inf" | b"Infinity" | b"-Infinity");
        let may_be_number = is_word || text.iter().any(u8::is_ascii_digit);
        let is = |kind| self.parse_trimmed(text.trim_ascii(), &kind).is_some();
        if may_be_number && is(Type::Double) || self.word(text).is_some() {
            Type::Double
        } else if self.date.as_ref().unwrap_or(&ISO.date).parse(text).is_some() {
            Type::Date
        } else if is(Type::Timestamp) {
            Type::Timestamp
        } else if parse_bool(text).is_some() {
            Type::Bool
        } else {
            Type::Text
        }
    }

    /// Appends `value`. Null is nothing, and bytes stay as they are.
    pub fn write(&self, value: &Value, out: &mut Vec<u8>) -> Result<(), Flaw> {
        match *value {
            Value::Null => {}
            Value::Bool(value) => out.extend_from_slice(if value { b"true" } else { b"false" }),
            Value::Int(int) => out.extend_from_slice(itoa::Buffer::new().format(int).as_bytes()),
            Value::Float(number) => write_float(number, out),
            Value::Double(number) => write_float(number, out),
            Value::Decimal(units, scale) => write_decimal(units, scale, out),
            Value::Text(ref text) => out.extend_from_slice(text.as_bytes()),
            Value::Bytes(ref bytes) => out.extend_from_slice(bytes),
            Value::Date(days) => {
                let time = civil(i64::from(days).saturating_mul(DAY))?;
                self.date.as_ref().unwrap_or(&ISO.date).write(time, 0, out);
            }
            Value::WallTime(micros) => {
                self.wall_time.as_ref().unwrap_or(iso_time(micros)).write(civil(micros)?, 0, out);
            }
            Value::Timestamp(micros) => {
                let instant = Timestamp::from_microsecond(micros).unwrap_or(Timestamp::MAX);
                let offset = self.zone.to_offset(instant).seconds();
                let time = civil(micros.saturating_add(i64::from(offset) * SECOND))?;
                self.timestamp.as_ref().unwrap_or(iso_time(micros)).write(time, offset, out);
                if self.timestamp.is_none() {
                    ISO.offset.write(time, offset, out);
                }
            }
            Value::Interval(_) | Value::List(_) | Value::Map(_) | Value::Struct(_) => {
                return Err(Flaw::new("lists, maps, structs and intervals do not fit in a field"));
            }
        }
        Ok(())
    }

    /// What [`write`](Self::write) appends.
    pub fn spell(&self, value: &Value) -> Result<String, Flaw> {
        let mut text = Vec::new();
        self.write(value, &mut text)?;
        Ok(utf8(&text)?.into())
    }
}

/// The narrowest type for `text`, if it is a whole number that a decimal can hold.
pub fn guess_integer(text: &[u8]) -> Option<Type> {
    let ([b'+' | b'-', digits @ ..] | digits) = text;
    if digits.is_empty() || !digits.iter().all(u8::is_ascii_digit) {
        return None;
    }
    match parse_int(text) {
        Some(int) => Some(Type::Int(if i32::try_from(int).is_ok() { 32 } else { 64 })),
        None => (digits.len() <= MAX_DIGITS.into()).then_some(Type::Decimal(digits.len() as u8, 0)),
    }
}

/// Spark stops at milliseconds. More digits are written only where they would be lost.
fn iso_time(micros: i64) -> &'static Pattern {
    &ISO.times[usize::from(micros % 1000 != 0)]
}

fn micros(time: DateTime) -> i64 {
    time.duration_since(EPOCH).as_nanos().div_euclid(1000) as i64
}

fn civil(micros: i64) -> Result<DateTime, Flaw> {
    let time = EPOCH.checked_add(SignedDuration::from_micros(micros));
    time.map_err(|_| Flaw::new("a year has more than four digits"))
}

fn find_zone(name: &str) -> Result<TimeZone> {
    let mut rest = name.as_bytes();
    let seconds = pattern::offset(&mut rest).filter(|_| rest.is_empty());
    let fixed = seconds.and_then(|seconds| Offset::from_seconds(seconds).ok());
    fixed.map(Offset::to_time_zone).or_else(|| TimeZone::get(name).ok()).ok_or_else(|| {
        Error::invalid(format_args!("the time zone {name:?} is not known on this machine"))
    })
}
