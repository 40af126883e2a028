//! Deadlines, at most one for each purpose.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::stage::StageKey;
use crate::{AttemptId, ExecutorId};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Timer {
    ExecutorSilence(ExecutorId),
    AttemptSilence(AttemptId),
    Readmission(ExecutorId),
    /// A stage that turned a slot down may think again.
    Offer(StageKey),
    /// A barrier stage has waited long enough for the cluster to grow.
    Gang(StageKey),
}

#[derive(Default)]
pub struct Timers {
    deadlines: BTreeMap<Timer, Duration>,
    order: BTreeSet<(Duration, Timer)>,
}

impl Timers {
    pub fn set(&mut self, timer: Timer, deadline: Duration) {
        self.stop(timer);
        self.deadlines.insert(timer, deadline);
        self.order.insert((deadline, timer));
    }

    pub fn stop(&mut self, timer: Timer) {
        if let Some(deadline) = self.deadlines.remove(&timer) {
            self.order.remove(&(deadline, timer));
        }
    }

    pub fn is_set(&self, timer: Timer) -> bool {
        self.deadlines.contains_key(&timer)
    }

    pub fn next_deadline(&self) -> Option<Duration> {
        self.order.first().map(|&(deadline, _)| deadline)
    }

    pub fn pop_due(&mut self, now: Duration) -> Option<Timer> {
        let &(_, timer) = self.order.first().filter(|&&(deadline, _)| deadline <= now)?;
        self.stop(timer);
        Some(timer)
    }
}
