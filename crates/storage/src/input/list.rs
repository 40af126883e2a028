//! Finding the files that a path or a glob names.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs::{self, DirEntry, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{self, Path, PathBuf};

use firesteel_base::{Error, Result};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use super::glob::{NamePattern, expand_braces, has_glob_syntax};
use crate::{InputFile, Storage};

/// Files under these have no true length, or mean something else in each process.
const VOLATILE: [&str; 4] = ["/proc", "/sys", "/dev/fd", "/dev/stdin"];

pub(crate) const NO_SUCH_FILE: &str = "it does not exist";
pub(crate) const NO_MATCH: &str = "no file matches this pattern";
pub(crate) const INNER_FOLDER: &str = "it is a folder inside an input folder";

/// How [`list`] treats folders.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ListOptions {
    /// What to do with a folder inside an input folder.
    pub subfolders: Subfolders,
}

/// What to do with a folder inside an input folder.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Subfolders {
    /// Read it too, at any depth.
    #[default]
    Recurse,
    /// The same, even if its name starts with `_`, as long as it has a `=` like a table's `_1=a`.
    Partitions,
    /// Fail, as Hadoop does by default.
    Refuse,
    /// Leave it out.
    Skip,
}

impl Subfolders {
    /// Whether an input folder's child `name` is left out.
    pub(crate) fn hides(self, name: &[u8], is_folder: bool) -> bool {
        let is_partition = is_folder && name.starts_with(b"_") && name.contains(&b'=');
        is_hidden(name) && !(self == Self::Partitions && is_partition)
    }
}

/// [`Storage::list`], with no properties set.
pub fn list(pattern: &Path, options: &ListOptions) -> Result<Vec<InputFile>> {
    Storage::default().list(pattern, options)
}

pub(crate) fn list_local(pattern: &Path, options: &ListOptions) -> Result<Vec<InputFile>> {
    let is_glob = has_glob_syntax(pattern.as_os_str().as_bytes());
    let roots = match fs::metadata(pattern) {
        Ok(found) => vec![(pattern.to_owned(), found)],
        Err(error) if is_absent(&error) && is_glob => glob(pattern)?,
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            return Err(Error::input(pattern, NO_SUCH_FILE));
        }
        Err(error) => return Err(Error::input(pattern, error)),
    };
    let mut files = Vec::new();
    for (name, found) in roots {
        let path = path::absolute(&name).map_err(|error| Error::input(&name, error))?;
        let volatile = is_volatile(&path, &found);
        let first = files.len();
        if found.is_dir() {
            walk(path, name, &found, options, &mut files)?;
        } else {
            files.push(InputFile::new(path, name, &found));
        }
        files[first..].iter_mut().for_each(|file| file.stream |= volatile);
    }
    files.sort_by(|a, b| a.name.as_os_str().cmp(b.name.as_os_str()));
    files.dedup_by(|a, b| a.name.as_os_str() == b.name.as_os_str());
    Ok(files)
}

pub(crate) fn is_hidden(name: &[u8]) -> bool {
    matches!(name, [b'_' | b'.', ..])
}

pub(crate) fn malformed(why: &str) -> String {
    format!("there is no such file, and as a pattern {why}")
}

fn is_volatile(path: &Path, found: &Metadata) -> bool {
    let under_one = |path: &Path| VOLATILE.iter().any(|root| path.starts_with(root));
    // Resolving links is slow, and files that the kernel makes up take no blocks.
    under_one(path) || found.blocks() == 0 && path.canonicalize().is_ok_and(|real| under_one(&real))
}

fn is_absent(error: &io::Error) -> bool {
    let absent = [Errno::NOENT, Errno::NOTDIR, Errno::LOOP, Errno::NAMETOOLONG];
    Errno::from_io_error(error).is_some_and(|errno| absent.contains(&errno))
}

fn if_present<T>(result: io::Result<T>, name: &Path) -> Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if is_absent(&error) => Ok(None),
        Err(error) => Err(Error::input(name, error)),
    }
}

