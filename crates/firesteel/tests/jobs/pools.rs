//! Who gets the slots when several jobs wait.

use firesteel::JobScope;

use crate::*;

/// How four slots that come free are shared by two jobs in these scopes.
fn shares(rig: &Rig, scopes: [JobScope; 2]) -> [usize; 2] {
    let blocker = rig.watch(&rig.numbers(4, 4), |marks, _| marks.wait_for("unblock"));
    let mut jobs = vec![rig.spawn(move || blocker.count())];
    for (first, scope) in [0, 100].into_iter().zip(scopes) {
        eventually(|| rig.progress().len() == jobs.len());
        let tasks = rig.watch(&rig.range_in(first..first + 6, 6).boxed(), |marks, n| {
            marks.log("running", n);
            marks.wait_for("finish");
        });
        jobs.push(scope.run(|| rig.spawn(move || tasks.count())));
    }
    eventually(|| rig.progress().len() == 3);
    rig.marks.set("unblock");
    eventually(|| rig.marks.logged("running").len() == 4);
    let of_first = rig.marks.logged("running").iter().filter(|n| **n < 100).count();
    rig.marks.set("finish");
    assert_eq!(jobs.into_iter().map(|job| job.wait().unwrap()).sum::<u64>(), 16);
    [of_first, 4 - of_first]
}

#[test]
fn slots_go_by_minimum_share_then_weight_then_age() {
    let pool = |name, weight, min_share| JobScope::current().pool(name, weight, min_share);
    for (scopes, expected) in [
        ([JobScope::current(), JobScope::current()], [4, 0]),
        ([pool("a", 1, 0), pool("a", 1, 0)], [4, 0]),
        ([pool("a", 1, 0), pool("b", 1, 0)], [2, 2]),
        ([pool("a", 1, 0), pool("b", 3, 0)], [1, 3]),
        ([pool("a", 100, 0), pool("b", 1, 3)], [1, 3]),
    ] {
        Rig::both("4").for_each(|rig| assert_eq!(shares(&rig, scopes.clone()), expected));
    }
}
