//! The events of real jobs.

use std::fs;
use std::sync::mpsc;

use firesteel::JobScope;
use firesteel::events::{Kind, Outcome, StageState};

use crate::*;

#[test]
fn a_job_reports_its_stages_tasks_bytes_and_phases() {
    for master in ["local[2]", "processes[2]"] {
        let watched = Watched::with(master, 256 << 20);
        let (input, output) = (watched.dir.path().join("in"), watched.dir.path().join("out"));
        fs::write(&input, "to be or not to be\n".repeat(1000)).unwrap();
        let words = watched.text_file(&input).flat_map(|line| line.words().map(|w| (w, 1u64)));
        let (counts, line) = (words.reduce_by_key(|a, b| a + b), line!());
        JobScope::current()
            .description("Hamlet")
            .run(|| counts.save_as_text_file(&output))
            .unwrap();

        let model = watched.model();
        let job = model.jobs.values().last().unwrap();
        assert_eq!(job.info.description.as_deref(), Some("Hamlet"));
        assert_eq!(
            (&*job.info.site.name, &job.outcome),
            ("save_as_text_file", &Some(Outcome::Succeeded))
        );
        // An earlier job ran the map stage to measure it, which is no reason to show it as skipped.
        let [(StageState::Done, Some(map)), (StageState::Done, Some(reduce))] =
            model.states(job)[..]
        else {
            panic!("{:?}", model.states(job))
        };
        assert_eq!(map.info.site.to_string(), format!("reduce_by_key at {}:{line}", file!()));
        let (mapped, reduced) = (&map.totals, &reduce.totals);
        assert_eq!((mapped.input_bytes, mapped.shuffle_written_records), (19_000, 4));
        assert!((1..=mapped.shuffle_written_bytes).contains(&reduced.shuffle_read_bytes));
        assert_eq!(reduced.output_bytes, "to\t2000\nbe\t2000\nor\t1000\nnot\t1000\n".len() as u64);
        assert!(mapped.phases.read > 0 && mapped.phases.spill > 0 && reduced.phases.write > 0);
        assert_eq!((mapped.phases.write, reduced.phases.read), (0, 0));
        for attempt in map.attempts.iter().chain(&reduce.attempts) {
            assert!(attempt.metrics.phases.total() <= attempt.duration(0) + 1);
            assert!(!model.executors[&attempt.info.executor].info.host.is_empty());
        }
    }
}

#[test]
fn work_on_each_record_is_found_by_sampling() {
    let watched = Watched::new();
    // The fold's function runs within the collector, and is all that takes time.
    let slow_sum = |a, b| {
        std::thread::sleep(std::time::Duration::from_millis(20));
        a + b
    };
    let sums = || watched.range_in(0..5, 1).map(|n| (0, n)).reduce_by_key(slow_sum);
    let collected = || watched.model().stages.values().map(|it| it.totals.phases.collect).max();
    // A starved sampler may miss a round.
    assert!((0..100).any(|_| sums().count().is_ok() && collected() > Some(40_000)));
}

#[test]
fn the_log_has_what_a_listener_hears_and_ends_with_the_application() {
    let watched = Watched::new();
    watched.range_in(0..100, 5).map(|n| (n % 3, n)).group_by_key().count().unwrap();
    let log = watched.driver().event_log().unwrap().to_owned();
    let Watched { context, events, dir: _dir } = watched;
    drop(context);

    let is_told =
        |event: &Event| !matches!(event.kind, Kind::Sample(_) | Kind::ApplicationStarted(_));
    let logged: Vec<_> =
        firesteel::events::LogReader::open(&log).unwrap().map(Result::unwrap).collect();
    let heard = events.lock().unwrap();
    assert!(logged.iter().filter(|it| is_told(it)).eq(heard.iter().filter(|it| is_told(it))));
    assert_eq!(
        (&logged[0].kind, &logged.last().unwrap().kind),
        (&heard[0].kind, &Kind::ApplicationEnded)
    );
    assert!(logged.is_sorted_by_key(|event| event.time));
}

