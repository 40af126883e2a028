//! The node's side of one executor process: starts it, serves it, and says how it ended.

use std::io::BufReader;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, select};
use firesteel_base::{Error, ErrorKind, OwnedDir, Result, lock};
use firesteel_scheduler::{self as scheduler, AttemptId, ExecutorId, ShuffleId};
use firesteel_shuffle::{Slice, SliceParcel};
use rustix::process::{Pid, Signal, kill_process_group};

use super::channel::{
    self, Assignment, Found, FromExecutor, Hello, Lease, OutputParcel, ToExecutor,
};
use super::{Machine, Process};
use crate::report::Report;
use crate::ship::{Cargo, Recipient};
use crate::store::{CacheKey, Holding, Selection, output_gone};
use crate::task::{Snapshot, Tallies};
use crate::work::InTransit;

/// How long a cancelled attempt has to stop by itself, before its process is killed.
const CANCEL_GRACE: Duration = Duration::from_millis(200);

/// What the event loop asks of a child.
pub enum Order {
    Launch(Errand),
    Cancel(AttemptId),
    Release(AttemptId, Vec<Vec<u8>>),
}

/// An attempt to run. The node need not know what its code is.
pub struct Errand {
    pub task: scheduler::Task,
    pub properties: Arc<[u8]>,
    pub code: Arc<dyn Cargo>,
    /// Called at the attempt's end, unless that is the executor's too.
    pub done: Done,
}

type Done = Box<dyn FnOnce(Result<(Product, Tallies)>) + Send>;

/// What an attempt made, once the node has taken it over.
pub enum Product {
    /// The runs are in the store.
    Map {
        digest: u64,
    },
    Result(InTransit),
}

/// The part of a child that the event loop can reach while the child's own thread is blocked.
#[derive(Default)]
pub struct Handle {
    /// Cleared before the process is reaped, after which its id may be another's.
    group: Mutex<Option<Pid>>,
    pub status: Mutex<Snapshot>,
}

