//! Records as bytes, by serde and postcard.

use std::any::type_name;
use std::fmt::Display;

use firesteel_base::{Error, ErrorKind, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Appends the encoding of `value`.
#[inline]
pub fn encode<T: Serialize>(value: &T, out: &mut Vec<u8>) -> Result<()> {
    postcard::serialize_with_flavor(value, Append(out)).map_err(|why| unusable::<T>("encode", why))
}

/// The value that `bytes` hold, and nothing else.
#[inline]
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    match postcard::take_from_bytes(bytes) {
        Ok((value, [])) => Ok(value),
        Ok(_) => Err(unusable::<T>("decode", "bytes are left over")),
        Err(why) => Err(unusable::<T>("decode", why)),
    }
}

/// A key as a finding names it. Keys need no `Debug`, so it is their JSON.
pub fn describe<T: Serialize>(key: &T) -> String {
    serde_json::to_string(key).unwrap_or_else(|_| format!("(a {})", type_name::<T>()))
}

#[cold]
fn unusable<T>(verb: &str, why: impl Display) -> Error {
    let hint = "serde's flatten, untagged, tag and skip_serializing_if cannot be used in records";
    Error::new(
        ErrorKind::User,
        format_args!("cannot {verb} a {} ({why}): {hint}", type_name::<T>()),
    )
}

struct Append<'v>(&'v mut Vec<u8>);

impl postcard::ser_flavors::Flavor for Append<'_> {
    type Output = ();

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    #[inline]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        match bytes {
            [byte] => self.0.push(*byte),
            _ => self.0.extend_from_slice(bytes),
        }
        Ok(())
    }

    #[inline]
    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}
