//! The driver's side of one executor process: starts it, serves it, and says how it ended.

use std::collections::HashMap;
use std::io::{self, BufReader};

use std::os::unix::net::UnixStream;

use std::path::PathBuf;

use std::sync::{Arc, Mutex, Weak};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, select};
use firesteel_base::{Error, ErrorKind, OwnedDir, Result, catch, lock};
use firesteel_scheduler::{AttemptId, Event, ExecutorId};
use firesteel_shuffle::{Slice, SliceParcel};
use rustix::process::{Pid, Signal, kill_process_group};

use super::channel::{self, Assignment, FromExecutor, Hello, Lease, OutputParcel, ToExecutor};
use super::{Node, Process};
use crate::backend::{Launch, Success};
use crate::driver::Message;
use crate::ship::{self, Cargo};
use crate::task::{Snapshot, Tallies};
use crate::work::{InTransit, StageCode};

/// How long a cancelled attempt has to stop by itself, before its process is killed.
const CANCEL_GRACE: Duration = Duration::from_millis(200);

/// What the event loop asks of a child.
pub enum Order {
    Launch(Launch),
    Cancel(AttemptId),
    Release(AttemptId, Vec<Vec<u8>>),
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
    node: Arc<Node>,
    process: Box<dyn Process>,
    socket: UnixStream,
    incoming: Receiver<FromExecutor>,
    /// The shared values that it holds.
    sent: HashMap<u64, Weak<dyn Cargo>>,
    running: Option<Running>,
    /// What it has not handed to the node goes when it does.
    scratch: OwnedDir,
}

struct Running {
    attempt: AttemptId,
    code: StageCode,
    input: Option<PathBuf>,
    kill_at: Option<Instant>,
    /// Keeps alive the files that it was lent, even if the store lets them go.
    lent: Vec<Slice>,
}

impl Child {
    pub fn start(id: ExecutorId, node: &Arc<Node>) -> Result<Self> {
        Self::spawn(id, node).map_err(|error| {
            Error::new(ErrorKind::Io, format_args!("cannot start an executor process: {error}"))
        })
    }

    fn spawn(id: ExecutorId, node: &Arc<Node>) -> Result<Self> {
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
            sent: HashMap::new(),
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

    fn assign(&mut self, Launch { task, code, properties }: Launch) -> Result<Assignment> {
        let new = ship::manifest(code.cargo(), |cargo| !self.sent.contains_key(&cargo.id()))?;
        let mut dropped = Vec::new();
        if !new.is_empty() {
            dropped.extend(
                self.sent.extract_if(|_, cargo| cargo.strong_count() == 0).map(|(id, _)| id),
            );
        }
        self.sent.extend(new.iter().map(|cargo| (cargo.id(), Arc::downgrade(cargo))));
        let parcels =
            new.iter().map(|cargo| Ok(cargo.pack()?.parcel.clone())).collect::<Result<_>>()?;
        let assignment = Assignment { task, properties, code: code.cargo().id(), parcels, dropped };
        *lock(&self.handle.status) = Snapshot::default();
        self.running = Some(Running {
            attempt: task.attempt,
            code,
            input: None,
            kill_at: None,
            lent: Vec::new(),
        });
        Ok(assignment)
    }

    fn hear(&mut self, message: FromExecutor) -> Result<()> {
        let Node { store, mailbox, .. } = &*self.node;
        if let FromExecutor::Heartbeat(status) = message {
            *lock(&self.handle.status) = status;
            mailbox.send(Message::Event(Event::Heartbeat(self.id)));
            return Ok(());
        }
        let running = self.running.as_mut().expect("only a running attempt speaks");
        let attempt = running.attempt;
        let slices = match message {
            FromExecutor::Fetch { shuffle, maps, partitions } => {
                store.fetch(shuffle, maps, partitions).map(|slices| (slices, true))
            }
            FromExecutor::Cached(key) => {
                store.cached(key).map(|block| (Vec::from_iter(block), true))
            }
            FromExecutor::Cache { key, level, run, additions } => run
                .adopt(&store.workspace)
                .map(|run| store.cache(attempt, key, level, run, additions))
                .map(|(block, kept)| (vec![block], kept)),
            FromExecutor::Heartbeat(_) => unreachable!("handled above"),
            FromExecutor::Entering(file) => {
                running.input = Some(file.into());
                return Ok(());
            }
            FromExecutor::Barrier { round, message } => {
                mailbox.send(Message::Event(Event::BarrierReached { attempt, round, message }));
                return Ok(());
            }
            FromExecutor::Ended(outcome) => {
                let outcome = catch(|| self.node.accept(running, outcome?));
                self.running = None;
                mailbox.send(Message::TaskEnded { attempt, outcome });
                return Ok(());
            }
        };
        let parcels = slices.map(|(slices, kept)| {
            let parcels = slices.iter().map(SliceParcel::of).collect();
            running.lent.extend(slices);
            (parcels, kept)
        });
        Ok(channel::send(&self.socket, &ToExecutor::Slices(attempt, parcels))?)
    }
}

impl Node {
    /// Takes over what an attempt made, so that it outlives the process.
    fn accept(
        &self,
        running: &Running,
        (output, tallies): (OutputParcel, Tallies),
    ) -> Result<Success> {
        let workspace = &self.store.workspace;
        let result = match output {
            OutputParcel::Map { runs, digest } => {
                let runs =
                    runs.into_iter().map(|run| run.adopt(workspace)).collect::<Result<_>>()?;
                self.store.offer(running.attempt, runs);
                return Ok(Success { result: None, digest: Some(digest), tallies });
            }
            OutputParcel::Bytes(bytes) => InTransit::Bytes(bytes.into_vec()),
            OutputParcel::Run(run) => InTransit::Run(run.adopt(workspace)?),
        };
        let StageCode::Result(code) = &running.code else {
            unreachable!("only result tasks give results")
        };
        Ok(Success { result: Some(code.receive(result)?), digest: None, tallies })
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.handle.kill();
        let _ = self.process.wait();
    }
}
