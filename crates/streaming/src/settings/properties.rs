//! A job's properties: Hadoop's `Configuration`.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Display;
use std::fs;
use std::path::Path;
use std::str::FromStr;
use std::sync::LazyLock;

use firesteel_base::{Error, PathContext, Result};
use firesteel_storage::local_path;
use serde::{Deserialize, Serialize};

/// Hadoop's limit on the `${...}` in one value, which also ends a cycle.
const MOST_SUBSTITUTIONS: usize = 20;

/// The present name for each one that Hadoop 3.5 has deprecated.
static RENAMED: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    include_str!("renamed.txt").lines().filter_map(|line| line.split_once(' ')).collect()
});

/// Values by their present names.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Properties(BTreeMap<String, String>);

impl Properties {
    pub fn set(&mut self, name: &str, value: impl Display) {
        self.0.insert(present_name(name.trim()).into(), value.to_string());
    }

    pub fn unset(&mut self, name: &str) {
        self.0.remove(present_name(name.trim()));
    }

    pub fn set_default(&mut self, name: &str, value: impl Display) {
        self.0.entry(name.into()).or_insert_with(|| value.to_string());
    }

    /// Takes the properties of a file like `mapred-site.xml`.
    pub fn load(&mut self, path: &Path) -> Result<()> {
        let text = fs::read_to_string(local_path(path)?).cannot("read", path)?;
        let document = roxmltree::Document::parse(&text).map_err(|why| Error::input(path, why))?;
        if document.descendants().any(|node| node.has_tag_name("include")) {
            return Err(Error::input(path, "XInclude is not supported; give each file its -conf"));
        }
        for property in document.descendants().filter(|node| node.has_tag_name("property")) {
            let part = |tag| {
                let child = property.children().find(|child| child.has_tag_name(tag));
                child.and_then(|child| child.text()).or(property.attribute(tag))
            };
            if let (Some(name), Some(value)) = (part("name"), part("value")) {
                self.set(name, value);
            }
        }
        Ok(())
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// The value, [filled in](Self::fill_in).
    pub fn get(&self, name: &str) -> Option<String> {
        self.0.get(name).map(|value| self.fill_in(value))
    }

    /// `text`, with `${some.property}` and `${env.VARIABLE}` replaced where they are known.
    pub fn fill_in(&self, text: &str) -> String {
        let mut value = text.to_owned();
        for _ in 0..MOST_SUBSTITUTIONS {
            let Some((variable, filling)) = self.first_variable(&value) else { break };
            value.replace_range(variable, &filling);
        }
        value
    }

    pub fn text(&self, name: &str, default: &str) -> String {
        self.get(name).unwrap_or_else(|| default.into())
    }

    /// The value as a `T`, which must be `what` by the test `is_valid`.
    pub fn checked<T: FromStr>(
        &self,
        name: &str,
        what: &str,
        is_valid: impl Fn(&T) -> bool,
    ) -> Result<Option<T>> {
        let Some(text) = self.get(name) else { return Ok(None) };
        let value = text.trim().to_ascii_lowercase().parse().ok().filter(is_valid);
        let wrong = || Error::invalid(format_args!("{name} is {text:?}, but must be {what}"));
        value.map(Some).ok_or_else(wrong)
    }

    pub fn number(&self, name: &str) -> Result<Option<u64>> {
        self.checked(name, "a whole number from 0 up", |_| true)
    }

    /// A number for which Hadoop takes anything below 0 as 0.
    pub fn at_least_zero(&self, name: &str) -> Result<Option<u64>> {
        let number: Option<i64> = self.checked(name, "a whole number", |_| true)?;
        Ok(number.map(|number| number.try_into().unwrap_or(0)))
    }

    pub fn flag(&self, name: &str, default: bool) -> Result<bool> {
        Ok(self.checked(name, "true or false", |_| true)?.unwrap_or(default))
    }

    /// Every name and its value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, String)> {
        self.0.keys().filter_map(|name| Some((name.as_str(), self.get(name)?)))
    }

    /// The same, and again under each old name.
    pub fn with_old_names(&self) -> impl Iterator<Item = (&str, String)> {
        self.iter().chain(RENAMED.iter().filter_map(|(old, new)| Some((*old, self.get(new)?))))
    }

    fn first_variable(&self, value: &str) -> Option<(std::ops::Range<usize>, String)> {
        let (start, name) = value.match_indices("${").find_map(|(start, _)| {
            let rest = &value[start + 2..];
            let end = rest.find(['}', '$', ' ']).filter(|&end| rest[end..].starts_with('}'))?;
            (end > 0).then_some((start, &rest[..end]))
        })?;
        let filling = match name.strip_prefix("env.") {
            Some(variable) => from_environment(variable)?,
            None if name == "user.home" => from_environment("HOME")?,
            None => self.0.get(present_name(name))?.clone(),
        };
        // A value that names itself stays as it is.
        let variable = start..start + name.len() + 3;
        (!filling.contains(&value[variable.clone()])).then_some((variable, filling))
    }
}

fn present_name(name: &str) -> &str {
    RENAMED.get(name).unwrap_or(&name)
}

/// `NAME`, `NAME-default` or `NAME:-default`, as in a shell.
fn from_environment(variable: &str) -> Option<String> {
    let Some((name, default)) = variable.split_once('-') else {
        return std::env::var(variable).ok();
    };
    let value = std::env::var(name.trim_end_matches(':')).ok();
    value.filter(|value| !value.is_empty() || !name.ends_with(':')).or(Some(default.into()))
}
