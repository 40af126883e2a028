//! Save modes, races, and attempts that outlive their job.

use std::io::Write;
use std::sync::Barrier;
use std::thread;

use firesteel::{ErrorKind, Result};
use firesteel_storage::{ListOptions, SaveMode, Subfolders};

use crate::{Root, attempt};

#[test]
fn only_accepted_attempts_appear_and_only_at_commit() {
    let root = Root::new();
    let job = root.job(SaveMode::New, &[("a=1/b c/part-0", "kept"), ("empty", "")]);
    attempt(&job, 1, &[("a=1/b c/part-0", "rival"), ("extra", "rival")]);
    let failed = job.staging().attempt(2);
    failed.create("half").unwrap().write_all(b"half").unwrap();
    drop(failed);
    assert!(!root.storage().exists(&root.out()).unwrap());
    job.commit().unwrap();
    assert_eq!(root.contents(), ["a=1/b c/part-0=kept", "empty="]);

    let again = root.storage().output(&root.out(), SaveMode::New);
    assert_eq!(again.unwrap_err().kind(), ErrorKind::OutputExists);
    for _ in 0..2 {
        root.storage().delete(&root.out()).unwrap();
        assert!(!root.storage().exists(&root.out()).unwrap());
    }
}

#[test]
fn overwriting_keeps_the_old_data_until_commit() {
    let root = Root::new();
    root.job(SaveMode::Overwrite, &[("both", "old"), ("x/old", "old")]).commit().unwrap();
    drop(root.job(SaveMode::Overwrite, &[("both", "aborted")]));
    let job = root.job(SaveMode::Overwrite, &[("both", "new"), ("y/new", "new")]);
    assert_eq!(root.contents(), ["both=old", "x/old=old"]);
    job.commit().unwrap();
    assert_eq!(root.contents(), ["both=new", "y/new=new"]);
}

#[test]
fn appending_adds_all_files_or_none() {
    let root = Root::new();
    root.job(SaveMode::Append, &[("x/1", "one")]).commit().unwrap();
    let second = root.job(SaveMode::Append, &[("x/2", "two")]);
    let third = root.job(SaveMode::Append, &[("y/3", "three")]);
    assert_eq!(root.contents(), ["x/1=one"]);
    second.commit().and(third.commit()).unwrap();
    root.job(SaveMode::Append, &[("x/0", "no"), ("x/1", "no"), ("x/4", "no")])
        .commit()
        .unwrap_err();
    assert_eq!(root.contents(), ["x/1=one", "x/2=two", "y/3=three"]);
}

#[test]
fn one_of_several_racing_jobs_wins() {
    let (root, names) = (Root::new(), ["a", "b", "c", "d"]);
    let jobs = names.map(|name| root.job(SaveMode::New, &[("all", name), (name, name)]));
    let start = &Barrier::new(jobs.len());
    let outcomes = thread::scope(|threads| {
        let commit = |job: firesteel_storage::JobOutput| {
            threads.spawn(move || {
                start.wait();
                job.commit().map_err(|error| error.kind())
            })
        };
        jobs.map(commit).map(|thread| thread.join().unwrap())
    });
    let losers = outcomes.iter().filter(|&&outcome| outcome == Err(ErrorKind::OutputExists));
    assert_eq!(losers.count(), 3, "{outcomes:?}");
    let winner = names[outcomes.iter().position(Result::is_ok).unwrap()];
    let mut expected = [format!("all={winner}"), format!("{winner}={winner}")];
    expected.sort();
    assert_eq!(root.contents(), expected);
}

#[test]
fn an_attempt_that_outlives_its_job_changes_nothing() {
    for (mode, commits) in [SaveMode::New, SaveMode::Overwrite, SaveMode::Append]
        .into_iter()
        .flat_map(|mode| [(mode, true), (mode, false)])
    {
        let root = Root::new();
        let mut expected = Vec::new();
        if mode == SaveMode::Append {
            root.job(mode, &[("old", "old")]).commit().unwrap();
            expected.push("old=old");
        }
        let job = root.job(mode, &[("part", "live")]);
        let zombie = job.staging().attempt(1);
        let mut open = zombie.create("part").unwrap();
        open.write_all(b"zombie").and_then(|()| open.flush()).unwrap();
        if commits {
            job.commit().unwrap();
            expected.push("part=live");
        } else {
            drop(job);
        }

        // A local file that is deleted takes bytes still, and the other kinds refuse them.
        let _ = open.write_all(&[b'z'; 300_000]);
        let _ = open.finish();
        zombie.create("late/part").and_then(|part| part.finish()).unwrap_err();
        // As if its machine were switched off now.
        std::mem::forget(zombie);
        match &expected[..] {
            [] => assert!(!root.storage().exists(&root.out()).unwrap()),
            _ => assert_eq!(root.contents(), expected),
        }
    }
}

#[test]
fn a_partition_folder_may_start_with_an_underscore() {
    let root = Root::new();
    root.job(SaveMode::New, &[("_1=a/f", ""), ("_2=b", ""), ("_logs/f", "")]).commit().unwrap();
    let options = ListOptions { subfolders: Subfolders::Partitions };
    let [file] = root.storage().list(&root.out(), &options).unwrap().try_into().unwrap();
    assert_eq!(file.name, root.out().join("_1=a/f"));
    assert!(root.contents().is_empty());
}
