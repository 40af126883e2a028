//! Whatever fails, and on whichever thread, the task gets the error and nothing is left behind.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};

use firesteel_base::{Error, ErrorKind, catch};
use firesteel_shuffle::{ByBytes, Order, RunWriter};

use crate::*;

/// A comparator and combiner that fails at its call number `fails_at`.
#[derive(Clone, Default)]
struct Faulty {
    calls: Arc<AtomicUsize>,
    threads: Arc<Mutex<HashSet<ThreadId>>>,
    fails_at: Option<usize>,
    panics: bool,
}

impl Faulty {
    fn call(&self) -> Result<()> {
        self.threads.lock().unwrap().insert(thread::current().id());
        if Some(self.calls.fetch_add(1, Relaxed)) != self.fails_at {
            return Ok(());
        }
        // A plain `panic!` would print a backtrace each time that one is asked for.
        if self.panics {
            std::panic::resume_unwind(Box::new("faulty"))
        } else {
            Err(Error::user("faulty"))
        }
    }
}

impl KeyPolicy for Faulty {
    const ORDER: Order = Order::Custom;

    fn compare(&self, a: &[u8], b: &[u8]) -> Result<Ordering> {
        self.call().map(|()| a.cmp(b))
    }
}

impl Combiner for Faulty {
    fn combine(&mut self, records: &mut impl Records, out: &mut RunWriter) -> Result<()> {
        self.call().and_then(|()| out.append_all(records))
    }
}

fn records() -> Vec<Record> {
    let record = |n: u8| Record { partition: 0, key: vec![n.reverse_bits()], value: vec![n; 20] };
    (0..=255).map(record).collect()
}

fn spilling(options: CollectorOptions) -> CollectorOptions {
    CollectorOptions { buffer_size: 1500, spill_threshold: 0.8, ..options }
}

fn the_error_arrives(run: impl Fn(Faulty, CollectorOptions, &Workspace) -> Result<MapOutput>) {
    for_seeds(40, |rng| {
        in_any_workspace(rng, |rng, workspace| {
            let (options, sound) = (spilling(any_options(rng, 1)), Faulty::default());
            drop(run(sound.clone(), options, workspace).unwrap());
            let threads = sound.threads.lock().unwrap();
            assert_eq!(threads.iter().any(|id| *id != thread::current().id()), options.background);

            let fails_at = Some(rng.usize(..sound.calls.load(Relaxed)));
            let faulty = Faulty { fails_at, panics: rng.bool(), ..Faulty::default() };
            let error = catch(|| run(faulty, options, workspace)).err().unwrap();
            assert!(
                error.kind() == ErrorKind::User && error.cause().starts_with("faulty"),
                "{error}"
            );
        });
    });
}

#[test]
fn a_comparator_that_fails_or_panics() {
    the_error_arrives(|faulty, options, workspace| {
        collect_all(Collector::new(faulty, options, workspace), &records())
    });
}

#[test]
fn a_combiner_that_fails_or_panics() {
    the_error_arrives(|faulty, options, workspace| {
        collect_all(Collector::with_combiner(ByBytes, Some(faulty), options, workspace), &records())
    });
}

#[test]
fn a_collector_whose_error_was_ignored_does_not_finish() {
    for_seeds(30, |rng| {
        in_any_workspace(rng, |rng, workspace| {
            let faulty = Faulty { fails_at: Some(0), ..Faulty::default() };
            let options = spilling(any_options(rng, 1));
            let mut collector = Collector::with_combiner(ByBytes, Some(faulty), options, workspace);
            let first = collector.collect(0, b"", &vec![0; pick(rng, [1, 2000])]);
            let later = records().into_iter().map(|r| collector.collect(0, &r.key, &r.value));
            assert!(later.chain([first]).filter(Result::is_err).count() > 0);
            assert!(collector.finish().is_err());
        });
    });
}

#[test]
fn a_collector_may_be_dropped_at_any_point() {
    for_seeds(30, |rng| {
        in_any_workspace(rng, |rng, workspace| {
            let mut collector = Collector::new(ByBytes, spilling(any_options(rng, 1)), workspace);
            for record in &records()[..rng.usize(..256)] {
                collector.collect(0, &record.key, &record.value).unwrap();
            }
        });
    });
}

#[test]
fn a_cancelled_task_stops_at_its_next_spill() {
    in_workspace(1 << 20, 1 << 20, |workspace| {
        workspace.cancel.cancel();
        let collector = Collector::new(ByBytes, spilling(CollectorOptions::new(1)), workspace);
        assert_eq!(collect_all(collector, &records()).err().unwrap().kind(), ErrorKind::Cancelled);
    });
}

#[test]
fn a_partition_out_of_range_is_refused() {
    in_workspace(1 << 20, 1 << 20, |workspace| {
        let mut collector = Collector::new(ByBytes, CollectorOptions::new(3), workspace);
        let error = collector.collect(3, b"key", b"value").unwrap_err();
        assert_eq!(error.to_string(), "the partitioner chose partition 3 of 3");
    });
}
