//! `FieldSelectionMapReduce`: picks fields by number, like `cut`.

use std::ops::Range;

use firesteel_base::{Error, Result};
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::Role;
use crate::record::{Kind, Kinds, Sink, Source};
use crate::settings::Properties;

const SEPARATOR: &str = "mapreduce.fieldsel.data.field.separator";

/// What a spec such as `2,0:1,3-` says.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Selection {
    /// A regular expression where it splits, and plain text where it joins.
    separator: String,
    key: Choice,
    value: Choice,
    is_mapper: bool,
    ignore_key: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Choice {
    listed: Vec<u16>,
    /// Also this field and all after it.
    from: Option<u16>,
}

impl Selection {
    pub fn new(properties: &Properties, role: Role, ignore_key: bool) -> Result<Self> {
        let is_mapper = role == Role::Mapper;
        let side = if is_mapper { "map" } else { "reduce" };
        let name = format!("mapreduce.fieldsel.{side}.output.key.value.fields.spec");
        let spec = properties.text(&name, "0-:");
        let mut halves = spec.split(':').chain([""]).map(Choice::parse);
        let (Some(Some(key)), Some(Some(value))) = (halves.next(), halves.next()) else {
            return Err(Error::invalid(format_args!("{name} is {spec:?}, and not like 2,0:1,3-")));
        };
        let (key, separator) = (Choice { from: None, ..key }, properties.text(SEPARATOR, "\t"));
        let (key, value) =
            if is_mapper && key.is_empty() { (value, Choice::default()) } else { (key, value) };
        let selection = Self { separator, key, value, is_mapper, ignore_key };
        selection.pattern().map(|_| selection)
    }

    pub fn kinds(&self) -> Kinds {
        let is_null = |choice: &Choice| !self.is_mapper && choice.is_empty();
        [&self.key, &self.value].map(|choice| if is_null(choice) { Kind::Null } else { Kind::Text })
    }

    pub fn run(&self, kinds: Kinds, source: &mut impl Source, mut sink: impl Sink) -> Result<()> {
        let (pattern, mut fields) = (self.pattern()?, Vec::new());
        let [mut line, mut new_key, mut new_value] = [const { String::new() }; 3];
        while let Some((key, value)) = source.next()? {
            line.clear();
            if !self.is_mapper {
                line.extend([&*kinds[0].string(key), &self.separator]);
            } else if !self.ignore_key {
                line.push_str(&kinds[0].string(key));
            }
            line.push_str(&kinds[1].string(value));
            split(&pattern, &line, &mut fields);
            self.key.join(&line, &fields, &self.separator, &mut new_key);
            self.value.join(&line, &fields, &self.separator, &mut new_value);
            sink(new_key.as_bytes(), new_value.as_bytes())?;
        }
        Ok(())
    }

    fn pattern(&self) -> Result<Regex> {
        let separator = &self.separator;
        Regex::new(separator).map_err(|_| {
            Error::invalid(format_args!("{SEPARATOR} is {separator:?}, not a regular expression"))
        })
    }
}

/// As Java splits: an empty match at the start makes no field, and empty ones at the end go.
fn split(pattern: &Regex, line: &str, fields: &mut Vec<Range<usize>>) {
    fields.clear();
    let mut start = 0;
    for found in pattern.find_iter(line).filter(|found| found.end() > 0) {
        fields.push(start..found.start());
        start = found.end();
    }
    fields.push(start..line.len());
    while start > 0 && fields.pop_if(|field| field.start == field.end).is_some() {}
}

impl Choice {
    fn parse(spec: &str) -> Option<Self> {
        let mut choice = Self::default();
        for item in spec.split(',').filter(|item| !item.is_empty()) {
            let (first, last) = item.split_once('-').unwrap_or((item, item));
            let first = if first.is_empty() { 0 } else { first.parse().ok()? };
            match last {
                "" => choice.from = Some(first),
                _ => choice.listed.extend(first..=last.parse().ok()?),
            }
        }
        Some(choice)
    }

    fn is_empty(&self) -> bool {
        self.listed.is_empty() && self.from.is_none()
    }

    fn join(&self, line: &str, fields: &[Range<usize>], separator: &str, out: &mut String) {
        out.clear();
        let rest = self.from.map_or(0..0, |from| from.into()..fields.len());
        for index in self.listed.iter().map(|&index| index.into()).chain(rest) {
            out.push_str(fields.get(index).map_or("", |field: &Range<_>| &line[field.clone()]));
            out.push_str(separator);
        }
        // Hadoop takes off one character, however long the separator is.
        out.pop();
    }
}
