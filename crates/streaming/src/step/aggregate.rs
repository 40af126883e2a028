//! `-reducer aggregate`: a key such as `LongValueSum:name` says how its values are summed up.

use std::collections::BTreeMap;
use std::fmt::Display;

use firesteel_base::{Error, ErrorKind, Result};
use firesteel_storage::Writable;

use crate::record::{Sink, Source, java};

enum Total {
    Long(i64, fn(i64, i64) -> i64),
    Double(f64),
    /// The string so far, and how another must compare to it to take its place.
    String(Option<String>, std::cmp::Ordering),
    Unique(BTreeMap<String, i64>),
    Histogram(BTreeMap<String, i64>),
}

/// Sums up each key's values: for good, or `partly`, in a form that can be summed up again.
pub fn run(source: &mut impl Source, partly: bool, mut sink: impl Sink) -> Result<()> {
    let (mut key, mut total) = (Vec::new(), None::<Total>);
    loop {
        let record = source.next()?;
        if let Some(done) = total.take_if(|_| record.is_none_or(|record| record.0 != key)) {
            match partly {
                true => done.parts(|value| sink(&key, value))?,
                false => {
                    sink(function_and_name(&java::string(&key))?.1.as_bytes(), &done.report())?
                }
            }
        }
        let Some((next_key, value)) = record else { return Ok(()) };
        let total = match &mut total {
            Some(total) => total,
            None => {
                next_key.clone_into(&mut key);
                total.insert(Total::new(&java::string(&key))?)
            }
        };
        let value = java::string(value);
        total.add(&value).ok_or_else(|| {
            let key = java::string(&key);
            failure(format_args!("the value {value:?} of the key {key:?} is not a number"))
        })?;
    }
}

fn failure(why: impl Display) -> Error {
    Error::new(ErrorKind::User, format_args!("cannot aggregate: {why}"))
}

fn function_and_name(key: &str) -> Result<(&str, &str)> {
    let wrong = || failure(format_args!("the key {key:?} is not of the form LongValueSum:name"));
    key.split_once(':').ok_or_else(wrong)
}

impl Total {
    fn new(key: &str) -> Result<Self> {
        Ok(match &*function_and_name(key)?.0.to_ascii_lowercase() {
            "longvaluesum" => Self::Long(0, i64::wrapping_add),
            "longvaluemax" => Self::Long(i64::MIN, i64::max),
            "longvaluemin" => Self::Long(i64::MAX, i64::min),
            "doublevaluesum" => Self::Double(0.0),
            "stringvaluemax" => Self::String(None, std::cmp::Ordering::Greater),
            "stringvaluemin" => Self::String(None, std::cmp::Ordering::Less),
            "uniqvaluecount" => Self::Unique(BTreeMap::new()),
            "valuehistogram" => Self::Histogram(BTreeMap::new()),
            _ => return Err(failure(format_args!("the key {key:?} names no known function"))),
        })
    }

    fn add(&mut self, value: &str) -> Option<()> {
        match self {
            Self::Long(total, add) => *total = add(*total, value.parse().ok()?),
            Self::Double(sum) => *sum += parse_double(value)?,
            Self::String(best, better) => {
                let wins = |best: &str| value.encode_utf16().cmp(best.encode_utf16()) == *better;
                if best.as_deref().is_none_or(wins) {
                    *best = Some(value.into());
                }
            }
            Self::Unique(seen) => count(seen, value, 0),
            Self::Histogram(counts) => {
                let (item, times) = value.rsplit_once('\t').unwrap_or((value, "1"));
                count(counts, item, times.parse().ok()?);
            }
        }
        Some(())
    }

    fn parts(self, mut each: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        match self {
            Self::Unique(seen) => seen.keys().try_for_each(|item| each(item.as_bytes())),
            Self::Histogram(counts) => {
                counts.iter().try_for_each(|(item, n)| each(format!("{item}\t{n}").as_bytes()))
            }
            _ => each(&self.report()),
        }
    }

    fn report(self) -> Vec<u8> {
        let numbers = match self {
            Self::String(best, _) => return best.unwrap_or_default().into_bytes(),
            Self::Long(total, _) => vec![Writable::Long(total)],
            Self::Double(sum) => vec![Writable::Double(sum)],
            Self::Unique(seen) => vec![Writable::Long(seen.len() as i64)],
            Self::Histogram(counts) => statistics(counts.into_values().collect()),
        };
        let mut line = Vec::new();
        for number in numbers {
            number.print(&mut line);
            line.push(b'\t');
        }
        line.pop();
        line
    }
}

fn count(counts: &mut BTreeMap<String, i64>, item: &str, times: i64) {
    match counts.get_mut(item) {
        Some(count) => *count = count.wrapping_add(times),
        None => drop(counts.insert(item.into(), times)),
    }
}

/// Java allows white space around the number, and a letter for its type after it.
fn parse_double(text: &str) -> Option<f64> {
    let text = text.trim();
    text.parse().ok().or_else(|| text.strip_suffix(['d', 'D', 'f', 'F'])?.parse().ok())
}

/// How many counts there are; their least, median and greatest; their mean and its deviation.
fn statistics(mut counts: Vec<i64>) -> Vec<Writable<'static>> {
    counts.sort_unstable();
    let len = counts.len();
    let mean = counts.iter().copied().fold(0, i64::wrapping_add) as f64 / len as f64;
    let squares: f64 = counts.iter().map(|&n| (n as f64 - mean) * (n as f64 - mean)).sum();
    let whole = [len as i64, counts[0], counts[len / 2], counts[len - 1]].map(Writable::Long);
    whole.into_iter().chain([mean, (squares / len as f64).sqrt()].map(Writable::Double)).collect()
}
