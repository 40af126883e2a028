//! Paths as users write them, and as they travel between processes.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use firesteel_base::{Error, Result};

/// The local path that `location` names: itself, or what follows a `file:` prefix.
///
/// As in Hadoop, nothing is percent-decoded. Any other URL scheme is an error.
pub fn local_path(location: &Path) -> Result<&Path> {
    let refuse = |why: &str| Err(Error::invalid(format_args!("cannot use {location:?}: {why}")));
    let bytes = location.as_os_str().as_bytes();
    let is_scheme = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
    let (scheme, rest) = bytes.split_at(bytes.iter().take_while(is_scheme).count());
    let path = match (scheme.eq_ignore_ascii_case(b"file"), rest) {
        (true, [b':', b'/', b'/', rest @ ..]) => {
            match rest.strip_prefix(b"localhost").unwrap_or(rest) {
                path @ [b'/', ..] => path,
                _ => return refuse("a file URL has the form file:///path"),
            }
        }
        (true, [b':', path @ ..]) => path,
        (false, [b':', b'/', b'/', ..]) if !scheme.is_empty() => {
            let scheme = scheme.escape_ascii();
            return refuse(&format!("the scheme {scheme}: is not supported, only local files are"));
        }
        _ => bytes,
    };
    if path.is_empty() {
        return refuse("the path is empty");
    }
    Ok(Path::new(OsStr::from_bytes(path)))
}

/// Serialises a path as an `OsString`, since serde's own form refuses names that are not UTF-8.
pub(crate) mod any_path {
    use std::ffi::OsString;
    use std::path::{Path, PathBuf};

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(path: &Path, to: S) -> Result<S::Ok, S::Error> {
        path.as_os_str().serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<PathBuf, D::Error> {
        OsString::deserialize(from).map(PathBuf::from)
    }
}
