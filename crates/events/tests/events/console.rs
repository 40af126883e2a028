use std::sync::{Arc, Mutex};

use firesteel_events::console::{Console, Screen};

use crate::*;

#[derive(Default)]
struct Transcript(Mutex<Vec<String>>);

impl Screen for Transcript {
    fn show(&self, stages: &[StageProgress], _: Micros) {
        self.0.lock().unwrap().push(format!("{} bars", stages.len()));
    }

    fn say(&self, text: &str) {
        self.0.lock().unwrap().push(text.lines().next().unwrap().into());
    }
}

/// What jobs show whose third task takes so long.
fn shown(jobs: &[Micros]) -> Vec<String> {
    let (model, screen) = (Arc::<Mutex<Model>>::default(), Arc::<Transcript>::default());
    let console = Console::new(model.clone(), screen.clone());
    let tell = |step: &dyn Fn(&mut Script)| step(&mut Script { model: &mut model.lock().unwrap() });
    for (job, &slow) in (0..).zip(jobs) {
        tell(&|script| script.start(job, 3));
        for (partition, took) in (0..).zip([1000, 1000, slow]) {
            tell(&|script| script.task(job, partition, took));
            console.draw();
        }
        tell(&|script| script.end(job));
        console.job_ended(job);
    }
    screen.0.lock().unwrap().clone()
}

#[test]
fn a_quick_job_shows_nothing_and_a_slow_one_its_findings_once() {
    assert_eq!(shown(&[SECOND / 4, SECOND / 4, SECOND / 4]), [""; 0]);
    assert_eq!(shown(&[3 * SECOND]), ["1 bars", "0 bars"]);
    let finding = "firesteel: Task 2 holds up its stage (stage 0, count at app.py:3)";
    assert_eq!(shown(&[9 * SECOND; 2]), ["1 bars", "0 bars", finding, "1 bars", "0 bars"]);
}
