//! The map side: collects records, and spills them as sorted runs.

mod buffer;
mod fold;
mod sort;
mod spill;
mod table;

use std::sync::Arc;
use std::thread::{self, JoinHandle};

use firesteel_base::meter::{self, Marker, Meter, Phase};
use firesteel_base::{Error, Reservation, Result, Workspace, catch};
use serde::{Deserialize, Serialize};

use self::buffer::{ENTRY, SortBuffer};
pub use self::fold::{Fold, FoldingCollector};
pub use self::sort::sort_fallibly;
use self::spill::Spiller;
pub use self::spill::{Combiner, NoCombiner};
use crate::ifile::Frame;
use crate::{Home, KeyPolicy, Run};

/// A task starts with this much, so that a small one stays cheap.
const FIRST_BUFFER: usize = 16 << 10;
/// The buffer that a task gets even if its memory is used up.
const SMALLEST_BUFFER: usize = 1 << 10;

/// How a [`Collector`] works. None of this changes which records come out, or their order.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct CollectorOptions {
    /// How many partitions there are.
    pub partitions: u32,
    /// The largest size of the buffer. The task's memory may allow less.
    pub buffer_size: usize,
    /// The share of the buffer at which a spill starts.
    pub spill_threshold: f64,
    /// Whether spills run on a thread of their own, which then calls the policy and the combiner.
    pub background: bool,
    /// Where runs go.
    pub home: Home,
    /// How many runs reducers may be left to read directly. With 1 there is always exactly one.
    pub max_runs: usize,
    /// How many runs are merged at a time.
    pub merge_factor: usize,
    /// From how many spills up the combiner runs again in the merge to one run.
    pub min_spills_for_combine: usize,
    /// How many keys each run notes for [`RangeBounds`](crate::RangeBounds).
    pub fences: u32,
}

impl CollectorOptions {
    /// The quickest settings: runs stay in memory where they can, and are seldom merged.
    pub fn new(partitions: u32) -> Self {
        Self {
            partitions,
            buffer_size: 32 << 20,
            spill_threshold: 0.8,
            background: true,
            home: Home::MemoryIfRoom,
            max_runs: 64,
            merge_factor: 64,
            min_spills_for_combine: 3,
            fences: 0,
        }
    }
}

/// What a collector did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CollectorStats {
    /// How many times the buffer, or a record too large for it, became a run.
    pub spills: u64,
    /// Records written to runs, counted again in each merge.
    pub spilled_records: u64,
    /// Records that the combiner read.
    pub combine_input: u64,
    /// Records that the combiner wrote.
    pub combine_output: u64,
}

/// What a map task leaves for the reduce tasks.
pub struct MapOutput {
    /// The runs, oldest first.
    pub runs: Vec<Arc<Run>>,
    /// How they came about.
    pub stats: CollectorStats,
    /// The same whenever the same records are collected with the same options and working memory.
    pub digest: u64,
}

/// Takes a map task's records, and gives them back sorted by partition and key.
pub struct Collector<P, C = NoCombiner> {
    policy: P,
    buffer: SortBuffer,
    /// Records go straight in while the buffer's use stays within this.
    soft_limit: usize,
    /// Exactly one of these two holds the spiller, until a spill fails.
    idle: Option<Spiller<P, C>>,
    busy: Option<JoinHandle<Result<Spiller<P, C>>>>,
    options: CollectorOptions,
    marker: Marker,
    memory: Reservation,
}

impl<P: KeyPolicy> Collector<P> {
    /// A collector with no combiner.
    pub fn new(policy: P, options: CollectorOptions, workspace: &Workspace) -> Self {
        Self::with_combiner(policy, None, options, workspace)
    }
}

impl<P: KeyPolicy, C: Combiner> Collector<P, C> {
    /// A collector that runs `combiner` on every spill.
    pub fn with_combiner(
        policy: P,
        combiner: Option<C>,
        options: CollectorOptions,
        workspace: &Workspace,
    ) -> Self {
        let options = CollectorOptions {
            spill_threshold: options.spill_threshold.min(1.0),
            max_runs: options.max_runs.max(1),
            ..options
        };
        Self {
            idle: Some(Spiller::new(policy.clone(), combiner, options, workspace.clone())),
            busy: None,
            policy,
            buffer: SortBuffer::default(),
            soft_limit: 0,
            options,
            marker: Marker::current(),
            memory: workspace.working.reserve(),
        }
    }

