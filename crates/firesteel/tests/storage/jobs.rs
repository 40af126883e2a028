//! Reading, and whole jobs.

use std::env;
use std::io::Read;
use std::sync::Arc;

use firesteel::format::{SequenceInput, SequenceOutput};
use firesteel::{Context, Text};
use firesteel_storage::{InputFile, ListOptions, SaveMode, Split, preferred_hosts};

use crate::Root;

fn only_file(root: &Root, path: &std::path::Path) -> Arc<InputFile> {
    let [file] = root.storage().list(path, &ListOptions::default()).unwrap().try_into().unwrap();
    Arc::new(file)
}

#[test]
fn other_processes_write_and_read_with_the_drivers_properties() {
    let root = Root::new();
    let context = Context::with_config(root.config.clone().with_master("processes[2]").unwrap());
    let (context, at) = (context.unwrap(), |name| root.path.join(name));
    let pairs = context.range_in(0..1000, 3).map(|n| (n as i64, Text::from(n.to_string())));
    let expected = pairs.collect().unwrap();

    pairs.checkpoint(at("checkpoint")).unwrap().save(at("pairs"), SequenceOutput::new()).unwrap();
    let again = context.read_checkpoint::<(i64, Text)>(at("checkpoint"));
    assert_eq!(again.collect().unwrap(), expected);
    let read = context.read(at("pairs"), SequenceInput::<i64, Text>::new());
    read.map(|(_, text)| text).save_as_text_file(at("text")).unwrap();
    let texts = Vec::from_iter(expected.into_iter().map(|(_, text)| text));
    assert_eq!(context.text_file(at("text/part-*")).collect().unwrap(), texts);
}

#[test]
fn any_range_of_a_file_of_several_parts_is_read() {
    let mut root = Root::new();
    root.config.storage = root.storage().with_buffer(1 << 20);
    let text = String::from_iter((0..1000).map(|n| format!("{n:07}"))).repeat(1600);
    root.job(SaveMode::New, &[("large", &text)]).commit().unwrap();
    let file = only_file(&root, &root.out());
    let (open, mut random) = (file.open().unwrap(), fastrand::Rng::with_seed(1));
    for longest in [0, 10, 100_000, 3_000_000] {
        let (start, mut bytes) = (random.usize(..text.len() - longest), vec![0; longest]);
        open.read_at(&mut bytes, start as u64).unwrap();
        assert!(bytes == text.as_bytes()[start..][..longest]);
        // A reader may go on far past the end of its split.
        let mut rest = String::new();
        let split = Split::new(file.clone(), start as u64, longest as u64);
        split.bytes().unwrap().read_to_string(&mut rest).unwrap();
        assert!(rest == text[start..]);
    }
    open.read_at(&mut [0; 2], file.len - 1).unwrap_err();
}

#[test]
fn a_file_that_changed_since_it_was_listed_is_an_error() {
    let root = Root::new();
    root.job(SaveMode::New, &[("file", "before")]).commit().unwrap();
    let file = only_file(&root, &root.out());
    let read = || file.open()?.read_at(&mut [0; 6], 0);
    root.job(SaveMode::Overwrite, &[("file", "afterwards")]).commit().unwrap();
    assert!(read().unwrap_err().to_string().ends_with("changed after the job listed it"));
    root.storage().delete(&root.out()).unwrap();
    assert!(read().unwrap_err().to_string().ends_with("and is gone"));
}

#[test]
fn no_property_shows_in_debug_output() {
    let mut root = Root::new();
    root.config = root.config.with_property("fs.s3a.encryption.key", "Secret");
    let job = root.job(SaveMode::New, &[("file", "")]);
    let shown = format!("{:?} {job:?} {:?}", root.config, job.staging().attempt(1));
    job.commit().unwrap();
    let shown = format!("{shown} {:?}", only_file(&root, &root.out()));
    assert!(shown.contains("out/file") && !shown.contains("Secret"), "{shown}");
}

/// `TEST_BLOCKS` has a file of blocks of 1 MiB on its first line, and then each block's hosts.
#[test]
fn partitions_follow_blocks_and_splits_know_their_hosts() {
    let root = Root::new();
    let blocks = env::var("TEST_BLOCKS").unwrap_or_else(|_| {
        let path = root.local.path().join("file");
        std::fs::write(&path, "line\n").unwrap();
        format!("{}\n\n", path.display())
    });
    let (path, hosts) = blocks.split_once('\n').unwrap();
    let file = only_file(&root, path.as_ref());
    for (block, expected) in (0..).zip(hosts.lines()) {
        let split = Split::new(file.clone(), block << 20, file.len.min(1 << 20));
        assert_eq!(preferred_hosts(&[split]).join(" "), expected);
    }
    let context = Context::with_config(root.config.clone().with_threads(2)).unwrap();
    assert_eq!(context.text_file(path).num_partitions().unwrap() as usize, hosts.lines().count());
}
