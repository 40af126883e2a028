//! A command's standard error: `reporter:` lines are obeyed, and the others are passed on.

use std::collections::HashMap;
use std::io::Write;

use firesteel_base::{Error, ErrorKind, Result};
use firesteel_engine::Counter;
use firesteel_storage::LineSplitter;

use super::Surroundings;
use crate::record::java;

/// How much of the end a failure quotes.
const TAIL: usize = 1000;
/// A longer line is passed on in pieces.
const LONGEST_LINE: usize = 64 << 10;
const MOST_COUNTERS: usize = 100_000;

pub struct Stderr<'c> {
    prefix: &'c str,
    unfinished: Vec<u8>,
    lines: LineSplitter,
    tail: Vec<u8>,
    reporter: Reporter<'c>,
}

struct Reporter<'c> {
    surroundings: &'c Surroundings,
    /// By `group,name`.
    counters: HashMap<String, Counter>,
}

impl<'c> Stderr<'c> {
    pub fn new(prefix: &'c str, surroundings: &'c Surroundings) -> Self {
        let reporter = Reporter { surroundings, counters: HashMap::new() };
        Self {
            prefix,
            unfinished: Vec::new(),
            lines: Default::default(),
            tail: Vec::new(),
            reporter,
        }
    }

    /// Takes more bytes. None at all means that there will be no more.
    pub fn take(&mut self, bytes: &[u8]) -> Result<()> {
        let is_last = bytes.is_empty() || self.unfinished.len() > LONGEST_LINE;
        self.unfinished.extend_from_slice(bytes);
        let shown = self.tail.len();
        let used = self.lines.split(&self.unfinished, is_last, |line| {
            let report = line.strip_prefix(self.prefix.as_bytes());
            if report.and_then(|report| self.reporter.obey(&java::string(report))).is_none() {
                self.tail.extend(line.iter().chain(b"\n"));
            }
            Ok(())
        })?;
        self.unfinished.drain(..used);
        // A closed standard error is no reason to fail a job.
        let _ = std::io::stderr().write_all(&self.tail[shown..]);
        self.tail.drain(..self.tail.len().saturating_sub(TAIL));
        if self.reporter.counters.len() > MOST_COUNTERS {
            let cause = format_args!("a command reported more than {MOST_COUNTERS} counters");
            return Err(Error::new(ErrorKind::User, cause));
        }
        Ok(())
    }

    /// The last lines, as the end of a message.
    pub fn ending(&self) -> String {
        let text = [&self.tail[..], &self.unfinished].concat();
        let is_cut = text.len() >= TAIL;
        let text = String::from_utf8_lossy(&text[text.len().saturating_sub(TAIL)..]);
        let text = text.trim();
        match text.split_once('\n').filter(|_| is_cut).map_or(text, |(_, whole_lines)| whole_lines)
        {
            "" => String::new(),
            text => format!("; its standard error ends with {text:?}"),
        }
    }
}

impl Reporter<'_> {
    /// Gives `None` if the line is malformed.
    fn obey(&mut self, report: &str) -> Option<()> {
        if let Some(status) = report.strip_prefix("status:") {
            self.surroundings.status.set(status.trim());
            return Some(());
        }
        let report = report.strip_prefix("counter:")?.trim().trim_end_matches(',');
        let (counter, amount) = report.rsplit_once(',')?;
        let amount = amount.parse().ok()?;
        if !self.counters.contains_key(counter) {
            let (group, name) = counter.split_once(',').filter(|(_, name)| !name.contains(','))?;
            self.counters.insert(counter.into(), self.surroundings.counters.counter(group, name));
        }
        self.counters.get(counter).map(|counter| counter.add(amount))
    }
}
