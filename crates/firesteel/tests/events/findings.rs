//! A job for each finding, and its healthy twin.

use std::fs;
use std::time::Duration;

use firesteel::events::{Finding, Problem};
use firesteel::format::{Codec, TextOutput};
use firesteel::mapreduce::Job;
use firesteel::{Pipeline, Rdd, Text};

use crate::*;

impl Watched {
    /// A busy machine can make any task a straggler, which its own test covers.
    fn problems(&self) -> Vec<Finding> {
        self.findings().into_iter().filter(|it| it.problem != Problem::Straggler).collect()
    }

    #[track_caller]
    fn only(&self, problem: Problem) -> Finding {
        let mut found = self.problems();
        assert_eq!(Vec::from_iter(found.iter().map(|it| it.problem)), [problem], "{found:#?}");
        found.remove(0)
    }

    /// 10,000 records of 1,000 bytes, under 100 keys.
    fn wide_pairs(&self) -> Rdd<(u64, Text), impl Pipeline<Item = (u64, Text)> + use<>> {
        self.range_in(0..10_000, 4).map(|n| (n % 100, Text::from("x".repeat(1000))))
    }

    /// Files in a new folder, with 10 MB of lines among them.
    fn files(&self, names: &[&str]) -> std::path::PathBuf {
        let (folder, line) =
            (self.dir.path().join(names[0].replace('.', "-")), "x".repeat(999) + "\n");
        fs::create_dir(&folder).unwrap();
        for name in names {
            let mut stored = line.repeat(10_000 / names.len()).into_bytes();
            if name.ends_with(".gz") {
                Codec::Gzip.compress(&std::mem::take(&mut stored), &mut stored).unwrap();
            }
            fs::write(folder.join(name), stored).unwrap();
        }
        folder
    }
}

fn country(n: u64) -> (String, u64) {
    (if n % 5 < 3 { "unknown".into() } else { format!("c{}", n % 1000) }, n)
}

#[test]
fn a_skewed_key_is_named_with_its_share() {
    for master in ["local[2]", "processes[2]"] {
        let watched = Watched::with(master, 256 << 20);
        let groups = watched.range_in(0..20_000, 2).map(country).shuffle_into(4).group_by_key();
        groups.count().unwrap();
        let finding = watched.only(Problem::SkewedKey);
        assert_eq!(finding.title, r#"The key "unknown" has 60% of the records"#);
        assert!(finding.evidence.starts_with("It has 12,000 of 20,000 records"), "{finding}");
        assert_eq!(finding.site.name, "group_by_key");
    }
}

#[test]
fn a_mapreduce_job_names_its_skewed_key_too() {
    let watched = Watched::new();
    let keyed = Job::map(&watched.range_in(0..20_000, 2), |n: u64, out| {
        out.emit(((if n % 5 < 3 { -1 } else { n as i64 }, true), n));
        Ok(())
    });
    let counted = keyed.sort().reducers(4).reduce(|key, values, out| {
        out.emit((key.0, values.count()));
        Ok(())
    });
    counted.save(watched.dir.path().join("out"), TextOutput::new()).unwrap();
    assert_eq!(watched.only(Problem::SkewedKey).title, "The key [-1,true] has 60% of the records");
}

#[test]
fn a_straggler_is_found_while_it_runs_and_after() {
    let watched = Watched::new();
    let go = watched.dir.path().join("go");
    let wait = |go: &std::path::PathBuf, n| {
        while n == 5 && !go.exists() {
            std::thread::sleep(Duration::from_millis(10));
        }
    };
    let tasks = watched.range_in(0..8, 8).map_with(go.clone(), wait);
    let job = watched.spawn(move || tasks.count());
    let found =
        || watched.findings().into_iter().find(|it| it.title == "Task 5 holds up its stage");
    while found().is_none() {
        std::thread::sleep(Duration::from_millis(50));
    }
    assert!(found().unwrap().evidence.contains("it has run for"));
    fs::write(go, "").unwrap();
    job.wait().unwrap();
    assert!(found().unwrap().evidence.contains("it took"));
}

#[test]
fn heavy_spilling_is_found() {
    let watched = Watched::with("local[2]", 1 << 20);
    watched.wide_pairs().sort_by_key().count().unwrap();
    let finding = watched.only(Problem::HeavySpilling);
    assert!(finding.evidence.contains("times the memory budget of 1.0 MiB"), "{finding}");
}

#[test]
fn a_large_file_that_cannot_be_split_is_named() {
    let watched = Watched::new();
    watched.text_file(watched.files(&["big.gz"])).count().unwrap();
    let finding = watched.only(Problem::UnsplittableFile);
    assert!(finding.title.contains("big.gz") && finding.evidence.contains("100%"), "{finding}");
}

#[test]
fn grouping_only_to_count_is_found() {
    let watched = Watched::new();
    watched.wide_pairs().group_by_key().map_values(|values| values.len()).collect().unwrap();
    let finding = watched.only(Problem::WastefulGrouping);
    assert!(finding.evidence.contains("10,000 records for 100 keys"), "{finding}");
}

#[test]
fn the_rdd_to_cache_is_named() {
    let watched = Watched::new();
    let lines = watched.text_file(watched.files(&["plain"])).filter(|line| !line.is_empty());
    let (lengths, line) = (lines.map(|line| line.len()), line!());
    for least in 0..3 {
        assert!(watched.problems().is_empty());
        lengths.filter(move |length| *length > least).count().unwrap();
    }
    let finding = watched.only(Problem::Recomputation);
    assert_eq!((&*finding.site.name, finding.site.line), ("map", line));
}

#[test]
fn healthy_jobs_raise_nothing() {
    let watched = Watched::new();
    let countries = || watched.range_in(0..20_000, 2).map(country).shuffle_into(4);
    countries().reduce_by_key(|a, b| a + b).collect().unwrap();
    watched
        .range_in(0..36_000, 2)
        .map(|n| (n % 3, n))
        .shuffle_into(8)
        .group_by_key()
        .count()
        .unwrap();
    watched.wide_pairs().sort_by_key().count().unwrap();
    watched.wide_pairs().group_by_key().collect().unwrap();
    watched.wide_pairs().group_by_key().for_each(drop).unwrap();
    watched.text_file(watched.files(&["a.gz", "b.gz", "c.gz", "d.gz"])).count().unwrap();
    let lines = watched.text_file(watched.files(&["plain"]));
    let (lengths, uncached) = (lines.map(|line| line.len()).cache(), lines.map(|line| line.len()));
    for _ in 0..4 {
        lengths.count().and(lines.count()).and(uncached.first().map(drop)).unwrap();
    }
    assert_eq!(watched.problems(), []);
}
