//! Each job gives the right answer, printed or saved, under any settings.

use crate::*;

const SETTINGS: [&str; 3] =
    ["--threads 3", "--memory 256K --master local[2,2]", "--master processes[2] --memory 2M"];

#[test]
fn wordcount_counts() {
    let text = any_text(30_000);
    let folder = Folder::with("in", &text);
    let printed = folder.printed("wordcount in");
    assert!(sorted(&printed) == counted(&text));
    for (dir, settings) in ["a", "b", "c"].into_iter().zip(SETTINGS) {
        assert_eq!(folder.printed(&format!("wordcount in -o {dir} {settings}")), b"");
        assert!(folder.output(dir) == printed, "{settings} changed the output or its order");
    }
}

#[test]
fn sort_orders_lines_across_part_files() {
    let text = any_text(30_000);
    let (folder, expected) = (Folder::with("in", &text), sorted(&text));
    assert!(folder.printed("sort in") == expected);
    for (dir, settings) in ["a", "b", "new/c"].into_iter().zip(SETTINGS) {
        assert_eq!(folder.printed(&format!("{settings} sort in -o {dir}")), b"");
        assert!(folder.output(dir) == expected, "{settings}");
        let filled = |part: &&PathBuf| part.metadata().unwrap().len() > text.len() as u64 / 5;
        assert!(folder.parts(dir).iter().filter(filled).count() > 1, "{settings}");
    }
}

#[test]
fn grep_keeps_the_order() {
    let text = any_text(30_000);
    let folder = Folder::with("in", &text);
    let expected: Vec<_> = lines(&text).filter(|line| line.starts_with(b"http")).collect();
    assert!(folder.printed("grep ^http in") == expected.concat());
    folder.printed("grep ^http in -o out --master processes[2]");
    assert!(folder.output("out") == expected.concat());
}

#[test]
fn grep_takes_flags_and_bytes_that_are_not_utf8() {
    let folder = Folder::with("in", b"Caf\xc3\xa9\n\xff caf\xc3\x89 -x\n\ntea\n");
    assert_eq!(folder.printed("grep caf in"), b"\xff caf\xc3\x89 -x\n");
    assert_eq!(folder.printed("grep -i café in"), b"Caf\xc3\xa9\n\xff caf\xc3\x89 -x\n");
    assert_eq!(folder.printed("grep -v af in"), b"\ntea\n");
    assert_eq!(folder.printed("grep -- -x in"), folder.printed(r"grep (?-u:\xff) in"));
    assert_eq!(folder.printed("grep coffee in"), b"");
}

#[test]
fn pi_is_near_and_the_same_on_any_threads() {
    let folder = Folder::new();
    let printed = String::from_utf8(folder.printed("pi 400000 --threads 1")).unwrap();
    let estimate: f64 = printed.trim().strip_prefix("Pi is roughly ").unwrap().parse().unwrap();
    assert!((estimate - std::f64::consts::PI).abs() < 0.01, "{estimate}");
    assert_eq!(folder.printed("pi 400000 --threads 5"), printed.as_bytes());
}