    /// Adds a record. The error may be that of an earlier spill.
    #[inline(always)]
    pub fn collect(&mut self, partition: u32, key: &[u8], value: &[u8]) -> Result<()> {
        let frame = Frame::of(key, value);
        let size = frame.total() + ENTRY;
        if partition >= self.options.partitions {
            return Err(self.no_such_partition(partition));
        }
        if self.buffer.used() + size > self.soft_limit && !self.make_room(size)? {
            return self.spill_alone(partition, key, value);
        }
        self.marker.set(Phase::Collect);
        self.buffer.push(partition, sort::prefix_of(&self.policy, key)?, frame, key, value);
        self.marker.set(Phase::Map);
        Ok(())
    }

    /// Spills what is left, and merges the runs as far as the options ask.
    pub fn finish(mut self) -> Result<MapOutput> {
        let _spilling = meter::time(Phase::Spill);
        self.spill_here()?;
        // The merge takes over the buffer's memory.
        self.buffer = SortBuffer::default();
        self.memory.resize(0);
        self.idle.take().ok_or_else(failed_earlier)?.finish()
    }

    #[cold]
    fn no_such_partition(&self, partition: u32) -> Error {
        let count = self.options.partitions;
        Error::invalid(format_args!("the partitioner chose partition {partition} of {count}"))
    }

    /// Makes room for `size` bytes. If the buffer is too small for that, empties it.
    #[cold]
    fn make_room(&mut self, size: usize) -> Result<bool> {
        let _spilling = meter::time(Phase::Spill);
        self.spiller()?;
        if self.buffer.used() + size > self.threshold() {
            self.grow(size)?;
        }
        if self.buffer.used() + size > self.threshold() {
            let fits_in_gap = self.buffer.used() + size <= self.buffer.capacity();
            if self.options.background && fits_in_gap && self.buffer.used() > 0 {
                self.spill_in_background()?;
            } else {
                self.spill_here()?;
            }
        }
        self.soft_limit = self.threshold().min(self.buffer.open_size());
        Ok(self.buffer.used() + size <= self.buffer.open_size())
    }

    fn threshold(&self) -> usize {
        (self.buffer.capacity() as f64 * self.options.spill_threshold) as usize
    }

    /// Grows in two steps: a small one, and then to all that the options and the budget allow.
    fn grow(&mut self, wanted: usize) -> Result<()> {
        let allowed = self.memory.fair_share().max(SMALLEST_BUFFER);
        let largest = allowed.min(self.options.buffer_size).min(SortBuffer::LARGEST);
        let capacity = match self.buffer.capacity() {
            0 if wanted < FIRST_BUFFER / 2 => largest.min(FIRST_BUFFER),
            0..=FIRST_BUFFER => largest,
            _ => return Ok(()),
        };
        if capacity >= self.buffer.capacity() + ENTRY {
            self.memory.resize(capacity);
            self.buffer.grow(capacity)?;
        }
        Ok(())
    }

    /// Waits for the spill that is under way, if any, and takes back its part of the buffer.
    fn spiller(&mut self) -> Result<&mut Spiller<P, C>> {
        if let Some(thread) = self.busy.take() {
            self.idle = Some(thread.join().expect("the spill thread catches panics")?);
            self.buffer.reclaim();
        }
        self.idle.as_mut().ok_or_else(failed_earlier)
    }

    fn spill_here(&mut self) -> Result<()> {
        self.spiller()?;
        if self.buffer.used() > 0 {
            let mut spiller = self.idle.take().ok_or_else(failed_earlier)?;
            self.soft_limit = 0;
            spiller.spill(self.buffer.seal())?;
            self.buffer.reclaim();
            self.idle = Some(spiller);
        }
        Ok(())
    }

    #[cold]
    fn spill_alone(&mut self, partition: u32, key: &[u8], value: &[u8]) -> Result<()> {
        let _spilling = meter::time(Phase::Spill);
        let mut spiller = self.idle.take().ok_or_else(failed_earlier)?;
        spiller.spill_alone(partition, key, value)?;
        self.idle = Some(spiller);
        Ok(())
    }

    fn spill_in_background(&mut self) -> Result<()> {
        let mut spiller = self.idle.take().ok_or_else(failed_earlier)?;
        self.soft_limit = 0;
        let (sealed, meter) = (self.buffer.seal(), Meter::current());
        let spill = move || meter.assist(|| catch(|| spiller.spill(sealed))).map(|()| spiller);
        self.busy = Some(thread::Builder::new().name("firesteel-spill".into()).spawn(spill)?);
        Ok(())
    }
}

fn failed_earlier() -> Error {
    Error::invalid("a collector was used after its spill had failed")
}

impl<P, C> Drop for Collector<P, C> {
    fn drop(&mut self) {
        // A task that fails leaves no thread behind. Its own error is the one that counts.
        drop(self.busy.take().map(JoinHandle::join));
    }
}