#[test]
fn skipped_stages_and_the_cache_show() {
    let watched = Watched::new();
    let kept = watched.range_in(0..100, 2).repartition(3).cache();
    (0..2).for_each(|_| assert_eq!(kept.count().unwrap(), 100));
    let model = watched.model();
    let states = |job| Vec::from_iter(model.states(&model.jobs[&job]).iter().map(|it| it.0));
    assert_eq!(states(0), [StageState::Done, StageState::Done]);
    assert_eq!(states(1), [StageState::Skipped, StageState::Done]);
    let cached = model.cache.values().next().unwrap();
    assert_eq!((&*cached.site.name, cached.blocks.len()), ("cache", 3));
    assert!(model.stages.values().last().unwrap().totals.cache_read_bytes > 0);
    kept.unpersist();
    assert!(watched.model().cache.is_empty());
}

#[test]
fn failures_and_lost_executors_are_told() {
    let watched = Watched::with("processes[1,2]", 256 << 20);
    let failing = watched.range_in(0..1, 1).try_map(|_| Err::<u64, _>("no https://me:hunter2@db/"));
    failing.count().unwrap_err();
    watched.range_in(0..1, 1).for_each(|_| std::process::exit(3)).unwrap_err();

    let model = watched.model();
    assert!(model.running.is_empty());
    assert_eq!(model.states(&model.jobs[&0])[0].0, StageState::Failed);
    let [first, second] = &model.stages[&0].attempts[..] else { panic!("not two attempts") };
    assert_eq!((first.info.retry, second.info.retry), (0, 1));
    let Some(Outcome::Failed { error }) = &first.outcome else { panic!("{first:?}") };
    assert!(error.starts_with("no https://me:[redacted]@db/; in try_map at "), "{error}");
    assert_eq!(model.stages[&1].failed, 4);
    assert_eq!(model.executors.values().filter(|it| it.removed.is_some()).count(), 4);
}

#[test]
fn a_stop_ends_what_runs_and_samples_show_it_before() {
    let watched = Watched::new();
    let (sampled, samples) = mpsc::channel();
    let on_sample = move |event: &Event| match &event.kind {
        Kind::Sample(sample) if sample.working > 0 => drop(sampled.send(sample.stages.len())),
        _ => {}
    };
    watched.listen(on_sample).unwrap();
    let endless = watched.range_in(0..u64::MAX, 1).map(|n| (n % 2, 0u64)).reduce_by_key(|a, _| a);
    let job = watched.spawn(move || endless.count());
    assert_eq!(samples.recv().unwrap(), 1);
    watched.stop();
    job.wait().unwrap_err();
    let Watched { context, events, dir: _dir } = watched;
    drop(context);

    let mut model = Model::default();
    events.lock().unwrap().iter().for_each(|event| model.apply(event));
    assert!(model.ended && model.running.is_empty() && model.progress().is_empty());
    assert_eq!(model.jobs[&0].outcome, Some(Outcome::Cancelled));
    assert!(model.memory.iter().any(|at| at.working > 0 && at.budget == 256 << 20));
}

#[test]
fn a_listener_that_is_stuck_or_panics_harms_nothing() {
    let context = Context::with_config(Config::default().with_threads(2).quiet()).unwrap();
    let ((release, gate), (tell, missed)) = (mpsc::channel::<()>(), mpsc::channel());
    context.listen(|_: &Event| panic!("a listener's fault")).unwrap();
    let stuck = move |event: &Event| {
        let _ = gate.recv();
        if let Kind::Missed { events } = event.kind {
            tell.send(events).unwrap();
        }
    };
    context.listen(stuck).unwrap();
    assert_eq!(context.range_in(0..26_000, 26_000).count().unwrap(), 26_000);
    drop(release);
    context.flush_events();
    context.range(0..1).count().unwrap();
    assert!(missed.recv().unwrap() >= 2000);
}
