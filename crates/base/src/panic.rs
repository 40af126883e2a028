//! Turns a panic into an [`Error`] that says where it happened.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use crate::{Error, ErrorKind, Result, Site};

thread_local! {
    static CATCHING: Cell<bool> = const { Cell::new(false) };
    static WHERE: RefCell<String> = const { RefCell::new(String::new()) };
    /// The innermost operator that the latest panic unwound through.
    static BLAMED: Cell<Option<Site>> = const { Cell::new(None) };
}

/// Runs `work`, and reports a panic as an error rather than printing it.
pub fn catch<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    install_hook();
    let outer = CATCHING.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    CATCHING.set(outer);
    outcome.unwrap_or_else(|payload| {
        let blamed = BLAMED.take();
        let payload = match payload.downcast::<Error>() {
            Ok(raised) => return Err(*raised),
            Err(payload) => payload,
        };
        let message = (payload.downcast_ref::<&str>().copied())
            .or_else(|| payload.downcast_ref::<String>().map(String::as_str))
            .unwrap_or("a value that is not text");
        let error = Error::new(ErrorKind::User, format_args!("{message} ({})", WHERE.take()));
        Err(match blamed {
            Some(site) => error.in_operator(site),
            None => error,
        })
    })
}

/// Fails the enclosing [`catch`] from code that cannot return an error, such as an iterator.
pub fn raise(error: Error) -> ! {
    if CATCHING.get() { panic::resume_unwind(Box::new(error)) } else { panic!("{error}") }
}

/// Locks a mutex. A panic under the lock has been reported by [`catch`], and does not spread.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn blame(site: Site) {
    BLAMED.set(BLAMED.get().or(Some(site)));
}

/// Only the hook learns a panic's location. Panics outside [`catch`] go to the hook before ours.
fn install_hook() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !CATCHING.get() {
                return earlier(info);
            }
            BLAMED.set(None);
            WHERE.set(info.location().map_or("panic".into(), |at| format!("panic at {at}")));
            // Whoever set RUST_BACKTRACE wants the usual report too.
            if Backtrace::capture().status() == BacktraceStatus::Captured {
                earlier(info);
            }
        }));
    });
}
