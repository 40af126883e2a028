//! Actions in the background, and stopping them.

use std::io::Read;
use std::process::Command;
use std::sync::Arc;
use std::task::{self, Poll, Wake};
use std::thread::{self, Thread};

use firesteel::{JobHandle, JobScope};

use crate::*;

/// One task that never ends, and logs `first` when it starts.
fn endless(rig: &Rig, first: u64) -> Rdd<u64> {
    let numbers = rig.range_in(first..u64::MAX, 1);
    let start = (rig.marks.clone(), first);
    numbers
        .filter_with(start, |(marks, first), n| (n == first) && (marks.log("started", *n), true).1)
        .boxed()
}

fn count_in(rig: &Rig, scope: JobScope, rdd: Rdd<u64>) -> JobHandle<u64> {
    scope.run(|| rig.spawn(move || rdd.count()))
}

#[track_caller]
fn assert_cancelled(job: JobHandle<u64>) {
    eventually(|| job.is_finished());
    assert_eq!(job.wait().unwrap_err().kind(), ErrorKind::Cancelled);
}

#[test]
fn a_cancelled_job_frees_its_slots_and_publishes_nothing() {
    for rig in Rig::both("2") {
        let (rdd, out) = (endless(&rig, 0).union(&endless(&rig, 1)), rig.path("out"));
        let job = rig.spawn(move || rdd.save_as_text_file(out).map(|()| 0));
        eventually(|| rig.marks.logged("started").len() == 2);
        job.cancel();
        assert_cancelled(job);
        assert_eq!(rig.published(), [""; 0]);
        rig.assert_all_slots_work();
    }
}

#[test]
fn dropping_the_handle_cancels() {
    for rig in Rig::both("2") {
        let job = count_in(&rig, JobScope::current(), endless(&rig, 0));
        rig.marks.wait_for("started");
        drop(job);
        rig.assert_all_slots_work();
    }
}

#[test]
fn a_stuck_task_is_killed_with_the_processes_that_it_started() {
    let rig = Rig::new("processes[2]");
    let fifo = rig.marks.0.join("fifo");
    assert!(Command::new("mkfifo").arg(&fifo).status().unwrap().success());
    let stuck = rig.watch(&rig.numbers(1, 1), |marks, _| {
        marks.log("executor", std::process::id());
        let fifo = File::create(marks.0.join("fifo")).unwrap();
        Command::new("sh").args(["-c", "echo; exec sleep 600"]).stdout(fifo).status().unwrap();
    });
    let job = count_in(&rig, JobScope::current(), stuck);
    let mut from_sleep = File::open(fifo).unwrap();
    from_sleep.read_exact(&mut [0]).unwrap();
    job.cancel();
    assert_cancelled(job);
    // The killed executor's successor is probably still starting.
    rig.assert_all_slots_work();
    assert!(!exists(rig.marks.logged("executor")[0]));
    assert_eq!(from_sleep.read(&mut [0]).unwrap(), 0, "the pipe closes with `sleep`");
}

#[test]
fn groups_and_tags_pick_their_own_jobs() {
    for rig in Rig::both("4") {
        let scope = JobScope::current;
        let scopes =
            [scope().group("a"), scope().group("b").tag("x").tag("y"), scope().tag("a"), scope()];
        let mut firsts = 0..;
        let [a, b, c, d] =
            scopes.map(|it| count_in(&rig, it, endless(&rig, firsts.next().unwrap())));
        eventually(|| rig.marks.logged("started").len() == 4);

        rig.cancel_group("a");
        assert_cancelled(a);
        assert_eq!(rig.progress().len(), 3);
        rig.cancel_tag("y");
        assert_cancelled(b);
        assert_eq!(rig.progress().len(), 2);
        rig.cancel_all();
        [c, d].into_iter().for_each(assert_cancelled);

        let later = count_in(&rig, scope().group("a"), rig.numbers(5, 2));
        assert_eq!(later.wait().unwrap(), 5);
    }
}

#[test]
fn a_cancelled_handle_refuses_its_later_actions() {
    let rig = Rig::new("local[2]");
    let (marks, numbers) = (rig.marks.clone(), rig.numbers(5, 2));
    let job = rig.spawn(move || (marks.wait_for("cancelled"), numbers.count()).1);
    job.cancel();
    rig.marks.set("cancelled");
    assert_cancelled(job);
}

#[test]
fn of_two_actions_that_share_a_stage_one_can_be_cancelled() {
    let shuffles: [Step; 2] = [|rdd| rdd.repartition(2).boxed(), |rdd| rdd.sort().boxed()];
    for (shuffle, spared) in shuffles.into_iter().flat_map(|shuffle| [(shuffle, 0), (shuffle, 1)]) {
        let rig = Rig::new("local[2]");
        let shared = shuffle(&rig.watch(&rig.numbers(1, 1), |marks, _| {
            marks.set("started");
            marks.wait_for("go");
        }));
        // A sort runs its map stage while it is planned, so the second action has no job yet.
        let mut jobs = Vec::from(["0", "1"].map(|group| {
            let job = count_in(&rig, JobScope::current().group(group), shared.clone());
            rig.marks.wait_for("started");
            job
        }));
        let (other, group) = (jobs.remove(spared), (1 - spared).to_string());
        eventually(|| (rig.cancel_group(&group), jobs[0].is_finished()).1);
        assert_cancelled(jobs.remove(0));
        rig.marks.set("go");
        assert_eq!(other.wait().unwrap(), 1);
    }
}

#[test]
fn a_handle_can_be_awaited() {
    struct Unpark(Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    let rig = Rig::new("local[2]");
    let gated = rig.watch(&rig.numbers(3, 1), |marks, _| marks.wait_for("go"));
    let mut job = std::pin::pin!(count_in(&rig, JobScope::current(), gated));
    let waker = Arc::new(Unpark(thread::current())).into();
    let mut poll = || job.as_mut().poll(&mut task::Context::from_waker(&waker));
    assert!(poll().is_pending());
    rig.marks.set("go");
    loop {
        thread::park();
        if let Poll::Ready(count) = poll() {
            return assert_eq!(count.unwrap(), 3);
        }
    }
}

#[test]
fn an_action_inside_a_task_is_refused_unless_it_has_a_context_of_its_own() {
    let (rig, other) = (Rig::new("local[1]"), Rig::new("local[1]"));
    let nest = |inner: Rdd<u64>| rig.numbers(1, 1).try_map(move |_| inner.count()).collect();
    assert_fails(nest(rig.numbers(3, 1)), &["a task cannot run an action", "try_map"]);
    assert_eq!(nest(other.numbers(3, 1)).unwrap(), [3]);
}
