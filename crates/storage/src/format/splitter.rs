//! Lines from bytes that arrive in pieces, as from a pipe.

use firesteel_base::Result;

use super::delimiter::{Delimiter, Ends};

/// Cuts lines at LF, CRLF and CR.
///
/// ```
/// let (mut splitter, mut lines) = (firesteel_storage::LineSplitter::default(), Vec::new());
/// let mut keep = |line: &[u8]| Ok(lines.push(line.to_vec()));
/// assert_eq!(splitter.split(b"one\rtwo\r", false, &mut keep)?, 4);
/// assert_eq!(splitter.split(b"two\r\nsix", true, &mut keep)?, 8);
/// assert_eq!(lines, [b"one", b"two", b"six"]);
/// # Ok::<(), firesteel_base::Error>(())
/// ```
pub struct LineSplitter {
    ends: Ends,
    /// How much of the unfinished line is known to have no line end.
    searched: usize,
}

impl Default for LineSplitter {
    fn default() -> Self {
        Self { ends: Ends::new(), searched: 0 }
    }
}

impl LineSplitter {
    /// Gives `each` the whole lines in `bytes`, and says how many bytes they took. The next call
    /// must start with the rest. If these bytes are the last, a line needs no end.
    #[inline]
    pub fn split(
        &mut self,
        bytes: &[u8],
        is_last: bool,
        mut each: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<usize> {
        let (mut start, mut batch) = (0, self.searched);
        while let len @ 1.. = Delimiter::Newline.search(&bytes[batch..], is_last, &mut self.ends) {
            for &end in self.ends.as_slice() {
                let end = batch + end as usize;
                let line = &bytes[start..end - 1];
                each(line.strip_suffix(b"\r").unwrap_or(line))?;
                start = end;
            }
            batch += len;
        }
        if is_last && start < bytes.len() {
            each(&bytes[start..])?;
            start = bytes.len();
        }
        self.searched = batch - start;
        Ok(start)
    }
}
