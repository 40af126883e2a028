//! The threads and connections of this process, which start when a remote file is first used.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};

use firesteel_base::lock;
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinHandle;

use super::{FileSystem, Service};

const MOST_THREADS: usize = 16;
/// Programs that keep changing their credentials must not pile up connections.
const MOST_CONNECTIONS: usize = 64;

struct Process {
    id: u32,
    runtime: Runtime,
    connections: Mutex<HashMap<Arc<Service>, Arc<dyn FileSystem>>>,
}

/// A forked child has none of its parent's threads, and must not touch its sockets. It starts its
/// own, and never drops what it inherited.
fn process() -> &'static Process {
    static CURRENT: Mutex<Option<&Process>> = Mutex::new(None);
    let (mut current, id) = (lock(&CURRENT), std::process::id());
    current.take_if(|process| process.id != id);
    current.get_or_insert_with(|| {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let mut builder = Builder::new_multi_thread();
        builder.worker_threads(cores.min(MOST_THREADS)).thread_name("firesteel-storage");
        let runtime = builder.enable_all().build().expect("the system lets threads be started");
        Box::leak(Box::new(Process { id, runtime, connections: Mutex::default() }))
    })
}

/// The process's connection to `service`, which `connect` makes if there is none.
pub fn connection(
    service: &Arc<Service>,
    connect: impl FnOnce(&Service) -> io::Result<Arc<dyn FileSystem>>,
) -> io::Result<Arc<dyn FileSystem>> {
    let process = process();
    if let Some(found) = lock(&process.connections).get(service) {
        return Ok(found.clone());
    }
    let _entered = process.runtime.enter();
    let made = connect(service)?;
    let mut connections = lock(&process.connections);
    if connections.len() == MOST_CONNECTIONS {
        connections.clear();
    }
    Ok(connections.entry(service.clone()).or_insert(made).clone())
}

/// Blocks until `future` is done. Unlike Tokio's `block_on`, it also works for a program that runs
/// a job from inside a runtime of its own.
pub fn wait<T>(future: impl Future<Output = T>) -> T {
    let _entered = process().runtime.enter();
    futures::executor::block_on(tokio::task::unconstrained(future))
}

/// Work that goes on while its owner computes, and stops when it is dropped.
pub struct Background<T>(JoinHandle<io::Result<T>>);

impl<T: Send + 'static> Background<T> {
    pub fn start(work: impl Future<Output = io::Result<T>> + Send + 'static) -> Self {
        Self(process().runtime.spawn(work))
    }

    pub async fn outcome(mut self) -> io::Result<T> {
        (&mut self.0).await?
    }
}

impl<T> Drop for Background<T> {
    fn drop(&mut self) {
        self.0.abort();
    }
}
