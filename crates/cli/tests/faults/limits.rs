//! Full disks, few open files, and a record without end.

use crate::*;

/// Jobs whose first large write goes to scratch, and to the output, and the name in their errors.
const FILLERS: [(&str, &str); 2] = [(SORT, "tmp/firesteel-"), ("grep . in -o out", "out/part-")];

/// Runs the job with a file system of 64 KiB for its scratch and output, where the system allows
/// a mount namespace. It prints what is left there.
fn on_a_small_disk(folder: &Folder, args: &str, master: &str) -> Option<Output> {
    let in_namespace = |script: &str| {
        let script = format!("set -f; mount -t tmpfs -o size=64k small tmp && {{ {script}; }}");
        folder.command("unshare").args(["-Urm", "sh", "-c", &script]).output().ok()
    };
    in_namespace(":").filter(|output| output.status.success())?;
    let args = args.replace("-o out", "-o tmp/out");
    in_namespace(&format!("\"$FIRESTEEL\" {args} {master}; status=$?; ls -A tmp; exit $status"))
}

#[test]
fn a_full_scratch_or_output_disk() {
    let folder = Folder::new();
    for (master, (args, name)) in MASTERS.into_iter().flat_map(|it| FILLERS.map(|job| (it, job))) {
        let limited = folder.start_after("trap '' XFSZ; ulimit -f 8", args, master);
        assert_fails(&limited.wait(), &["File too large", name]);
        folder.assert_clean();
        if let Some(output) = on_a_small_disk(&folder, args, master) {
            assert_fails(&output, &["No space left", name]);
            assert_eq!(output.stdout, b"");
        }
    }
}

#[test]
fn sixty_four_open_files_are_enough_for_many_inputs_and_spills() {
    let folder = Folder::new();
    fs::remove_file(folder.path("in")).unwrap();
    fs::create_dir(folder.path("in")).unwrap();
    for (number, lines) in Vec::from_iter(shuffled_lines()).chunks(20).enumerate() {
        fs::write(folder.path("in").join(number.to_string()), lines.concat()).unwrap();
    }
    for master in ["--master local[4]", "--master processes[4]"] {
        folder.assert_sorted(folder.start_after("ulimit -n 64", SORT, master));
    }
}

#[test]
fn too_few_open_files_for_the_executors_is_a_clear_error() {
    let folder = Folder::new();
    let job =
        folder.start_after("ulimit -n 64", "sort in -o out --memory 1G", "--master processes[64]");
    assert_fails(&job.wait(), &["executor", "Too many open files"]);
    folder.assert_clean();
}

#[test]
fn a_huge_file_without_a_newline_is_refused_long_before_its_end() {
    let folder = Folder::new();
    // It takes no room on disk, and a quarter of an hour to read.
    File::create(folder.path("in")).unwrap().set_len(1 << 40).unwrap();
    for master in MASTERS {
        let mut job = folder.start("wordcount in -o out", master);
        eventually(|| job.has_ended());
        assert_fails(&job.wait(), &["\"in\"", "268435456", "max-record"]);
        folder.assert_clean();
    }
}
