//! Input as people have it.

use crate::*;

#[test]
fn standard_input_may_be_mixed_with_files() {
    let folder = Folder::with("in", "b\n");
    assert_eq!(folder.piped("grep . in - in", b"a"), b"b\na\nb\n");
    assert_eq!(folder.piped("sort /dev/stdin", b"b\na\n"), b"a\nb\n");
    assert_eq!(folder.piped("wordcount -", b""), b"");
    let text = any_text(3000);
    assert!(sorted(&folder.piped("wordcount -", &text)) == counted(&text));
}

#[test]
fn folders_and_globs_leave_out_hidden_files() {
    let folder = Folder::new();
    for name in ["a.log", "b.txt", "deep/c.log", "_d.log", ".e.log", "_tmp/f.log", "[g].txt"] {
        folder.write(&format!("in/{name}"), name);
    }
    assert_eq!(folder.printed("sort in"), b"[g].txt\na.log\nb.txt\ndeep/c.log\n");
    assert_eq!(folder.printed("sort in/*.log in/*/?.log"), b"a.log\ndeep/c.log\n");
    assert_eq!(folder.printed("sort in/_d.log in/[g].txt"), b"[g].txt\n_d.log\n");
}

#[test]
fn archives_are_read_to_their_last_member() {
    let (folder, text) = (Folder::new(), any_text(2000));
    let (front, back) = text.split_at(text.len() / 2);
    for codec in CODECS {
        let name = format!("in/text{}", codec.suffix());
        folder.write(&name, [compressed(codec, front), compressed(codec, back)].concat());
        assert!(folder.printed(&format!("sort {name}")) == sorted(&text), "{name}");
    }
    assert!(sorted(&folder.printed("wordcount in")) == counted(&text.repeat(CODECS.len())));
}

#[test]
fn line_ends_and_a_byte_order_mark_change_nothing() {
    let folder = Folder::new();
    for text in ["b a\n\na\n", "b a\r\n\r\na\r\n", "b a\r\ra\r", "\u{feff}b a\r\n\na"] {
        folder.write("in.txt", text);
        folder.write("in.gz", compressed(Codec::Gzip, text.as_bytes()));
        for (input, stdin) in [("in.txt", ""), ("in.gz", ""), ("-", text)] {
            let run = |job| folder.piped(&format!("{job} {input}"), stdin.as_bytes());
            assert_eq!(run("sort"), b"\na\nb a\n", "{text:?} in {input}");
            assert_eq!(sorted(&run("wordcount")), b"a\t2\nb\t1\n", "{text:?} in {input}");
            assert_eq!(run("grep ^b.a$"), b"b a\n", "{text:?} in {input}");
        }
    }
}

#[test]
fn empty_input_gives_an_empty_finished_output() {
    let folder = Folder::with("file", "");
    fs::create_dir(folder.path("dir")).unwrap();
    for job in ["wordcount", "sort", "grep ."] {
        for input in ["file", "dir"] {
            folder.printed(&format!("{job} {input} -o out"));
            assert_eq!(folder.output("out"), b"");
            fs::remove_dir_all(folder.path("out")).unwrap();
        }
    }
}

#[test]
fn a_line_may_be_longer_than_the_budget() {
    let text = [b"z\n", &[b'y'; 1 << 20][..], b" x\nx\n"].concat();
    let folder = Folder::with("in", &text);
    assert!(folder.printed("sort in --memory 64K") == sorted(&text));
    assert!(sorted(&folder.printed("wordcount in --memory 64K")) == counted(&text));
}

#[test]
fn output_may_go_inside_the_input_folder() {
    let folder = Folder::with("in/text", "b\na\n");
    folder.printed("sort in -o in/sorted");
    assert_eq!(folder.output("in/sorted"), b"a\nb\n");
}
