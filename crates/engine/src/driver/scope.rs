//! The properties that a thread's jobs run with.

use std::cell::RefCell;
use std::sync::Arc;

use firesteel_base::{CancelFlag, Result, Site};
use firesteel_events::{JobStart, StagePlan};
use firesteel_scheduler::{JobId, JobSpec, Pool, Selector};

thread_local! {
    static CURRENT: RefCell<JobScope> = RefCell::default();
}

/// A pool, a group and tags for the jobs of some actions.
#[derive(Clone, Debug, Default)]
#[must_use = "a scope applies only to what is run in it"]
pub struct JobScope {
    pool: Pool,
    group: Option<String>,
    tags: Vec<String>,
    description: Option<String>,
    call_site: Option<Site>,
    prepares: bool,
    pub(super) properties: Arc<[u8]>,
    pub(super) uncounted: bool,
    pub(super) cancel: Vec<CancelFlag>,
}

impl JobScope {
    /// The scope that this thread is in. Outside any, jobs run first in, first out.
    pub fn current() -> Self {
        CURRENT.with_borrow(Self::clone)
    }

    /// Puts the jobs in a pool. A pool gets `min_share` slots first, and the rest are shared by
    /// weight. Within a pool, jobs run first in, first out.
    pub fn pool(self, name: &str, weight: u32, min_share: u32) -> Self {
        Self { pool: Pool { name: name.into(), weight, min_share }, ..self }
    }

    /// Puts the jobs in a group, by which they can be cancelled.
    pub fn group(self, group: &str) -> Self {
        Self { group: Some(group.into()), ..self }
    }

    /// Adds a tag, by which the jobs can be cancelled.
    pub fn tag(mut self, tag: &str) -> Self {
        self.tags.push(tag.into());
        self
    }

    /// Says what the jobs are for, in events and on the web page.
    pub fn description(self, description: &str) -> Self {
        Self { description: Some(description.into()), ..self }
    }

    /// For a door in another language: where its user called the action.
    #[doc(hidden)]
    pub fn called_at(self, site: Site) -> Self {
        Self { call_site: Some(site), ..self }
    }

    /// What [`called_at`](Self::called_at) was given.
    #[doc(hidden)]
    pub fn call_site(&self) -> Option<Site> {
        self.call_site
    }

    /// For a job that runs map stages ahead of the job that needs them.
    pub(super) fn preparing(self) -> Self {
        Self { prepares: true, ..self }
    }

    /// Bytes for a door to read in each task.
    #[doc(hidden)]
    pub fn properties(self, properties: Vec<u8>) -> Self {
        Self { properties: properties.into(), ..self }
    }

    /// For a job that only prepares another: its last stage adds nothing to accumulators.
    #[doc(hidden)]
    pub fn uncounted(self) -> Self {
        Self { uncounted: true, ..self }
    }

    /// Refuses jobs once `cancel` is set.
    #[doc(hidden)]
    pub fn until(mut self, cancel: CancelFlag) -> Self {
        self.cancel.push(cancel);
        self
    }

    /// Runs `actions` on this thread, in this scope.
    pub fn run<T>(&self, actions: impl FnOnce() -> T) -> T {
        struct Restore(JobScope);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(std::mem::take(&mut self.0));
            }
        }
        let _outer = Restore(CURRENT.replace(self.clone()));
        actions()
    }

    /// Fails if one of the flags given to [`until`](Self::until) is set.
    pub(crate) fn check(&self) -> Result<()> {
        self.cancel.iter().try_for_each(CancelFlag::check)
    }

    /// Sets the innermost flag, if `selector` picks the jobs of this scope.
    pub(super) fn cancel_if(&self, selector: &Selector) {
        let picked = match selector {
            Selector::All => true,
            Selector::Group(group) => self.group.as_ref() == Some(group),
            Selector::Tag(tag) => self.tags.contains(tag),
        };
        self.cancel.last().filter(|_| picked).into_iter().for_each(CancelFlag::cancel);
    }

    pub(super) fn describe(&self, JobId(job): JobId, site: Site, plan: StagePlan) -> JobStart {
        let (group, description) = (self.group.clone(), self.description.clone());
        JobStart { job, site: site.into(), group, description, prepares: self.prepares, plan }
    }

    pub(super) fn apply(&self, spec: JobSpec) -> JobSpec {
        JobSpec {
            pool: self.pool.clone(),
            group: self.group.clone(),
            tags: self.tags.clone(),
            ..spec
        }
    }
}
