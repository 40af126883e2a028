//! How commands end, and that none of their descendants is left.

use std::process::Stdio;
use std::thread::sleep;
use std::time::Duration;

use crate::*;

/// Starts a grandchild, and on Linux one that leaves its group. Notes every process id.
const FAMILY: &str = r#"
sleep 60 >/dev/null 2>&1 & ids="$$ $!"
if command -v setsid >/dev/null; then setsid sleep 60 >/dev/null 2>&1 & ids="$ids $!"; fi
echo $ids > "$1.new"; mv "$1.new" "$1"
"#;

fn eventually(mut holds: impl FnMut() -> bool) -> bool {
    (0..2000).any(|_| {
        holds() || {
            sleep(Duration::from_millis(20));
            false
        }
    })
}

/// A folder, and a mapper that starts the family and then runs `rest`.
fn family(rest: &str) -> (Folder, String) {
    let folder = Folder::with("line\n").and("family.sh", format!("{FAMILY}{rest}\n"));
    let mapper = format!("sh family.sh '{}'", folder.path("ids").display());
    (folder, mapper)
}

#[track_caller]
fn assert_all_gone(folder: &Folder) {
    for id in fs::read_to_string(folder.path("ids")).unwrap().split_whitespace() {
        let state = || Command::new("ps").args(["-o", "stat=", "-p", id]).output().unwrap().stdout;
        assert!(eventually(|| matches!(state().trim_ascii(), [] | [b'Z', ..])), "{id} still runs");
    }
}

#[test]
fn nothing_is_left_after_success_failure_or_a_time_out() {
    let (folder, mapper) = family("cat");
    assert_eq!(folder.succeeds("", &[("-mapper", &mapper)]).text(), "line\t\n");
    assert_all_gone(&folder);

    let (folder, mapper) = family("sleep 60 & exit 3");
    folder.fails("", &[("-mapper", &mapper)], &["status 3"]);
    assert_all_gone(&folder);

    let (folder, mapper) = family("echo stuck >&2; trap '' TERM; sleep 60");
    let words = ["timed out", "mapreduce.task.timeout", "stuck", "\"in\""];
    folder.fails("-D mapred.task.timeout=4000", &[("-mapper", &mapper)], &words);
    assert_all_gone(&folder);
}

#[test]
fn nothing_is_left_after_the_driver_is_interrupted_or_killed() {
    for signal in ["INT", "TERM", "KILL"] {
        let (folder, mapper) = family("trap '' INT TERM; sleep 60");
        let mut driver =
            folder.command("", &[("-mapper", &mapper)]).stderr(Stdio::null()).spawn().unwrap();
        assert!(eventually(|| folder.path("ids").exists()));
        Command::new("kill").args(["-s", signal, &driver.id().to_string()]).status().unwrap();
        assert!(!driver.wait().unwrap().success());
        assert_all_gone(&folder);
        assert!(!folder.path("out").exists());
    }
}

#[test]
fn a_report_keeps_a_slow_command_alive() {
    let mapper =
        "sh -c 'for i in $(seq 20); do sleep 0.25; echo reporter:status:$i >&2; done; cat'";
    let done =
        Folder::with("a\n").succeeds("-D mapreduce.task.timeout=4000", &[("-mapper", mapper)]);
    assert_eq!(done.text(), "a\t\n");
    assert!(!done.log.contains("reporter:"));
}

#[test]
fn late_output_is_kept_and_an_idle_holder_of_the_pipe_is_killed() {
    let (folder, mapper) = family("(sleep 0.2; echo late; sleep 60) &");
    let done = folder.succeeds("-D stream.joindelay.milli=4000", &[("-mapper", &mapper)]);
    assert_eq!(done.text(), "late\t\n");
    assert!(done.log.contains("left an idle process behind"));
    assert_all_gone(&folder);
}

#[test]
fn a_failure_quotes_only_the_end_of_a_flood_on_standard_error() {
    let mapper = "sh -c 'seq 100000 >&2; echo the reason >&2; kill -9 $$'";
    let output = Folder::with(numbered_lines(50_000)).run("", &[("-mapper", mapper)]);
    let log = String::from_utf8(output.stderr).unwrap();
    let message = log.lines().last().unwrap();
    assert!(log.starts_with("1\n2\n3\n") && message.len() < 1500, "{message}");
    assert!(message.contains("signal 9") && message.contains(r#"100000\nthe reason"; input "in""#));
}

#[test]
fn another_attempt_starts_afresh_and_counts_once() {
    let script = r#"echo reporter:counter:G,Runs,1 >&2; cat; [ ! -e note ] && touch note &&
        [ "${mapreduce_task_attempt_id##*_}" = 2 ]"#;
    let folder = Folder::with("a\n").and("flaky.sh", script);
    let done = folder.succeeds("--master local[1,3] -mapper flaky.sh", &[]);
    assert_eq!((done.text(), done.counter("Runs")), ("a\t\n".into(), 1));
    folder.fails("-mapper flaky.sh", &[], &["status 1"]);
}

#[test]
fn a_job_gives_the_same_on_executor_processes() {
    let folder = Folder::with(numbered_lines(1000)).and("job/first.sh", "sort -u -k1,1");
    let options = "-files job/first.sh -mapper cat -combiner first.sh -reducer first.sh \
        -numReduceTasks 2 -D io.sort.mb=1 --check-combiner";
    let [threads, processes] = ["local[2]", "processes[2]"]
        .map(|master| folder.succeeds(&format!("--master {master} {options}"), &[]));
    assert_eq!((processes.counter("Reduce output records"), processes.parts), (100, threads.parts));
}
