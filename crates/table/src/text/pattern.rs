//! Java's patterns for dates and times, such as `dd/MM/yyyy`, which Spark's options take.

use std::io::Write;

use firesteel_base::{Error, Result};
use jiff::civil::DateTime;

#[rustfmt::skip]
const MONTHS: [&str; 12] = [
    "January", "February", "March", "April", "May", "June", "July", "August", "September",
    "October", "November", "December",
];
const DAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const HALVES: [&str; 2] = ["AM", "PM"];
const LETTERS: &str = "yMdHhmsSaEXxZ";
const MAX_LEN: usize = 200;

#[derive(Clone, Debug)]
pub struct Pattern(Vec<Part>);

#[derive(Clone, Debug)]
enum Part {
    Literal(u8),
    /// One of [`LETTERS`], so many times.
    Letters(u8, usize),
    Optional(Pattern),
}

/// What a text has said so far.
#[derive(Clone, Copy)]
struct Found {
    year: i32,
    month: i32,
    day: i32,
    hour: i32,
    afternoon: bool,
    minute: i32,
    second: i32,
    nanosecond: i32,
    offset: Option<i32>,
}

impl Pattern {
    pub fn new(pattern: &str) -> Result<Self> {
        let refuse = |why: &str| {
            Err(Error::invalid(format_args!("cannot use the pattern {pattern:?}: {why}")))
        };
        if pattern.len() > MAX_LEN {
            return refuse("it is too long");
        }
        let (mut rest, mut quoted) = (pattern.as_bytes(), false);
        let (mut parts, mut outer) = (Vec::new(), Vec::new());
        while let [byte, after @ ..] = rest {
            rest = after;
            match *byte {
                b'\'' if rest.starts_with(b"'") => {
                    parts.push(Part::Literal(b'\''));
                    rest = &rest[1..];
                }
                b'\'' => quoted = !quoted,
                byte if quoted => parts.push(Part::Literal(byte)),
                b'[' => outer.push(std::mem::take(&mut parts)),
                b']' => {
                    let Some(before) = outer.pop() else { return refuse("a ] has no [") };
                    let optional = std::mem::replace(&mut parts, before);
                    parts.push(Part::Optional(Self(optional)));
                }
                letter if LETTERS.as_bytes().contains(&letter) => {
                    let more = rest.iter().take_while(|&&next| next == letter).count();
                    parts.push(Part::Letters(letter, 1 + more));
                    rest = &rest[more..];
                }
                letter if letter.is_ascii_alphabetic() => {
                    return refuse(&format!("{} is not one of {LETTERS}", char::from(letter)));
                }
                byte => parts.push(Part::Literal(byte)),
            }
        }
        if quoted || !outer.is_empty() {
            return refuse("a quote or a bracket is not closed");
        }
        Ok(Self(parts))
    }

    /// What `text` shows, and its offset from UTC in seconds if it has one.
    pub fn parse(&self, mut text: &[u8]) -> Option<(DateTime, Option<i32>)> {
        let mut found = Found {
            year: 1970,
            month: 1,
            day: 1,
            hour: 0,
            afternoon: false,
            minute: 0,
            second: 0,
            nanosecond: 0,
            offset: None,
        };
        self.read(&mut text, &mut found).filter(|()| text.is_empty())?;
        let hour = if found.afternoon && found.hour < 12 { found.hour + 12 } else { found.hour };
        let [month, day, hour, minute, second] =
            [found.month, found.day, hour, found.minute, found.second].map(|part| part as i8);
        let time =
            DateTime::new(found.year as i16, month, day, hour, minute, second, found.nanosecond);
        Some((time.ok()?, found.offset))
    }

    fn read(&self, text: &mut &[u8], found: &mut Found) -> Option<()> {
        for part in &self.0 {
            match *part {
                Part::Literal(byte) => _ = text.split_off_first().filter(|&&next| next == byte)?,
                Part::Optional(ref inner) => {
                    let before = (*text, *found);
                    if inner.read(text, found).is_none() {
                        (*text, *found) = before;
                    }
                }
                Part::Letters(letter, count) => match letter {
                    b'y' if count == 2 => found.year = 2000 + number(text, 2, 2)?,
                    b'y' => found.year = number(text, count, 4)?,
                    b'M' if count > 2 => found.month = 1 + name(text, &MONTHS, count)?,
                    b'M' => found.month = number(text, count, 2)?,
                    b'd' => found.day = number(text, count, 2)?,
                    b'H' => found.hour = number(text, count, 2)?,
                    b'h' => found.hour = number(text, count, 2).filter(|&hour| hour <= 12)? % 12,
                    b'm' => found.minute = number(text, count, 2)?,
                    b's' => found.second = number(text, count, 2)?,
                    b'S' => {
                        let before = text.len();
                        let digits = number(text, 1, 9)?;
                        found.nanosecond = digits * 10i32.pow((9 + text.len() - before) as u32);
                    }
                    b'a' => found.afternoon = name(text, &HALVES, 4)? == 1,
                    b'E' => _ = name(text, &DAYS, count)?,
                    _ => found.offset = Some(offset(text)?),
                },
            }
        }
        Some(())
    }

