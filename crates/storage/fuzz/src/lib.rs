//! What the fuzz targets share.

use std::hash::{DefaultHasher, Hash, Hasher};

use firesteel_base::{ErrorKind, Result};
use firesteel_storage::{InputFile, LineOptions, LineReader, Split, cut, spool};

/// A limit for one record that keeps runs quick.
pub const MAX_LEN: usize = 1 << 20;

/// Runs `check` on a file called `name` that holds `bytes`.
pub fn with_file(name: &str, bytes: &[u8], check: impl FnOnce(&InputFile)) {
    let dir = tempfile::tempdir().unwrap();
    check(&spool(bytes, dir.path(), name.as_ref()).unwrap());
}

/// A hash of what `read` finds in the splits of `file`, or `None` for an error that names it.
pub fn digest(
    file: &InputFile,
    split_size: u64,
    read: impl Fn(&Split, &mut DefaultHasher) -> Result<()>,
) -> Option<u64> {
    let mut hasher = DefaultHasher::new();
    let Err(error) = cut(file.clone(), split_size).try_for_each(|split| read(&split, &mut hasher))
    else {
        return Some(hasher.finish());
    };
    assert_eq!(error.kind(), ErrorKind::Input);
    assert!(error.cause().contains(file.name.to_str().unwrap()), "{error}");
    None
}

/// The [`digest`] of a file's lines.
pub fn line_digest(file: &InputFile, split_size: u64, options: &LineOptions) -> Option<u64> {
    digest(file, split_size, |split, hasher| {
        let mut reader = LineReader::open(split, options)?;
        while let Some((_, line)) = reader.next_line()? {
            line.hash(hasher);
        }
        Ok(())
    })
}
