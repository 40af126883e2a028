//! Executors that leave, fall silent or keep failing.

use std::mem::replace;

use firesteel_base::{Error, ErrorKind};

use super::Scheduler;
use crate::timers::Timer;
use crate::{Action, Exclusion, ExecutorId, NodeId, Place};

impl Scheduler {
    pub(super) fn watch_executor(&mut self, executor: ExecutorId) {
        if let Some(timeout) = self.config.executor_timeout
            && self.cluster.has(Place::Executor(executor))
        {
            self.start_timer(Timer::ExecutorSilence(executor), timeout);
        }
    }

    pub(super) fn time_out_executor(&mut self, executor: ExecutorId) {
        self.emit(Action::ExecutorTimedOut(executor));
        let timeout = self.config.executor_timeout.unwrap_or_default();
        let cause = format_args!("executor {executor} sent no heartbeat for {timeout:?}");
        self.lose_executor(executor, &Error::new(ErrorKind::ExecutorLost, cause));
    }

    pub(super) fn lose_executor(&mut self, id: ExecutorId, reason: &Error) {
        let Some(executor) = self.cluster.remove(id) else { return };
        self.timers.stop(Timer::ExecutorSilence(id));
        self.timers.stop(Timer::Readmission(id));
        for attempt in executor.attempts {
            self.fail(attempt, ErrorKind::ExecutorLost, reason.clone());
        }
        if self.cluster.slots().usable == 0 {
            self.readmit_all();
        }
    }

    pub(super) fn lose_node(&mut self, node: NodeId, reason: &Error) {
        for executor in self.cluster.on(node).collect::<Vec<_>>() {
            self.lose_executor(executor, reason);
        }
        self.lose_store(node);
    }

    pub(super) fn refuse_slots(&mut self, slots: usize, reason: &Error) {
        while let Some((&key, _)) = { self.ready().find(|(_, it)| it.gang_size().max(1) > slots) } {
            self.abort(key, reason);
            self.settle();
        }
    }

    pub(super) fn blame_executor(&mut self, id: ExecutorId) {
        let Some(Exclusion { failures, duration }) = self.config.exclusion else { return };
        let usable = self.cluster.slots().usable;
        let excluded = self.cluster.update(id, |executor| {
            executor.failures_in_a_row = executor.failures_in_a_row.saturating_add(1);
            executor.failures_in_a_row >= failures
                && executor.slots().usable < usable
                && !replace(&mut executor.excluded, true)
        });
        if excluded == Some(true) {
            self.start_timer(Timer::Readmission(id), duration);
            self.emit(Action::ExecutorExcluded(id));
        }
    }

    pub(super) fn readmit(&mut self, id: ExecutorId) {
        self.cluster.update(id, |it| (it.excluded, it.failures_in_a_row) = (false, 0));
        self.timers.stop(Timer::Readmission(id));
        self.emit(Action::ExecutorReadmitted(id));
    }

    pub(super) fn readmit_all(&mut self) {
        self.cluster.excluded().into_iter().for_each(|executor| self.readmit(executor));
    }
}
