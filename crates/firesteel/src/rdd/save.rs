//! Actions that write text.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use firesteel_base::{Result, Site};
use firesteel_shuffle::{Home, Records, Run, RunCursor, RunWriter};
use firesteel_storage::{FinishedAttempt, JobOutput};

use super::Rdd;
use crate::pipeline::{Cursor, code};
use crate::{Pipeline, ToText};

/// Lines are gathered up to this size, which stays in the processor's cache.
const CHUNK: usize = 256 << 10;

impl<T: ToText, P: Pipeline<Item = T>> Rdd<T, P> {
    /// Writes a line for each record into the new folder `dir`: `part-00000` and so on, one file
    /// for each partition, and `_SUCCESS`. The folder appears whole and synced, or not at all.
    #[track_caller]
    pub fn save_as_text_file(&self, dir: impl AsRef<Path>) -> Result<()> {
        let site = Site::here("save_as_text_file");
        let mut output = JobOutput::set_up(dir.as_ref())?;
        // With more than 100,000 parts, all names grow, so that they still sort in order.
        let digits = self.num_partitions()?.saturating_sub(1).to_string().len().max(5);
        let state = (self.pipeline.clone(), output.staging(), digits, site);
        let write =
            code(state, |(pipeline, staging, digits, site), partition, task| {
                let attempt = staging.attempt(task.attempt_id());
                let mut part = attempt.create(&format!("part-{partition:0digits$}"))?;
                write_lines(pipeline.open(partition, task)?, *site, |lines| {
                    Ok(part.write_all(lines)?)
                })?;
                part.finish()?;
                attempt.finish()
            });
        for attempt in self.run::<FinishedAttempt>(site, write)? {
            output.commit_attempt(attempt)?;
        }
        output.commit()
    }

    /// Writes a line for each record to `out`, in order. Nothing is written unless the whole job
    /// succeeds; until then the text waits within the budget, or on disk.
    #[track_caller]
    pub fn write_text(&self, mut out: impl Write) -> Result<()> {
        let site = Site::here("write_text");
        let keep = code((self.pipeline.clone(), site), |(pipeline, site), partition, task| {
            let mut run = RunWriter::new(Home::MemoryIfRoom, 0, task.workspace());
            write_lines(pipeline.open(partition, task)?, *site, |lines| run.append(&[], lines))?;
            run.finish_single()
        });
        for run in self.run::<Arc<Run>>(site, keep)? {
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
