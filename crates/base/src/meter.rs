//! Measures the task that this thread runs. Outside a task, nothing here has an effect.
//!
//! Work that comes in blocks, such as a read or a spill, is [timed](time) with the clock. Work that
//! comes record by record cannot afford that. It sets a [`Marker`], which costs a store, and a
//! thread looks at the markers every few milliseconds. What it sees divides the untimed rest.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crate::lock;

const SAMPLE_INTERVAL: Duration = Duration::from_millis(4);
const PHASES: usize = Phase::Write as usize + 1;
const COUNTS: usize = Count::Groups as usize + 1;

/// What a task spends time on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// The user's code, and all that has no other phase.
    Map,
    /// Reading input files.
    Read,
    /// Putting records into a shuffle.
    Collect,
    /// Sorting and writing runs.
    Spill,
    /// Merging runs.
    Merge,
    /// Getting stored records.
    Fetch,
    /// Writing output files.
    Write,
}

/// What is counted for a task.
#[derive(Clone, Copy, Debug)]
pub enum Count {
    /// Stored bytes of the splits that were opened.
    SplitBytes,
    /// Decoded bytes of input files.
    InputBytes,
    /// Bytes of output files, before they are encoded.
    OutputBytes,
    /// Bytes of map output that were opened for reading.
    ShuffleReadBytes,
    /// Runs that went to disk.
    Spills,
    /// Their bytes.
    SpilledBytes,
    /// Records that were grouped by key.
    GroupedRecords,
    /// Their keys.
    Groups,
}

/// Things of which a task remembers the largest.
#[derive(Clone, Copy, Debug)]
pub enum Largest {
    /// A key, by its records.
    Key,
    /// A file that cannot be split, by its stored bytes.
    UnsplitFile,
}

/// The measurements of one task. Clones are the same meter.
#[derive(Clone, Debug, Default)]
pub struct Meter(Arc<Readings>);

/// The task writes its mark for every record, so this has its own cache lines.
#[derive(Debug, Default)]
#[repr(align(128))]
struct Readings {
    mark: AtomicU8,
    is_timing: AtomicBool,
    samples: [AtomicU64; PHASES],
    counts: [AtomicU64; COUNTS],
    largest: Mutex<[Option<(u64, String)>; 2]>,
}

/// A thread's part in a task.
struct Metering {
    meter: Meter,
    /// A helper has none, since it works while the task's own time passes.
    clock: Option<Clock>,
}

struct Clock {
    phase: Phase,
    since: Instant,
    times: [Duration; PHASES],
}

thread_local! {
    static CURRENT: RefCell<Option<Metering>> = const { RefCell::new(None) };
}

static RUNNING: Mutex<Vec<Meter>> = Mutex::new(Vec::new());
/// Without this thread, marked work counts as [`Phase::Map`].
static SAMPLER: LazyLock<Option<Thread>> = LazyLock::new(|| {
    let sampler = thread::Builder::new().name("firesteel-meter".into()).spawn(sample);
    sampler.ok().map(|sampler| sampler.thread().clone())
});

fn sample() {
    loop {
        thread::sleep(SAMPLE_INTERVAL);
        let running = lock(&RUNNING);
        for Meter(task) in running.iter().filter(|task| !task.0.is_timing.load(Relaxed)) {
            task.samples[usize::from(task.mark.load(Relaxed))].fetch_add(1, Relaxed);
        }
        if running.is_empty() {
            drop(running);
            thread::park();
        }
    }
}

impl Meter {
    /// The meter of this thread's task, or one that nobody reads.
    pub fn current() -> Self {
        CURRENT
            .with_borrow(|current| current.as_ref().map(|it| it.meter.clone()))
            .unwrap_or_default()
    }

