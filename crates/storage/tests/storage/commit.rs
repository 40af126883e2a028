use std::fs;
use std::io::Write;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::Path;
use std::process::Command;

use firesteel_base::ErrorKind;
use firesteel_storage::{FinishedAttempt, JobOutput};
use tempfile::tempdir;

use crate::assert_fails;

fn entries(dir: impl AsRef<Path>) -> Vec<String> {
    let names = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().file_name());
    let mut names: Vec<_> = names.map(|name| name.into_string().unwrap()).collect();
    names.sort();
    names
}

fn attempt(job: &JobOutput, id: u64, files: &[(&str, &[u8])]) -> FinishedAttempt {
    let attempt = job.staging().attempt(id);
    for (name, bytes) in files {
        let mut part = attempt.create(name).unwrap();
        part.write_all(bytes).unwrap();
        assert_eq!(part.finish().unwrap(), bytes.len() as u64);
    }
    attempt.finish().unwrap()
}

#[test]
fn only_accepted_attempts_are_published_and_only_at_commit() {
    let dir = tempdir().unwrap();
    let out = dir.path().join("new/parents/out");
    let mut job = JobOutput::set_up(&out).unwrap();
    let large: Vec<u8> = b"seventeen bytes.\n".repeat(1 << 20);
    attempt(&job, 0, &[("part-00000", b"lost"), ("extra", b"lost")]);
    job.commit_attempt(attempt(&job, 1, &[("part-00000", &large), ("a/b/c", b"deep")])).unwrap();
    job.commit_attempt(attempt(&job, 2, &[("part-00001", b"")])).unwrap();
    assert!(!dir.path().join("new").exists());
    job.commit().unwrap();

    assert_eq!(entries(&dir), ["new"]);
    assert_eq!(entries(&out), ["_SUCCESS", "a", "part-00000", "part-00001"]);
    assert!(fs::read(out.join("part-00000")).unwrap() == large);
    assert_eq!(fs::read(out.join("a/b/c")).unwrap(), b"deep");

    fs::write(dir.path().join("usual"), "").unwrap();
    let mode = |path: &Path| path.metadata().unwrap().mode();
    assert_eq!(mode(&out), mode(&dir.path().join("new")));
    assert_eq!(mode(&out.join("part-00000")), mode(&dir.path().join("usual")));
}

#[test]
fn an_aborted_job_leaves_nothing_even_if_a_task_goes_on() {
    let dir = tempdir().unwrap();
    let mut job = JobOutput::set_up(&dir.path().join("a/out")).unwrap();
    job.commit_attempt(attempt(&job, 0, &[("part-00000", b"x")])).unwrap();
    let late = job.staging().attempt(1);
    drop(job);
    assert_fails(late.create("part-00001"), &["out/part-00001"]);
    assert_eq!(entries(&dir), [""; 0]);
}

#[test]
fn an_unfinished_attempt_deletes_its_files() {
    let dir = tempdir().unwrap();
    let job = JobOutput::set_up(&dir.path().join("out")).unwrap();
    let staging = dir.path().join(&entries(&dir)[0]);
    let before = entries(&staging);
    let attempt = job.staging().attempt(0);
    attempt.create("part-00000").unwrap().write_all(b"half").unwrap();
    assert_ne!(entries(&staging), before);
    assert_fails(attempt.finish(), &["out/part-00000", "not written to its end"]);
    assert_eq!(entries(&staging), before);
}

#[test]
fn existing_output_is_never_replaced() {
    let dir = tempdir().unwrap();
    let out = dir.path().join("out");
    let (first, second) = (JobOutput::set_up(&out).unwrap(), JobOutput::set_up(&out).unwrap());
    first.commit().unwrap();
    assert_eq!(second.commit().unwrap_err().kind(), ErrorKind::OutputExists);
    assert_fails(JobOutput::set_up(&out), &["out\" already exists"]);

    let job = JobOutput::set_up(&dir.path().join("empty")).unwrap();
    fs::create_dir(dir.path().join("empty")).unwrap();
    assert_fails(job.commit(), &["empty", "already exists"]);

    symlink("nowhere", dir.path().join("link")).unwrap();
    assert_fails(JobOutput::set_up(&dir.path().join("link/")), &["link", "already exists"]);
    assert_fails(JobOutput::set_up(&out.join("_SUCCESS/x")), &["_SUCCESS/x", "Not a directory"]);
    assert_eq!(entries(&dir), ["empty", "link", "out"]);
}

#[test]
fn names_stay_inside_the_folder_and_are_unique() {
    let dir = tempdir().unwrap();
    let mut job = JobOutput::set_up(&dir.path().join("out")).unwrap();
    let output = job.staging().attempt(0);
    for name in ["", ".", "..", "../x", "a/../../x", "/x", "a/", "a/.", "a\0", "_SUCCESS"] {
        assert_fails(output.create(name), &["inside the folder"]);
    }
    output.create("same").unwrap().finish().unwrap();
    assert_fails(output.create("same"), &["same", "already"]);
    job.commit_attempt(output.finish().unwrap()).unwrap();
    assert_fails(job.commit_attempt(attempt(&job, 1, &[("same", b"")])), &["two tasks", "same"]);
}

/// Runs itself again in a process that has a small limit on file size, and that ends without
/// running destructors, as a killed one does.
#[test]
fn a_job_that_cannot_write_and_then_dies_does_not_block_the_next() {
    const DIED: i32 = 42;
    if let Some(out) = std::env::var_os("DOOMED_OUTPUT") {
        let job = JobOutput::set_up(out.as_ref()).unwrap();
        let attempt = job.staging().attempt(0);
        let mut part = attempt.create("part-00000").unwrap();
        assert_fails(part.write_all(&vec![0; 1 << 20]).map_err(Into::into), &["out/part-00000"]);
        assert_fails(part.finish(), &["out/part-00000", "too large"]);
        std::process::exit(DIED);
    }
    let dir = tempdir().unwrap();
    let child = Command::new("sh")
        .args(["-c", r#"trap '' XFSZ; ulimit -f 8; exec "$0" cannot_write_and_then_dies"#])
        .arg(std::env::current_exe().unwrap())
        .env("DOOMED_OUTPUT", dir.path().join("out"))
        .output()
        .unwrap();
    assert_eq!(child.status.code(), Some(DIED), "{child:?}");
    assert!(matches!(&entries(&dir)[..], [only] if only.starts_with('.')));
    JobOutput::set_up(&dir.path().join("out")).unwrap().commit().unwrap();
    assert_eq!(entries(&dir), ["out"]);
}
