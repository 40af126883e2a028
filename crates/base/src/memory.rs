//! The memory budget: ask before growing, and go to disk when refused.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A number of bytes that several consumers share.
#[derive(Clone, Debug)]
pub struct Pool(Arc<Account>);

#[derive(Debug)]
struct Account {
    limit: usize,
    used: AtomicUsize,
}

impl Pool {
    /// A pool of `limit` bytes.
    pub fn new(limit: usize) -> Self {
        Self(Arc::new(Account { limit, used: AtomicUsize::new(0) }))
    }

    /// The size of the pool.
    pub fn limit(&self) -> usize {
        self.0.limit
    }

    /// The bytes that are reserved now.
    pub fn used(&self) -> usize {
        self.0.used.load(Relaxed)
    }

    /// An empty reservation.
    pub fn reserve(&self) -> Reservation {
        Reservation { pool: self.clone(), bytes: 0 }
    }
}

/// One consumer's bytes, which return to the pool when this is dropped.
#[derive(Debug)]
pub struct Reservation {
    pool: Pool,
    bytes: usize,
}

impl Reservation {
    /// The bytes held.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The most that this consumer should hold: three quarters of what the others have left, so
    /// that one that comes later is never left with nothing.
    pub fn fair_share(&self) -> usize {
        let others = self.pool.used().saturating_sub(self.bytes);
        self.pool.limit().saturating_sub(others) / 4 * 3
    }

    /// Holds `bytes` in all if the pool has room for that.
    #[must_use]
    pub fn try_resize(&mut self, bytes: usize) -> bool {
        let Account { limit, used } = &*self.pool.0;
        let granted = used.fetch_update(Relaxed, Relaxed, |used| {
            (used - self.bytes).checked_add(bytes).filter(|after| after <= limit || *after <= used)
        });
        if granted.is_ok() {
            self.bytes = bytes;
        }
        granted.is_ok()
    }

    /// Holds `bytes` in all, room or not: for a size within the fair share, or the least that
    /// the work can be done in.
    pub fn resize(&mut self, bytes: usize) {
        self.pool.0.used.fetch_add(bytes.wrapping_sub(self.bytes), Relaxed);
        self.bytes = bytes;
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.resize(0);
    }
}
