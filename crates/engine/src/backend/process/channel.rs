//! What a driver and its executor process say to each other, over a socket pair of their own.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use firesteel_base::Result;
use firesteel_scheduler::{self as scheduler, AttemptId, ShuffleId};
use firesteel_shuffle::{RunParcel, SliceParcel};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::StorageLevel;
use crate::accumulator::Additions;
use crate::ship::Parcel;
use crate::store::CacheKey;
use crate::task::{Snapshot, Tallies};

/// Set in the environment of a process that is to be an executor.
pub const EXECUTOR_VARIABLE: &str = "FIRESTEEL_EXECUTOR";

/// The driver's first message: what the node lends to this executor.
#[derive(Clone, Serialize, Deserialize)]
pub struct Lease {
    pub working_memory: usize,
    pub kept_memory: usize,
    pub max_record: usize,
    pub scratch: OsString,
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
    Slices(AttemptId, Result<(Vec<SliceParcel>, bool)>),
    Released(AttemptId, Vec<Vec<u8>>),
}

#[derive(Serialize, Deserialize)]
pub struct Assignment {
    pub task: scheduler::Task,
    pub properties: Arc<[u8]>,
    /// The id of the stage's code.
    pub code: u64,
    /// What the executor has yet to be sent.
    pub parcels: Vec<Arc<Parcel>>,
    /// What it was sent and can now drop.
    pub dropped: Vec<u64>,
}

/// All but a heartbeat are about the one attempt that is running.
#[derive(Serialize, Deserialize)]
pub enum FromExecutor {
    Heartbeat(Snapshot),
    Entering(OsString),
    Fetch { shuffle: ShuffleId, maps: u32, partitions: Range<u32> },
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

/// Sends one message: its length, and its bytes.
pub fn send(mut socket: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    let mut frame = postcard::to_extend(message, vec![0; 8]).map_err(io::Error::other)?;
    let len = frame.len() as u64 - 8;
    frame[..8].copy_from_slice(&len.to_le_bytes());
    socket.write_all(&frame)
}

pub fn receive<T: DeserializeOwned>(socket: &mut impl Read) -> io::Result<T> {
    let mut len = [0; 8];
    socket.read_exact(&mut len)?;
    let mut bytes = Vec::new();
    socket.take(u64::from_le_bytes(len)).read_to_end(&mut bytes)?;
    postcard::from_bytes(&bytes).map_err(io::Error::other)
}
