//! What a node and its executor process say to each other, over a socket pair of their own.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::net::SocketAddr;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::Duration;

use firesteel_base::Result;
use firesteel_scheduler::{self as scheduler, AttemptId, ShuffleId};
use firesteel_shuffle::{RunParcel, SliceParcel};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::StorageLevel;
use crate::accumulator::Additions;
use crate::ship::Delivery;
use crate::store::{CacheKey, Holding, Selection};
use crate::task::{Snapshot, Tallies};
use crate::transfer::Secret;

/// Set in the environment of a process that is to be an executor, or a node of a cluster.
pub const EXECUTOR_VARIABLE: &str = "FIRESTEEL_EXECUTOR";
/// Its value for a node.
pub const AS_NODE: &str = "node";

/// The node's first message: what it lends to this executor.
#[derive(Clone, Serialize, Deserialize)]
pub struct Lease {
    pub working_memory: usize,
    pub kept_memory: usize,
    /// For what is fetched from other nodes.
    pub copy_memory: usize,
    pub max_record: usize,
    pub scratch: OsString,
    pub membership: Option<Membership>,
}

/// What an executor needs to be part of a cluster.
#[derive(Clone, Serialize, Deserialize)]
pub struct Membership {
    pub secret: Secret,
    pub timeout: Duration,
    /// Where this node serves its store.
    pub address: SocketAddr,
    /// The driver's shared folder, and this node's copy.
    pub shared_folders: (OsString, OsString),
}

/// The executor's first message.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Hello([u64; 3]);

impl Hello {
    pub fn of_this_build() -> io::Result<Self> {
        Ok(Self(crate::ship::build_fingerprint(super::this_binary()?.metadata()?.len())))
    }
}

#[derive(Serialize, Deserialize)]
pub enum ToExecutor {
    Launch(Assignment),
    Cancel(AttemptId),
    /// The answer to the attempt's one open request, and whether the store keeps those slices.
    Slices(AttemptId, Result<(Vec<Found>, bool)>),
    Released(AttemptId, Vec<Vec<u8>>),
}

#[derive(Serialize, Deserialize)]
pub enum Found {
    Here(SliceParcel),
    /// The executor asks that node itself.
    There(SocketAddr, Holding),
}

#[derive(Serialize, Deserialize)]
pub struct Assignment {
    pub task: scheduler::Task,
    pub properties: Arc<[u8]>,
    pub code: Delivery,
}

/// All but a heartbeat are about the one attempt that is running.
#[derive(Serialize, Deserialize)]
pub enum FromExecutor {
    Heartbeat(Snapshot),
    Entering(OsString),
    Fetch { shuffle: ShuffleId, maps: u32, selection: Selection },
    Cached(CacheKey),
    Cache { key: CacheKey, level: StorageLevel, run: RunParcel, additions: Additions },
    Barrier { round: u32, message: Option<Vec<u8>> },
    Ended(Result<(OutputParcel, Tallies)>),
}

#[derive(Serialize, Deserialize)]
pub enum OutputParcel {
    Map { runs: Vec<RunParcel>, digest: u64 },
    Bytes(ByteBuf),
    Run(RunParcel),
}

/// One message: its length, and its bytes.
pub fn frame(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut frame = postcard::to_extend(message, vec![0; 8]).map_err(io::Error::other)?;
    let len = frame.len() as u64 - 8;
    frame[..8].copy_from_slice(&len.to_le_bytes());
    Ok(frame)
}

pub fn send(mut socket: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    socket.write_all(&frame(message)?)
}

/// Takes the channel that came as standard input, which the user's code must not get.
pub fn from_standard_input() -> io::Result<UnixStream> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    Ok(socket)
}

pub fn receive<T: DeserializeOwned>(socket: &mut impl Read) -> io::Result<T> {
    let mut len = [0; 8];
    socket.read_exact(&mut len)?;
    let mut bytes = Vec::new();
    socket.take(u64::from_le_bytes(len)).read_to_end(&mut bytes)?;
    postcard::from_bytes(&bytes).map_err(io::Error::other)
}
