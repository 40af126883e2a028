//! Where in the user's program an operator was called.

use std::collections::BTreeSet;
use std::fmt;
use std::panic::Location;

use std::sync::Mutex;

use serde::{Deserialize, Deserializer, Serialize};

use crate::{Result, lock};

/// An operator's name and the source line that called it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Site {
    name: &'static str,
    file: &'static str,
    line: u32,
}

impl Site {
    /// The operator `name`, at the nearest caller that is not itself `#[track_caller]`.
    #[track_caller]
    pub fn here(name: &'static str) -> Self {
        let caller = Location::caller();
        Self { name, file: caller.file(), line: caller.line() }
    }

    /// The operator `name` in a program of another language. Without a `file`, it has no place.
    pub fn new(name: &str, file: &str, line: u32) -> Self {
        Self { name: intern(name), file: intern(file), line }
    }

    /// The source file.
    pub fn file(&self) -> &'static str {
        self.file
    }

    /// The line in that file.
    pub fn line(&self) -> u32 {
        self.line
    }

    /// The operator's name.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Runs the user's code, and names this site in its error or panic. Success costs nothing.
    #[inline(always)]
    pub fn run<T>(&self, user_code: impl FnOnce() -> Result<T>) -> Result<T> {
        struct OnUnwind<'a>(&'a Site);
        impl Drop for OnUnwind<'_> {
            #[cold]
            fn drop(&mut self) {
                crate::panic::blame(*self.0);
            }
        }
        let guard = OnUnwind(self);
        let outcome = user_code();
        std::mem::forget(guard);
        outcome.map_err(|error| error.in_operator(self))
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.file {
            "" => f.write_str(self.name),
            file => write!(f, "{} at {file}:{}", self.name, self.line),
        }
    }
}

impl<'de> Deserialize<'de> for Site {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let (name, file, line) = <(String, String, u32)>::deserialize(from)?;
        Ok(Self::new(&name, &file, line))
    }
}

/// A program has only so many operator and file names, so each can be kept for good.
fn intern(text: &str) -> &'static str {
    static KNOWN: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
    let mut known = lock(&KNOWN);
    let text = known.get(text).copied().unwrap_or_else(|| text.to_owned().leak());
    known.insert(text);
    text
}
