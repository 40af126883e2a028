//! With `--memory M`, the process stays under 1.25 M + 32 MiB.

use std::fs::File;
use std::io::BufWriter;

use crate::*;

const BUDGET: u64 = 16 << 20;
/// Six times the budget, and nearly twice what is allowed.
const INPUT: u64 = 96 << 20;
const LINE: u64 = 256;

/// Runs the command, and gives its peak resident bytes.
fn peak_memory(mut command: Command) -> u64 {
    let (child, mut status) = (command.spawn().unwrap(), 0);
    // SAFETY: zeros are a valid `rusage`, and both pointers are to live values.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        assert!(libc::wait4(child.id() as i32, &mut status, 0, &mut usage) > 0);
        usage
    };
    assert_eq!(status, 0);
    usage.ru_maxrss as u64 * if cfg!(target_os = "macos") { 1 } else { 1024 }
}

#[test]
fn input_several_times_the_budget() {
    // A child's peak starts at its parent's, so the input is never held here.
    let (folder, mut rng) = (Folder::new(), fastrand::Rng::with_seed(1));
    let mut input = BufWriter::new(File::create(folder.path("in")).unwrap());
    let filler = "x".repeat(LINE as usize - 17);
    (0..INPUT / LINE).for_each(|_| writeln!(input, "{:016x}{filler}", rng.u64(..)).unwrap());
    input.flush().unwrap();

    let counts = 2 * INPUT / LINE;
    for (job, size) in [("sort", INPUT), ("wordcount", INPUT + counts), ("grep x", INPUT)] {
        let mut command = folder.command(&format!("{job} in --memory {BUDGET} --threads 2"));
        command.stdout(File::create_new(folder.path(job)).unwrap());
        let peak = peak_memory(command);
        assert!(peak < BUDGET / 4 * 5 + (32 << 20), "{job} took {} MiB", peak >> 20);
        assert_eq!(folder.path(job).metadata().unwrap().len(), size);
    }
}
