//! A node of the cluster: the process that a Ray actor starts. It holds the store, serves it to the
//! other nodes, and keeps the executors that the driver asks for.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::io::{self, BufReader};
use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{env, iter, thread};

use crossbeam_channel::Sender;
use firesteel_base::{BlockId, Error, ErrorKind, Result, Scratch, lock};
use firesteel_scheduler::{AttemptId, ExecutorId, ShuffleId};
use firesteel_shuffle::RunParcel;

use super::protocol::{FromNode, Made, Opening, ToNode, identity};
use crate::backend::SHARED;
use crate::backend::process::channel::{self, Membership};
use crate::backend::process::{Errand, Launcher, Machine, Order, Product};
use crate::report::Report;
use crate::ship::Depot;
use crate::store::{CacheKey, NodeStore, StoreUpdate};
use crate::transfer::{self, Directory, MapLocations};
use crate::work::InTransit;

/// Names the folder that the actor made for this process. It goes when the process does.
const FOLDER_VARIABLE: &str = "FIRESTEEL_NODE_FOLDER";
const PULSE: Duration = Duration::from_millis(200);

/// Makes this process a node of the cluster whose actor is on its standard input, until that ends.
pub fn serve_node(launcher: Arc<dyn Launcher>) -> io::Result<()> {
    let socket = channel::from_standard_input()?;
    channel::send(&socket, &identity(launcher.interpreter()?.as_ref()))?;
    let mut incoming = BufReader::new(socket.try_clone()?);
    let Ok(opening) = channel::receive(&mut incoming) else { return Ok(()) };
    let (outbox, outgoing) = crossbeam_channel::unbounded();
    thread::Builder::new()
        .spawn(move || outgoing.iter().try_for_each(|it: FromNode| channel::send(&socket, &it)))?;

    let driver = Arc::new(Driver::new(outbox));
    match Node::start(opening, launcher, driver.clone()) {
        Ok(mut node) => {
            iter::from_fn(|| channel::receive(&mut incoming).ok()).for_each(|it| node.obey(it))
        }
        Err(error) => {
            driver.tell(FromNode::Report(Report::Failed(error)));
            io::copy(&mut incoming, &mut io::sink())?;
        }
    }
    Ok(())
}

struct Node {
    machine: Arc<Machine>,
    driver: Arc<Driver>,
    code: Depot,
}

impl Node {
    fn start(
        (ip, setup): Opening,
        launcher: Arc<dyn Launcher>,
        driver: Arc<Driver>,
    ) -> Result<Self> {
        let folder = PathBuf::from(env::var_os(FOLDER_VARIABLE).unwrap_or_default());
        // A node that lost its power had no time to clean up.
        folder.parent().inspect(|parent| Scratch::new(parent.into()).sweep());
        let choices = Vec::from_iter(setup.ports.map(|port| SocketAddr::new(ip, port)));
        let listener = TcpListener::bind(&*choices).map_err(|error| {
            Error::new(ErrorKind::Io, format_args!("cannot serve blocks on {ip}: {error}"))
        })?;
        let address = listener.local_addr()?;
        let membership = Membership {
            secret: setup.secret.clone(),
            timeout: setup.timeout,
            address,
            shared_folders: (setup.shared_folder, folder.join(SHARED).into()),
        };
        let (reporting, cluster) = (driver.clone(), Some((membership, driver.clone() as _)));
        let uplink = Arc::new(move |report| reporting.report(report));
        let machine =
            Machine::new(&setup.allowance, launcher, Scratch::new(folder), uplink, cluster);
        transfer::serve(listener, machine.store.clone(), &setup.secret)?;
        driver.tell(FromNode::Serving(address));

        let (watched, told) = (Arc::downgrade(&machine), driver.clone());
        thread::Builder::new().spawn(move || {
            while let Some(machine) = watched.upgrade() {
                let heard = std::mem::take(&mut *lock(&told.heard));
                told.tell(FromNode::Pulse {
                    heard: heard.into_iter().map(|id| (id, machine.status(id))).collect(),
                    kept_memory: machine.store.workspace.kept.used() as u64,
                });
                drop(machine);
                thread::sleep(PULSE);
            }
        })?;
        Ok(Self { machine, driver, code: Depot::default() })
    }

