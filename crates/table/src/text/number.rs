//! Numbers as text.

use std::fmt::{Debug, UpperExp};
use std::io::Write;

/// The integer that `text` spells, without the check for UTF-8 that `str::parse` would need.
#[inline(always)]
pub fn parse_int(text: &[u8]) -> Option<i64> {
    let (negative, digits) = match text {
        [b'-', digits @ ..] => (true, digits),
        digits => (false, digits),
    };
    let (mut value, mut plain) = (0i64, (1..=18).contains(&digits.len()));
    for &byte in digits {
        plain &= byte.is_ascii_digit();
        value = value.wrapping_mul(10).wrapping_add(i64::from(byte & 15));
    }
    if plain { Some(if negative { -value } else { value }) } else { parse_rare_int(text) }
}

#[cold]
fn parse_rare_int(text: &[u8]) -> Option<i64> {
    str::from_utf8(text).ok()?.parse().ok()
}

pub fn parse_bool(text: &[u8]) -> Option<bool> {
    let is = |word: &[u8]| text.eq_ignore_ascii_case(word);
    (is(b"true") || is(b"false")).then_some(text.len() == 4)
}

/// The number that `text` spells, in units of the last of `scale` decimal places, rounded half up.
pub fn parse_decimal(text: &str, scale: u8) -> Option<i128> {
    let (number, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let unsigned = number.strip_prefix(['+', '-']).unwrap_or(number);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let digits = whole.bytes().chain(fraction.bytes());
    if whole.len() + fraction.len() == 0 || !digits.clone().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let kept = whole.len() as i64 + i64::from(exponent.parse::<i16>().ok()?) + i64::from(scale);
    let Ok(kept) = usize::try_from(kept) else { return Some(0) };
    let mut digits = digits.map(|byte| i128::from(byte - b'0')).chain(std::iter::repeat(0));
    let units = (digits.by_ref().take(kept))
        .try_fold(0i128, |units, digit| units.checked_mul(10)?.checked_add(digit))?
        .checked_add((digits.next()? >= 5).into())?;
    Some(if number.starts_with('-') { -units } else { units })
}

pub fn write_decimal(units: i128, scale: u8, out: &mut Vec<u8>) {
    let scale = usize::from(scale);
    let sign = if units < 0 { "-" } else { "" };
    write!(out, "{sign}{:01$}", units.unsigned_abs(), scale + 1).expect("a vector takes any bytes");
    if scale > 0 {
        out.insert(out.len() - scale, b'.');
    }
}

/// Writes the shortest digits that give `number` back, laid out as Java does.
pub fn write_float(number: impl Into<f64> + Debug + UpperExp + Copy, out: &mut Vec<u8>) {
    let (wide, start) = (number.into(), out.len());
    if wide.is_infinite() {
        out.extend_from_slice(if wide < 0.0 { b"-Infinity" } else { b"Infinity" });
    } else if wide == 0.0 || wide.is_nan() || (1e-3..1e7).contains(&wide.abs()) {
        write!(out, "{number:?}").expect("a vector takes any bytes");
    } else {
        write!(out, "{number:E}").expect("a vector takes any bytes");
        if !out[start..].contains(&b'.') {
            let after_digit = start + 1 + usize::from(wide < 0.0);
            out.splice(after_digit..after_digit, *b".0");
        }
    }
}
