//! Each partition counts once in each action that computes it.

use firesteel::StorageLevel::DiskOnly;

use crate::*;

const COUNT: u64 = 6000;

/// Fails once, near the end of the first of three partitions.
fn flaky(rig: &Rig, rdd: &Rdd<u64>) -> Rdd<u64> {
    rig.watch(rdd, |marks, n| assert!(n != COUNT / 3 - 1 || !marks.set("failed"), "flaky"))
}

#[test]
fn each_action_counts_and_a_failed_attempt_does_not() {
    for rig in Rig::both("2,2") {
        let (numbers, count) = counted(&rig.numbers(COUNT, 3));
        count.add(5);
        assert_eq!((flaky(&rig, &numbers).count().unwrap(), count.value()), (COUNT, 5 + COUNT));
        assert!(rig.marks.is_set("failed"));
        assert_eq!((numbers.count().unwrap(), count.value()), (COUNT, 5 + 2 * COUNT));
    }
}

#[test]
fn map_output_counts_once_however_often_it_is_read_or_lost() {
    for rig in Rig::both_with("2,2", TINY) {
        let (numbers, count) = counted(&rig.numbers(COUNT, 3));
        let dealt = flaky(&rig, &numbers).repartition(2).boxed();
        for _ in 0..2 {
            assert_eq!((dealt.count().unwrap(), count.value()), (COUNT, COUNT));
            rig.marks.delete_scratch_files();
        }
    }
}

#[test]
fn a_cached_block_counts_once_even_if_the_attempt_that_made_it_fails_or_it_is_lost() {
    for rig in Rig::both("2,2") {
        let (numbers, count) = counted(&rig.numbers(COUNT, 3));
        let cached = numbers.persist(DiskOnly).boxed();
        for _ in 0..2 {
            assert_eq!((flaky(&rig, &cached).count().unwrap(), count.value()), (COUNT, COUNT));
            rig.marks.delete_scratch_files();
        }
        cached.unpersist();
        assert_eq!((cached.count().unwrap(), count.value()), (COUNT, 2 * COUNT));
    }
}

#[test]
fn a_block_that_is_not_kept_counts_with_what_it_went_into() {
    for rig in Rig::both("2,2") {
        let (numbers, count) = counted(&rig.numbers(COUNT, 3));
        let unkept = numbers.cache().boxed();
        unkept.unpersist();
        assert_eq!((unkept.count().unwrap(), count.value()), (COUNT, COUNT));
        let kept = flaky(&rig, &unkept.persist(DiskOnly).boxed());
        for _ in 0..2 {
            assert_eq!((kept.count().unwrap(), count.value()), (COUNT, 2 * COUNT));
        }
    }
}

#[test]
fn the_jobs_that_prepare_an_action_count_nothing_twice() {
    let preparing: [Step; 6] = [
        |rdd| rdd.sort().boxed(),
        |rdd| rdd.distinct().boxed(),
        |rdd| rdd.zip_with_index().values().boxed(),
        |rdd| rdd.cache().boxed().zip_with_index().values().boxed(),
        |rdd| rdd.repartition(3).boxed().zip_with_index().values().boxed(),
        |rdd| rdd.local_checkpoint().unwrap(),
    ];
    for rig in Rig::both("2") {
        for prepare in preparing {
            let (numbers, count) = counted(&rig.numbers(COUNT, 3));
            assert_eq!((prepare(&numbers).count().unwrap(), count.value()), (COUNT, COUNT));
        }
    }
}

#[test]
fn an_accumulator_can_gather_values_but_a_task_cannot_read_it() {
    for rig in Rig::both("2") {
        let seen = Accumulator::<Vec<u64>>::new();
        let numbers = rig.numbers(9, 3);
        numbers.map_with(seen.clone(), |seen, n| seen.add(vec![n])).count().unwrap();
        assert_eq!(sorted(seen.value()), up_to(9));
        assert_fails(numbers.map_with(seen, |seen, _| seen.value()).count(), &["cannot read"]);
    }
}
