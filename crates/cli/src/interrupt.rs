//! Ctrl-C and `kill`: stop the job, clean up, and then die of the signal as the shell expects.

use std::sync::OnceLock;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use firesteel::{Context, Result};
use firesteel_base::OwnedDir;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::{Handle, Signals};
use signal_hook::low_level::emulate_default_handler;

/// How long the main thread has to clean up by itself. It may be stuck on a pipe.
const CLEAN_UP_TIME: Duration = Duration::from_millis(600);

static RECEIVED: OnceLock<i32> = OnceLock::new();

/// Watches for signals until it is dropped.
pub struct Watch {
    signals: Handle,
    thread: Option<JoinHandle<()>>,
}

pub fn watch(context: &Context) -> Result<Watch> {
    let (context, mut signals) = (context.clone(), Signals::new([SIGINT, SIGTERM])?);
    let handle = signals.handle();
    let thread = thread::spawn(move || {
        if let Some(signal) = signals.forever().next() {
            RECEIVED.get_or_init(|| signal);
            context.stop();
            thread::spawn(|| {
                thread::sleep(CLEAN_UP_TIME);
                exit_if_interrupted();
            });
        }
    });
    Ok(Watch { signals: handle, thread: Some(thread) })
}

pub fn exit_if_interrupted() {
    if let Some(&signal) = RECEIVED.get() {
        firesteel_storage::abort_remote_outputs();
        OwnedDir::remove_all();
        let _ = emulate_default_handler(signal);
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.signals.close();
        drop(self.thread.take().map(JoinHandle::join));
    }
}
