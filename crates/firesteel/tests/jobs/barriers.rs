//! Stages whose tasks run as a gang.

use firesteel::{Error, Gang};

use crate::*;

/// One record for each of `size` tasks: what `member` makes of its gang.
fn gang_of(
    rig: &Rig,
    size: u32,
    member: impl Fn(&Gang, &Marks) -> Result<u64> + Send + Sync + 'static,
) -> Rdd<u64> {
    let marks = rig.parallelize_in(vec![rig.marks.clone(); size as usize], size);
    marks
        .barrier_map_partitions(move |gang, mut marks| {
            member(&gang, &marks.next().unwrap()).map(|n| [n])
        })
        .boxed()
}

fn sum_of_partitions(gang: &Gang, _: &Marks) -> Result<u64> {
    Ok(gang.all_gather(&u64::from(gang.partition()))?.iter().sum())
}

#[test]
fn no_task_passes_a_barrier_before_all_have_reached_it() {
    for rig in Rig::both("3") {
        let rounds = gang_of(&rig, 3, |gang, marks| {
            for round in 0..20u32 {
                marks.log("rounds", round);
                gang.barrier()?;
                assert_eq!(
                    gang.all_gather(&(round + gang.partition()))?,
                    [round, round + 1, round + 2]
                );
            }
            Ok(gang.size().into())
        });
        assert_eq!(rounds.collect().unwrap(), [3, 3, 3]);
        assert!(rig.marks.logged("rounds").into_iter().eq((0..60).map(|n| n / 3)));
    }
}

#[test]
fn a_gang_waits_until_all_its_slots_are_free() {
    for rig in Rig::both("2") {
        let blocker = rig.watch(&rig.numbers(1, 1), |marks, _| marks.wait_for("unblock"));
        let blocker = rig.spawn(move || blocker.count());
        eventually(|| rig.progress().len() == 1);
        let gang = gang_of(&rig, 2, |_, marks| Ok(marks.is_set("unblock").into()));
        let gang = rig.spawn(move || gang.collect());
        eventually(|| rig.progress().len() == 2);
        // Time for a member to start too early. No right outcome depends on it.
        std::thread::sleep(Duration::from_millis(50));
        rig.marks.set("unblock");
        assert_eq!((gang.wait().unwrap(), blocker.wait().unwrap()), (vec![1, 1], 1));
    }
}

#[test]
fn one_failure_runs_the_whole_gang_again_and_counts_it_once() {
    for rig in Rig::both("3,2") {
        let attempts = gang_of(&rig, 3, |gang, _| {
            gang.barrier()?;
            if (gang.partition(), gang.attempt()) == (1, 0) {
                return Err(Error::user("flaky"));
            }
            Ok(gang.attempt().into())
        });
        let (attempts, count) = counted(&attempts);
        assert_eq!((attempts.collect().unwrap(), count.value()), (vec![1, 1, 1], 3));
    }
}

#[test]
fn a_member_that_dies_at_a_barrier_does_not_strand_the_others() {
    let rig = Rig::new("processes[3]");
    let sums = gang_of(&rig, 3, |gang, marks| {
        gang.barrier()?;
        if gang.partition() == 2 && marks.set("died") {
            die();
        }
        sum_of_partitions(gang, marks)
    });
    assert_eq!(sums.repartition(1).collect().unwrap(), [3, 3, 3]);
}

#[test]
fn a_gang_whose_cache_is_partly_lost_meets_again() {
    for rig in Rig::both("2") {
        let sums = gang_of(&rig, 2, sum_of_partitions).persist(firesteel::StorageLevel::DiskOnly);
        assert_eq!(sums.collect().unwrap(), [1, 1]);
        fs::remove_file(&rig.marks.scratch_files()[0]).unwrap();
        assert_eq!(sums.collect().unwrap(), [1, 1]);
    }
}

#[test]
fn tasks_that_can_never_meet_fail() {
    for rig in Rig::both("2") {
        let uneven = gang_of(&rig, 2, |gang, marks| match gang.partition() {
            0 => Ok(0),
            _ => sum_of_partitions(gang, marks),
        });
        assert_fails(uneven.count(), &["ended while another waited"]);
        rig.assert_all_slots_work();
    }
}

#[test]
fn a_stage_that_cannot_be_a_gang_is_refused() {
    for rig in Rig::both("4") {
        let gang = |size| gang_of(&rig, size, sum_of_partitions);
        assert_fails(gang(5).count(), &["needs 5 slots", "have 4"]);
        for refused in [
            gang(2).union(&rig.numbers(1, 1)).count(),
            gang(2).coalesce(1).count(),
            gang(2).zip(&gang(2)).count(),
            gang(2).first().map(|_| 0),
        ] {
            assert_fails(refused, &["one task for each partition"]);
        }
        assert_eq!(gang(2).repartition(1).first().unwrap(), Some(1));
    }
}
