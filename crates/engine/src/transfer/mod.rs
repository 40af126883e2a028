//! Blocks between the nodes of a cluster: each node serves its store over HTTP.
//!
//! A reader asks twice: for the outlines of the slices that it wants, and then for ranges of their
//! bytes. Both are batches. Each request and each answer starts with a proof that its sender has
//! the application's [`Secret`], and nothing else of it is looked at before that is checked.

mod client;
mod server;

use std::net::SocketAddr;
use std::ops::Range;
use std::sync::Arc;

use firesteel_base::{Error, ErrorKind, Result};
use firesteel_scheduler::{AttemptId, ShuffleId};
use firesteel_shuffle::Outline;
use serde::{Deserialize, Serialize};

pub(crate) use self::client::Client;
pub(crate) use self::server::serve;
use crate::store::{CacheKey, Holding, Selection};

const PROOF_HEADER: &str = "firesteel-proof";
const OUTLINES: &str = "/outlines";
const BYTES: &str = "/bytes";

type OutlinesRequest = (Vec<Holding>, Selection);
/// For each holding, the outlines of its slices with the numbers of their runs.
type OutlinesAnswer = Vec<Result<Vec<(u32, Outline)>>>;
/// The answer is the bytes alone. It ends early at a run that is gone.
type BytesRequest = Vec<(Holding, u32, Range<u64>)>;

/// For each map of a shuffle, the node and the attempt whose output counts.
pub(crate) type MapLocations = Arc<[Option<(SocketAddr, AttemptId)>]>;

/// The driver's knowledge of where blocks are, as a node reaches it.
pub(crate) trait Directory: Send + Sync {
    fn maps(&self, shuffle: ShuffleId, maps: u32) -> Result<MapLocations>;

    /// Another node that has this block.
    fn cached(&self, key: CacheKey) -> Result<Option<SocketAddr>>;
}

/// One application's key. It travels only through Ray.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Secret([u8; 32]);

impl Secret {
    pub fn new() -> Result<Self> {
        let mut key = [0; 32];
        getrandom::fill(&mut key).map_err(|error| Error::new(ErrorKind::Io, error))?;
        Ok(Self(key))
    }

    /// Proofs hold for one server alone, so whoever gets the port of a dead one learns nothing of
    /// use.
    fn proofs(&self, server: SocketAddr) -> Proofs {
        let proof =
            |side| Proof(blake3::keyed_hash(&self.0, format!("{side} {server}").as_bytes()));
        Proofs { request: proof("request"), answer: proof("answer") }
    }
}

#[derive(Clone, Copy)]
struct Proofs {
    request: Proof,
    answer: Proof,
}

#[derive(Clone, Copy)]
struct Proof(blake3::Hash);

impl Proof {
    fn header(self) -> axum::http::HeaderValue {
        self.0.to_hex().parse().expect("digits are a header value")
    }

    /// Hashes compare in constant time.
    fn is_in(self, headers: &axum::http::HeaderMap) -> bool {
        headers.get(PROOF_HEADER).and_then(|given| blake3::Hash::from_hex(given).ok())
            == Some(self.0)
    }
}
