//! What a node tells the driver unasked.

use std::sync::Arc;

use firesteel_base::Error;
use firesteel_scheduler::{AttemptId, ExecutorId};
use serde::{Deserialize, Serialize};

use crate::accumulator::Additions;
use crate::store::CacheKey;

#[derive(Serialize, Deserialize)]
pub(crate) enum Report {
    /// An executor with one slot is ready.
    Added(ExecutorId),
    Heartbeat(ExecutorId),
    Lost(ExecutorId, Error),
    /// No executor can be started here.
    Failed(Error),
    BarrierReached {
        attempt: AttemptId,
        round: u32,
        message: Option<Vec<u8>>,
    },
    BlockCached {
        attempt: AttemptId,
        key: CacheKey,
        additions: Additions,
    },
    BlockEvicted(CacheKey),
}

/// Takes reports to the driver, in order: in this process, or through Ray.
pub(crate) type Uplink = Arc<dyn Fn(Report) + Send + Sync>;
