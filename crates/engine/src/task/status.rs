//! What a running attempt shows of itself.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use firesteel_base::meter::{Count, Meter};
use firesteel_base::{Pool, lock};
use serde::{Deserialize, Serialize};

/// An attempt's progress and status line. Clones are the same status, on any thread.
#[derive(Clone, Debug, Default)]
pub struct Status(Arc<Live>);

/// The task writes this for every record, so it has its own cache line.
#[derive(Debug, Default)]
#[repr(align(128))]
struct Live {
    done: AtomicU64,
    total: AtomicU64,
    line: Mutex<String>,
    meter: Meter,
    /// The task's working memory, once it has started.
    memory: OnceLock<Pool>,
}

/// A [`Status`] at one moment.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    pub fraction: f64,
    pub line: String,
    pub input_bytes: u64,
    pub working_memory: u64,
}

impl Status {
    /// Sets the status line.
    pub fn set(&self, line: impl Into<String>) {
        *lock(&self.0.line) = line.into();
    }

    pub(super) fn watch(&self, memory: &Pool) {
        self.0.memory.get_or_init(|| memory.clone());
    }

    pub(super) fn meter(&self) -> &Meter {
        &self.0.meter
    }

    pub(super) fn expect(&self, work: u64) {
        self.0.total.fetch_add(work, Relaxed);
    }

    /// Only the task's own thread calls this, so a plain store will do.
    #[inline(always)]
    pub(super) fn advance(&self, work: u64) {
        self.0.done.store(self.0.done.load(Relaxed).wrapping_add(work), Relaxed);
    }

    pub(crate) fn snapshot(&self) -> Snapshot {
        let Live { done, total, line, meter, memory } = &*self.0;
        Snapshot {
            fraction: (done.load(Relaxed) as f64 / total.load(Relaxed).max(1) as f64).min(1.0),
            line: lock(line).clone(),
            input_bytes: meter.total(Count::InputBytes),
            working_memory: memory.get().map_or(0, Pool::used) as u64,
        }
    }
}
