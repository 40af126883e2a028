//! What is wrong with one row, before anyone has looked up its file and line.

use std::fmt::{self, Display};

use firesteel_base::{Error, ErrorKind};

/// How many characters of a value a message quotes.
const QUOTED: usize = 60;

/// Why a row or a cell cannot be read or written.
#[derive(Clone, Debug)]
pub struct Flaw(Box<str>);

impl Flaw {
    /// A flaw with this message.
    #[cold]
    pub fn new(message: impl Display) -> Self {
        Self(message.to_string().into())
    }

    #[cold]
    pub(crate) fn not_a(text: impl AsRef<[u8]>, kind: impl Display) -> Self {
        Self::new(format_args!("cannot read {} as {kind}", quote(text.as_ref())))
    }

    /// The same flaw, with the name of its column.
    #[cold]
    #[must_use]
    pub fn in_column(self, name: &str) -> Self {
        Self::new(format_args!("column {name:?}: {self}"))
    }
}

/// The start of `text`, fit for a message of one line.
pub(crate) fn quote(text: &[u8]) -> String {
    let text = String::from_utf8_lossy(&text[..text.len().min(8 * QUOTED)]);
    match text.char_indices().nth(QUOTED) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

impl Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Flaw {}

impl serde::de::Error for Flaw {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(message)
    }
}

impl serde::ser::Error for Flaw {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(message)
    }
}

/// A row that cannot be written is the fault of the program that made it.
impl From<Flaw> for Error {
    fn from(flaw: Flaw) -> Self {
        Self::new(ErrorKind::User, format_args!("cannot write a row: {flaw}"))
    }
}
