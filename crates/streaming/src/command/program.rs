//! From the text of `-mapper` to a program and its arguments. No shell is involved.

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};

/// The kernel reads no more than this of a script's first line.
const HEAD: u64 = 256;

/// The words of a command. A space or a quote ends a word, except inside other quotes. There are no
/// escapes, and no empty words.
pub fn words(command: &str) -> Vec<String> {
    let mut quote = None;
    let ends_word = |letter| match (quote, letter) {
        (None, '\'' | '"') => quote.replace(letter).is_none(),
        (None, _) => letter == ' ',
        (Some(open), _) => quote.take_if(|_| open == letter).is_some(),
    };
    command.split(ends_word).filter(|word| !word.is_empty()).map(String::from).collect()
}

/// Looks for `program` in `folder`, and then along `PATH`.
pub fn find(program: &str, folder: &Path) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").filter(|_| !program.contains('/')).unwrap_or_default();
    let on_path = std::env::split_paths(&path).map(|dir| folder.join(dir).join(program));
    let (here, mut on_path) = (folder.join(program), on_path.filter(|file| file.is_file()));
    if is_runnable(&here) {
        return Some(here);
    }
    on_path.find(|file| is_executable(file)).or(here.is_file().then_some(here))
}

/// What to run for `file`. Hadoop would set its execute bit; this changes nothing, and starts the
/// interpreter instead. As in Java, text without a `#!` line is a shell script.
pub fn launcher(file: PathBuf) -> Vec<OsString> {
    let head = head(&file);
    let line = head.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let interpreter = match line.strip_prefix(b"#!") {
        Some(line) if line.ends_with(b"\r") || !is_executable(&file) => line.trim_ascii(),
        None if !head.is_empty() && !head.contains(&0) => b"/bin/sh",
        _ => &[],
    };
    let words = interpreter.splitn(2, u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    words.map(|word| OsString::from_vec(word.trim_ascii().into())).chain([file.into()]).collect()
}

/// A data file that happens to be called `sort` must not hide the program.
fn is_runnable(file: &Path) -> bool {
    file.is_file() && (is_executable(file) || head(file).starts_with(b"#!"))
}

fn is_executable(file: &Path) -> bool {
    access(file, Access::EXEC_OK).is_ok()
}

fn head(file: &Path) -> Vec<u8> {
    let mut head = Vec::new();
    // A program may be executable and yet not readable.
    let _ = File::open(file).and_then(|file| file.take(HEAD).read_to_end(&mut head));
    head
}
