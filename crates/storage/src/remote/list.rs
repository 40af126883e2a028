//! Finding remote files by the rules of [`list`](crate::list), many folders at a time.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::Arc;

use firesteel_base::{Error, PathContext, Result};

use super::output::COMMITTING;
use super::runtime::wait;
use super::{Entry, FileSystem, Remote, all, base_name, each, join, parent};
use crate::input::glob::{NamePattern, expand_braces, has_glob_syntax};
use crate::input::list::{INNER_FOLDER, NO_MATCH, NO_SUCH_FILE, is_hidden, malformed};
use crate::{InputFile, ListOptions, Subfolders};

impl Remote {
    /// `pattern` is this location as the user wrote it.
    pub fn list(&self, pattern: &Path, options: &ListOptions) -> Result<Vec<InputFile>> {
        let listed = self.connect().and_then(|system| wait(self.find(&*system, pattern, options)));
        listed.map_err(|error| error.downcast().unwrap_or_else(|e| Error::input(pattern, e)))
    }

    /// Copies the file, or the folder with all in it, to the new local path `to`.
    pub fn download(&self, name: &Path, to: &Path) -> Result<()> {
        let failed = |error| Error::input(name, error);
        let system = self.connect().map_err(failed)?;
        let root = wait(system.stat(&self.key)).map_err(failed)?;
        let root = root.ok_or_else(|| Error::input(name, NO_SUCH_FILE))?;
        let mut pending = vec![(root, name.to_owned(), to.to_owned())];
        while let Some((entry, name, to)) = pending.pop() {
            if entry.is_folder {
                fs::create_dir(&to).cannot("create", &to)?;
                for child in wait(system.children(&entry.key, "")).map_err(failed)? {
                    let own = base_name(&child.key).to_owned();
                    pending.push((child, name.join(&own), to.join(&own)));
                }
            } else {
                let mut bytes = Arc::new(self.file(entry, &name)).stored_bytes(0)?;
                io::copy(&mut bytes, &mut File::create_new(&to).cannot("create", &to)?)?;
            }
        }
        Ok(())
    }

    fn file(&self, entry: Entry, name: &Path) -> InputFile {
        let remote = self.at(entry.key, entry.version);
        InputFile {
            path: remote.url().into(),
            name: name.into(),
            len: entry.len,
            modified: entry.modified,
            stream: false,
            block_size: entry.block_size,
            blocks: Vec::new(),
            remote: Some(remote),
        }
    }

    async fn find(
        &self,
        system: &dyn FileSystem,
        pattern: &Path,
        options: &ListOptions,
    ) -> io::Result<Vec<InputFile>> {
        let (base, roots) = match system.stat(&self.key).await? {
            Some(entry) => (&*self.key, vec![entry]),
            None if has_glob_syntax(self.key.as_bytes()) => glob(system, &self.key).await?,
            None => return Err(io::Error::other(NO_SUCH_FILE)),
        };
        let depth = |key: &str| key.split_terminator('/').count();
        let shown = pattern.ancestors().nth(depth(&self.key) - depth(base)).unwrap_or(pattern);
        let name = |key: &str| match key[base.len()..].trim_start_matches('/') {
            "" => shown.to_owned(),
            rest => shown.join(rest),
        };

        let (mut folders, mut files): (Vec<_>, Vec<_>) =
            roots.into_iter().partition(|e| e.is_folder);
        while !folders.is_empty() {
            let listings =
                all(folders.iter().map(|f| visible(system, &f.key, "")).collect()).await?;
            folders.clear();
            for entry in listings.into_iter().flatten() {
                match options.subfolders {
                    rule if rule.hides(base_name(&entry.key).as_bytes(), entry.is_folder) => {}
                    _ if !entry.is_folder => files.push(entry),
                    Subfolders::Refuse => Err(Error::input(&name(&entry.key), INNER_FOLDER))?,
                    Subfolders::Recurse | Subfolders::Partitions => folders.push(entry),
                    Subfolders::Skip => {}
                }
            }
        }
        files.sort_unstable_by(|a, b| a.key.cmp(&b.key));
        files.dedup_by(|a, b| a.key == b.key);
        let located = files.into_iter().map(async |entry| {
            let (blocks, name) = (system.blocks(&entry).await, name(&entry.key));
            InputFile { blocks, ..self.file(entry, &name) }
        });
        let mut files = each(located.collect()).await;
        files.sort_unstable_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        Ok(files)
    }
}

/// The children of `folder`, unless it is an output that is only partly there.
async fn visible(system: &dyn FileSystem, folder: &str, prefix: &str) -> io::Result<Vec<Entry>> {
    let mut children = system.children(folder, prefix).await?;
    let lock = join(folder, COMMITTING);
    let narrowed = !prefix.is_empty() && system.stat(&lock).await?.is_some();
    if narrowed || children.iter().any(|child| child.key == lock) {
        let why = format!("a job is committing to it, or died doing so: {lock:?} is there");
        return Err(io::Error::other(why));
    }
    // Amazon's own Hadoop marks folders with such objects.
    children.retain(|child| !(child.len == 0 && child.key.ends_with("_$folder$")));
    Ok(children)
}

/// The part of `pattern` that exists, and what the rest matches below it.
async fn glob<'p>(system: &dyn FileSystem, pattern: &'p str) -> io::Result<(&'p str, Vec<Entry>)> {
    let malformed = |why| io::Error::other(malformed(why));
    let mut base = parent(pattern);
    while has_glob_syntax(base.as_bytes()) && system.stat(base).await?.is_none() {
        base = parent(base);
    }
    let mut searches = Vec::new();
    for alternative in expand_braces(&pattern.as_bytes()[base.len()..]).map_err(malformed)? {
        let parts = alternative.split(|&byte| byte == b'/').filter(|part| !part.is_empty());
        let parts: Result<Vec<_>, _> = parts.map(NamePattern::parse).collect();
        searches.push(search(system, base, parts.map_err(malformed)?));
    }
    match all(searches).await?.concat() {
        matches if matches.is_empty() => Err(io::Error::other(NO_MATCH)),
        matches => Ok((base, matches)),
    }
}

async fn search(
    system: &dyn FileSystem,
    base: &str,
    parts: Vec<NamePattern>,
) -> io::Result<Vec<Entry>> {
    // Names without wildcards are taken for folders, and looked up only if they come last.
    let mut reached = vec![Entry { key: base.into(), is_folder: true, ..Entry::default() }];
    let mut assumed = true;
    for part in &parts {
        reached.retain(|entry| entry.is_folder);
        let prefix = String::from_utf8_lossy(&part.literal_prefix()).into_owned();
        assumed = part.as_literal().is_some();
        if assumed {
            reached.iter_mut().for_each(|folder| folder.key = join(&folder.key, &prefix));
            continue;
        }
        let listings = reached.iter().map(|folder| visible(system, &folder.key, &prefix));
        reached = all(listings.collect()).await?.concat();
        reached.retain(|entry| {
            let name = base_name(&entry.key).as_bytes();
            !is_hidden(name) && part.matches(name)
        });
    }
    if !assumed {
        return Ok(reached);
    }
    let found = all(reached.iter().map(|entry| system.stat(&entry.key)).collect()).await?;
    Ok(found.into_iter().flatten().collect())
}
