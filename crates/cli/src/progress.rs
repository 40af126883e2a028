//! Printing beside the progress bars.

use std::io::{self, Write};

pub use firesteel::events::console::clear_bars as clear;

/// Standard output, which first takes the bars off the terminal that it may share with them.
pub struct Stdout;

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        clear();
        io::stdout().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}
