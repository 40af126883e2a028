//! [`Text`], the record of a text file.

mod buffer;
mod fields;
mod repr;
mod words;

use std::any::type_name;
use std::cmp::Ordering;
use std::fmt::{self, Debug, Display};
use std::ops::Deref;
use std::str::FromStr;

use firesteel_base::{Error, ErrorKind, Result};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use self::fields::Ends;
pub use self::repr::Text;
pub use self::words::Words;

/// How much of a text an error message quotes.
const QUOTED: usize = 80;

impl Text {
    /// The runs of bytes between ASCII white space: space, tab, LF, vertical tab, form feed and CR.
    #[inline(always)]
    pub fn words(self) -> Words {
        Words::of(self)
    }

    /// The parts between `separator`s, empty ones too.
    #[inline]
    pub fn fields(self, separator: u8) -> impl Iterator<Item = Text> {
        let (mut start, mut ends) = (0, Ends::default());
        std::iter::from_fn(
            #[inline(always)]
            move || {
                if start > self.len() {
                    return None;
                }
                let end = ends.next(&self, separator);
                Some(self.part(std::mem::replace(&mut start, end + 1), end))
            },
        )
    }

    /// What comes before the first `separator`, and what comes after it.
    #[inline]
    pub fn split_once(&self, separator: u8) -> Option<(Text, Text)> {
        let at = Ends::default().next(self, separator);
        if at == self.len() {
            return None;
        }
        Some((self.part(0, at), self.part(at + 1, self.len())))
    }

    /// Whether `part` occurs in the text.
    #[inline]
    pub fn contains(&self, part: impl AsRef<[u8]>) -> bool {
        memchr::memmem::find(self, part.as_ref()).is_some()
    }

    /// The text as a `str`, or an error that quotes it if it is not UTF-8.
    #[inline]
    pub fn to_str(&self) -> Result<&str> {
        match self.as_short_ascii() {
            Some(text) => Ok(text),
            None => str::from_utf8(self).map_err(|why| self.is_not("UTF-8", why)),
        }
    }

    /// The value that the text spells, or an error that quotes it.
    #[inline]
    pub fn parse<T: FromStr<Err: Display>>(&self) -> Result<T> {
        self.to_str()?.parse().map_err(|why| self.is_not(type_name::<T>(), why))
    }

    #[cold]
    fn is_not(&self, what: &str, why: impl Display) -> Error {
        let start = Self::new(&self[..self.len().min(QUOTED)]);
        let more = if self.len() > QUOTED { "..." } else { "" };
        Error::new(ErrorKind::User, format_args!("cannot read {start:?}{more} as {what}: {why}"))
    }
}

impl Deref for Text {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        self.as_bytes()
    }
}

impl AsRef<[u8]> for Text {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl Default for Text {
    fn default() -> Self {
        Self::new(&[])
    }
}

macro_rules! converts_from {
    ($($type:ty),*) => {$(
        impl From<$type> for Text {
            #[inline]
            fn from(bytes: $type) -> Self {
                Self::new(bytes.as_ref())
            }
        }

        impl PartialEq<$type> for Text {
            #[inline]
            fn eq(&self, other: &$type) -> bool {
                self.as_bytes() == AsRef::<[u8]>::as_ref(other)
            }
        }
    )*};
}

converts_from!(&str, String, &[u8], Vec<u8>);

impl PartialEq<str> for Text {
    #[inline]
    fn eq(&self, other: &str) -> bool {
        *self == other
    }
}

impl PartialOrd for Text {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Shows U+FFFD for bytes that are not UTF-8. Saving a text keeps them.
impl Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&String::from_utf8_lossy(self))
    }
}

impl Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match str::from_utf8(self) {
            Ok(text) => Debug::fmt(text, f),
            Err(_) => write!(f, "\"{}\"", self.escape_ascii()),
        }
    }
}

impl Serialize for Text {
    #[inline(always)]
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match to.is_human_readable().then(|| str::from_utf8(self)) {
            Some(Ok(text)) => to.serialize_str(text),
            _ => to.serialize_bytes(self),
        }
    }
}

impl<'de> Deserialize<'de> for Text {
    #[inline]
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_bytes(TextVisitor)
    }
}

struct TextVisitor;

impl<'de> de::Visitor<'de> for TextVisitor {
    type Value = Text;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string or bytes")
    }

    #[inline]
    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Text, E> {
        Ok(Text::new(bytes))
    }

    #[inline]
    fn visit_str<E>(self, text: &str) -> Result<Text, E> {
        Ok(text.into())
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, bytes: A) -> Result<Text, A::Error> {
        Vec::<u8>::deserialize(de::value::SeqAccessDeserializer::new(bytes)).map(Text::from)
    }
}
