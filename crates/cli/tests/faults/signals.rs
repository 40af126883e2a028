//! Executors and drivers that are killed, and Ctrl-C.

use std::os::unix::process::ExitStatusExt;
use std::thread::sleep;

use crate::*;

#[test]
fn executors_that_are_killed_at_random_moments() {
    let (folder, mut random) = (Folder::new(), fastrand::Rng::with_seed(1));
    land_faults(15, &folder, MASTERS[1], |time| {
        let (mut job, mut kills) = (folder.start(SORT, MASTERS[1]), 0);
        // A fourth kill could be the fourth of one task.
        for _ in 0..3 {
            sleep(time.mul_f64(random.f64() / 2.0));
            // A stopped driver reaps no child, so the id stays the child's.
            job.signal(Signal::STOP);
            if let Some(executor) = random.choice(job.executors()) {
                kills += u32::from(kill_process(executor, Signal::KILL).is_ok());
            }
            job.signal(Signal::CONT);
        }
        folder.assert_sorted(job);
        kills
    });
}

#[test]
fn a_driver_that_is_killed_at_any_moment_leaves_nothing_in_the_way() {
    let (folder, mut random) = (Folder::new(), fastrand::Rng::with_seed(2));
    for master in MASTERS {
        land_faults(6, &folder, master, |time| {
            let mut job = folder.start(SORT, master);
            sleep(time.mul_f64(random.f64()));
            let executors = job.executors();
            job.signal(Signal::KILL);
            // This also waits for whoever else holds the driver's standard error.
            job.wait();
            eventually(|| have_ended(&executors));
            if folder.path("out").exists() {
                assert!(folder.take_output() == sorted_text());
            }
            let left_files = !folder.scratch().is_empty();
            folder.assert_sorted(folder.start(SORT, master));
            left_files.into()
        });
    }
}

#[test]
fn a_dead_drivers_busy_executors_end_and_any_next_run_sweeps_up() {
    let folder = Folder::new();
    let mut job = folder.start("pi 1000000000000000", MASTERS[1]);
    eventually(|| {
        job.executors().iter().filter(|&&pid| stat(pid, CPU_TICKS) > Some(5)).count() == 2
    });
    let executors = job.executors();
    job.signal(Signal::KILL);
    eventually(|| have_ended(&executors));
    assert!(!job.wait().status.success() && !folder.scratch().is_empty());
    assert!(folder.start("pi 10", MASTERS[0]).wait().status.success());
    folder.assert_clean();
}

#[test]
fn ctrl_c_ends_a_job_within_a_second_and_cleans_up() {
    let folder = Folder::new();
    let busy = format!("{SORT} {}", "in ".repeat(2000));
    // Its standard input stays open and silent.
    let stuck = "sort - -o out";
    for (args, master) in [&busy, stuck].into_iter().flat_map(|args| MASTERS.map(|it| (args, it))) {
        // Other work on the machine may hold up one try, but not all.
        eventually(|| {
            let mut job = folder.start(args, master);
            eventually(|| folder.scratch().iter().any(|path| path.is_file()));
            let (executors, start) = (job.executors(), Instant::now());
            job.signal(Signal::INT);
            assert_eq!(ending_signal(&mut job), Some(Signal::INT.as_raw()));
            let time = start.elapsed();
            eventually(|| have_ended(&executors));
            folder.assert_clean();
            time < Duration::from_secs(1)
        });
    }
}

/// The signal that ends the job. Unlike `wait`, this leaves its standard input open.
fn ending_signal(job: &mut Running) -> Option<i32> {
    eventually(|| job.has_ended());
    job.child().wait().unwrap().signal()
}
