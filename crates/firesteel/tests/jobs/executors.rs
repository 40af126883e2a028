//! Executor processes that die, freeze or straggle.

use std::process::id;

use firesteel::format::TextOutput;
use firesteel::mapreduce::{Job, counters};

use crate::*;

#[test]
fn a_dead_executor_is_replaced_and_what_it_published_stays() {
    let rig = Rig::new("processes[1]");
    let mapped = rig.watch(&rig.numbers(4, 4), |marks, n| marks.log("mapped", n));
    let cached = mapped.cache().boxed();
    let reduced = rig.watch(&cached.repartition(1).boxed(), |marks, n| {
        if n == 2 && marks.set("died") {
            die();
        }
    });
    assert_eq!((reduced.collect().unwrap(), cached.count().unwrap()), (up_to(4), 4));
    assert_eq!(rig.marks.take("mapped"), up_to(4));
}

#[test]
fn executors_that_die_idle_are_replaced() {
    let rig = Rig::new("processes[2]");
    let pids = rig.numbers(2, 2).barrier_map_partitions(|_, _| Result::<_>::Ok([u64::from(id())]));
    for _ in 0..5 {
        pids.collect().unwrap().into_iter().for_each(|pid| signal(pid, Signal::KILL));
    }
    let last = pids.collect().unwrap();
    drop((pids, rig));
    assert!(!last.into_iter().any(exists), "executors end with their context");
}

#[test]
fn a_frozen_executor_is_killed_and_replaced_but_a_busy_one_is_not() {
    const TIMEOUT: Duration = Duration::from_secs(5);
    let rig = Rig::with("processes[2]", |config| config.executor_timeout = TIMEOUT);
    let numbers = rig.watch(&rig.numbers(2, 2), |marks, n| {
        marks.log("attempts", n);
        if n == 0 {
            std::thread::sleep(TIMEOUT + TIMEOUT / 4);
        } else if marks.set("froze") {
            marks.log("frozen", id());
            signal(id().into(), Signal::STOP);
            // Another thread may take the signal, a moment later.
            hang();
        }
    });
    assert_eq!(numbers.collect().unwrap(), [0, 1]);
    assert_eq!(rig.marks.take("attempts"), [0, 1, 1]);
    rig.assert_all_slots_work();
    assert!(!exists(rig.marks.logged("frozen")[0]));
}

#[test]
fn any_timeout_is_used_or_refused() {
    let rig = Rig::with("processes[1]", |config| config.executor_timeout = Duration::MAX);
    assert_eq!(rig.numbers(3, 2).count().unwrap(), 3);
    let mut config = rig.config().clone();
    config.executor_timeout = Duration::from_millis(50);
    assert_fails(Context::with_config(config), &["executor_timeout", "500ms"]);
}

#[test]
fn a_record_that_kills_its_process_fails_the_job_and_names_task_and_input() {
    let rig = Rig::new("processes[2]");
    fs::create_dir(rig.path("in")).unwrap();
    for (name, text) in [("a", "1\n"), ("b", "2\n13\n"), ("c", "3\n")] {
        fs::write(rig.path("in").join(name), text).unwrap();
    }
    let numbers = rig.text_file(rig.path("in")).try_map(|line| line.parse()).boxed();
    let crashing = rig.watch(&numbers, |marks, n| {
        if n == 13 {
            marks.log("attempts", id());
            die();
        }
    });
    let words = ["SIGKILL", "in/b", "partition 0 of stage", "after 4 attempts"];
    assert_fails(crashing.save_as_text_file(rig.path("out")), &words);
    assert_eq!((rig.marks.logged("attempts").len(), rig.published()), (4, vec!["in".into()]));
    assert_eq!(numbers.count().unwrap(), 4);
}

#[test]
fn counters_count_the_attempt_that_survived() {
    let rig = Rig::new("processes[2]");
    let numbers = rig.watch(&rig.numbers(1000, 2), |marks, n| {
        if n == 900 && marks.set("died") {
            die();
        }
    });
    let job = Job::map(&numbers, |n, out| {
        out.emit(n);
        Ok(())
    });
    let totals = job.save(rig.path("out"), TextOutput::new()).unwrap();
    assert_eq!((counters::MAP_OUTPUT_RECORDS.of(&totals), rig.saved("out")), (1000, up_to(1000)));
}

#[test]
fn a_straggler_gets_a_rival_and_only_one_commits_and_counts() {
    let endings: [Step; 2] = [Rdd::clone, |rdd| rdd.repartition(1).boxed()];
    for then in endings {
        let rig = Rig::with("processes[2]", |config| config.speculation = true);
        let (numbers, count) = counted(&rig.numbers(800, 8));
        let straggling = rig.watch(&numbers, |marks, n| {
            if n == 150 && marks.set("straggled") {
                hang();
            }
        });
        then(&straggling).save_as_text_file(rig.path("out")).unwrap();
        assert_eq!((rig.saved("out"), count.value()), (up_to(800), 800));
        assert_eq!(rig.published(), ["out"]);
        rig.assert_all_slots_work();
    }
}

#[test]
fn kills_at_random_moments_change_no_result_and_no_count() {
    const COUNT: u64 = 6000;
    let (mut random, mut kills) = (fastrand::Rng::with_seed(4), 0);
    while kills < 24 {
        let rig = Rig::with("processes[2]", |config| config.memory = 4 * TINY);
        let note_executor = |marks: &Marks, n: u64| {
            if n.is_multiple_of(100) {
                marks.log("executors", id());
            }
        };
        let (numbers, read) = counted(&rig.watch(&rig.numbers(COUNT, 5), note_executor));
        let doubled = numbers.cache().boxed().flat_map(|n| [n, n]).boxed();
        let unique = rig.watch(&doubled.shuffle_into(3).distinct().boxed(), note_executor);
        let (ordered, written) = counted(&unique.shuffle_into(3).sort().boxed());
        let (ordered, out) = (rig.watch(&ordered, note_executor), rig.path("out"));
        let job = rig.spawn(move || ordered.save_as_text_file(out));

        // A fourth kill could be the fourth of one task.
        let mut killed = Vec::new();
        for moment in sorted([(); 3].map(|()| random.usize(..3 * COUNT as usize / 100)).into()) {
            eventually(|| rig.marks.logged("executors").len() > moment);
            std::thread::sleep(Duration::from_micros(random.u64(..3000)));
            let latest = rig.marks.logged("executors").pop().filter(|pid| !killed.contains(pid));
            killed.extend(latest.inspect(|&pid| signal(pid, Signal::KILL)));
        }
        kills += killed.len();
        job.wait().unwrap();
        assert!(rig.saved("out") == up_to(COUNT));
        assert_eq!(
            (read.value(), written.value(), rig.published()),
            (COUNT, COUNT, vec!["out".into()])
        );
    }
}
