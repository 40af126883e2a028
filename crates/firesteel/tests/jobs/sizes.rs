//! Deep lineage, and partitions that follow the size of the data.

use crate::*;

#[test]
fn a_lineage_of_ten_thousand_steps() {
    for rig in Rig::both("2") {
        let step = |rdd: Rdd<u64>, step: u64| match step {
            ..5000 if step.is_multiple_of(10) => rdd.repartition(2).boxed(),
            _ => rdd.map(|n| n + 1).boxed(),
        };
        let last = (0..10_000).fold(rig.numbers(3, 2), step);
        assert_eq!(sorted(last.collect().unwrap()), [9500, 9501, 9502]);
    }
}

#[test]
fn a_stage_too_deep_for_its_stack_is_refused() {
    let step = |rdd: Rdd<u64>, _| {
        let on_a_large_frame = |numbers: firesteel::Records<_>| {
            let frame = std::hint::black_box([0u8; 1 << 20]);
            (numbers.collect::<Vec<u64>>(), std::hint::black_box(&frame)).0
        };
        // Each step's iterator is made, and so pulls its parent, only when it is first asked.
        rdd.map_partitions(move |numbers| std::iter::once(numbers).flat_map(on_a_large_frame))
            .boxed()
    };
    for rig in Rig::both("1") {
        assert_fails(
            (0..300).fold(rig.numbers(1, 1), step).count(),
            &["too many steps", "checkpoint"],
        );
        assert_eq!((0..20).fold(rig.numbers(1, 1), step).count().unwrap(), 1);
    }
}

#[test]
fn small_files_share_tasks() {
    for rig in Rig::both("2") {
        for (dir, files, partitions) in [("few", 100, 1), ("many", 1000, 2)] {
            fs::create_dir(rig.path(dir)).unwrap();
            (0..files).for_each(|n| {
                fs::write(rig.path(&format!("{dir}/{n:04}")), n.to_string()).unwrap()
            });
            let numbers = rig.text_file(rig.path(dir)).try_map(|line| line.parse::<u64>()).boxed();
            assert_eq!(numbers.num_partitions().unwrap(), partitions);
            assert_eq!(numbers.collect().unwrap(), up_to(files));
        }
    }
}

#[test]
fn partitions_follow_the_size_of_the_map_output() {
    for rig in Rig::both("2") {
        for (bytes, partitions) in [(10, 1), (100 << 10, 2), (3 << 19, 4)] {
            let pairs = rig.numbers(100, 7).map_with(bytes, |bytes, n| (n, "x".repeat(*bytes)));
            let sizes =
                [pairs.sort_by_key().num_partitions(), pairs.group_by_key().num_partitions()];
            assert_eq!(sizes.map(Result::unwrap), [partitions; 2], "{bytes}");
        }
        // It is the size after the map side's fold that counts.
        let folded = rig.numbers(100_000, 7).map(|n| n % 3).boxed().distinct();
        assert_eq!((folded.num_partitions().unwrap(), folded.count().unwrap()), (1, 3));
    }
}
