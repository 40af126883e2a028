//! What the driver and a node say to each other. Ray carries it, and so authenticates it.
//!
//! A node first sends its identity as a string. Nothing else passes unless that is the driver's own.

use std::ffi::OsString;
use std::net::{IpAddr, SocketAddr};
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use firesteel_base::Result;
use firesteel_scheduler::{AttemptId, ExecutorId, ShuffleId, Task};
use firesteel_shuffle::RunParcel;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::backend::process::{Allowance, Interpreter};
use crate::report::Report;
use crate::ship::Delivery;
use crate::store::{CacheKey, StoreUpdate};
use crate::task::{Snapshot, Tallies};
use crate::transfer::{MapLocations, Secret};

pub fn identity(interpreter: Option<&Interpreter>) -> String {
    let rest = interpreter.map_or("", |interpreter| &interpreter.identity);
    format!("Firesteel {} {rest}", env!("CARGO_PKG_VERSION"))
}

/// The driver's first message, after the address that the node is to serve on.
#[derive(Clone, Serialize, Deserialize)]
pub struct Setup {
    pub allowance: Allowance,
    pub secret: Secret,
    pub timeout: Duration,
    pub ports: RangeInclusive<u16>,
    pub shared_folder: OsString,
}

pub type Opening = (IpAddr, Setup);

#[derive(Serialize, Deserialize)]
pub enum ToNode {
    StartExecutor(ExecutorId),
    KillExecutor(ExecutorId),
    Launch {
        task: Task,
        properties: Arc<[u8]>,
        code: Delivery,
    },
    Cancel(ExecutorId, AttemptId),
    Release(ExecutorId, AttemptId, Vec<Vec<u8>>),
    Update(StoreUpdate),
    /// The answers to the two questions below.
    MapsAre(ShuffleId, MapLocations),
    CachedIs(CacheKey, Option<SocketAddr>),
}

#[derive(Serialize, Deserialize)]
pub enum FromNode {
    /// Where it serves its store.
    Serving(SocketAddr),
    Pulse {
        /// The executors that have been heard from since the last one.
        heard: Vec<(ExecutorId, Snapshot)>,
        kept_memory: u64,
    },
    Report(Report),
    Ended(ExecutorId, Result<(Made, Tallies)>),
    WhereAreMaps {
        shuffle: ShuffleId,
        maps: u32,
    },
    WhereIsCached(CacheKey),
}

#[derive(Serialize, Deserialize)]
pub enum Made {
    Map {
        digest: u64,
    },
    Bytes(ByteBuf),
    SmallRun(RunParcel),
    /// A run that the store keeps, until the driver has fetched and discarded it.
    LargeRun,
}
