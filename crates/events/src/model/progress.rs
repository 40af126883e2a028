//! How far stages have come, and how fast.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{Model, Stage};
use crate::{CallSite, Micros, units};

/// With less done than this, a guess at the time left would be wild.
const LEAST_TO_EXTRAPOLATE: f64 = 0.01;

/// How far a running stage has come.
#[derive(Clone, Debug, Serialize)]
pub struct StageProgress {
    /// The stage's number.
    pub stage: u64,
    /// The operator that the stage ends in.
    pub site: CallSite,
    /// How many tasks it has.
    pub tasks: u32,
    /// How many have succeeded.
    pub finished: u32,
    /// The share of the work that is done, counting running tasks, from 0 to 1.
    pub fraction: f64,
    /// The status line of one of its running tasks.
    pub status: String,
    /// How long it has run.
    pub elapsed: Micros,
    /// How many bytes it has read.
    pub bytes: u64,
    /// How much longer it will take at its pace so far.
    pub time_left: Option<Micros>,
}

impl StageProgress {
    /// Such as `3/8 tasks, 210 MiB/s, 12 s left`.
    pub fn summary(&self) -> String {
        let seconds = self.elapsed.max(1) as f64 / 1e6;
        let mut parts = vec![format!("{}/{} tasks", self.finished, self.tasks)];
        if self.bytes > 0 {
            parts.push(format!("{}/s", units::bytes((self.bytes as f64 / seconds) as u64)));
        } else if self.finished > 0 {
            parts.push(format!("{:.1} tasks/s", f64::from(self.finished) / seconds));
        }
        parts.push(match self.time_left {
            Some(left) => format!("{} left", units::duration(left)),
            None => format!("{} so far", units::duration(self.elapsed)),
        });
        parts.extend((!self.status.is_empty()).then(|| units::printable(&self.status)));
        parts.join(", ")
    }
}

impl Model {
    /// The stages that are running.
    pub fn progress(&self) -> Vec<StageProgress> {
        let ids = BTreeSet::from_iter(self.active_jobs().flat_map(|job| &job.stages));
        let stages = ids.into_iter().filter_map(|id| self.stages.get(id));
        stages.filter(|stage| stage.ended.is_none()).map(|stage| self.progress_of(stage)).collect()
    }

    fn progress_of(
        &self,
        Stage { info, started, succeeded, totals, live, .. }: &Stage,
    ) -> StageProgress {
        let done = f64::from(*succeeded) + live.partly_done;
        let fraction = (done / f64::from(info.tasks.max(1))).clamp(0.0, 1.0);
        let elapsed = self.now - started;
        StageProgress {
            stage: info.stage,
            site: info.site.clone(),
            tasks: info.tasks,
            finished: *succeeded,
            fraction,
            status: live.status.clone(),
            elapsed,
            bytes: totals.bytes_in().saturating_add(live.input_bytes),
            time_left: (LEAST_TO_EXTRAPOLATE..1.0)
                .contains(&fraction)
                .then(|| (elapsed as f64 * (1.0 - fraction) / fraction) as Micros),
        }
    }
}