    /// Runs `task`, and gives its time in each phase, which is indexed by `phase as usize`.
    pub fn measure<T>(&self, task: impl FnOnce() -> T) -> (T, [Duration; PHASES]) {
        struct Watched<'m>(&'m Meter);
        impl Drop for Watched<'_> {
            fn drop(&mut self) {
                lock(&RUNNING).retain(|other| !Arc::ptr_eq(&other.0, &self.0.0));
            }
        }
        lock(&RUNNING).push(self.clone());
        let _watched = Watched(self);
        SAMPLER.iter().for_each(Thread::unpark);
        let clock = Clock { phase: Phase::Map, since: Instant::now(), times: Default::default() };
        let (outcome, mut times) = self.enter(Some(clock), || {
            let outcome = task();
            switch(Phase::Map);
            (
                outcome,
                CURRENT
                    .with_borrow(|it| Some(it.as_ref()?.clock.as_ref()?.times))
                    .unwrap_or_default(),
            )
        });
        let samples = self.0.samples.each_ref().map(|seen| seen.load(Relaxed) as f64);
        let (untimed, all) = (times[Phase::Map as usize], samples.iter().sum::<f64>().max(1.0));
        for phase in 1..PHASES {
            let share = untimed.mul_f64(samples[phase] / all).min(times[Phase::Map as usize]);
            times[Phase::Map as usize] -= share;
            times[phase] += share;
        }
        (outcome, times)
    }

    /// Runs `work` on another thread than the task's. What it counts is the task's.
    pub fn assist<T>(&self, work: impl FnOnce() -> T) -> T {
        self.enter(None, work)
    }

    fn enter<T>(&self, clock: Option<Clock>, work: impl FnOnce() -> T) -> T {
        struct Restore(Option<Metering>);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0.take());
            }
        }
        let _outer = Restore(CURRENT.replace(Some(Metering { meter: self.clone(), clock })));
        work()
    }

    /// The total of `what` so far.
    pub fn total(&self, what: Count) -> u64 {
        self.0.counts[what as usize].load(Relaxed)
    }

    /// The size and name of the largest of `what`.
    pub fn largest(&self, what: Largest) -> Option<(u64, String)> {
        lock(&self.0.largest)[what as usize].clone()
    }
}

/// Adds to a count of this thread's task.
pub fn count(what: Count, amount: u64) {
    with_readings(|task| _ = task.counts[what as usize].fetch_add(amount, Relaxed));
}

/// Has this thread's task remember `name`, unless it has seen a larger one.
pub fn note(what: Largest, size: u64, name: String) {
    with_readings(|task| {
        let held = &mut lock(&task.largest)[what as usize];
        *held = held.take().max(Some((size, name)));
    });
}

// A value that counts as it is dropped may outlive its thread's locals.
fn with_readings(work: impl FnOnce(&Readings)) {
    let _ = CURRENT.try_with(|current| current.borrow().as_ref().map(|it| work(&it.meter.0)));
}

/// Counts the time until the result is dropped as `phase`, but for other phases timed within it.
pub fn time(phase: Phase) -> Timing {
    Timing(switch(phase), PhantomData)
}

/// See [`time`].
#[must_use = "the phase ends when this is dropped"]
pub struct Timing(Option<Phase>, PhantomData<*const ()>);

impl Drop for Timing {
    fn drop(&mut self) {
        self.0.map(switch);
    }
}

/// Gives the phase that it ends.
fn switch(phase: Phase) -> Option<Phase> {
    CURRENT.with_borrow_mut(|current| {
        let Metering { meter, clock } = current.as_mut()?;
        let (clock, now) = (clock.as_mut()?, Instant::now());
        clock.times[clock.phase as usize] += now - std::mem::replace(&mut clock.since, now);
        meter.0.is_timing.store(phase != Phase::Map, Relaxed);
        Some(std::mem::replace(&mut clock.phase, phase))
    })
}

/// Says which phase a task is in, cheaply enough for each record.
#[derive(Debug)]
pub struct Marker(Meter);

impl Marker {
    /// The marker of this thread's task. On a helper's thread, it marks nothing.
    pub fn current() -> Self {
        let own = |it: &Metering| it.clock.is_some().then(|| it.meter.clone());
        Self(CURRENT.with_borrow(|current| current.as_ref().and_then(own)).unwrap_or_default())
    }

    /// The task is in `phase` from now on. [`Phase::Map`] ends any other.
    #[inline(always)]
    pub fn set(&self, phase: Phase) {
        self.0.0.mark.store(phase as u8, Relaxed);
    }
}