    fn obey(&mut self, message: ToNode) {
        let (machine, driver) = (self.machine.clone(), self.driver.clone());
        match message {
            ToNode::StartExecutor(id) => drop(thread::spawn(move || {
                machine
                    .fill_slot(iter::once(id))
                    .unwrap_or_else(|it| driver.report(Report::Failed(it)));
            })),
            ToNode::KillExecutor(id) => machine.kill(id),
            ToNode::Launch { task, properties, code } => {
                let (store, attempt) = (machine.store.clone(), task.attempt);
                let done = Box::new(move |outcome: Result<_>| {
                    let outcome =
                        outcome.map(|(made, tallies)| (pack(made, attempt, &store), tallies));
                    driver.tell(FromNode::Ended(task.executor, outcome));
                });
                let errand = Errand { task, properties, code: self.code.take_in(code), done };
                machine.order(task.executor, Order::Launch(errand));
            }
            ToNode::Cancel(id, attempt) => machine.order(id, Order::Cancel(attempt)),
            ToNode::Release(id, attempt, messages) => {
                machine.order(id, Order::Release(attempt, messages))
            }
            ToNode::Update(update) => {
                match update {
                    StoreUpdate::DropShuffle(shuffle) => driver.forget_maps(shuffle),
                    StoreUpdate::Remove(BlockId::MapOutput { shuffle, .. }) => {
                        driver.forget_maps(ShuffleId(shuffle));
                    }
                    _ => {}
                }
                machine.store.update(update);
            }
            ToNode::MapsAre(shuffle, locations) => {
                if locations.iter().all(Option::is_some) {
                    lock(&driver.known_maps).insert(shuffle, locations.clone());
                }
                driver.map_questions.answer(&shuffle, locations);
            }
            ToNode::CachedIs(key, address) => driver.cache_questions.answer(&key, address),
        }
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.driver.map_questions.close();
        self.driver.cache_questions.close();
        self.machine.stop();
    }
}

fn pack(product: Product, attempt: AttemptId, store: &NodeStore) -> Made {
    match product {
        Product::Map { digest } => Made::Map { digest },
        Product::Result(InTransit::Bytes(bytes)) => Made::Bytes(bytes.into()),
        Product::Result(InTransit::Run(run)) if run.path().is_none() => {
            Made::SmallRun(RunParcel::of(&run))
        }
        Product::Result(InTransit::Run(run)) => {
            store.offer(attempt, vec![run]);
            Made::LargeRun
        }
    }
}

/// The driver, as this node sees it.
struct Driver {
    outbox: Sender<FromNode>,
    /// Heartbeats go together, in the next pulse.
    heard: Mutex<HashSet<ExecutorId>>,
    /// Complete shuffles. The driver says when one changes.
    known_maps: Mutex<HashMap<ShuffleId, MapLocations>>,
    map_questions: Questions<ShuffleId, MapLocations>,
    cache_questions: Questions<CacheKey, Option<SocketAddr>>,
}

impl Driver {
    fn new(outbox: Sender<FromNode>) -> Self {
        Self {
            outbox,
            heard: Mutex::default(),
            known_maps: Mutex::default(),
            map_questions: Questions::new(),
            cache_questions: Questions::new(),
        }
    }

    fn tell(&self, message: FromNode) {
        let _ = self.outbox.send(message);
    }

    fn report(&self, report: Report) {
        match report {
            Report::Heartbeat(executor) => drop(lock(&self.heard).insert(executor)),
            report => self.tell(FromNode::Report(report)),
        }
    }

    fn forget_maps(&self, shuffle: ShuffleId) {
        lock(&self.known_maps).remove(&shuffle);
    }
}

impl Directory for Driver {
    fn maps(&self, shuffle: ShuffleId, maps: u32) -> Result<MapLocations> {
        let known = lock(&self.known_maps).get(&shuffle).cloned();
        let ask = || self.tell(FromNode::WhereAreMaps { shuffle, maps });
        known.map_or_else(|| self.map_questions.wait(shuffle, ask), Ok)
    }

    fn cached(&self, key: CacheKey) -> Result<Option<SocketAddr>> {
        self.cache_questions.wait(key, || self.tell(FromNode::WhereIsCached(key)))
    }
}

/// Who waits for which answer. Those with the same question share one. `None` once closed.
struct Questions<Q, A>(Mutex<Option<HashMap<Q, Vec<Sender<A>>>>>);

impl<Q: Eq + Hash, A: Clone> Questions<Q, A> {
    fn new() -> Self {
        Self(Mutex::new(Some(HashMap::new())))
    }

    fn wait(&self, question: Q, ask: impl FnOnce()) -> Result<A> {
        let (reply, answer) = crossbeam_channel::bounded(1);
        {
            let mut open = lock(&self.0);
            let open = open.as_mut().ok_or_else(Error::cancelled)?;
            let first = || {
                ask();
                Vec::new()
            };
            open.entry(question).or_insert_with(first).push(reply);
        }
        answer.recv().map_err(|_| Error::cancelled())
    }

    fn answer(&self, question: &Q, answer: A) {
        let waiting = lock(&self.0).as_mut().and_then(|open| open.remove(question));
        waiting.into_iter().flatten().for_each(|reply| drop(reply.send(answer.clone())));
    }

    fn close(&self) {
        lock(&self.0).take();
    }
}
