//! Text, as lines or as records with a delimiter of the user's choice.

use firesteel_base::{Error, Result};
use serde::{Deserialize, Serialize};

use super::delimiter::{Delimiter, Ends};
use super::{DEFAULT_MAX_RECORD, too_long};
use crate::input::window::Window;
use crate::{InputFile, Split};

const UTF8_BOM: &[u8] = b"\xef\xbb\xbf";
/// How much of a file tells a byte-order mark from binary lines that start with the same bytes.
const SNIFF_LEN: usize = 4 << 10;

/// How text is read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LineOptions {
    /// The most bytes in one line. A longer one is an error.
    pub max_len: usize,
    /// What ends a line. By default LF, CRLF and CR all do.
    pub delimiter: Option<Vec<u8>>,
}

impl Default for LineOptions {
    fn default() -> Self {
        Self { max_len: DEFAULT_MAX_RECORD, delimiter: None }
    }
}

/// Reads the lines of a split, without their delimiters.
///
/// A line belongs to the split that holds the start of the delimiter before it (the LF of a CRLF).
/// So a reader skips to the first delimiter in its split, and stops at the first one after it:
///
/// ```text
/// |    split 0    |    split 1    |
///  one \n two \n three \n four \n five \n
///  `---- reader 0 -------'`- reader 1 --'
/// ```
///
/// Where a delimiter can overlap itself, both readers pass on to the first occurrence that no
/// other overlaps, so the lines are the same however the file is cut.
pub struct LineReader {
    window: Window,
    ends: Ends,
    /// How many of `ends` have been used.
    used: usize,
    /// The offset that `ends` count from.
    batch: u64,
    /// The offset of the next line. It is behind the window's after a byte-order mark.
    offset: u64,
    /// How many bytes to cut from the end of a line.
    trim: usize,
    /// Whether a CR before the delimiter is part of it.
    trim_cr: bool,
    max_len: usize,
    delimiter: Delimiter,
    /// The offset at which the next search starts.
    searched: u64,
    at_file_end: bool,
    /// Whether `ends` holds the end of the split's last line.
    done: bool,
}

impl LineReader {
    /// Opens `split`. UTF-16 and UTF-32 text is refused, and a UTF-8 byte-order mark is dropped.
    pub fn open(split: &Split, options: &LineOptions) -> Result<Self> {
        let delimiter = Delimiter::new(options.delimiter.as_deref());
        if delimiter.len() == 0 {
            return Err(Error::invalid("the record delimiter is empty"));
        }
        let mut window = Window::open(split, delimiter.context())?;
        let text_start = match split.start {
            0 => find_text_start(&mut window)?,
            _ => {
                let head = Split::new(split.file.clone(), 0, 0);
                find_text_start(&mut Window::open(&head, 0)?)?
            }
        };
        if let Some(mark @ 1..) = text_start.checked_sub(split.start)
            && window.fill_to(mark as usize)?
        {
            window.take_to(text_start);
        }
        let mut reader = Self {
            ends: Ends::new(),
            used: 0,
            batch: 0,
            offset: split.start,
            trim: delimiter.len(),
            trim_cr: options.delimiter.is_none(),
            max_len: options.max_len,
            delimiter,
            searched: window.offset(),
            at_file_end: false,
            done: false,
            window,
        };
        if split.start > 0 && !split.exact {
            reader.skip_to_first_line(split.start)?;
        }
        Ok(reader)
    }

    /// The next line and its offset in the file, or `None` at the end of the split.
    #[inline]
    pub fn next_line(&mut self) -> Result<Option<(u64, &[u8])>> {
        if self.used >= self.ends.as_slice().len() && !self.find_lines()? {
            return Ok(None);
        }
        let end = self.batch + u64::from(self.ends.as_slice()[self.used]);
        self.used += 1;
        let offset = std::mem::replace(&mut self.offset, end);
        if (end - offset) as usize > self.max_len {
            self.check_len(offset, end)?;
        }
        Ok(Some((offset, trimmed(self.window.take_to(end), self.trim, self.trim_cr))))
    }

    /// The offset at which the next line starts.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// The file that is being read.
    pub fn file(&self) -> &InputFile {
        self.window.file()
    }

    #[cold]
    fn check_len(&self, offset: u64, end: u64) -> Result<()> {
        let line = &self.window.rest()[..(end - self.window.offset()) as usize];
        if trimmed(line, self.trim, self.trim_cr).len() > self.max_len {
            return Err(too_long(self.file(), "line", offset, self.max_len));
        }
        Ok(())
    }

