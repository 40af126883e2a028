//! The files that commands see and leave.

use std::os::unix::fs::PermissionsExt;

use crate::*;

/// Makes archives with Python, which writes whatever names it is given.
fn pack(folder: &Folder, code: &str) {
    let code = format!(
        "import io, tarfile, zipfile
def add(tar, name, kind=tarfile.REGTYPE, link='', mode=0o644):
    entry = tarfile.TarInfo(name)
    entry.type, entry.linkname, entry.mode = kind, link, mode
    entry.size = 3 if kind == tarfile.REGTYPE else 0
    tar.addfile(entry, io.BytesIO(b'hi\\n'))
{code}"
    );
    assert!(
        Command::new("python3")
            .args(["-c", &code])
            .current_dir(&folder.0)
            .status()
            .unwrap()
            .success()
    );
}

#[test]
fn an_archive_cannot_unpack_outside_its_folder() {
    let folder = Folder::with("").and("safe/kept", "mine");
    let safe = folder.path("safe").display().to_string();
    pack(
        &folder,
        &format!(
            "with tarfile.open('up.tar', 'w') as t: add(t, '../../../../safe/new')
with tarfile.open('link.tgz', 'w:gz') as t: add(t, 'l', tarfile.SYMTYPE, '{safe}'); add(t, 'l/new')
with tarfile.open('hard.tar', 'w') as t: add(t, 'l', tarfile.LNKTYPE, '{safe}/kept')
with zipfile.ZipFile('up.zip', 'w') as z: z.writestr('../../../../safe/new', 'hi')
with zipfile.ZipFile('link.zip', 'w') as z:
    link = zipfile.ZipInfo('l'); link.external_attr = 0o120777 << 16
    z.writestr(link, '{safe}'); z.writestr('l/new', 'hi')"
        ),
    );
    for archive in ["up.tar", "link.tgz", "hard.tar", "up.zip", "link.zip"] {
        folder.fails(&format!("-archives {archive} -mapper cat"), &[], &[archive]);
        assert_eq!(fs::read_dir(&safe).unwrap().count(), 1);
    }
    folder.fails("-files in#../up", &[], &["not a plain file name"]);
}

#[test]
fn archives_unpack_with_read_only_folders_and_fail_when_cut() {
    let folder = Folder::with("");
    pack(&folder, "with tarfile.open('a.tar.bz2', 'w:bz2') as t: add(t, 'd', tarfile.DIRTYPE, mode=0o555); add(t, 'd/f')
with tarfile.open('b.tar.gz', 'w:gz') as t: add(t, 'f')");
    let done = folder.succeeds("-archives a.tar.bz2#a", &[("-mapper", "cat a/d/f")]);
    assert_eq!(done.text(), "hi\t\n");
    let whole = fs::read(folder.path("b.tar.gz")).unwrap();
    let folder = folder.and("cut.tar.gz", &whole[..whole.len() - 4]).and("text.zip", "no zip");
    folder.fails("-archives cut.tar.gz", &[], &["cut.tar.gz"]);
    folder.fails("-archives text.zip", &[], &["text.zip"]);
}

#[test]
fn scripts_run_as_users_save_them_and_stay_unchanged() {
    let folder = (Folder::with("x\n")
        .and("job/windows.py", "#!/usr/bin/env python3\r\nimport helper\r\n"))
    .and("lib/helper.py", "print('imported')")
    .and("job/bare", "echo bare")
    .and("cat", "not a program");
    let mode = || fs::metadata(folder.path("job/bare")).unwrap().permissions().mode();
    let before = mode();
    let done = folder.succeeds("-files job/*,lib/helper.py -mapper windows.py -reducer cat", &[]);
    assert_eq!(done.text(), "imported\t\n");
    assert_eq!(folder.succeeds("-mapper job/bare", &[]).text(), "bare\t\n");
    assert_eq!(folder.succeeds("-files job#j -mapper j/bare", &[]).text(), "bare\t\n");
    assert_eq!(mode(), before);
}

#[test]
fn missing_and_clashing_files_fail_before_anything_runs() {
    let folder = Folder::with("").and("a/f", "").and("b/f", "");
    folder.fails("-files absent.py", &[], &["absent.py"]);
    folder.fails("-files a/f,b/f", &[], &["b/f", "has the same name"]);
    folder.fails("-mapper false -reducer absent.py", &[], &["the reducer", "absent.py"]);
}

#[test]
fn files_in_the_tasks_output_folder_are_committed() {
    let script = r#"cat; echo $mapred_task_is_map > "${mapred_work_output_dir#file:}/side-$mapred_task_is_map""#;
    let folder = Folder::with("a\n").and("side.sh", script);
    folder.succeeds("-mapper side.sh -reducer side.sh", &[]);
    for side in ["true", "false"] {
        assert_eq!(
            fs::read_to_string(folder.path(&format!("out/side-{side}"))).unwrap().trim(),
            side
        );
    }
}

#[test]
fn a_shipped_path_may_be_escaped_as_in_a_uri() {
    let folder = Folder::with("").and("my job/a", "first\n").and("50%25/b", "second\n");
    let done = folder.succeeds("-files my%20job/a,50%25/b", &[("-mapper", "cat a b")]);
    assert_eq!(done.text(), "first\t\nsecond\t\n");
}
