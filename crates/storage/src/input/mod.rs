//! From a pattern to the bytes of a split. Only `list` and `file` touch local files.

pub mod file;
pub mod glob;
pub mod list;
pub mod source;
pub mod split;
pub mod window;
