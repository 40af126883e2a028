//! Files that are damaged or changed while the job runs.

use std::os::unix::fs::FileExt;

use crate::*;

const COUNT: u64 = 12_000;

/// Damages every scratch file, the first time only, in the way that the test marked.
fn damage_once(marks: &Marks) {
    if !marks.set("damaged") {
        return;
    }
    if marks.is_set("delete") {
        return marks.delete_scratch_files();
    }
    for path in marks.scratch_files() {
        let file = File::options().read(true).write(true).open(path).unwrap();
        let (middle, mut byte) = (file.metadata().unwrap().len() / 2, [0]);
        if file.read_exact_at(&mut byte, middle).is_ok() {
            file.write_all_at(&[byte[0] ^ 4], middle).unwrap();
        }
    }
}

/// One slot, so that the hook's place in the job is exact.
fn rigs() -> impl Iterator<Item = Rig> {
    ["delete", "flip"]
        .into_iter()
        .flat_map(|how| Rig::both_with("1", TINY).inspect(move |rig| assert!(rig.marks.set(how))))
}

fn log_starts(rig: &Rig, partitions: u32) -> (Rdd<u64>, Accumulator<u64>) {
    counted(&rig.watch(&rig.numbers(COUNT, partitions), |marks, n| {
        if n == 0 {
            marks.log("starts", n);
        }
    }))
}

#[track_caller]
fn assert_repaired(rig: &Rig, output: &Rdd<u64>, count: &Accumulator<u64>) {
    output.save_as_text_file(rig.path("out")).unwrap();
    assert!(sorted(rig.saved("out")) == up_to(COUNT));
    assert_eq!((rig.marks.logged("starts").len(), count.value()), (2, COUNT));
}

#[test]
fn the_spills_of_a_running_map() {
    for rig in rigs() {
        let (numbers, count) = log_starts(&rig, 1);
        let spilling = rig.watch(&numbers, |marks, n| {
            if n == COUNT - 1 {
                damage_once(marks);
            }
        });
        assert_repaired(&rig, &spilling.shuffle_into(2).sort().boxed(), &count);
    }
}

#[test]
fn map_output_after_part_of_the_result_is_written() {
    let shuffles: [Step; 2] =
        [|rdd| rdd.shuffle_into(3).distinct().boxed(), |rdd| rdd.repartition(3).boxed()];
    for shuffle in shuffles {
        for rig in rigs() {
            let (numbers, count) = log_starts(&rig, 2);
            let reducing = rig.watch(&shuffle(&numbers), |marks, n| {
                if n.is_multiple_of(100) {
                    marks.log("reduced", n);
                    if marks.logged("reduced").len() as u64 == COUNT / 100 / 5 * 2 + 5 {
                        damage_once(marks);
                    }
                }
            });
            if !rig.marks.is_set("delete") {
                // The middle of a file is in the partition that has just been read.
                reducing.count().unwrap();
            }
            assert_repaired(&rig, &reducing, &count);
        }
    }
}

#[test]
fn a_cached_block_that_is_being_read() {
    for rig in rigs() {
        let (numbers, count) = log_starts(&rig, 1);
        // Large records, so that the block takes more than one read.
        let padded = numbers.map(|n| (n, "x".repeat(60))).cache().keys().boxed();
        assert_repaired(&rig, &rig.watch(&padded, |marks, _| damage_once(marks)), &count);
    }
}

#[test]
fn an_input_that_changes_or_vanishes_while_it_is_read() {
    for how in ["append", "rewrite", "truncate", "replace", "delete"] {
        for rig in Rig::both("1") {
            let input = rig.marks.0.join("input");
            fs::write(&input, "1\n2\n").unwrap();
            File::open(&input).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
            rig.marks.set(how);
            let numbers = rig.text_file(&input).try_map(|line| line.parse()).boxed();
            let changing = rig.watch(&numbers, |marks, _| {
                let (input, other) = (marks.0.join("input"), marks.0.join("other"));
                let file = || File::options().write(true).open(&input).unwrap();
                match () {
                    () if !marks.set("changed") => {}
                    () if marks.is_set("append") => file().write_all_at(b"3\n", 4).unwrap(),
                    () if marks.is_set("rewrite") => file().write_all_at(b"7", 2).unwrap(),
                    () if marks.is_set("truncate") => file().set_len(2).unwrap(),
                    () if marks.is_set("delete") => fs::remove_file(&input).unwrap(),
                    () => fs::write(&other, "8\n9\n").and(fs::rename(&other, &input)).unwrap(),
                }
            });
            assert_fails(changing.save_as_text_file(rig.path("out")), &["input", "changed"]);
            assert_eq!(rig.published(), [""; 0]);
        }
    }
}
