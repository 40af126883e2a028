use crate::*;

#[test]
fn a_long_life_stays_within_the_retention() {
    let mut model = Model::new(Retention { jobs: 10, operators: 100, attempts: 25 });
    let mut script = Script { model: &mut model };
    for job in 0..5000 {
        script.job(job, &[1000; 10]);
        script.at(0, Kind::Sample(Sample { working: u64::from(job == 77), ..<_>::default() }));
        script.at(0, Kind::ExecutorAdded(Executor { executor: job as u32, ..<_>::default() }));
        script.at(0, Kind::ExecutorRemoved { executor: job as u32, reason: "died".into() });
    }
    assert!(model.jobs.keys().copied().eq(4990..5000) && model.stages.keys().eq(model.jobs.keys()));
    assert_eq!(model.executors.len(), 10);
    let attempts = Vec::from_iter(model.stages.values().map(|stage| stage.attempts.len()));
    assert_eq!(attempts, [0, 0, 0, 0, 0, 0, 0, 0, 10, 10]);
    assert!(model.stages.values().all(|stage| stage.totals.input_bytes == 10 << 20));
    assert!(model.memory.len() < 2048 && model.memory.iter().any(|at| at.working == 1));
}

#[test]
fn only_a_task_that_holds_up_its_stage_is_a_straggler() {
    let stragglers = |durations: &[Micros]| {
        let mut model = Model::new(Retention::SUMMARY);
        Script { model: &mut model }.job(0, durations);
        Vec::from_iter(model.findings().into_iter().map(|finding| finding.title))
    };
    assert_eq!(stragglers(&[SECOND, 9 * SECOND, SECOND, SECOND]), ["Task 1 holds up its stage"]);
    assert!(stragglers(&[10 * SECOND, 14 * SECOND, 9 * SECOND, 25 * SECOND]).is_empty());
    assert!(stragglers(&[1000, 1000, SECOND, 1000]).is_empty(), "too short to matter");
    assert!(stragglers(&[&[9 * SECOND], &[SECOND; 500][..]].concat()).is_empty(), "others hid it");
}

#[test]
fn progress_has_a_rate_and_the_time_left() {
    let mut model = Model::default();
    let mut script = Script { model: &mut model };
    script.start(0, 10);
    script.task(0, 0, 4 * SECOND);
    let live =
        StageSample { stage: 0, partly_done: 1.0, input_bytes: 9 << 20, status: "a\x1b[2J".into() };
    script.at(5 * SECOND, Kind::Sample(Sample { stages: vec![live], ..<_>::default() }));
    assert_eq!(model.progress()[0].summary(), r"1/10 tasks, 2.0 MiB/s, 20 s left, a\u{1b}[2J");
}

#[test]
fn names_stay_text_in_every_format_of_a_plan() {
    let site = CallSite { name: "map".into(), file: "a\"]\\<b>\n.py".into(), line: 1 };
    let plan =
        StagePlan { stages: vec![PlannedStage { site, ..<_>::default() }], truncated: false };
    assert!(plan.render(PlanFormat::Text).ends_with("  map at a\"]\\<b>\\n.py:1\n"));
    assert!(plan.render(PlanFormat::Graphviz).contains(r#"map at a\"]\\<b>\\n.py:1\l"];"#));
    assert!(
        plan.render(PlanFormat::Mermaid).contains("map at a#34;#93;#92;#60;b#62;#92;n.py:1\"]")
    );
}
