//! Takes events to a listener, which has a thread of its own so that it cannot hold up the driver.

use std::io::{self, Write};
use std::sync::Arc;
use std::thread::{self, Thread};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};
use firesteel_base::{Result, catch};
use firesteel_events::{Event, Kind, Listener};

/// A listener that is so many events behind misses the next ones.
const LONGEST_QUEUE: usize = 50_000;
/// Events gather this long, so that short tasks do not each wake the listener.
const PAUSE: Duration = Duration::from_millis(20);

enum Delivery {
    Event(Arc<Event>),
    /// Dropped once the listener has dealt with all that came before.
    Receipt(Sender<()>),
    /// The same, but the listener is dropped first.
    Last(Sender<()>),
}

/// The driver's end.
pub(crate) struct Subscription {
    queue: Sender<Delivery>,
    thread: Thread,
    missed: u64,
}

impl Subscription {
    pub fn start(listener: impl Listener) -> Result<Self> {
        let (queue, deliveries) = crossbeam_channel::unbounded();
        let thread = thread::Builder::new().name("firesteel-listener".into()).spawn(move || {
            if let Err(error) = catch(|| {
                serve(listener, &deliveries);
                Ok(())
            }) {
                let _ =
                    writeln!(io::stderr(), "firesteel: a listener failed, and is removed: {error}");
            }
        })?;
        Ok(Self { queue, thread: thread.thread().clone(), missed: 0 })
    }

    /// Says whether the listener still lives.
    pub fn send(&mut self, event: &Arc<Event>) -> bool {
        if self.queue.len() >= LONGEST_QUEUE && event.kind != Kind::ApplicationEnded {
            self.missed += 1;
            return true;
        }
        if self.missed > 0 {
            let kind = Kind::Missed { events: std::mem::take(&mut self.missed) };
            let _ = self.queue.send(Delivery::Event(Event { time: event.time, kind }.into()));
        }
        self.queue.send(Delivery::Event(event.clone())).is_ok()
    }

    /// Drops `receipt` when the listener has had all events so far.
    pub fn flush(&self, receipt: Sender<()>) {
        let _ = self.queue.send(Delivery::Receipt(receipt));
        self.thread.unpark();
    }

    /// Drops `receipt` when the listener has had all events, and has been dropped itself.
    pub fn close(self, receipt: Sender<()>) {
        let Self { queue, thread, .. } = self;
        let _ = queue.send(Delivery::Last(receipt));
        thread.unpark();
    }
}

fn serve(mut listener: impl Listener, deliveries: &Receiver<Delivery>) {
    for first in deliveries {
        for delivery in std::iter::once(first).chain(deliveries.try_iter()) {
            match delivery {
                Delivery::Event(event) => listener.on_event(&event),
                Delivery::Receipt(_receipt) => listener.on_idle(),
                Delivery::Last(_receipt) => {
                    listener.on_idle();
                    return drop(listener);
                }
            }
        }
        listener.on_idle();
        thread::park_timeout(PAUSE);
    }
}
