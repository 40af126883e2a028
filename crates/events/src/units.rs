//! Numbers and texts as people read them.

use crate::Micros;

/// A size such as `512 B` or `1.5 GiB`.
pub fn bytes(count: u64) -> String {
    let power = count.max(1).ilog(1024) as usize;
    let (scaled, unit) = (count as f64 / 1024f64.powi(power as i32), &" KMGTPE"[power..=power]);
    match power {
        0 => format!("{count} B"),
        _ if scaled < 100.0 => format!("{scaled:.1} {unit}iB"),
        _ => format!("{scaled:.0} {unit}iB"),
    }
}

/// A duration such as `40 ms`, `2.5 s` or `3 min 20 s`.
pub fn duration(micros: Micros) -> String {
    match micros / 1_000_000 {
        0 => format!("{} ms", micros / 1000),
        1..10 => format!("{:.1} s", micros as f64 / 1e6),
        seconds @ 10..60 => format!("{seconds} s"),
        seconds @ 60..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        seconds => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
    }
}

/// A count such as `1,500,000`.
pub fn count(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", count(thousands), number % 1000),
    }
}

/// Such as `1 task` or `2 tasks`.
pub fn plural(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// `text` on one line, with escapes in place of what a terminal would obey.
pub fn printable(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() { line.extend(c.escape_default()) } else { line.push(c) }
    }
    line
}