    /// Appends `time`, which is `offset` seconds ahead of UTC.
    pub fn write(&self, time: DateTime, offset: i32, out: &mut Vec<u8>) {
        for part in &self.0 {
            match *part {
                Part::Literal(byte) => out.push(byte),
                Part::Optional(ref inner) => inner.write(time, offset, out),
                Part::Letters(letter, count) => {
                    write_letters(letter, count, time, offset, out)
                        .expect("a vector takes any bytes");
                }
            }
        }
    }
}

fn write_letters(
    letter: u8,
    count: usize,
    time: DateTime,
    offset: i32,
    out: &mut Vec<u8>,
) -> std::io::Result<()> {
    let mut name = |names: &[&str], at: i8| out.write_all(short(names[at as usize], count));
    let number: i16 = match letter {
        b'y' if count == 2 => time.year() % 100,
        b'y' => time.year(),
        b'M' if count > 2 => return name(&MONTHS, time.month() - 1),
        b'M' => time.month().into(),
        b'd' => time.day().into(),
        b'H' => time.hour().into(),
        b'h' => ((time.hour() + 11) % 12 + 1).into(),
        b'm' => time.minute().into(),
        b's' => time.second().into(),
        b'S' => return write!(out, "{:.count$}", format!("{:09}", time.subsec_nanosecond())),
        b'a' => return name(&HALVES, time.hour() / 12),
        b'E' => return name(&DAYS, time.weekday().to_monday_zero_offset()),
        b'X' if offset == 0 => return out.write_all(b"Z"),
        _ => {
            let (sign, seconds) = (if offset < 0 { '-' } else { '+' }, offset.abs());
            let colon = if count == if letter == b'Z' { 5 } else { 3 } { ":" } else { "" };
            write!(out, "{sign}{:02}", seconds / 3600)?;
            if count > 1 || letter == b'Z' || seconds % 3600 > 0 {
                write!(out, "{colon}{:02}", seconds / 60 % 60)?;
            }
            // Before time zones were agreed, each town had its own offset.
            if seconds % 60 > 0 {
                write!(out, "{colon}{:02}", seconds % 60)?;
            }
            return Ok(());
        }
    };
    write!(out, "{number:0count$}")
}

fn short(name: &str, letters: usize) -> &[u8] {
    &name.as_bytes()[..if letters > 3 { name.len() } else { name.len().min(3) }]
}

fn name(text: &mut &[u8], names: &[&str], letters: usize) -> Option<i32> {
    (0..).zip(names).find_map(|(at, name)| {
        let name = short(name, letters);
        let (start, rest) = text.split_at_checked(name.len())?;
        start.eq_ignore_ascii_case(name).then(|| *text = rest).map(|()| at)
    })
}

fn number(text: &mut &[u8], least: usize, most: usize) -> Option<i32> {
    let len = text.iter().take(most).take_while(|byte| byte.is_ascii_digit()).count();
    let digits = text.split_off(..len).filter(|_| len >= least)?;
    Some(digits.iter().fold(0, |number, digit| 10 * number + i32::from(digit - b'0')))
}

/// Takes `Z`, `UTC`, `+01`, `+0100` or `+01:00`, and gives its seconds.
pub fn offset(text: &mut &[u8]) -> Option<i32> {
    if name(text, &["Z", "UTC", "GMT"], 3).is_some() && !matches!(text, [b'+' | b'-', ..]) {
        return Some(0);
    }
    let sign = 1 - 2 * name(text, &["+", "-"], 1)?;
    let mut seconds = 3600 * number(text, 1, 2).filter(|&hours| hours <= 18)?;
    for unit in [60, 1] {
        let mut rest = text.strip_prefix(b":").unwrap_or(text);
        let Some(part @ ..60) = number(&mut rest, 2, 2) else { break };
        (*text, seconds) = (rest, seconds + unit * part);
    }
    Some(sign * seconds)
}
