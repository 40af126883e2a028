//! Storage, through its public interface and on real files.

mod codecs;
mod commit;
mod damage;
mod lines;
mod listing;
mod records;
mod sequence;

use std::fs;
use std::path::{Path, PathBuf};

use firesteel_base::Result;
use firesteel_storage::{Codec, InputFile, LineOptions, LineReader, ListOptions, Split, cut, list};

type Lines = Vec<(u64, Vec<u8>)>;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/conformance/formats").join(name)
}

fn json(path: &Path) -> serde_json::Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

/// Checks that `read` gives each of the recorded `splits` the records that Hadoop gave it.
fn assert_splits<T: PartialEq>(
    file: &InputFile,
    splits: &serde_json::Value,
    records: &[T],
    read: impl Fn(&Split) -> Vec<T>,
) {
    for split in splits.as_array().unwrap() {
        let [start, len, first, count] =
            ["start", "length", "first_record", "records"].map(|key| split[key].as_u64().unwrap());
        let found = read(&Split::new(file.clone(), start, len));
        assert!(found == records[first as usize..][..count as usize], "{:?} {split}", file.name);
    }
}

fn compressed(codec: Codec, bytes: &[u8]) -> Vec<u8> {
    let mut coded = Vec::new();
    codec.compress(bytes, &mut coded).unwrap();
    coded
}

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
