//! Where in the user's program an operator was called.

use std::fmt;
use std::panic::Location;

use crate::Result;

/// An operator's name and the source line that called it.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    name: &'static str,
    location: &'static Location<'static>,
}

impl Site {
    /// The operator `name`, at the nearest caller that is not itself `#[track_caller]`.
    #[track_caller]
    pub fn here(name: &'static str) -> Self {
        Self { name, location: Location::caller() }
    }

    /// The operator's name.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Runs the user's code, and names this site in its error or panic. Success costs nothing.
    #[inline(always)]
    pub fn run<T>(&self, user_code: impl FnOnce() -> Result<T>) -> Result<T> {
        struct OnUnwind<'a>(&'a Site);
        impl Drop for OnUnwind<'_> {
            #[cold]
            fn drop(&mut self) {
                crate::panic::blame(*self.0);
            }
        }
        let guard = OnUnwind(self);
        let outcome = user_code();
        std::mem::forget(guard);
        outcome.map_err(|error| error.in_operator(self))
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {}:{}", self.name, self.location.file(), self.location.line())
    }
}
