//! Storage, through its public interface and on real files.

mod commit;
mod lines;
mod listing;

use std::fs;
use std::path::Path;

use firesteel_base::Result;
use firesteel_storage::{InputFile, LineOptions, LineReader, ListOptions, Split, cut, list};

type Lines = Vec<(u64, Vec<u8>)>;

fn listed(path: &Path) -> InputFile {
    let [file] = list(path, &ListOptions::default()).unwrap().try_into().unwrap();
    file
}

/// Writes `bytes` to a new file, since rewriting one in place makes ext4 wait for the disk.
fn saved(dir: impl AsRef<Path>, name: &str, bytes: &[u8]) -> InputFile {
    let path = dir.as_ref().join(name);
    let _ = fs::remove_file(&path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, bytes).unwrap();
    listed(&path)
}

fn split_lines(split: &Split, options: &LineOptions) -> Result<Lines> {
    let (mut reader, mut lines) = (LineReader::open(split, options)?, Vec::new());
    while let Some((offset, line)) = reader.next_line()? {
        lines.push((offset, line.to_vec()));
    }
    assert_eq!(reader.next_line()?, None);
    Ok(lines)
}

/// What `read` gives for each split of `file`, joined.
fn over_splits<T>(
    file: &InputFile,
    split_size: u64,
    read: impl Fn(&Split) -> Result<Vec<T>>,
) -> Result<Vec<T>> {
    let parts: Result<Vec<_>> = cut(file.clone(), split_size).map(|split| read(&split)).collect();
    Ok(parts?.into_iter().flatten().collect())
}

fn file_lines(file: &InputFile, split_size: u64) -> Result<Vec<Vec<u8>>> {
    let lines = over_splits(file, split_size, |split| split_lines(split, &LineOptions::default()))?;
    Ok(lines.into_iter().map(|(_, line)| line).collect())
}

#[track_caller]
fn assert_fails<T>(result: Result<T>, words: &[&str]) {
    let message = result.err().expect("it should have failed").to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message:?} lacks some of {words:?}");
    assert!(!message.contains('\n'), "{message:?} is not one line");
}
