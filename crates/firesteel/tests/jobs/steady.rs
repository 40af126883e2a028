//! A long loop holds steady in memory and on disk.

use std::alloc::{GlobalAlloc, Layout, System};
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use firesteel::Broadcast;
use firesteel::StorageLevel::DiskOnly;

use crate::*;

/// Set in a process that runs no other test.
const ALONE: &str = "FIRESTEEL_TEST_ALONE";

static HEAP: AtomicU64 = AtomicU64::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: it passes every call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HEAP.fetch_add(layout.size() as u64, Relaxed);
        // SAFETY: the caller's promises are those that `System` needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        HEAP.fetch_sub(layout.size() as u64, Relaxed);
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}

/// Each round has a broadcast, an accumulator, a cache, a shuffle and a local checkpoint.
fn run_rounds(rig: &Rig, state: &mut Rdd<u64>, rounds: u32) -> [u64; 2] {
    for _ in 0..rounds {
        let (moved, count) =
            counted(&state.map_with(Broadcast::new(1), |step, n| n + **step).boxed());
        *state = moved.persist(DiskOnly).boxed().repartition(2).boxed().local_checkpoint().unwrap();
        assert_eq!(count.value(), 4);
    }
    eventually(|| rig.marks.scratch_files().is_empty());
    let executors = rig.numbers(1, 1).map(|_| HEAP.load(Relaxed)).collect().unwrap();
    [HEAP.load(Relaxed), executors[0]]
}

#[test]
fn a_thousand_iterations() {
    if std::env::var_os(ALONE).is_none() {
        let mut alone = Command::new(std::env::current_exe().unwrap());
        let output = alone.args(["--exact", "steady::a_thousand_iterations"]).env(ALONE, "1");
        let report = String::from_utf8(output.output().unwrap().stdout).unwrap();
        return assert!(report.contains("ok. 1 passed"), "{report}");
    }
    for rig in Rig::both("1") {
        let mut state = rig.numbers(4, 2);
        // By then the driver's list of recent jobs is full.
        let early = run_rounds(&rig, &mut state, 1100);
        let late = run_rounds(&rig, &mut state, 1000);
        assert!((0..2).all(|at| late[at] < early[at] + 16_000), "{early:?} grew to {late:?}");
        assert_eq!(sorted(state.collect().unwrap()), [2100, 2101, 2102, 2103]);
    }
}
