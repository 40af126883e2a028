//! Actions in the background, and their cancellation.

use std::future::Future;
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::{self, Poll, Waker};
use std::thread::{self, JoinHandle};

use firesteel_base::{CancelFlag, Result, catch, lock};
use firesteel_engine::{JobScope, Selector};

use crate::Context;

impl Context {
    /// Starts `actions` on a thread of their own, in this thread's [`JobScope`].
    ///
    /// ```
    /// # let context = firesteel::Context::new()?;
    /// let endless = context.range(0..u64::MAX).map(std::hint::black_box);
    /// let job = context.spawn(move || endless.count());
    /// job.cancel();
    /// assert_eq!(job.wait().unwrap_err().kind(), firesteel::ErrorKind::Cancelled);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    pub fn spawn<R: Send + 'static>(
        &self,
        actions: impl FnOnce() -> Result<R> + Send + 'static,
    ) -> JobHandle<R> {
        static SPAWNED: AtomicU64 = AtomicU64::new(0);
        let (tag, cancel) =
            (format!("firesteel.spawn.{}", SPAWNED.fetch_add(1, Relaxed)), CancelFlag::default());
        let scope = JobScope::current().tag(&tag).until(cancel.clone());
        let end = Arc::new(Mutex::new(End::default()));
        let ending = end.clone();
        let thread = thread::spawn(move || {
            let outcome = scope.run(|| catch(actions));
            let End { waker, .. } =
                std::mem::replace(&mut *lock(&ending), End { reached: true, waker: None });
            waker.into_iter().for_each(Waker::wake);
            outcome
        });
        JobHandle { context: self.clone(), tag, cancel, end, thread: Some(thread) }
    }

    /// Cancels the running jobs whose [`JobScope`] has this group.
    pub fn cancel_group(&self, group: &str) {
        self.driver().cancel(Selector::Group(group.into()));
    }

    /// Cancels the running jobs whose [`JobScope`] has this tag.
    pub fn cancel_tag(&self, tag: &str) {
        self.driver().cancel(Selector::Tag(tag.into()));
    }

    /// Cancels all running jobs. The context stays usable.
    pub fn cancel_all(&self) {
        self.driver().cancel(Selector::All);
    }
}

/// Actions that run in the background. [`wait`](Self::wait) for it or `.await` it, under any
/// runtime. Dropping it cancels them.
#[must_use = "dropping the handle cancels the job"]
pub struct JobHandle<R> {
    context: Context,
    tag: String,
    cancel: CancelFlag,
    end: Arc<Mutex<End>>,
    thread: Option<JoinHandle<Result<R>>>,
}

#[derive(Default)]
struct End {
    reached: bool,
    waker: Option<Waker>,
}

impl<R> JobHandle<R> {
    /// Blocks until the actions have ended, and gives their result.
    pub fn wait(mut self) -> Result<R> {
        self.join()
    }

    /// Whether [`wait`](Self::wait) would return at once.
    pub fn is_finished(&self) -> bool {
        lock(&self.end).reached
    }

    /// Stops the running job's tasks, and refuses any later job of these actions.
    pub fn cancel(&self) {
        self.cancel.cancel();
        self.context.cancel_tag(&self.tag);
    }

    fn join(&mut self) -> Result<R> {
        self.thread.take().expect("a job ends once").join().expect("the thread catches panics")
    }
}

impl<R> Future for JobHandle<R> {
    type Output = Result<R>;

    fn poll(mut self: Pin<&mut Self>, context: &mut task::Context<'_>) -> Poll<Result<R>> {
        lock(&self.end).waker = Some(context.waker().clone());
        if self.is_finished() { Poll::Ready(self.join()) } else { Poll::Pending }
    }
}

impl<R> Drop for JobHandle<R> {
    fn drop(&mut self) {
        if self.thread.is_some() {
            self.cancel();
        }
    }
}
