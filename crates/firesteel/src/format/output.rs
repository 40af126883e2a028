//! How records become files.

use firesteel_storage::AttemptOutput;

use super::{Codec, PartWriter};
use crate::{Data, Result};

/// A way to write records of type `T`. The value holds the settings, and its `Writer` the state of
/// one file. Firesteel names, compresses, syncs and commits the files.
///
/// ```
/// use std::io::Write;
///
/// use firesteel::format::{OutputFormat, PartWriter};
/// use firesteel::{Context, Result};
///
/// #[derive(Clone, serde::Serialize, serde::Deserialize)]
/// struct Table;
///
/// impl OutputFormat<(char, u32)> for Table {
///     type Writer = PartWriter;
///
///     fn start(&self, mut file: PartWriter) -> Result<PartWriter> {
///         writeln!(file, "grade,count")?;
///         Ok(file)
///     }
///
///     fn write(&self, file: &mut PartWriter, (grade, count): &(char, u32)) -> Result<()> {
///         Ok(writeln!(file, "{grade},{count}")?)
///     }
///
///     fn finish(&self, file: PartWriter) -> Result<PartWriter> {
///         Ok(file)
///     }
/// }
///
/// # let scratch = tempfile::tempdir()?;
/// # let dir = scratch.path().join("grades");
/// Context::new()?.parallelize_in([('A', 3)], 1).save(&dir, Table)?;
/// assert_eq!(std::fs::read_to_string(dir.join("part-00000"))?, "grade,count\nA,3\n");
/// # Ok::<(), firesteel::Error>(())
/// ```
pub trait OutputFormat<T>: Data {
    /// An open file.
    type Writer: 'static;

    /// Starts on a new and empty file, which is buffered.
    fn start(&self, file: PartWriter) -> Result<Self::Writer>;

    /// Adds a record.
    fn write(&self, writer: &mut Self::Writer, record: &T) -> Result<()>;

    /// Writes whatever ends the file, and gives it back.
    fn finish(&self, writer: Self::Writer) -> Result<PartWriter>;

    /// The codec that compresses each file as a whole, and whose suffix the name gets.
    fn codec(&self) -> Option<Codec> {
        None
    }

    /// What each file's name ends in, such as `.csv`, before any suffix of a codec.
    fn suffix(&self) -> &str {
        ""
    }
}

/// One file of an attempt, which takes records as they come. Any number can be open at once.
pub(crate) struct OutputFile<T, F: OutputFormat<T>> {
    format: F,
    writer: F::Writer,
}

impl<T, F: OutputFormat<T>> OutputFile<T, F> {
    pub fn create(attempt: &AttemptOutput, name: &str, format: &F) -> Result<Self> {
        let name = [name, format.suffix()].concat();
        let writer = format.start(attempt.create_with(&name, format.codec())?)?;
        Ok(Self { format: format.clone(), writer })
    }

    #[inline(always)]
    pub fn write(&mut self, record: &T) -> Result<()> {
        self.format.write(&mut self.writer, record)
    }

    /// Ends and syncs the file. Gives its length.
    pub fn finish(self) -> Result<u64> {
        self.format.finish(self.writer)?.finish()
    }
}
