//! Both kinds of checkpoint.

use firesteel::Text;

use crate::*;

#[test]
fn a_checkpoint_is_computed_once_cuts_the_lineage_and_outlives_its_context() {
    for rig in Rig::both_with("2", TINY) {
        let (numbers, count) = counted(&rig.numbers(50_000, 3));
        let kept = numbers.shuffle_into(2).sort().boxed().checkpoint(rig.path("kept")).unwrap();
        eventually(|| rig.marks.scratch_files().is_empty());
        let again = Rig::new("local[1]").read_checkpoint::<u64>(rig.path("kept"));
        for rdd in [kept, again] {
            assert!(rdd.collect().unwrap() == up_to(50_000) && rdd.num_partitions().unwrap() == 2);
        }
        assert_eq!(count.value(), 50_000);
        assert_fails(numbers.checkpoint(rig.path("kept")), &["kept", "exists"]);
    }
}

#[test]
fn empty_partitions_stay_and_an_rdd_without_any_can_be_kept() {
    let rig = Rig::new("local[2]");
    let sparse = rig.numbers(1, 3).checkpoint(rig.path("sparse")).unwrap();
    assert_eq!((sparse.num_partitions().unwrap(), sparse.collect().unwrap()), (3, vec![0]));
    let none = rig.text_file(&rig.marks.0).map(|_| 0u64).boxed();
    assert_eq!(none.checkpoint(rig.path("none")).unwrap().count().unwrap(), 0);
}

/// Later releases must read these bytes. The checksums are zlib's.
#[test]
fn the_format() {
    type Record = (Text, Option<i64>);
    const FILE: &[u8] = b"FSCK\x01\
        \x17\0\0\0\x6e\x82\xbb\xd9\x01\0\0\0(Text, Option<i64>)\
        \x0d\0\0\0\x64\xc1\x11\x32\x09\x05flint\x01\xd7\x04\x02\0\0\
        \0\0\0\0\0\0\0\0";
    let records: Vec<Record> = vec![("flint".into(), Some(-300)), ("".into(), None)];
    let rig = Rig::new("local[1]");
    fs::create_dir(rig.path("old")).unwrap();
    fs::write(rig.path("old/part-00000"), FILE).unwrap();
    assert_eq!(rig.read_checkpoint::<Record>(rig.path("old")).collect().unwrap(), records);
    drop(rig.parallelize(records).checkpoint(rig.path("new")).unwrap());
    assert_eq!(fs::read(rig.path("new/part-00000")).unwrap(), FILE);
}

#[test]
fn any_damage_to_a_part_is_an_error_that_names_it() {
    let rig = Rig::new("local[1]");
    drop(rig.numbers(9, 1).checkpoint(rig.path("kept")).unwrap());
    let part = rig.path("kept/part-00000");
    let whole = fs::read(&part).unwrap();
    for at in 0..whole.len() {
        let (mut flipped, mut zeroed) = (whole.clone(), whole.clone());
        flipped[at] ^= 1 << (at % 8);
        zeroed[at..].fill(0);
        for damaged in [&flipped, &zeroed, &whole[..at]].into_iter().filter(|it| *it != whole) {
            fs::write(&part, damaged).unwrap();
            let read = rig.read_checkpoint::<u64>(rig.path("kept"));
            assert_fails(read.count(), &["part-00000", "checkpoint"]);
        }
    }
}

#[test]
fn the_wrong_type_a_missing_part_or_another_folder_is_refused() {
    let rig = Rig::new("local[2]");
    let (kept, numbers) = (rig.path("kept"), rig.numbers(9, 3));
    drop(numbers.checkpoint(&kept).unwrap());
    assert_fails(rig.read_checkpoint::<i64>(&kept).count(), &["holds \"u64\", not \"i64\""]);
    for (part, why) in [(2, "had 3 parts, but 2"), (0, "had 3 parts, but 1"), (1, "no part")] {
        fs::remove_file(kept.join(format!("part-0000{part}"))).unwrap();
        assert_fails(rig.read_checkpoint::<u64>(&kept).first(), &["kept", why]);
    }
    numbers.save_as_text_file(rig.path("text")).unwrap();
    assert_fails(rig.read_checkpoint::<u64>(rig.path("text")).count(), &["not a checkpoint"]);
}

#[test]
fn a_local_checkpoint_lets_its_lineage_go_and_says_when_it_is_lost() {
    for rig in Rig::both_with("2", TINY) {
        let (numbers, count) = counted(&rig.numbers(50_000, 3));
        let kept = numbers.shuffle_into(2).sort().boxed().local_checkpoint().unwrap();
        eventually(|| rig.marks.scratch_files().len() == 2);
        kept.unpersist();
        assert!(kept.collect().unwrap() == up_to(50_000) && count.value() == 50_000);
        fs::remove_file(&rig.marks.scratch_files()[0]).unwrap();
        assert_fails(kept.count(), &["local checkpoint is lost", file!()]);
        drop(kept);
        eventually(|| rig.marks.scratch_files().is_empty());
    }
}
