//! What a task needs from outside its executor.

use std::path::Path;
use std::sync::Arc;

use firesteel_base::Result;
use firesteel_scheduler::ShuffleId;
use firesteel_shuffle::{Run, Slice};

use crate::StorageLevel;
use crate::accumulator::Additions;
use crate::store::{CacheKey, Selection};

/// One attempt's way to its node's store and to the driver: direct calls, or messages.
pub(crate) trait Host {
    fn fetch(&self, shuffle: ShuffleId, maps: u32, selection: Selection) -> Result<Vec<Slice>>;

    fn cached(&self, key: CacheKey) -> Result<Option<Slice>>;

    /// Gives the block back, and says whether the store keeps it.
    fn cache(
        &self,
        key: CacheKey,
        level: StorageLevel,
        run: Arc<Run>,
        additions: Additions,
    ) -> Result<(Slice, bool)>;

    /// Waits for the whole gang, or until the attempt is cancelled.
    fn barrier(&self, round: u32, message: Option<Vec<u8>>) -> Result<Vec<Vec<u8>>>;

    /// The attempt starts on this input, which is then named if its executor dies.
    fn entering(&self, file: &Path);
}
