//! The caller's end of a job.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use firesteel_base::{Error, ErrorKind, Result};
use firesteel_events::console::Console;
use firesteel_scheduler::{Event, JobId};

use super::{Mailbox, Message};
use crate::{Counters, TaskResult};

/// How long an ended job waits for its other attempts to stop, so that it can clean up after them.
const DRAIN_WAIT: Duration = Duration::from_millis(500);

/// What the event loop says of a job. It hangs up once none of the job's result tasks runs.
pub(super) enum News {
    Result(u32, TaskResult),
    /// With success comes how often the map output in its lineage has changed.
    Ended(Result<u64>, Counters),
}

/// The event loop's end of a job.
pub(super) struct Reporter {
    news: Sender<News>,
    end: Sender<()>,
}

impl Reporter {
    /// A waiter that is gone has cancelled its job, and needs no news.
    pub fn send(&self, news: News) {
        let is_end = matches!(news, News::Ended(..));
        if self.news.send(news).is_ok() && is_end {
            let _ = self.end.try_send(());
        }
    }
}

/// Receives a job's results on the caller's thread. Dropping it cancels the job.
pub struct Waiter {
    job: JobId,
    news: Receiver<News>,
    /// Whoever wants all results waits here, and so is not woken for each.
    end: Receiver<()>,
    mailbox: Mailbox,
    /// Told of the end on the caller's thread, so that it has finished before the caller prints.
    console: Option<Arc<Console>>,
    outcome: Option<Result<u64>>,
    counters: Counters,
}

impl Waiter {
    pub(super) fn new(
        job: JobId,
        mailbox: Mailbox,
        console: Option<Arc<Console>>,
    ) -> (Reporter, Self) {
        let (sender, news) = crossbeam_channel::unbounded();
        let (ending, end) = crossbeam_channel::bounded(1);
        (
            Reporter { news: sender, end: ending },
            Self { job, news, end, mailbox, console, outcome: None, counters: Counters::default() },
        )
    }

    /// The next partition to finish and its result, or `None` once all have.
    pub fn next_result(&mut self) -> Result<Option<(u32, TaskResult)>> {
        loop {
            if let Some(outcome) = &self.outcome {
                return outcome.clone().map(|_| None);
            }
            match self.news.recv() {
                Ok(News::Result(partition, result)) => return Ok(Some((partition, result))),
                Ok(News::Ended(outcome, counters)) => {
                    (self.outcome, self.counters) = (Some(outcome), counters)
                }
                Err(_) => self.outcome = Some(Err(Error::cancelled())),
            }
        }
    }

    /// Waits for the job, and gives its results in the order of their partitions. `R` is the
    /// output of the job's [`Work`](crate::Work).
    pub fn results<R: 'static>(&mut self) -> Result<Vec<R>> {
        if self.outcome.is_none() {
            let _ = self.end.recv();
        }
        let mut results = Vec::new();
        while let Some(result) = self.next_result()? {
            results.push(result);
        }
        results.sort_unstable_by_key(|(partition, _)| *partition);
        Ok(results
            .into_iter()
            .map(|(_, result)| *result.downcast().expect("the work's output"))
            .collect())
    }

    /// The counters of all the job's stages, once it has ended.
    pub fn counters(&self) -> &Counters {
        &self.counters
    }

    /// Asks for the job to be stopped.
    pub fn cancel(&self) {
        let event = Event::JobCancelled { job: self.job, reason: Error::cancelled() };
        self.mailbox.send(Message::Event(event));
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        if !matches!(self.outcome, Some(Ok(_))) {
            self.cancel();
        }
        // Even after a success, a rival that lost may be writing.
        let deadline = Instant::now() + DRAIN_WAIT;
        while self.news.recv_deadline(deadline).is_ok() {}
        self.console.iter().for_each(|console| console.job_ended(self.job.0));
    }
}

/// The jobs of one action that takes its partitions a few at a time. The scheduler keeps each job
/// from mixing old map output with new; this keeps the action from it.
#[derive(Default)]
pub struct Series {
    changes: Option<u64>,
}

impl Series {
    /// Fails if the job of `waiter` succeeded, but on other map output than the earlier ones.
    pub fn admit(&mut self, waiter: &Waiter) -> Result<()> {
        const CHANGED: &str = "lost map output came out differently when computed again, and part \
            of the result was delivered already; make the keys deterministic, or checkpoint before \
            the shuffle";
        match waiter.outcome {
            Some(Ok(changes)) if *self.changes.get_or_insert(changes) != changes => {
                Err(Error::new(ErrorKind::User, CHANGED))
            }
            _ => Ok(()),
        }
    }

    /// The [`results`](Waiter::results) of the next job.
    pub fn results<R: 'static>(&mut self, mut waiter: Waiter) -> Result<Vec<R>> {
        let results = waiter.results()?;
        self.admit(&waiter).map(|()| results)
    }
}
