//! What every part of Firesteel shares: errors, the memory budget and scratch folders.

mod error;
mod owned_dir;
pub mod vint;

pub use error::{BlockId, Error, ErrorKind, PathContext, Result};
pub use owned_dir::OwnedDir;
