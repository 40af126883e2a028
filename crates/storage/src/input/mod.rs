//! From a pattern to the bytes of a split. Only `list` and `file` touch the file system.

pub mod file;
mod glob;
pub mod list;
pub mod source;
pub mod split;
pub mod window;
