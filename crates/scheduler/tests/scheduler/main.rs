//! The scheduler, through its public interface.

mod bench;
mod failures;
mod stages;
