//! What reaches an executor process, and how often.

use firesteel::Broadcast;
use serde::Deserializer;

use crate::*;

/// Logs each process that decodes or drops it.
#[derive(Clone, Serialize)]
struct Traced(Marks);

impl<'de> Deserialize<'de> for Traced {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let marks = Marks::deserialize(from)?;
        assert!(!marks.is_set("undecodable"), "it will not decode");
        marks.log("decoded", std::process::id());
        Ok(Self(marks))
    }
}

impl Drop for Traced {
    fn drop(&mut self) {
        self.0.log("dropped", std::process::id());
    }
}

#[test]
fn a_broadcast_is_decoded_once_for_each_executor_and_goes_with_the_drivers() {
    for (rig, copies) in Rig::both("2").zip([0, 2]) {
        let traced = Broadcast::new(Traced(rig.marks.clone()));
        for round in 1..=3 {
            let meet = |traced: &Broadcast<Traced>, n| {
                traced.0.log("met", n);
                eventually(|| traced.0.logged("met").len() >= 2);
                n
            };
            let numbers = rig.numbers(8, 8).map_with(traced.clone(), meet).boxed();
            assert_eq!(numbers.repartition(round).count().unwrap(), 8);
        }
        let decoded = rig.marks.take("decoded");
        assert!(decoded.len() == copies && decoded.windows(2).all(|pair| pair[0] != pair[1]));

        drop(traced);
        eventually(|| (rig.assert_all_slots_work(), rig.marks.logged("dropped").len() > copies).1);
    }
}

#[test]
fn a_value_that_will_not_decode_fails_only_the_jobs_that_use_it() {
    let rig = Rig::new("processes[1]");
    rig.marks.set("undecodable");
    let (bad, good) = (Broadcast::new(Traced(rig.marks.clone())), Broadcast::new(7u64));
    let numbers = rig.numbers(1, 1);
    let both = numbers.map_with((good.clone(), bad, good.clone()), |_, n| n);
    assert_fails(both.count(), &["it will not decode"]);
    assert_fails(both.count(), &["it will not decode"]);
    assert_eq!(numbers.map_with(good, |good, n| **good + n).collect().unwrap(), [7]);
}

#[test]
fn a_capturing_closure_is_refused_with_its_line_before_anything_runs() {
    let rig = Rig::new("processes[2]");
    let sorted = rig.watch(&rig.numbers(9, 2), |marks, _| _ = marks.set("ran")).sort().boxed();
    let step = std::hint::black_box(2);
    for (operator, line, outcome) in [
        ("map", line!(), sorted.map(move |n| n + step).count()),
        ("filter", line!(), sorted.filter(move |n| *n > step).boxed().sort().count()),
        ("sort_by", line!(), sorted.sort_by(move |n| n % step).count()),
        ("map", line!(), sorted.union(&rig.range(0..1).map(move |_| step)).count()),
        ("fold", line!(), sorted.fold(0, move |a, b| a + b + step)),
    ] {
        assert_fails(
            outcome,
            &["captures", "map_with", &format!("{operator} at {}:{line}", file!())],
        );
    }
    assert!(!rig.marks.is_set("ran"));
    assert_eq!(sorted.collect().unwrap(), up_to(9));
}

#[test]
fn a_panic_in_a_process_reads_as_one_on_a_thread() {
    for rig in Rig::both("2") {
        let failing = rig.watch(&rig.numbers(4, 2), |_, n| assert!(n != 3, "no threes"));
        assert_fails(failing.count(), &["no threes", file!(), "map_with", "partition 1"]);
    }
}

#[test]
fn large_values_travel_both_ways() {
    let rig = Rig::new("processes[2]");
    let text = Broadcast::new("flint".repeat(1 << 20));
    let copies = rig.numbers(2, 2).map_with(text.clone(), |text, _| String::clone(text));
    assert!(copies.collect().unwrap() == [text.as_str(); 2]);
    assert!(copies.iter().unwrap().map(Result::unwrap).eq([text.as_str(); 2]));
}
