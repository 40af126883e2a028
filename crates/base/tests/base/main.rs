//! What every part shares, through its public interface.

mod errors;
mod memory;
mod scratch;
mod vint;
