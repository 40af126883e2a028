//! The reduce side: merges sorted slices, and groups equal keys.

mod groups;
mod tree;

use std::ops::Range;

use firesteel_base::meter::{self, Count, Marker, Phase};
use firesteel_base::{BlockId, ErrorKind, Reservation, Result, Workspace};

pub use self::groups::Groups;
use self::tree::LoserTree;
use crate::run::gather;
use crate::{Home, KeyPolicy, Order, Records, RunCursor, RunWriter, Slice};

/// The records of many slices, in the policy's order. Ties go to the earlier slice.
pub struct Merger<P> {
    tree: LoserTree<P>,
    /// Slices in order of arrival need no merge, and are opened one after another.
    waiting: std::vec::IntoIter<Slice>,
    marker: Marker,
    _memory: Reservation,
}

impl<P: KeyPolicy> Merger<P> {
    /// If the task's memory is too small to read all slices at once, merges some to disk first.
    pub fn open(policy: P, mut slices: Vec<Slice>, workspace: &Workspace) -> Result<Self> {
        slices.retain(|slice| slice.size() > 0);
        let _merging = meter::time(Phase::Merge);
        let is_fetched =
            |it: &&Slice| matches!(it.damage, ErrorKind::Lost(BlockId::MapOutput { .. }));
        meter::count(
            Count::ShuffleReadBytes,
            slices.iter().filter(is_fetched).map(Slice::size).sum(),
        );
        gather(&mut slices, workspace)?;
        if P::ORDER != Order::Arrival {
            let width = widest_merge(&slices, merge_memory(workspace));
            merge_in_passes(&mut slices, width, width, Slice::size, |some| {
                let size = some.iter().map(Slice::size).sum();
                let mut run = RunWriter::new(Home::Disk, size, workspace);
                run.append_all(&mut Self::open_all(policy.clone(), some, workspace))?;
                Ok(run.finish_single()?.partition(0))
            })?;
        }
        Ok(Self::open_all(policy, slices, workspace))
    }

    /// Reads all slices at once.
    pub(crate) fn open_all(policy: P, mut slices: Vec<Slice>, workspace: &Workspace) -> Self {
        let waiting = slices.split_off(if P::ORDER == Order::Arrival { 0 } else { slices.len() });
        let mut memory = workspace.working.reserve();
        // The same wherever the slices are, so that a collector downstream spills at the same
        // records in every attempt, and its digest can be compared.
        memory.resize(merge_memory(workspace));
        let read_size = (memory.bytes() / 2 / slices.len().max(1))
            .clamp(RunCursor::SMALLEST_READ, RunCursor::LARGEST_READ);
        let cursors = slices.into_iter().map(|slice| RunCursor::with_read_size(slice, read_size));
        let tree = LoserTree::new(policy, cursors.collect());
        Self { tree, waiting: waiting.into_iter(), marker: Marker::current(), _memory: memory }
    }

    #[cold]
    fn advance_to_waiting(&mut self) -> Result<bool> {
        for slice in self.waiting.by_ref() {
            self.tree = LoserTree::new(self.tree.policy.clone(), vec![RunCursor::new(slice)]);
            if self.tree.advance()? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl<P: KeyPolicy> Records for Merger<P> {
    #[inline]
    fn advance(&mut self) -> Result<bool> {
        self.marker.set(Phase::Merge);
        let has_record = self.tree.advance()? || self.advance_to_waiting()?;
        self.marker.set(Phase::Map);
        Ok(has_record)
    }

    #[inline]
    fn record(&self) -> (&[u8], &[u8]) {
        self.tree.record()
    }
}

pub(crate) fn merge_memory(workspace: &Workspace) -> usize {
    workspace.working.reserve().fair_share() / 2
}

/// How many slices like these can be read at once in `room` bytes.
pub(crate) fn widest_merge(slices: &[Slice], mut room: usize) -> usize {
    let mut sizes: Vec<usize> =
        slices.iter().map(|slice| slice.buffer_size(2 * RunCursor::SMALLEST_READ)).collect();
    sizes.sort_unstable_by(|a, b| b.cmp(a));
    let fits = |size: &&usize| room.checked_sub(**size).map(|left| room = left).is_some();
    sizes.iter().take_while(fits).count().max(2)
}

/// Merges `inputs`, at most `width` at a time, until no more than `target` are left.
///
/// Only neighbours are merged, which keeps ties in order. The first pass takes just enough for all
/// later ones to be full, and each takes the neighbours with the fewest bytes.
pub(crate) fn merge_in_passes<T>(
    inputs: &mut Vec<T>,
    width: usize,
    target: usize,
    size: impl Fn(&T) -> u64,
    mut merge: impl FnMut(Vec<T>) -> Result<T>,
) -> Result<()> {
    while inputs.len() > target {
        let count = (inputs.len() - target - 1) % (width - 1) + 2;
        let smallest = smallest_neighbours(inputs, count, &size);
        let merged = merge(inputs.drain(smallest.clone()).collect())?;
        inputs.insert(smallest.start, merged);
    }
    Ok(())
}

fn smallest_neighbours<T>(inputs: &[T], count: usize, size: impl Fn(&T) -> u64) -> Range<usize> {
    let mut sum: u64 = inputs[..count].iter().map(&size).sum();
    let mut best = (sum, 0);
    for (leaving, entering) in (count..inputs.len()).enumerate() {
        sum = sum + size(&inputs[entering]) - size(&inputs[leaving]);
        best = best.min((sum, leaving + 1));
    }
    best.1..best.1 + count
}