    /// Refills `ends`. Gives false at the end of the split.
    #[inline(never)]
    fn find_lines(&mut self) -> Result<bool> {
        while !self.done {
            // The last byte searched may be the CR of a CRLF.
            if (self.searched - self.window.offset()).saturating_sub(1) > self.max_len as u64 {
                return Err(too_long(self.file(), "line", self.offset, self.max_len));
            }
            if self.search()? {
                self.stop_at_split_end();
            } else {
                self.done = true;
                if !self.window.rest().is_empty() {
                    (self.batch, self.trim) = (self.window.read_to(), 0);
                    self.ends.push(0);
                }
            }
            if !self.ends.as_slice().is_empty() {
                return Ok(true);
            }
        }
        self.file().check_unchanged().map(|()| false)
    }

    /// Searches one more batch, which may hold no delimiter. Gives false at the end of the file.
    fn search(&mut self) -> Result<bool> {
        (self.batch, self.used) = (self.searched, 0);
        loop {
            let bytes = self.window.since(self.batch);
            self.searched += self.delimiter.search(bytes, self.at_file_end, &mut self.ends) as u64;
            if self.searched > self.batch || self.at_file_end {
                return Ok(self.searched > self.batch);
            }
            self.at_file_end = !self.window.read_more()?;
        }
    }

    /// The first of `ends` that a search starting at `border` is certain to find too.
    fn first_end_after(&self, border: u64) -> Option<usize> {
        if self.searched <= border {
            return None;
        }
        let context = self.delimiter.context();
        self.ends.as_slice().iter().position(|&end| {
            (self.batch + u64::from(end)).checked_sub(context as u64).is_some_and(|start| {
                start >= border && self.delimiter.is_certain(&self.window.since(start)[..context])
            })
        })
    }

    fn stop_at_split_end(&mut self) {
        if let Some(last) = self.first_end_after(self.window.split_end()) {
            self.ends.truncate(last + 1);
            self.done = true;
        }
    }

    /// Keeps nothing that it skips, and gives up at the end of the split, so that a line across
    /// many splits is read only twice.
    fn skip_to_first_line(&mut self, start: u64) -> Result<()> {
        let context = self.delimiter.context() as u64;
        while self.searched < self.window.split_end().saturating_add(context) && self.search()? {
            if let Some(first) = self.first_end_after(start) {
                self.used = first + 1;
                self.offset = self.batch + u64::from(self.ends.as_slice()[first]);
                self.window.take_to(self.offset);
                self.stop_at_split_end();
                return Ok(());
            }
            self.window.take_to(self.searched);
        }
        self.ends.truncate(0);
        self.done = true;
        Ok(())
    }
}

#[inline]
fn trimmed(line: &[u8], trim: usize, trim_cr: bool) -> &[u8] {
    match &line[..line.len() - trim] {
        [line @ .., b'\r'] if trim_cr => line,
        line => line,
    }
}

/// The offset after any byte-order mark. `head` is at the start of the file.
fn find_text_start(head: &mut Window) -> Result<u64> {
    head.fill_to(4)?;
    if matches!(head.rest(), [0 | 0xfe | 0xff, ..]) {
        head.fill_to(SNIFF_LEN)?;
    }
    Ok(text_start(head.file(), head.rest())? as u64)
}

/// Where the text starts in `head`, after any UTF-8 byte-order mark. UTF-16 and UTF-32 are
/// refused. `head` is the first 4 KiB or more of `file`, or all of it.
pub fn text_start(file: &InputFile, head: &[u8]) -> Result<usize> {
    let encoding = match head {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => "UTF-32",
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "UTF-16",
        bytes => return Ok(if bytes.starts_with(UTF8_BOM) { UTF8_BOM.len() } else { 0 }),
    };
    let start = &head[..head.len().min(SNIFF_LEN)];
    let has_wide_line_end = start.as_chunks().0.iter().any(|unit| {
        matches!((start[0], unit), (0xff, [b'\n' | b'\r', 0]) | (0xfe | 0, [0, b'\n' | b'\r']))
    });
    let has_many_zeros = 8 * start.iter().filter(|&&byte| byte == 0).count() >= start.len();
    if has_wide_line_end || has_many_zeros || !start.contains(&b'\n') {
        return Err(file.error(format_args!(
            "it is {encoding} text; convert it with: iconv -f {encoding} -t UTF-8"
        )));
    }
    Ok(0)
}
