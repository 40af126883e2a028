//! Random jobs on a cluster where everything goes wrong. A seed decides all of it.

mod audit;
mod executors;
mod graph;
mod world;

use std::ops::Range;
use std::panic::catch_unwind;

use firesteel_base::{Error, ErrorKind};
use firesteel_scheduler::*;

/// Stands between the world and the scheduler, where it can make the scheduler look broken.
#[derive(Clone, Copy)]
pub struct Harness {
    event: fn(Event) -> Event,
    action: fn(Action) -> Vec<Action>,
    trace: bool,
}

const HONEST: Harness =
    Harness { event: |event| event, action: |action| vec![action], trace: false };

/// The first seed that fails, and how.
fn first_failure(mut seeds: Range<u64>, harness: Harness) -> Option<(u64, String)> {
    seeds.find_map(|seed| {
        let panic = catch_unwind(|| world::simulate(seed, harness)).err()?;
        let text = panic.downcast_ref::<&str>().map(ToString::to_string);
        Some((seed, text.or_else(|| panic.downcast_ref().cloned()).unwrap_or_default()))
    })
}

#[test]
fn every_promise_holds() {
    let number = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().expect(name));
    let failure = match number("SEED") {
        Some(seed) => first_failure(seed..seed + 1, Harness { trace: true, ..HONEST }),
        None => first_failure(0..number("SEEDS").unwrap_or(10_000), HONEST),
    };
    if let Some((seed, complaint)) = failure {
        panic!("{complaint}\nreplay: SEED={seed} cargo test -p firesteel-scheduler every_promise");
    }
}

/// The simulation must make this complaint, and make it again from the seed alone.
#[track_caller]
fn caught(complaint: &str, harness: Harness) {
    let (seed, found) = first_failure(0..10_000, harness).expect("it went unnoticed");
    assert!(found.contains(complaint), "seed {seed}: {found}");
    assert_eq!(first_failure(seed..seed + 1, harness), Some((seed, found)));
}

/// Rewrites the events that match a pattern.
macro_rules! events {
    ($pattern:pat $(if $guard:expr)? => $event:expr) => {
        Harness { event: |it| match it { $pattern $(if $guard)? => $event, it => it }, ..HONEST }
    };
}

/// Replaces the actions that match a pattern.
macro_rules! actions {
    ($pattern:pat => $actions:expr) => {
        Harness {
            action: |it| match it {
                $pattern => $actions,
                it => vec![it],
            },
            ..HONEST
        }
    };
}

#[test]
fn catches_ignored_digests() {
    let blind = events!(Event::TaskSucceeded { attempt, .. } => Event::TaskSucceeded { attempt, digest: None });
    caught("wrong result", blind);
}

#[test]
fn catches_an_ignored_indeterminate_flag() {
    let trusting = events!(Event::JobSubmitted(mut job) => {
        job.lineage.iter_mut().for_each(|rdd| rdd.indeterminate = false);
        Event::JobSubmitted(job)
    });
    caught("wrong result", trusting);
}

#[test]
fn catches_a_stale_cache() {
    caught("wrong result", actions!(Action::CacheRevoked { .. } => vec![]));
}

#[test]
fn catches_a_double_commit() {
    caught("committed twice", actions!(deliver @ Action::Deliver { .. } => vec![deliver; 2]));
}

#[test]
fn catches_a_forgotten_output() {
    caught("no verdict", actions!(Action::Discard { .. } => vec![]));
}

#[test]
fn catches_a_barrier_that_never_opens() {
    caught("never ends", actions!(Action::BarrierReleased { .. } => vec![]));
}

#[test]
fn catches_a_loss_blamed_on_the_task() {
    let unfair = events!(Event::TaskFailed { attempt, error } if error.kind() == ErrorKind::Damaged => {
        Event::TaskFailed { attempt, error: Error::new(ErrorKind::User, error) }
    });
    caught("ended for no reason", unfair);
}

#[test]
fn catches_a_leak() {
    caught("bookkeeping is left", events!(Event::ShuffleDropped(_) => Event::Tick));
}