impl Handle {
    /// Kills the process, and all that its tasks started.
    pub fn kill(&self) {
        if let Some(group) = lock(&self.group).take() {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

pub struct Child {
    pub id: ExecutorId,
    pub handle: Arc<Handle>,
    node: Arc<Machine>,
    process: Box<dyn Process>,
    socket: UnixStream,
    incoming: Receiver<FromExecutor>,
    sent: Recipient,
    running: Option<Running>,
    /// What it has not handed to the node goes when it does.
    scratch: OwnedDir,
}

struct Running {
    attempt: AttemptId,
    done: Done,
    input: Option<PathBuf>,
    kill_at: Option<Instant>,
    /// Keeps alive the files that it was lent, even if the store lets them go.
    lent: Vec<Slice>,
}

impl Child {
    pub fn start(id: ExecutorId, node: &Arc<Machine>) -> Result<Self> {
        Self::spawn(id, node).map_err(|error| {
            Error::new(ErrorKind::Io, format_args!("cannot start an executor process: {error}"))
        })
    }

    fn spawn(id: ExecutorId, node: &Arc<Machine>) -> Result<Self> {
        let scratch = OwnedDir::create(&node.store.workspace.scratch.dir()?, "executor-")?;
        let (socket, theirs) = UnixStream::pair()?;
        let process = node.launcher.launch(theirs)?;
        let handle = Arc::new(Handle {
            group: Pid::from_raw(process.id() as i32).into(),
            ..Handle::default()
        });
        let (forward, incoming) = crossbeam_channel::unbounded();
        let node = node.clone();
        let child = Self {
            id,
            handle,
            node,
            process,
            socket,
            incoming,
            sent: Recipient::default(),
            running: None,
            scratch,
        };

        let mut reader = BufReader::new(child.socket.try_clone()?);
        child.socket.set_read_timeout(Some(child.node.start_timeout))?;
        if channel::receive::<Hello>(&mut reader)? != Hello::of_this_build()? {
            return Err(Error::new(ErrorKind::Io, "the program has been rebuilt since it started"));
        }
        child.socket.set_read_timeout(None)?;
        channel::send(
            &child.socket,
            &Lease { scratch: child.scratch.path().into(), ..child.node.lease.clone() },
        )?;
        thread::Builder::new().spawn(move || {
            while channel::receive(&mut reader).is_ok_and(|message| forward.send(message).is_ok()) {
            }
        })?;
        Ok(child)
    }

    /// Serves the process until it dies or is no longer wanted, and says what became of it.
    pub fn serve(mut self, orders: &Receiver<Order>) -> Error {
        loop {
            let kill_at = self.running.as_ref().and_then(|running| running.kill_at);
            let going = select! {
                recv(orders) -> order => order.is_ok_and(|order| self.obey(order).is_ok()),
                recv(self.incoming) -> message => message.is_ok_and(|message| self.hear(message).is_ok()),
                recv(kill_at.map_or_else(crossbeam_channel::never, crossbeam_channel::at)) -> _ => false,
            };
            if !going {
                break;
            }
        }
        self.handle.kill();
        let how =
            self.process.wait().map_or_else(|error| error.to_string(), |status| status.to_string());
        let died =
            Error::new(ErrorKind::ExecutorLost, format_args!("the executor process ended ({how})"));
        match self.running.take().and_then(|running| running.input) {
            Some(input) => died.at_input(format_args!("{input:?}")),
            None => died,
        }
    }

    fn obey(&mut self, order: Order) -> Result<()> {
        let message = match order {
            Order::Launch(launch) => ToExecutor::Launch(self.assign(launch)?),
            Order::Release(attempt, messages) => ToExecutor::Released(attempt, messages),
            Order::Cancel(attempt) => {
                let Some(running) = self.running.as_mut().filter(|r| r.attempt == attempt) else {
                    return Ok(());
                };
                running.kill_at.get_or_insert(Instant::now() + CANCEL_GRACE);
                ToExecutor::Cancel(attempt)
            }
        };
        Ok(channel::send(&self.socket, &message)?)
    }

    fn assign(&mut self, Errand { task, properties, code, done }: Errand) -> Result<Assignment> {
        *lock(&self.handle.status) = Snapshot::default();
        self.running = Some(Running {
            attempt: task.attempt,
            done,
            input: None,
            kill_at: None,
            lent: Vec::new(),
        });
        Ok(Assignment { task, properties, code: self.sent.deliver(code)? })
    }

    fn hear(&mut self, message: FromExecutor) -> Result<()> {
        let Machine { store, uplink, .. } = &*self.node;
        if let FromExecutor::Heartbeat(status) = message {
            *lock(&self.handle.status) = status;
            uplink(Report::Heartbeat(self.id));
            return Ok(());
        }
        let running = self.running.as_mut().expect("only a running attempt speaks");
        let attempt = running.attempt;
        let mut lend = |slice| {
            let parcel = SliceParcel::of(&slice);
            running.lent.push(slice);
            Found::Here(parcel)
        };
        let found =
            match message {
                FromExecutor::Fetch { shuffle, maps, selection } => {
                    self.node.find_maps(shuffle, maps, &selection, lend).map(|found| (found, true))
                }
                FromExecutor::Cached(key) => {
                    self.node.find_cached(key, lend).map(|block| (Vec::from_iter(block), true))
                }
                FromExecutor::Cache { key, level, run, additions } => run
                    .adopt(&store.workspace)
                    .map(|run| store.cache(attempt, key, level, run, additions))
                    .map(|(block, kept)| (vec![lend(block)], kept)),
                FromExecutor::Heartbeat(_) => unreachable!("handled above"),
                FromExecutor::Entering(file) => {
                    running.input = Some(file.into());
                    return Ok(());
                }
                FromExecutor::Barrier { round, message } => {
                    uplink(Report::BarrierReached { attempt, round, message });
                    return Ok(());
                }
                FromExecutor::Ended(outcome) => {
                    let done = self.running.take().expect("it was running").done;
                    done(outcome.and_then(|(made, tallies)| {
                        Ok((self.node.accept(attempt, made)?, tallies))
                    }));
                    return Ok(());
                }
            };
        Ok(channel::send(&self.socket, &ToExecutor::Slices(attempt, found))?)
    }
}

impl Machine {
    fn find_maps(
        &self,
        shuffle: ShuffleId,
        maps: u32,
        selection: &Selection,
        mut lend: impl FnMut(Slice) -> Found,
    ) -> Result<Vec<Found>> {
        let Some((directory, us)) = self.directory.as_ref().zip(self.lease.membership.as_ref())
        else {
            return Ok(self.store.fetch(shuffle, maps, selection)?.into_iter().map(lend).collect());
        };
        let mut found = Vec::new();
        for (map, location) in (0..).zip(&*directory.maps(shuffle, maps)?) {
            let (address, attempt) = location.ok_or_else(|| output_gone(shuffle, map))?;
            let holding = Holding::MapOutput { shuffle, map, attempt };
            if address == us.address {
                found.extend(
                    self.store.select(holding, selection)?.into_iter().map(|it| lend(it.1)),
                );
            } else {
                found.push(Found::There(address, holding));
            }
        }
        Ok(found)
    }

    fn find_cached(
        &self,
        key: CacheKey,
        lend: impl FnOnce(Slice) -> Found,
    ) -> Result<Option<Found>> {
        Ok(match (self.store.cached(key)?, &self.directory) {
            (None, Some(directory)) => {
                directory.cached(key)?.map(|address| Found::There(address, Holding::Cached(key)))
            }
            (block, _) => block.map(lend),
        })
    }

    /// Takes over what an attempt made, so that it outlives the process.
    fn accept(&self, attempt: AttemptId, output: OutputParcel) -> Result<Product> {
        let workspace = &self.store.workspace;
        Ok(match output {
            OutputParcel::Map { runs, digest } => {
                let runs =
                    runs.into_iter().map(|run| run.adopt(workspace)).collect::<Result<_>>()?;
                self.store.offer(attempt, runs);
                Product::Map { digest }
            }
            OutputParcel::Bytes(bytes) => Product::Result(InTransit::Bytes(bytes.into_vec())),
            OutputParcel::Run(run) => Product::Result(InTransit::Run(run.adopt(workspace)?)),
        })
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.handle.kill();
        let _ = self.process.wait();
    }
}
