//! What jobs ask of the allocator. It counts for the whole process, so this is a binary of its own.

use std::alloc::{GlobalAlloc, Layout, System};
use std::fs;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use firesteel::{Config, Context};

static CALLS: AtomicUsize = AtomicUsize::new(0);
static LIVE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);
static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every call is passed on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        CALLS.fetch_add(1, Relaxed);
        PEAK.fetch_max(LIVE.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        LIVE.fetch_sub(layout.size(), Relaxed);
        // SAFETY: as above.
        unsafe { System.dealloc(address, layout) }
    }
}

/// How many allocations `job` makes, and the most bytes that it holds at once.
fn measure(job: impl FnOnce()) -> (usize, usize) {
    let (calls, live) = (CALLS.load(Relaxed), LIVE.load(Relaxed));
    PEAK.store(live, Relaxed);
    job();
    (CALLS.load(Relaxed) - calls, PEAK.load(Relaxed).saturating_sub(live))
}

fn context(memory: usize) -> Context {
    Context::with_config(Config::default().with_threads(2).with_memory(memory)).unwrap()
}

#[test]
fn word_count_and_sort_make_no_allocation_for_each_record() {
    const LINES: usize = 50_000;
    let (_alone, dir) = (ONE_AT_A_TIME.lock(), tempfile::tempdir().unwrap());
    let line = |n| format!("w{} a-word-too-long-to-be-inline-{}\n", n * 7919 % LINES, n % 10);
    fs::write(dir.path().join("in"), (0..LINES).map(line).collect::<String>()).unwrap();

    for memory in [2 << 20, 1 << 30] {
        let lines = context(memory).text_file(dir.path().join("in"));
        let out = |name| dir.path().join(format!("{name}-{memory}"));
        let ones = lines.flat_map(|line| line.words().map(|word| (word, 1u64)));
        let (counting, _) =
            measure(|| ones.reduce_by_key(|a, b| a + b).save_as_text_file(out("counts")).unwrap());
        let (sorting, _) = measure(|| lines.sort().save_as_text_file(out("sorted")).unwrap());
        assert!(counting.max(sorting) < LINES / 10, "{counting} and {sorting} allocations");
    }
}

#[test]
fn a_large_group_is_not_held_in_memory() {
    const VALUES: u64 = 10_000;
    const VALUE_LEN: usize = 2000;
    let (_alone, context) = (ONE_AT_A_TIME.lock(), context(1 << 20));
    let pairs = |count| context.range(0..count).map(|_| (0u8, "x".repeat(VALUE_LEN))).boxed();
    let (many, one) = (pairs(VALUES), pairs(1));
    let (_, peak) = measure(|| {
        assert_eq!(many.group_by_key().flat_map(|(_, group)| group).count().unwrap(), VALUES);
        assert_eq!(one.join(&many).count().unwrap(), VALUES);
        assert_eq!(one.cogroup(&many).flat_map(|(_, (_, group))| group).count().unwrap(), VALUES);
    });
    assert!(peak < VALUES as usize * VALUE_LEN / 5, "{peak} bytes");
}
