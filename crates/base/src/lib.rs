//! What every part of Firesteel shares: errors, the memory budget and scratch folders.

mod error;
mod memory;
pub mod meter;
mod owned_dir;
mod pages;
mod panic;
mod secret;
mod site;
pub mod vint;
mod workspace;

pub use error::{BlockId, Error, ErrorKind, PathContext, Result};
pub use memory::{Pool, Reservation};
pub use owned_dir::OwnedDir;
pub use pages::{Pages, prefetch};
pub use panic::{catch, lock, raise};
pub use secret::is_secret;
pub use site::Site;
pub use workspace::{CancelFlag, Scratch, ScratchFile, Workspace};