/// The files and folders in `folder` that are `wanted`, by name, with links followed.
fn children(folder: &Path, wanted: impl Fn(&[u8]) -> bool) -> Result<Vec<(OsString, Metadata)>> {
    let folder = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
    let follow = |entry: &DirEntry| match entry.metadata() {
        Ok(found) if found.is_symlink() => fs::metadata(entry.path()),
        other => other,
    };
    let mut children = Vec::new();
    for entry in fs::read_dir(folder).map_err(|error| Error::input(folder, error))? {
        let entry = entry.map_err(|error| Error::input(folder, error))?;
        let name = entry.file_name();
        if wanted(name.as_bytes())
            && let Some(found) = if_present(follow(&entry), &entry.path())?
            && (found.is_file() || found.is_dir())
        {
            children.push((name, found));
        }
    }
    children.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    Ok(children)
}

/// Adds the files of a folder. Each folder is entered once, however many links lead to it.
fn walk(
    path: PathBuf,
    name: PathBuf,
    found: &Metadata,
    options: &ListOptions,
    files: &mut Vec<InputFile>,
) -> Result<()> {
    let mut entered = HashSet::from([(found.dev(), found.ino())]);
    let mut pending = vec![(path, name)];
    while let Some((path, name)) = pending.pop() {
        for (child, found) in children(&name, |child| !options.subfolders.hides(child, true))? {
            let (path, name) = (path.join(&child), name.join(&child));
            match options.subfolders {
                rule if rule.hides(child.as_bytes(), found.is_dir()) => {}
                _ if found.is_file() => files.push(InputFile::new(path, name, &found)),
                Subfolders::Refuse => {
                    return Err(Error::input(&name, INNER_FOLDER));
                }
                Subfolders::Skip => {}
                _ if entered.insert((found.dev(), found.ino())) => pending.push((path, name)),
                _ => {}
            }
        }
    }
    Ok(())
}

fn glob(pattern: &Path) -> Result<Vec<(PathBuf, Metadata)>> {
    let malformed = |why| Error::input(pattern, malformed(why));
    let base = pattern.ancestors().find(|folder| folder.is_dir()).unwrap_or(Path::new(""));
    let rest = pattern.strip_prefix(base).unwrap_or(pattern);
    let mut matches = Vec::new();
    for alternative in expand_braces(rest.as_os_str().as_bytes()).map_err(malformed)? {
        let from_root = base.as_os_str().is_empty() && alternative.starts_with(b"/");
        let start = if from_root { Path::new("/") } else { base };
        let mut reached = vec![(start.to_owned(), None)];
        for part in alternative.split(|&byte| byte == b'/').filter(|part| !part.is_empty()) {
            reached = step(reached, &NamePattern::parse(part).map_err(malformed)?)?;
        }
        for (path, found) in reached {
            let found = match found {
                Some(found) => Some(found),
                None => if_present(fs::metadata(&path), &path)?,
            };
            matches.extend(found.map(|found| (path, found)));
        }
    }
    if matches.is_empty() {
        return Err(Error::input(pattern, NO_MATCH));
    }
    Ok(matches)
}

/// Paths that a glob has led to so far, each with its metadata if that is known already.
type Reached = Vec<(PathBuf, Option<Metadata>)>;

fn step(reached: Reached, pattern: &NamePattern) -> Result<Reached> {
    let (mut next, literal) = (Vec::new(), pattern.as_literal());
    for (path, _) in reached {
        if let Some(name) = &literal {
            next.push((path.join(OsStr::from_bytes(name)), None));
        } else if if_present(fs::metadata(path.join(".")), &path)?.is_some_and(|f| f.is_dir()) {
            let matched = children(&path, |name| !is_hidden(name) && pattern.matches(name))?;
            next.extend(matched.into_iter().map(|(name, found)| (path.join(name), Some(found))));
        }
    }
    Ok(next)
}
