//! Actions that write files or text.

use std::io::Write;
use std::path::Path;

use firesteel_base::{ErrorKind, Result, Site};
use firesteel_engine::Stored;
use firesteel_shuffle::{Home, Records, RunCursor, RunWriter};
use firesteel_storage::SaveMode;

use super::Rdd;
use crate::format::{OutputFile, OutputFormat, TextOutput};
use crate::pipeline::{Cursor, code};
use crate::{Pipeline, ToText};

/// Lines are gathered up to this size, which stays in the processor's cache.
const CHUNK: usize = 256 << 10;

impl<T, P: Pipeline<Item = T>> Rdd<T, P> {
    /// Writes the records in `format` into the new folder `dir`: `part-00000` and so on, one file
    /// for each partition, and `_SUCCESS`. The folder appears whole and synced, or not at all.
    /// The formats are in [`format`](crate::format).
    #[track_caller]
    pub fn save(&self, dir: impl AsRef<Path>, format: impl OutputFormat<T>) -> Result<()> {
        self.save_at(Site::here("save"), dir.as_ref(), format)
    }

    pub(super) fn save_at(
        &self,
        site: Site,
        dir: &Path,
        format: impl OutputFormat<T>,
    ) -> Result<()> {
        let mut output = self.context.config().storage.output(dir, SaveMode::New)?;
        // With more than 100,000 parts, all names grow, so that they still sort in order.
        let digits = self.num_partitions()?.saturating_sub(1).to_string().len().max(5);
        let state = (self.pipeline.clone(), format, output.staging(), digits, site);
        let write = code(state, |(pipeline, format, staging, digits, site), partition, task| {
            let attempt = staging.attempt(task.attempt_id());
            let name = format!("part-{partition:0digits$}");
            let mut file = run_format(site, || OutputFile::create(&attempt, &name, format))?;
            pipeline.open(partition, task)?.drain(|r| run_format(site, || file.write(&r)))?;
            run_format(site, || file.finish())?;
            attempt.finish()
        });
        for attempt in self.run(site, write)? {
            output.commit_attempt(attempt)?;
        }
        output.commit()
    }
}

/// Names the operator if a format panics or fails, but not if the disk does.
#[inline(always)]
fn run_format<R>(site: &Site, work: impl FnOnce() -> Result<R>) -> Result<R> {
    site.run(|| match work() {
        Err(error) if error.kind() == ErrorKind::User => Err(error),
        outcome => Ok(outcome),
    })?
}

impl<T: ToText, P: Pipeline<Item = T>> Rdd<T, P> {
    /// Writes a line for each record into the new folder `dir`. See [`save`](Self::save).
    #[track_caller]
    pub fn save_as_text_file(&self, dir: impl AsRef<Path>) -> Result<()> {
        self.save_at(Site::here("save_as_text_file"), dir.as_ref(), TextOutput::new())
    }

    /// Writes a line for each record to `out`, in order. Nothing is written unless the whole job
    /// succeeds; until then the text waits within the budget, or on disk.
    #[track_caller]
    pub fn write_text(&self, mut out: impl Write) -> Result<()> {
        let site = Site::here("write_text");
        let keep = code((self.pipeline.clone(), site), |(pipeline, site), partition, task| {
            let mut run = RunWriter::new(Home::MemoryIfRoom, 0, task.workspace());
            write_lines(pipeline.open(partition, task)?, *site, |lines| run.append(&[], lines))?;
            run.finish_single().map(Stored)
        });
        for Stored(run) in self.run(site, keep)? {
            let mut chunks = RunCursor::new(run.partition(0));
            while chunks.advance()? {
                out.write_all(chunks.record().1)?;
            }
        }
        Ok(out.flush()?)
    }
}

fn write_lines(
    records: impl Cursor<Item: ToText>,
    site: Site,
    mut write: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let mut lines = Vec::new();
    records.drain(|record| {
        site.run(|| {
            record.write_text(&mut lines);
            Ok(())
        })?;
        lines.push(b'\n');
        if lines.len() >= CHUNK {
            write(&lines)?;
            lines.clear();
        }
        Ok(())
    })?;
    write(&lines)
}
