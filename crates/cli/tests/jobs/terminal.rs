//! Progress shows as bars on a terminal, and nowhere else.

use std::fs::File;
use std::io::Read;
use std::process::Child;

use rustix::fs::{Mode, OFlags};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use crate::*;

/// The screen's end of a new terminal, and the program's.
fn terminal() -> (File, File) {
    let screen = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    grantpt(&screen).and_then(|()| unlockpt(&screen)).unwrap();
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let program = rustix::fs::open(ptsname(&screen, Vec::new()).unwrap(), flags, Mode::empty());
    (screen.into(), program.unwrap().into())
}

/// A job that runs until this is dropped.
struct Endless(Child);

impl Endless {
    fn start(folder: &Folder, flags: &str, stderr: File) -> Self {
        let mut command = folder.command(&format!("pi {} --threads 1 {flags}", u64::MAX));
        Self(
            command
                .env_remove("FIRESTEEL_QUIET")
                .env("TERM", "xterm")
                .stderr(stderr)
                .spawn()
                .unwrap(),
        )
    }
}

impl Drop for Endless {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

#[test]
fn bars_show_on_a_terminal_unless_quiet() {
    let (folder, [(mut loud, to_loud), (mut quiet, to_quiet)]) =
        (Folder::new(), [terminal(), terminal()]);
    let jobs = [
        Endless::start(&folder, "--quiet", to_quiet.try_clone().unwrap()),
        Endless::start(&folder, "", File::create(folder.path("log")).unwrap()),
        Endless::start(&folder, "", to_loud),
    ];
    // By the time that the last job has drawn several bars, the others would have drawn one.
    let mut shown = String::new();
    while shown.matches("0/1 tasks").count() < 8 {
        let mut bytes = [0; 4096];
        let len = loud.read(&mut bytes).unwrap();
        assert!(len > 0, "the job ended");
        shown += &String::from_utf8_lossy(&bytes[..len]);
    }
    drop(jobs);
    assert!(shown.contains("stage 0 count") && shown.contains("0%"), "{shown:?}");
    let log = fs::read_to_string(folder.path("log")).unwrap();
    assert!(log.lines().all(|line| line.starts_with("firesteel: stage 0 count: 0%")), "{log:?}");

    let mut first = [0; 3];
    (&to_quiet).write_all(b"end").and_then(|()| quiet.read_exact(&mut first)).unwrap();
    assert_eq!(&first, b"end");
}
