//! Makes sure that no process outlives its job, even if this one is killed.
//!
//! A guard is a shell that waits for the end of a pipe from this process, and then kills. The
//! system closes that pipe however this process ends.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use firesteel_base::{Error, ErrorKind, Result};
use rustix::process::{Pid, Signal, kill_process_group};

/// A script's own `kill 0` must not end its guard.
const WAIT: &str = "trap '' HUP INT TERM; read -r _";
const KILL_GROUP: &str = "kill -s KILL 0";
/// It looks again, for processes that were being born. Without `/proc` it finds none.
const KILL_MARKED: &str = r#"for round in 1 2 3 4 5; do
    marked=$(printf '%s\n' /proc/[0-9]*/environ | xargs grep -lsxzF -e "$0") || [ "$marked" ] || exit
    for file in $marked; do file=${file#/proc/}; kill -s KILL "${file%/*}"; done
done"#;

fn start(action: &str, argument: &str) -> Result<Child> {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", &format!("{WAIT}; {action}"), argument]).process_group(0).current_dir("/");
    shell.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    let started = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    started.map_err(|why| Error::new(ErrorKind::Io, format_args!("cannot start /bin/sh: {why}")))
}

/// A process group for one command and its descendants, which are killed when this is dropped.
pub struct Group(Child);

impl Group {
    pub fn new() -> Result<Self> {
        start(KILL_GROUP, "firesteel-guard").map(Self)
    }

    pub fn id(&self) -> i32 {
        self.0.id() as i32
    }

    /// Whether a member is computing or waiting for the disk, as far as the system tells.
    pub fn is_busy(&self) -> bool {
        let group = self.id().to_string();
        // Slim Linux systems have no `ps`, and others have no `/proc`.
        if !cfg!(target_os = "linux") {
            let table =
                Command::new("/bin/ps").args(["-A", "-o", "pgid=", "-o", "state="]).output();
            return String::from_utf8_lossy(&table.map_or(Vec::new(), |table| table.stdout))
                .lines()
                .filter_map(|line| line.trim().split_once(' '))
                .any(|(its_group, state)| its_group == group && state.contains(['R', 'D', 'U']));
        }
        fs::read_dir("/proc").into_iter().flatten().flatten().any(|process| {
            let status = fs::read_to_string(process.path().join("stat")).unwrap_or_default();
            let fields: Vec<_> = status.rsplit(") ").next().unwrap_or("").split(' ').collect();
            matches!(fields[..], ["R" | "D", _, its_group, ..] if its_group == group)
        })
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // Until the guard is reaped, no other group can have its number.
        let _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        let _ = self.0.wait();
    }
}

/// Kills, when it is dropped, descendants that left their group, as `timeout` and `setsid` do. It
/// knows them by a variable that only this job's commands are given.
pub struct Sweep(Child);

impl Sweep {
    pub fn new(variable: &str, value: &str) -> Result<Self> {
        start(KILL_MARKED, &format!("{variable}={value}")).map(Self)
    }
}

impl Drop for Sweep {
    fn drop(&mut self) {
        // Waiting closes the pipe first.
        let _ = self.0.wait();
    }
}
