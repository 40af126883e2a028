//! Map output that comes out differently when it is made again never gives a mixed result.

use firesteel::StorageLevel::DiskOnly;

use crate::*;

const COUNT: u64 = 6000;
const PARTS: u32 = 6;

/// One slot, so that partitions are read in their order.
fn rigs() -> impl Iterator<Item = Rig> {
    Rig::both_with("1", TINY)
}

/// The numbers, in other partitions each time that they are dealt.
fn scattered(rig: &Rig) -> Rdd<u64> {
    rig.numbers(COUNT, 2).map(|n| (fastrand::u64(..), n)).partition_by(PARTS).values().boxed()
}

/// Deletes all scratch files when the third partition is first opened, after two are done.
fn losing(rig: &Rig, rdd: &Rdd<u64>) -> Rdd<u64> {
    let lose = |marks: &Marks, numbers| {
        marks.log("opened", 0u8);
        if marks.logged("opened").len() == 3 {
            marks.delete_scratch_files();
        }
        numbers
    };
    rdd.map_partitions_with(rig.marks.clone(), lose).boxed()
}

#[test]
fn a_later_shuffle_is_made_again_whole() {
    for rig in rigs() {
        let found = losing(&rig, &scattered(&rig)).repartition(2).collect().unwrap();
        assert!(sorted(found) == up_to(COUNT));
        assert!(rig.marks.logged("opened").len() >= PARTS as usize + 2);
    }
}

#[test]
fn a_cache_is_made_again_whole() {
    for rig in rigs() {
        let scattered = scattered(&rig);
        let cached = scattered.persist(DiskOnly).boxed();
        scattered.count().unwrap();
        let map_output = rig.marks.scratch_files();
        cached.first().unwrap();
        map_output.iter().for_each(|file| fs::remove_file(file).unwrap());
        assert!(sorted(cached.repartition(1).collect().unwrap()) == up_to(COUNT));
        assert!(sorted(cached.collect().unwrap()) == up_to(COUNT));
    }
}

#[test]
fn an_action_that_has_part_of_its_result_fails_and_works_the_next_time() {
    type Action = fn(&Rig, &Rdd<u64>) -> Result<Vec<u64>>;
    let actions: [Action; 5] = [
        |_, rdd| rdd.collect(),
        |_, rdd| rdd.iter()?.collect(),
        |_, rdd| rdd.take(usize::MAX),
        |_, rdd| rdd.local_checkpoint()?.collect(),
        |rig, rdd| rdd.save_as_text_file(rig.path("out")).map(|()| rig.saved("out")),
    ];
    for action in actions {
        for rig in rigs() {
            let losing = losing(&rig, &scattered(&rig));
            assert_fails(action(&rig, &losing), &["differently", "checkpoint"]);
            assert_eq!(rig.published(), [""; 0]);
            assert!(sorted(action(&rig, &losing).unwrap()) == up_to(COUNT));
        }
    }
}

#[test]
fn indexes_that_were_counted_from_the_old_output_are_not_used() {
    for rig in rigs() {
        let indexes = scattered(&rig).zip_with_index().values().boxed();
        assert!(indexes.collect().unwrap() == up_to(COUNT));
        rig.marks.delete_scratch_files();
        assert_fails(indexes.collect(), &["differently", "zip_with_index"]);
    }
}
