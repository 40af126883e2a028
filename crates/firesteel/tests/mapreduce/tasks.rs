//! The life of a task: set-up and clean-up, counters, outputs, failures and retries.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use firesteel::Text;
use firesteel::format::{SequenceInput, SequenceOutput};
use firesteel::mapreduce::{Mapper, Reducer};
use serde::{Deserialize, Serialize};

use crate::*;

/// Emits `<`, and at the end how many records or groups it saw.
#[derive(Clone, Serialize, Deserialize)]
struct Tally(u64);

impl Tally {
    fn say(&self, mark: char, out: &mut Emitter<(char, u64)>) -> Outcome {
        out.emit((mark, self.0));
        Ok(())
    }
}

impl Mapper for Tally {
    type Input = u64;
    type Output = (char, u64);

    fn setup(&mut self, out: &mut Emitter<(char, u64)>) -> Outcome {
        self.say('<', out)
    }

    fn map(&mut self, _: u64, _: &mut Emitter<(char, u64)>) -> Outcome {
        self.0 += 1;
        Ok(())
    }

    fn cleanup(&mut self, out: &mut Emitter<(char, u64)>) -> Outcome {
        self.say('>', out)
    }
}

impl Reducer for Tally {
    type Key = char;
    type Value = u64;
    type Output = (char, u64);

    fn setup(&mut self, out: &mut Emitter<(char, u64)>) -> Outcome {
        self.say('(', out)
    }

    fn reduce(&mut self, _: &char, _: Values<char, u64>, _: &mut Emitter<(char, u64)>) -> Outcome {
        self.0 += 1;
        Ok(())
    }

    fn cleanup(&mut self, out: &mut Emitter<(char, u64)>) -> Outcome {
        self.say(')', out)
    }
}

#[test]
fn each_task_sets_up_and_cleans_up_a_clone_of_its_own() {
    let [context, _] = contexts();
    let job = || Job::map_with(&context.range_in(0..5, 2), Tally(100));
    assert_eq!(run(job()).unwrap().0, [["<\t100", ">\t102"], ["<\t100", ">\t103"]]);
    let reduced = job().sort().reducers(2).partition_by(|_, _| 0).reduce_with(Tally(0));
    assert_eq!(run(reduced).unwrap().0, [["(\t0", ")\t2"], ["(\t0", ")\t0"]]);
}

#[test]
fn several_inputs_of_a_map_only_job_write_their_parts_in_order() {
    let [context, _] = contexts();
    let job = pairs(&context, &[('z', 1), ('y', 2)], 2).and(pairs(&context, &[('x', 3)], 1));
    let (parts, totals) = run(job).unwrap();
    assert_eq!(parts, [["z\t1"], ["y\t2"], ["x\t3"]]);
    assert_eq!(counters::LAUNCHED_MAPS.of(&totals), 3);
    assert!(!counters::report(&totals).contains("Reduce input"));
}

#[test]
fn a_retried_task_counts_once_and_leaves_one_named_output() {
    static FAILURES_LEFT: AtomicU32 = AtomicU32::new(2);
    let context =
        Context::with_config(Config::default().with_master("local[1,3]").unwrap()).unwrap();
    let job = Job::map(&context.range_in(0..10, 2), |number, out| {
        out.count("Numbers", "Seen", 1);
        out.set_status(format!("at {number}"));
        out.write_to(["even", "odd"][number as usize % 2], &TextOutput::new(), &number);
        if number == 3 && FAILURES_LEFT.fetch_update(Relaxed, Relaxed, |n| n.checked_sub(1)).is_ok()
        {
            return Err("not yet".into());
        }
        out.emit((number % 2, number));
        Ok(())
    });
    let job = job.sort().reducers(1).reduce(|key, values, out| {
        out.write_to("odd", &TextOutput::new(), &"reduced");
        sum(key, values, out)
    });
    let scratch = tempfile::tempdir().unwrap();
    let dir = scratch.path().join("out");
    let totals = job.save(&dir, TextOutput::new()).unwrap();
    assert_eq!((FAILURES_LEFT.load(Relaxed), totals.get("Numbers", "Seen")), (0, Some(10)));
    assert_eq!(parts(&dir), [["0\t20", "1\t25"]]);
    assert_eq!(parts(&dir.join("even")), [vec!["0", "2", "4"], vec!["6", "8"]]);
    assert_eq!(parts(&dir.join("odd")).concat(), ["1", "3", "5", "7", "9", "reduced", "reduced"]);
}

#[test]
fn jobs_chain_directly_or_through_files() {
    let [context, _] = contexts();
    let words = ["a", "b", "a", "c", "b", "a", "d"].map(|word| (Text::from(word), 1i64));
    let by_count = || {
        pairs(&context, &words, 2).sort().reduce(|word, ones, out| {
            out.emit((ones.sum::<i64>(), word.clone()));
            Ok(())
        })
    };
    let finish = |job: Job<(i64, Text)>| {
        sorted_lines(job.sort().reduce(|&count, words, out| {
            out.emit((count, words.count()));
            Ok(())
        }))
    };
    assert_eq!(finish(by_count()), ["1\t2", "2\t1", "3\t1"]);

    let scratch = tempfile::tempdir().unwrap();
    let dir = scratch.path().join("counts");
    by_count().save(&dir, SequenceOutput::new()).unwrap();
    let read_back = Job::map(&context.read(&dir, SequenceInput::new()), |pair, out| {
        out.emit(pair);
        Ok(())
    });
    assert_eq!(finish(read_back), ["1\t2", "2\t1", "3\t1"]);
}

#[test]
fn a_failure_names_its_cause_its_source_line_and_its_input() {
    let [context, _] = contexts();
    let scratch = tempfile::tempdir().unwrap();
    let file = scratch.path().join("numbers");
    fs::write(&file, "1\n22\nthree\n").unwrap();
    let parse = Job::map(&context.text_file(&file), |line: Text, out| {
        out.emit(line.parse::<u32>()?);
        Ok(())
    });
    assert_fails(parse, &["\"three\"", "map at", "tasks.rs", "numbers\" at byte 5"]);

    let job = || pairs(&context, &[(1u32, 1u64)], 1).sort();
    assert_fails(job().reduce::<u32, _>(|_, _, _| panic!("no luck")), &["no luck", "reduce at"]);
    let escape = job().reduce::<u32, _>(|key, _, out| {
        out.write_to("../escape", &TextOutput::new(), key);
        Ok(())
    });
    assert_fails(escape, &["inside the folder"]);
}
