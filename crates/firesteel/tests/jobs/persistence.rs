//! Storage levels, eviction and `unpersist`.

use firesteel::StorageLevel::{self, DiskOnly, MemoryAndDisk, MemoryOnly};

use crate::*;

/// Two partitions of one record of so many bytes each.
fn blocks(rig: &Rig, bytes: usize, level: StorageLevel) -> Rdd<String> {
    let logged = rig.watch(&rig.numbers(2, 2), |marks, n| marks.log("computed", n));
    logged.map_with(bytes, |bytes, n| n.to_string().repeat(*bytes)).persist(level).boxed()
}

/// Reads the blocks, and gives how many had to be computed and how many files there are then.
#[track_caller]
fn read(rig: &Rig, blocks: &Rdd<String>) -> (usize, usize) {
    let found = blocks.collect().unwrap();
    assert!(found == ["0", "1"].map(|digit| digit.repeat(found[0].len())));
    (rig.marks.take("computed").len(), rig.marks.scratch_files().len())
}

#[test]
fn each_level_keeps_its_blocks_where_it_says_until_unpersist() {
    for rig in Rig::both("2") {
        for (level, files) in [(MemoryOnly, 0), (MemoryAndDisk, 0), (DiskOnly, 2)] {
            let kept = blocks(&rig, 100, level);
            assert_eq!([read(&rig, &kept), read(&rig, &kept)], [(2, files), (0, files)]);
            kept.unpersist();
            eventually(|| rig.marks.scratch_files().is_empty());
            assert_eq!([read(&rig, &kept).0, read(&rig, &kept).0], [2, 2]);
            eventually(|| rig.marks.scratch_files().is_empty());
        }
    }
}

#[test]
fn blocks_larger_than_the_budget_go_to_disk_or_are_not_kept() {
    let rig = Rig::with("local[2]", |config| config.memory = TINY);
    let unkept = blocks(&rig, TINY, MemoryOnly);
    assert_eq!([read(&rig, &unkept), read(&rig, &unkept)], [(2, 0), (2, 0)]);
    let kept = blocks(&rig, TINY, MemoryAndDisk);
    assert_eq!([read(&rig, &kept), read(&rig, &kept)], [(2, 2), (0, 2)]);
}

#[test]
fn large_blocks_from_processes_are_kept_at_any_level() {
    let rig = Rig::new("processes[2]");
    let kept = blocks(&rig, 2 << 20, MemoryOnly);
    assert_eq!([read(&rig, &kept).0, read(&rig, &kept).0], [2, 0]);
}

#[test]
fn the_rdd_that_was_used_longest_ago_moves_out() {
    // Each store has 1 MiB, and keeps half of that free: four of these blocks fit, five do not.
    const BLOCK: usize = 120 << 10;
    for (master, memory) in [("local[1]", 2 << 20), ("processes[1]", 6 << 20)] {
        for (level, afterwards) in [(MemoryAndDisk, (0, 1)), (MemoryOnly, (1, 0))] {
            let rig = Rig::with(master, |config| config.memory = memory);
            let [first, second, third] = [(); 3].map(|()| blocks(&rig, BLOCK, level));
            let computed = [&first, &second, &first, &third, &first].map(|rdd| read(&rig, rdd).0);
            assert_eq!(computed, [2, 2, 0, 2, 0]);
            drop((first, third));
            assert_eq!(read(&rig, &second), afterwards);
        }
    }
}

#[test]
fn a_block_that_a_cancelled_task_finishes_late_goes_with_its_rdd() {
    let rig = Rig::new("local[1]");
    // After its input has ended, the task passes no point at which it would see the cancellation.
    let slow = rig.numbers(1, 1).map_partitions_with(rig.marks.clone(), |marks, mut numbers| {
        let (marks, mut first) = (marks.clone(), numbers.next());
        std::iter::from_fn(move || {
            first.take().or_else(|| {
                marks.set("started");
                marks.wait_for("go");
                None
            })
        })
    });
    let dealt = slow.persist(DiskOnly).boxed().repartition(1).boxed();
    drop(slow);
    let job = rig.spawn(move || dealt.count());
    rig.marks.wait_for("started");
    job.cancel();
    assert_fails(job.wait(), &["cancelled"]);
    rig.marks.set("go");
    rig.assert_all_slots_work();
    eventually(|| rig.marks.scratch_files().is_empty());
}
