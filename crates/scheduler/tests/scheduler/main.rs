//! The scheduler, through its public interface.

mod barriers;
mod bench;
mod failures;
mod placement;
mod rollback;
mod simulation;
mod stages;
