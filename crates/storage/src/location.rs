//! Paths as users write them, and as they travel between processes.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use firesteel_base::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::remote::Remote;

pub(crate) enum Location<'p> {
    Local(&'p Path),
    Remote(Remote),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum System {
    S3,
    Hdfs,
}

impl System {
    #[cfg(not(all(feature = "s3", feature = "hdfs")))]
    pub fn left_out(self) -> std::io::Error {
        let feature = if self == Self::S3 { "s3" } else { "hdfs" };
        std::io::Error::other(format!(
            "this build cannot use {feature}; build it with `--features {feature}`, or use the \
             Python package"
        ))
    }
}

/// An address on S3 or HDFS. As in Hadoop, nothing is percent-decoded, and `?` and `#` are part
/// of the path.
#[cfg_attr(not(feature = "remote"), expect(dead_code, reason = "it is parsed only to be refused"))]
pub(crate) struct Url {
    pub system: System,
    pub scheme: String,
    pub authority: String,
    pub path: String,
}

impl Url {
    /// Gives `None` for a location with any other scheme, or with none.
    pub fn parse(location: &Path) -> Result<Option<Self>> {
        let Some((scheme, rest)) = split_scheme(location) else { return Ok(None) };
        let Some(system) = system(&scheme) else { return Ok(None) };
        let rest = text(location, rest)?;
        let (authority, path) = match rest.strip_prefix("//") {
            Some(rest) => rest.split_at(rest.find('/').unwrap_or(rest.len())),
            None => ("", rest),
        };
        if authority.contains('@') || system == System::S3 && authority.contains(':') {
            // The location is not repeated, since it may hold a secret.
            let why = "cannot hold credentials, nor a port if it is on S3; give them as properties";
            return Err(Error::invalid(format_args!("an address in {scheme}: {why}")));
        }
        Ok(Some(Self { system, scheme, authority: authority.into(), path: format!("/{path}") }))
    }

    /// The place on this file system of `location`, which has no scheme.
    pub fn resolve(self, location: &Path) -> Result<Self> {
        Ok(Self { path: text(location, location.as_os_str().as_bytes())?.into(), ..self })
    }

    /// The path, from `home` if it is relative, without `.`, `..` and needless slashes.
    #[cfg(feature = "remote")]
    pub fn key(&self, home: &str) -> String {
        let (home, mut parts) = (if self.path.starts_with('/') { "" } else { home }, Vec::new());
        for part in home.split('/').chain(self.path.split('/')) {
            match part {
                "" | "." => {}
                ".." => _ = parts.pop(),
                name => parts.push(name),
            }
        }
        parts.join("/")
    }
}

fn text<'b>(location: &Path, bytes: &'b [u8]) -> Result<&'b str> {
    let not_text = |_| Error::invalid(format_args!("cannot use {location:?}: it is not UTF-8"));
    str::from_utf8(bytes).map_err(not_text)
}

fn system(scheme: &str) -> Option<System> {
    match scheme {
        "s3" | "s3a" | "s3n" => Some(System::S3),
        "hdfs" => Some(System::Hdfs),
        _ => None,
    }
}

/// The scheme in lower case, and what follows its colon. A local name may have a colon too.
pub(crate) fn split_scheme(location: &Path) -> Option<(String, &[u8])> {
    let bytes = location.as_os_str().as_bytes();
    let is_scheme = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
    let (scheme, rest) = bytes.split_at(bytes.iter().take_while(is_scheme).count());
    let (scheme, rest) = (String::from_utf8_lossy(scheme).to_lowercase(), rest.strip_prefix(b":")?);
    let slashes: &[u8] = match &*scheme {
        "" => return None,
        "file" => b"",
        known if system(known).is_some() => b"/",
        _ => b"//",
    };
    rest.starts_with(slashes).then_some((scheme, rest))
}

/// Whether the scheme of `location` is that of S3 or HDFS.
pub fn is_remote(location: &Path) -> bool {
    split_scheme(location).is_some_and(|(scheme, _)| system(&scheme).is_some())
}

/// The local path that `location` names: itself, or what follows a `file:` prefix.
///
/// As in Hadoop, nothing is percent-decoded. Any other URL scheme is an error.
pub fn local_path(location: &Path) -> Result<&Path> {
    let refuse = |why: &str| Err(Error::invalid(format_args!("cannot use {location:?}: {why}")));
    let path = match split_scheme(location) {
        None => location.as_os_str().as_bytes(),
        Some((scheme, rest)) if scheme == "file" => match rest.strip_prefix(b"//") {
            None => rest,
            Some(rest) => match rest.strip_prefix(b"localhost").unwrap_or(rest) {
                path @ [b'/', ..] => path,
                _ => return refuse("a file URL has the form file:///path"),
            },
        },
        Some(_) if Url::parse(location)?.is_some() => return refuse("it must be a local file"),
        Some((scheme, _)) => {
            return refuse(&format!(
                "the scheme {scheme}: is not supported; file, s3a and hdfs are"
            ));
        }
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
