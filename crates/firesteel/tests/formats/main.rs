//! Input and output formats, through the public API and on real files.

mod as_saved;
mod csv;
mod csv_cuts;
mod custom;
mod json;
#[cfg(feature = "parquet")]
mod parquet;
mod sequence;
mod text;

use std::fs;
use std::path::{Path, PathBuf};

use firesteel::{Config, Context, Result};

fn context() -> Context {
    Context::with_config(Config::default().with_threads(4)).unwrap()
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/conformance/formats").join(name)
}

fn saved(dir: impl AsRef<Path>, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
    let path = dir.as_ref().join(name);
    fs::write(&path, bytes).unwrap();
    path
}

#[track_caller]
fn assert_fails<T>(result: Result<T>, words: &[&str]) {
    let message = result.err().expect("it should have failed").to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message:?} lacks some of {words:?}");
    assert!(!message.contains('\n'), "{message:?} is not one line");
}
