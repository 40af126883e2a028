//! What a context says of its jobs: events, findings and plans.

mod explain;
mod findings;
mod stream;

use std::sync::{Arc, Mutex};

use firesteel::events::{Event, Model};
use firesteel::{Config, Context};
use tempfile::TempDir;

/// A context with two slots, all its events, and a folder.
struct Watched {
    context: Context,
    events: Arc<Mutex<Vec<Event>>>,
    dir: TempDir,
}

impl Watched {
    fn new() -> Self {
        Self::with("local[2]", 256 << 20)
    }

    fn with(master: &str, memory: usize) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let config = Config::default().with_master(master).unwrap().with_memory(memory).quiet();
        let config = config.with_tmp_dir(dir.path()).with_event_log(dir.path().join("log"));
        let (context, events) =
            (Context::with_config(config).unwrap(), Arc::<Mutex<Vec<_>>>::default());
        let heard = events.clone();
        context.listen(move |event: &Event| heard.lock().unwrap().push(event.clone())).unwrap();
        Self { context, events, dir }
    }

    fn events(&self) -> Vec<Event> {
        self.context.flush_events();
        self.events.lock().unwrap().clone()
    }

    fn model(&self) -> Model {
        let mut model = Model::default();
        self.events().iter().for_each(|event| model.apply(event));
        model
    }
}

impl std::ops::Deref for Watched {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.context
    }
}
