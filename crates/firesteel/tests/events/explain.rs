//! Plans, which run no task.

use firesteel::PlanFormat;
use firesteel::events::Kind;

use crate::*;

/// The text without the places in this file.
fn without_places(plan: &str) -> String {
    let lines = plan.lines().map(|line| match line.split_once(&format!(" at {}:", file!())) {
        Some((name, rest)) => name.to_owned() + rest.trim_start_matches(char::is_numeric),
        None => line.into(),
    });
    Vec::from_iter(lines).join("\n")
}

#[test]
fn explain_runs_nothing_and_tells_the_stages_that_then_run() {
    let watched = Watched::new();
    let pairs = watched.range_in(0..100, 4).map(|n| (n % 10, n)).cache();
    let sums = pairs.reduce_by_key(|a, b| a + b);
    let sorted = sums.join(&pairs).sort_by_key();

    let expected = "\
Stage 0: 4 tasks
  range
  map
  cache (cached)
  shuffle for join
Stage 1: 4 tasks
  range
  map
  cache (cached)
  shuffle for reduce_by_key
Stage 2: tasks to suit the size of its input, after stages 0 and 1
  reduce_by_key
  join
  shuffle for sort_by_key
Stage 3: tasks to suit the size of its input, after stage 2
  sort_by_key";
    assert_eq!(without_places(&sorted.explain(PlanFormat::Text).unwrap()), expected);
    let graphviz = sorted.explain(PlanFormat::Graphviz).unwrap();
    let mermaid = sorted.explain(PlanFormat::Mermaid).unwrap();
    for (from, to) in [(0, 2), (1, 2), (2, 3)] {
        assert!(graphviz.contains(&format!("s{from} -> s{to};")), "{graphviz}");
        assert!(mermaid.contains(&format!("s{from} --> s{to}")), "{mermaid}");
    }
    assert!(!watched.events().iter().any(|event| matches!(event.kind, Kind::JobStarted(_))));

    assert_eq!(sorted.count().unwrap(), 100);
    assert!(sorted.explain(PlanFormat::Text).unwrap().contains(": 1 task, after stage"));
}

#[test]
fn explain_fails_on_a_missing_input_as_an_action_would() {
    let error = Watched::new().text_file("no/such/file").explain(PlanFormat::Text).unwrap_err();
    assert_eq!(error.kind(), firesteel::ErrorKind::Input);
}

#[test]
fn a_long_lineage_is_cut_at_its_start() {
    let watched = Watched::new();
    let mut numbers = watched.range_in(0..4, 1).boxed();
    for _ in 0..3000 {
        numbers = numbers.repartition(1).boxed();
    }
    let plan = numbers.explain(PlanFormat::Text).unwrap();
    assert!(plan.contains("(earlier steps are left out)") && plan.lines().count() < 4000);
}
