//! Tasks that are tried again, and blocks that are computed again.

use std::path::Path;

use crate::operators::WIDE;
use crate::*;

/// Fails the first `failures` times that it meets `key`.
fn flaky(rdd: &Rdd<Row>, key: u64, failures: u64, tries: &Meter) -> Rdd<Row> {
    let tries = tries.clone();
    let check = move |row: Row| {
        if row.0 == key && tries.add() <= failures { Err("flaky") } else { Ok(row) }
    };
    rdd.try_map(check).boxed()
}

fn rows(count: u64) -> Vec<Row> {
    (0..count).map(|n| (n * 7919 % count, format!("{n:020}"))).collect()
}

#[test]
fn a_task_gets_as_many_attempts_as_the_master_says() {
    for (master, attempts) in [("local", 1), ("local[2]", 1), ("local[*,3]", 3)] {
        let fixture = Fixture::start(|config| config.with_master(master).unwrap());
        let (rdd, tries) = (fixture.rdd(&rows(10), 2), Meter::default());
        assert_fails(flaky(&rdd, 3, u64::MAX, &tries).count(), &["flaky"]);
        assert_eq!(tries.take(), attempts);
        assert_eq!(flaky(&rdd, 3, attempts - 1, &tries).count().unwrap(), 10);
    }
}

#[test]
fn attempts_that_fail_part_way_leave_no_trace_in_the_result() {
    let fixture = Fixture::start(|c| c.with_master("local[2,3]").unwrap().with_memory(TINY));
    let (mut expected, dir) = (rows(2000), tempfile::tempdir().unwrap());
    let mapped = flaky(&fixture.rdd(&expected, 2), expected[900].0, 2, &Meter::default());
    let sorted = flaky(&mapped.cache().boxed().sort_by_key().boxed(), 1500, 2, &Meter::default());
    sorted.save_as_text_file(dir.path().join("out")).unwrap();

    expected.sort();
    let text: String = expected.iter().map(|(key, value)| format!("{key}\t{value}\n")).collect();
    assert!(fs::read_to_string(dir.path().join("out/part-00000")).unwrap() == text);
    assert_eq!(fs::read_dir(&dir).unwrap().count(), 1);
    assert_eq!(fs::read_dir(dir.path().join("out")).unwrap().count(), 2);
}

const DAMAGES: [fn(&Path); 3] = [
    |file| fs::remove_file(file).unwrap(),
    |file| fs::File::options().write(true).open(file).unwrap().set_len(1).unwrap(),
    |file| fs::write(file, Vec::from_iter(fs::read(file).unwrap().iter().map(|b| b ^ 1))).unwrap(),
];

fn data_files(fixture: &Fixture) -> Vec<PathBuf> {
    let mut files = fixture.scratch_files();
    files.retain(|file| file.extension().is_some_and(|suffix| suffix != "index"));
    files
}

#[test]
fn damaged_map_output_runs_just_that_map_again() {
    for (operator, damage) in WIDE.iter().zip(DAMAGES.iter().cycle()) {
        println!("{}", operator.call);
        let (fixture, meter) = (Fixture::with_memory(TINY), Meter::default());
        let input = meter.after(&fixture.rdd(&rows(900), 3));
        let output = (operator.apply)(&input, &input, 3);
        let before = output.collect().unwrap();
        meter.take();
        damage(&data_files(&fixture)[0]);
        assert_same(&output.collect().unwrap(), &before);
        assert_eq!(meter.take(), 300);
    }
}

#[test]
fn a_damaged_cache_computes_just_that_partition_again() {
    for damage in DAMAGES {
        let (fixture, meter, rows) = (Fixture::with_memory(TINY), Meter::default(), rows(3000));
        let cached = meter.after(&fixture.rdd(&rows, 3)).cache().boxed();
        assert_eq!((cached.count().unwrap(), meter.take()), (3000, 3000));
        damage(&data_files(&fixture)[0]);
        assert_same(&cached.collect().unwrap(), &rows);
        assert_eq!(meter.take(), 1000);
    }
}

#[test]
fn a_chain_of_shuffles_and_caches_survives_the_loss_of_every_file() {
    for damage in DAMAGES {
        let fixture = Fixture::with_memory(TINY);
        let dealt = fixture.rdd(&rows(1500), 6).repartition(5).cache().boxed();
        let sorted = dealt.shuffle_into(6).sort_by_key().boxed().sample(0.9, 1).boxed();
        let output = sorted.reduce_by_key(|a, _| a).boxed();
        let before = output.collect().unwrap();
        data_files(&fixture).iter().for_each(|file| damage(file));
        assert_same(&output.collect().unwrap(), &before);
    }
}
