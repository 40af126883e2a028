//! Scratch files, inputs and outputs that others meddle with.

use std::io::Write;
use std::os::unix::fs::{FileExt, PermissionsExt};

use crate::*;

fn flip_a_bit(path: &Path) -> std::io::Result<()> {
    let (file, mut byte) = (File::options().read(true).write(true).open(path)?, [0]);
    let middle = file.metadata()?.len() / 2;
    file.read_exact_at(&mut byte, middle)?;
    file.write_all_at(&[byte[0] ^ 1], middle)
}

#[test]
fn spills_and_map_output_that_are_deleted_or_flipped_at_random_moments() {
    let (folder, mut random) = (Folder::new(), fastrand::Rng::with_seed(3));
    for master in MASTERS {
        for damage in [flip_a_bit, |path: &Path| fs::remove_file(path)] {
            land_faults(4, &folder, master, |time| {
                let mut job = folder.start(SORT, master);
                std::thread::sleep(time.mul_f64(random.f64()));
                job.signal(Signal::STOP);
                let hits = folder.scratch().iter().filter(|it| damage(it).is_ok()).count();
                job.signal(Signal::CONT);
                folder.assert_sorted(job);
                hits.min(1) as u32
            });
        }
    }
}

/// Waits until a job has listed the inputs before `-`, and copies its standard input.
fn wait_for_spools(folder: &Folder, count: usize) {
    eventually(|| folder.scratch().iter().filter(|path| path.is_file()).count() == count);
}

#[test]
fn an_input_that_changes_or_vanishes_after_it_was_listed() {
    let changes: [fn(PathBuf); 2] =
        [|input| fs::write(input, "other\n").unwrap(), |input| fs::remove_file(input).unwrap()];
    for (master, change) in MASTERS.into_iter().flat_map(|master| changes.map(|it| (master, it))) {
        let folder = Folder::new();
        let job = folder.start("sort in - -o out", master);
        wait_for_spools(&folder, 1);
        change(folder.path("in"));
        assert_fails(&job.wait(), &["\"in\"", "changed"]);
        fs::write(folder.path("in"), "").unwrap();
        folder.assert_clean();
    }
}

#[test]
fn of_two_jobs_for_one_folder_exactly_one_wins() {
    let folder = Folder::new();
    for _ in 0..5 {
        let mut jobs = MASTERS.map(|master| folder.start("sort - -o out", master));
        wait_for_spools(&folder, 2);
        for (number, job) in jobs.iter_mut().enumerate() {
            writeln!(job.child().stdin.take().unwrap(), "{number}").unwrap();
        }
        let outputs = jobs.map(Running::wait);
        let winner = outputs.iter().position(|output| output.status.success()).unwrap();
        assert_fails(&outputs[1 - winner], &["\"out\"", "exists"]);
        assert_eq!(folder.take_output(), format!("{winner}\n"));
        folder.assert_clean();
    }
}

#[test]
fn scratch_files_and_unfinished_output_are_private_whatever_the_umask() {
    for master in MASTERS {
        let folder = Folder::new();
        let job = folder.start_after("umask 0", &format!("{SORT} -"), master);
        wait_for_spools(&folder, 1);
        for parent in [".", "tmp"] {
            let name = &folder.names(parent)[0];
            let mode = folder.path(parent).join(name).metadata().unwrap().permissions().mode();
            assert!(name.contains("firesteel") && mode & 0o777 == 0o700, "{name} has {mode:o}");
        }
        assert_eq!(folder.names("tmp").len(), 1);
        folder.assert_sorted(job);
    }
}
