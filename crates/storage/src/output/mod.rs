//! Output that appears whole or not at all.
//!
//! ```text
//! .firesteel-staging-*/        private, and locked while the job lives
//!     attempt-7-0              the first file of attempt 7, being written
//!     output/part-00003        a file of an accepted attempt
//!     output/_SUCCESS          written at commit, when `output` is renamed into place
//! ```

pub mod attempt;
pub mod job;
pub mod part;

const SUCCESS: &str = "_SUCCESS";
