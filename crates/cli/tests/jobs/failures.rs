//! A run that fails says why in one line, and leaves nothing behind.

use std::io::Read;
use std::os::unix::process::ExitStatusExt;

use rustix::process::{Pid, Signal, kill_process};

use crate::*;

const JOBS: [&str; 3] = ["wordcount", "sort", "grep ."];

#[track_caller]
fn assert_fails(folder: &Folder, args: &str, words: &[&str]) {
    let before = folder.names(".");
    let Output { status, stdout, stderr } = folder.run(args, b"");
    let message = String::from_utf8(stderr).unwrap();
    assert_eq!((status.code(), message.lines().count()), (Some(1), 1), "{args}: {message}");
    assert!(words.iter().all(|word| message.contains(word)), "{message:?} lacks some of {words:?}");
    assert_eq!((stdout.len(), folder.names(".")), (0, before), "{args} left output");
}

/// Every job fails on `input` after a good file, whether it prints or saves.
#[track_caller]
fn assert_refused(folder: &Folder, input: &str, words: &[&str]) {
    folder.write("good", "fine\n");
    for job in JOBS {
        for output in ["", "-o out", "-o new/out"] {
            assert_fails(folder, &format!("{job} good {input} {output}"), words);
        }
    }
}

#[test]
fn a_missing_input() {
    assert_refused(&Folder::new(), "no/such.txt", &["no/such.txt"]);
    assert_refused(&Folder::new(), "*.csv", &["*.csv"]);
}

#[test]
fn a_corrupt_archive() {
    for codec in CODECS {
        let whole = compressed(codec, &any_text(1000));
        let mut flipped = whole.clone();
        flipped[whole.len() / 2] ^= 0x10;
        for bytes in [&whole[..whole.len() / 2], &flipped, b"plain text\n"] {
            let name = format!("bad{}", codec.suffix());
            assert_refused(&Folder::with(&name, bytes), &name, &[&name]);
        }
    }
}

#[test]
fn a_line_over_the_limit() {
    let folder = Folder::with("long.txt", "x".repeat(5000));
    assert_refused(&folder, "long.txt --max-record 1K", &["long.txt", "1024"]);
}

#[test]
fn an_existing_output_is_left_alone() {
    let folder = Folder::with("in", "a\n");
    folder.write("kept/notes", "mine");
    for job in JOBS {
        assert_fails(&folder, &format!("{job} in -o kept"), &["\"kept\"", "exists"]);
        assert_fails(&folder, &format!("{job} in -o in"), &["\"in\"", "exists"]);
        assert_fails(&folder, &format!("{job} in -o in/below"), &["in"]);
    }
    assert_eq!(folder.names("kept"), ["notes"]);
    assert_eq!(fs::read(folder.path("in")).unwrap(), b"a\n");
}

#[test]
fn settings_that_cannot_be_used() {
    let folder = Folder::with("text", any_text(3000));
    assert_fails(&folder, "pi --threads 0", &["threads"]);
    assert_fails(&folder, "pi --master yarn", &["\"yarn\"", "local[N]"]);
    assert_fails(&folder, "pi --master local[2,0]", &["attempt"]);
    assert_fails(&folder, "grep ( text -o out", &["\"(\"", "unclosed"]);
    assert_fails(&folder, "sort text -o out --memory 64K --tmp-dir text/below", &["text/below"]);
}

#[test]
fn bad_flags_are_usage_errors() {
    for (args, word) in [
        ("", "Usage"),
        ("wordcuont in", "wordcount"),
        ("sort", "INPUT"),
        ("sort in --fast", "--fast"),
        ("sort in --memory lots", "lots"),
        ("sort in --memory 256", "unit"),
        ("sort in --threads many", "many"),
        ("pi 0", "SAMPLES"),
    ] {
        let Output { status, stdout, stderr } = Folder::new().run(args, b"");
        assert_eq!((status.code(), stdout.len()), (Some(2), 0), "{args}");
        assert!(String::from_utf8(stderr).unwrap().contains(word), "{args}");
    }
}

#[test]
fn a_closed_pipe_ends_the_job_quietly() {
    let folder = Folder::with("in", any_text(10_000));
    let mut child = folder.command("sort in --memory 256K").spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let Output { status, stderr, .. } = child.wait_with_output().unwrap();
    assert!(status.success() && stderr.is_empty(), "{}", stderr.escape_ascii());
    assert_eq!(folder.names("tmp"), [""; 0]);
}

#[test]
#[cfg(target_os = "linux")]
fn output_that_cannot_be_written_is_an_error() {
    let full = fs::File::options().write(true).open("/dev/full").unwrap();
    let folder = Folder::with("in", "a\n");
    let Output { status, stderr, .. } = folder.command("sort in").stdout(full).output().unwrap();
    assert_eq!(status.code(), Some(1));
    assert!(String::from_utf8(stderr).unwrap().contains("No space left"));
}

#[test]
fn a_signal_leaves_no_output_and_no_scratch_files() {
    let folder = Folder::with("in", any_text(1000));
    let args = format!("sort {} --memory 256K -o out", "in ".repeat(5000));
    for signal in [Signal::INT, Signal::TERM] {
        let mut child = folder.command(&args).spawn().unwrap();
        while folder.names("tmp").is_empty() {
            assert_eq!(child.try_wait().unwrap(), None);
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        kill_process(Pid::from_child(&child), signal).unwrap();
        assert_eq!(child.wait().unwrap().signal(), Some(signal.as_raw()));
        assert_eq!(
            (folder.names("."), folder.names("tmp").len()),
            (vec!["in".into(), "tmp".into()], 0)
        );
    }
}
