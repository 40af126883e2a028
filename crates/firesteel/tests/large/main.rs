//! Jobs on far more data than the budget M give the right answer within 1.25 M + 32 MiB.
//!
//! `GIGABYTES=10 cargo test --release -p firesteel --test large -- --nocapture` runs them under
//! 256 MiB, on 1 GB and on 10, and prints their times. Without the variable the sizes are small.

mod workloads;

use std::env;
use std::process::Command;
use std::time::Instant;

use firesteel::{Config, Context};

use crate::workloads::{Records, WORKLOADS};

/// Tells a child, which has a peak of its own, the workload, budget, record size and bytes.
const RUN: &str = "FIRESTEEL_LARGE_RUN";
const MIB: u64 = 1 << 20;

#[test]
fn right_answers_within_the_memory_bound() {
    if let Ok(run) = env::var(RUN) {
        let numbers: Vec<u64> = run.split(' ').map(|number| number.parse().unwrap()).collect();
        return run_here(numbers.try_into().unwrap());
    }
    let (budget, record, sizes) = match env::var("GIGABYTES").map(|it| it.parse::<u64>()) {
        Ok(gigabytes) => (256 * MIB, 100, vec![1_000_000_000, gigabytes.unwrap() * 1_000_000_000]),
        // The one key's fifth of this is over the bound too.
        Err(_) => (8 * MIB, 4000, vec![240_000_000]),
    };
    println!(
        "\n{:<10}{:>10}{:>10}{:>10}{:>10}{:>11}",
        "job", "data", "time", "user", "system", "peak"
    );
    let mut failed = false;
    for workload in 0..WORKLOADS.len() {
        for bytes in &sizes {
            let mut child = Command::new(env::current_exe().unwrap());
            child.arg("--nocapture").env(RUN, format!("{workload} {budget} {record} {bytes}"));
            let output = child.output().unwrap();
            print!("{}", String::from_utf8_lossy(&output.stderr));
            failed |= !output.status.success();
        }
    }
    assert!(!failed);
}

fn run_here([workload, budget, record, bytes]: [u64; 4]) {
    let (name, divisor, job) = WORKLOADS[workload as usize];
    let config = Config::default().with_memory(budget as usize);
    let context = Context::with_config(config.with_tmp_dir(env!("CARGO_TARGET_TMPDIR"))).unwrap();
    let (bytes, start) = (bytes / divisor, Instant::now());
    job(&context, Records { count: bytes / record, size: record as usize }).unwrap();
    let (time, usage) = (start.elapsed().as_secs_f64(), usage());
    let [user, system] =
        [usage.ru_utime, usage.ru_stime].map(|cpu| cpu.tv_sec as f64 + cpu.tv_usec as f64 / 1e6);
    let peak = usage.ru_maxrss as u64 * if cfg!(target_os = "macos") { 1 } else { 1024 };
    let times = [time, user, system].map(|seconds| format!("{seconds:>8.1} s")).concat();
    eprintln!("{name:<10}{:>7} MB{times}{:>7} MiB", bytes / 1_000_000, peak / MIB);
    assert!(peak < budget / 4 * 5 + 32 * MIB);
}

fn usage() -> libc::rusage {
    // SAFETY: zeros are a valid `rusage`, and the pointer is to a live one.
    unsafe {
        let mut usage = std::mem::zeroed();
        assert_eq!(libc::getrusage(libc::RUSAGE_SELF, &mut usage), 0);
        usage
    }
}
