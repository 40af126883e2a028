use std::fs;

use crate::*;

/// A log of the first release. It is never rewritten: every later release must open it.
const VERSION_1: &str = include_str!("version-1.jsonl");

fn open(log: &[u8]) -> Result<Model, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, log).unwrap();
    Model::from_log(file.path()).map_err(|error| error.to_string())
}

#[test]
fn a_log_of_version_1_opens() {
    let model = open(VERSION_1.as_bytes()).unwrap();
    assert!(model.ended && model.running.is_empty());
    assert_eq!((&*model.application.name, model.executors.len()), ("visits.py", 2));
    let states = |job| Vec::from_iter(model.states(&model.jobs[&job]).iter().map(|it| it.0));
    assert_eq!(states(0), [StageState::Done, StageState::Done]);
    assert_eq!(states(1), [StageState::Skipped, StageState::Failed]);
    assert_eq!(model.stages[&0].info.site.to_string(), "groupByKey at visits.py:5");
    assert_eq!(model.stages[&1].totals.grouped_records, 20_000);
    assert_eq!(model.cache.values().map(|rdd| rdd.blocks.len()).sum::<usize>(), 3);
    assert_eq!(model.findings()[0].title, "The key 'unknown' has 60% of the records");
    let Some(Outcome::Failed { error }) = &model.jobs[&1].outcome else { panic!("it failed") };
    assert!(error.contains("ZeroDivisionError"));
}

#[test]
fn no_field_of_version_1_has_been_renamed_or_dropped() {
    fn assert_within(old: &serde_json::Value, new: &serde_json::Value) {
        match old {
            serde_json::Value::Object(fields) => {
                fields.iter().for_each(|(k, v)| assert_within(v, &new[k]))
            }
            serde_json::Value::Array(items) => {
                (0..items.len()).for_each(|at| assert_within(&old[at], &new[at]))
            }
            _ => assert_eq!(old, new),
        }
    }
    for line in VERSION_1.lines() {
        let event: Event = serde_json::from_str(line).unwrap();
        assert_within(&serde_json::from_str(line).unwrap(), &serde_json::to_value(event).unwrap());
    }
}

#[test]
fn a_log_that_is_cut_anywhere_opens() {
    let mut latest = 0;
    for len in (VERSION_1.find('\n').unwrap()..VERSION_1.len() - 2).step_by(37) {
        let model = open(&VERSION_1.as_bytes()[..len]).unwrap();
        assert!(!model.ended && model.now >= latest);
        latest = model.now;
        drop((model.findings(), model.progress()));
    }
    assert!(latest > 0);
    // After a loss of power, a file may end in zeros.
    assert!(open(&[&VERSION_1.as_bytes()[..3000], &[0; 4096]].concat()).is_ok());
}

#[test]
fn later_events_and_fields_are_passed_over() {
    let later = VERSION_1
        .replace(r#""event":"stage_started""#, r#""colour":[1],"event":"stage_started""#)
        + "\n{\"time\":9,\"event\":\"comet_seen\",\"tail\":1}\n";
    assert_eq!(open(later.replace('\n', "\r\n").as_bytes()).unwrap().stages.len(), 3);
}

#[test]
fn other_files_are_refused_with_the_reason() {
    let newer = VERSION_1.replacen(r#""version":1"#, r#""version":2"#, 1);
    let damaged = VERSION_1.replacen('\n', "\n{oops\n", 1);
    for (log, reason) in [
        ("", "it is empty"),
        ("{\"Event\":\"SparkListenerLogStart\"}\n", "it is not a Firesteel event log"),
        (&newer, "of version 2, which needs a later release"),
        (&damaged, "line 2 is not an event"),
    ] {
        assert!(open(log.as_bytes()).unwrap_err().ends_with(reason), "{reason}");
    }
}

#[test]
fn a_log_stays_in_its_folder_and_replaces_no_other() {
    let dir = tempfile::tempdir().unwrap();
    let application = Application { name: "../a b".into(), started_at: 7, ..<_>::default() };
    let create = || LogWriter::create(dir.path(), &application).unwrap().path().to_owned();
    assert_eq!(
        [create(), create()],
        ["_a_b-7.jsonl", "_a_b-7-2.jsonl"].map(|it| dir.path().join(it))
    );
}
