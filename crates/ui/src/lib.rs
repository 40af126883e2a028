//! The web page: what a job is doing, why it is slow, and why it failed.
//!
//! ```text
//! events -> Model -> view: HTML, with charts as SVG -> server: one view for each request
//!                                                   -> export: the views in one file
//! ```
//!
//! Everything is drawn here. The browser's script only swaps views, and adds tooltips and zoom.

mod access;
mod chart;
mod document;
mod server;
mod view;

pub use access::Address;
pub use document::export;
pub use server::Page;
