//! Bytes that sort as Hadoop's comparators do, so that a key is parsed once and not in every
//! comparison. No rank is the start of another.

use super::fields::Fields;

/// Appends the rank that `KeyFieldBasedComparator` gives `key`. A missing range comes first.
pub fn write_fields(fields: &Fields, key: &[u8], out: &mut Vec<u8>) {
    for range in &fields.ranges {
        let start = out.len();
        match fields.select(range, key) {
            None => out.push(0),
            Some(number) if range.numeric => write_number(number, fields.separator[0], out),
            Some(text) => write_text(text, out),
        }
        if range.reverse {
            invert(&mut out[start..]);
        }
    }
}

/// A 1 ends the text. Bytes up to 2 are escaped, to stay above that and above a missing range.
fn write_text(text: &[u8], out: &mut Vec<u8>) {
    if text.iter().all(|&byte| byte > 2) {
        out.extend_from_slice(text);
    } else {
        text.iter()
            .for_each(|&byte| out.extend((byte <= 2).then_some(2).into_iter().chain([byte])));
    }
    out.push(1);
}

/// The sign, the length of the whole part, the digits, and a byte that settles ties. A number ends
/// at the first byte that is not a leading `-`, a digit or its first `.`.
fn write_number(text: &[u8], separator: u8, out: &mut Vec<u8>) {
    let unsigned = text.strip_prefix(b"-").unwrap_or(text);
    let mut whole = leading_digits(unsigned);
    let rest = &unsigned[whole.len()..];
    let mut fraction = leading_digits(rest.strip_prefix(b".").unwrap_or(&[]));
    while let [b'0', rest @ ..] = whole {
        whole = rest;
    }
    while let [rest @ .., b'0'] = fraction {
        fraction = rest;
    }
    let is_zero = whole.is_empty() && fraction.is_empty();
    let is_negative = unsigned.len() < text.len();
    // Hadoop tells equal whole numbers apart by the byte after them, or else by their first byte.
    // It finds `7.0` and `-0` equal to every spelling, so they rank with the plain one.
    let tie = match rest.first() {
        _ if is_zero && is_negative => b'0',
        Some(b'.') if is_negative => b'-',
        Some(b'.') => *whole.first().unwrap_or(&b'0'),
        Some(&after) => after,
        None => *text.first().unwrap_or(&separator),
    };
    // Java's bytes have a sign.
    let tie = tie ^ 0x80;
    if is_zero {
        return out.extend([2, tie]);
    }
    out.push(if is_negative { 1 } else { 3 });
    let start = out.len();
    out.push(whole.len().min(0xff) as u8);
    if whole.len() >= 0xff {
        out.extend((whole.len() as u32).to_be_bytes());
    }
    out.extend(whole.iter().chain(fraction).chain(&[0, tie]));
    if is_negative {
        invert(&mut out[start..]);
    }
}

fn leading_digits(text: &[u8]) -> &[u8] {
    &text[..text.iter().take_while(|byte| byte.is_ascii_digit()).count()]
}

fn invert(bytes: &mut [u8]) {
    bytes.iter_mut().for_each(|byte| *byte = !*byte);
}
