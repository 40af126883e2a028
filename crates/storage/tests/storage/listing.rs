use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use firesteel_base::Result;
use firesteel_storage::{ListOptions, Subfolders, list, spool};
use tempfile::{TempDir, tempdir};

use crate::{assert_fails, file_lines, listed, saved};

fn tree(names: &str) -> TempDir {
    let dir = tempdir().unwrap();
    names.split(' ').for_each(|name| _ = saved(&dir, name, b"x\n"));
    dir
}

fn names_with(dir: &TempDir, pattern: &str, subfolders: Subfolders) -> Result<String> {
    let files = list(&dir.path().join(pattern), &ListOptions { subfolders })?;
    let names = files.iter().map(|file| file.name.strip_prefix(dir).unwrap().to_string_lossy());
    Ok(names.collect::<Vec<_>>().join(" "))
}

fn names(dir: &TempDir, pattern: &str) -> Result<String> {
    names_with(dir, pattern, Subfolders::Recurse)
}

#[test]
fn globs_follow_hadoop() {
    let dir = tree("a1 a2 ab b1 é1 _a1 .a1 d/x d/_y e/x e/f/z s*r c,d q[1]/x q1/y w[1] w1");
    for (pattern, expected) in [
        ("a*", "a1 a2 ab"),
        ("?1", "a1 b1 q1/y w1 é1"),
        ("*a1", "a1"),
        ("a[0-9]", "a1 a2"),
        ("a[^1]", "a2 ab"),
        ("a[!1-2]", "ab"),
        ("a[b-]", "ab"),
        ("{b,a,a}1", "a1 b1"),
        ("{a{1,b},missing,e/f}", "a1 ab e/f/z"),
        ("{c[,]d,b1}", "b1 c,d"),
        ("*/x", "d/x e/x q[1]/x"),
        ("[de]", "d/x e/f/z e/x"),
        (r"s\*r", "s*r"),
        ("w[1]", "w[1]"),
        ("q[1]/*", "q[1]/x"),
        ("_a1", "_a1"),
        ("*/_y", "d/_y"),
    ] {
        assert_eq!(names(&dir, pattern).unwrap(), expected, "{pattern}");
    }
}

#[test]
fn what_names_nothing_is_an_error() {
    let dir = tree("a");
    assert_fails(names(&dir, "missing"), &["missing", "does not exist"]);
    assert_fails(names(&dir, "b*"), &["b*", "no file matches"]);
    assert_fails(names(&dir, "a/*"), &["a/*", "no file matches"]);
    assert_fails(names(&dir, "a[b"), &["a[b", "not closed"]);
    assert_fails(names(&dir, "a{b"), &["a{b", "not closed"]);
    assert_fails(list(Path::new(""), &ListOptions::default()), &["empty"]);
}

#[test]
fn only_the_file_scheme_is_accepted() {
    let dir = tree("a");
    let path = dir.path().join("a");
    for prefix in ["file:", "file://", "FILE://localhost"] {
        assert_eq!(listed(format!("{prefix}{}", path.display()).as_ref()).path, path);
    }
    assert_fails(list(Path::new("ftp://bucket/a"), &ListOptions::default()), &["ftp:", "support"]);
}

#[test]
fn relative_patterns_keep_their_name_and_get_an_absolute_path() {
    let file = listed(Path::new("Cargo.t?ml"));
    assert_eq!(file.name, Path::new("Cargo.toml"));
    assert_eq!(file.path, Path::new(env!("CARGO_MANIFEST_DIR")).join("Cargo.toml"));
}

#[test]
fn subfolders_are_read_refused_or_skipped() {
    let dir = tree("in/b in/a/x in/_logs/y");
    assert_eq!(names(&dir, "in").unwrap(), "in/a/x in/b");
    assert_eq!(names_with(&dir, "in", Subfolders::Skip).unwrap(), "in/b");
    assert_eq!(names_with(&dir, "in/*", Subfolders::Refuse).unwrap(), "in/a/x in/b");
    assert_fails(names_with(&dir, "in", Subfolders::Refuse), &["in/a", "folder"]);
}

#[test]
fn links_are_followed_and_loops_and_special_files_left_out() {
    let dir = tree("in/a in/sub/b other/c");
    for (target, link) in [("..", "sub/up"), ("gone", "dead"), ("me", "me"), ("../other", "o")] {
        symlink(target, dir.path().join("in").join(link)).unwrap();
    }
    let fifo = dir.path().join("in/fifo");
    assert!(Command::new("mkfifo").arg(&fifo).status().unwrap().success());
    assert_eq!(names(&dir, "in").unwrap(), "in/a in/o/c in/sub/b");
    assert_eq!(names(&dir, "in/[adfm]*").unwrap(), "in/a");
    assert!(listed(&fifo).is_stream());
    assert_fails(file_lines(&listed(&fifo), 9), &["fifo", "stream"]);
    assert!(!listed(&dir.path().join("in/a")).is_stream());
}

#[cfg(target_os = "linux")]
#[test]
fn names_need_not_be_utf8_and_proc_files_are_streams() {
    use std::ffi::OsStr;
    use std::fs;
    use std::os::unix::ffi::OsStrExt;

    let dir = tempdir().unwrap();
    fs::write(dir.path().join(OsStr::from_bytes(b"caf\xe9")), "x\n").unwrap();
    let file = listed(&dir.path().join("caf?"));
    let sent = postcard::from_bytes(&postcard::to_stdvec(&file).unwrap()).unwrap();
    assert_eq!(file_lines(&sent, 9).unwrap(), [b"x"]);

    symlink("/proc/version", dir.path().join("version")).unwrap();
    assert!(listed(&dir.path().join("version")).is_stream());
    assert!(listed(Path::new("/proc/version")).is_stream());
}

#[test]
fn a_spooled_stream_is_known_by_the_given_name() {
    let dir = tempdir().unwrap();
    let file = spool(&b"a\nb"[..], dir.path(), Path::new("-")).unwrap();
    assert_eq!(file_lines(&file, 1).unwrap(), [b"a", b"b"]);
    let file = spool(&b"plain text, really"[..], dir.path(), Path::new("pipe.gz")).unwrap();
    assert_fails(file_lines(&file, 1), &["\"pipe.gz\"", "gzip"]);
}

#[test]
#[cfg(not(feature = "remote"))]
fn a_build_without_s3_or_hdfs_says_how_to_get_them() {
    let refusal = |address: &str| list(address.as_ref(), &ListOptions::default());
    assert_fails(refusal("s3a://bucket/a"), &["s3a://bucket/a", "--features s3"]);
    assert_fails(refusal("hdfs:///a"), &["hdfs:///a", "--features hdfs"]);
}
