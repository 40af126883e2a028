//! Scratch folders, and who may delete them.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, symlink};

use firesteel_base::{OwnedDir, Scratch};

#[test]
fn the_folder_is_private_and_lives_from_the_first_file_to_the_last() {
    let parent = tempfile::tempdir().unwrap();
    let scratch = Scratch::new(parent.path().into());
    assert_eq!(fs::read_dir(&parent).unwrap().count(), 0);

    let (mut file, _) = scratch.create("spill").unwrap();
    file.rename("out").unwrap();
    let (index, dir) = (file.write_sibling("index", b"0").unwrap(), scratch.dir().unwrap());
    assert_eq!(dir.metadata().unwrap().mode() & 0o077, 0);
    drop((scratch, file));
    let left: Vec<_> = fs::read_dir(&dir).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!(left, [dir.join("0.out.index")]);
    drop(index);
    assert!(!dir.exists());
}

#[test]
fn only_abandoned_folders_of_our_form_are_swept() {
    let parent = tempfile::tempdir().unwrap();
    let make = |name: &str, mode| {
        DirBuilder::new().mode(mode).create(parent.path().join(name)).unwrap();
        fs::write(parent.path().join(name).join("file"), "").unwrap();
        parent.path().join(name).join("file")
    };
    let held = OwnedDir::create(parent.path(), "job-").unwrap();
    let abandoned = make("job-abcdef123456", 0o700);
    let others = [make("job-notes", 0o700), make("job-sharedfolder", 0o755)];
    symlink(others[0].parent().unwrap(), parent.path().join("job-symboliclink")).unwrap();

    drop(OwnedDir::create(parent.path(), "job-").unwrap());
    assert!(!abandoned.exists());
    assert!(held.path().exists() && others.iter().all(|file| file.exists()));
}

#[test]
fn an_unusable_parent_is_named() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let error = Scratch::new(file.path().into()).create("spill").unwrap_err();
    assert!(error.to_string().contains(file.path().to_str().unwrap()), "{error}");
}
