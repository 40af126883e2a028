//! Sorts the buffer's index. The records stay where they are.

use std::cmp::Ordering;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use bytemuck::{Pod, Zeroable};
use firesteel_base::{Result, prefetch};

use crate::ifile::Frame;
use crate::key::{column, common_prefix};
use crate::{KeyPolicy, Order};

/// How many entries ahead a walk over the index asks for their records.
const LOOK_AHEAD: usize = 32;

/// One record in the index: its partition, 64 bits of its key and its offset, as one number.
///
/// Sorting these numbers orders most records without touching them, and is stable, since offsets
/// grow as records arrive.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(transparent)]
pub(super) struct Entry(u128);

impl Entry {
    #[inline(always)]
    pub fn new(partition: u32, prefix: u64, offset: u32) -> Self {
        Self(u128::from(partition) << 96 | u128::from(prefix) << 32 | u128::from(offset))
    }

    #[inline(always)]
    pub fn partition(self) -> u32 {
        (self.0 >> 96) as u32
    }

    #[inline(always)]
    fn prefix(self) -> u64 {
        (self.0 >> 32) as u64
    }

    #[inline(always)]
    fn offset(self) -> u32 {
        self.0 as u32
    }

    #[inline(always)]
    fn with_prefix(self, prefix: u64) -> Self {
        Self::new(self.partition(), prefix, self.offset())
    }

    #[inline(always)]
    fn ties_with(&self, other: &Self) -> bool {
        (self.0 ^ other.0) >> 32 == 0
    }

    /// This entry's frame, and the buffer from there on.
    #[inline(always)]
    pub fn record(self, records: &[u8]) -> (Frame, &[u8]) {
        let record = &records[self.offset() as usize..];
        (Frame::parse(record).expect("an entry points at a record"), record)
    }

    #[inline(always)]
    fn prefetch(self, records: &[u8]) {
        let record = records.as_ptr().wrapping_add(self.offset() as usize);
        prefetch(record);
        prefetch(record.wrapping_add(64));
    }

    #[inline(always)]
    fn key(self, records: &[u8]) -> &[u8] {
        let (frame, record) = self.record(records);
        &record[frame.header..][..frame.key]
    }
}

/// Asks for the record that a walk over `index`, now at `at`, will soon reach.
#[inline(always)]
pub(super) fn look_ahead(index: &[Entry], at: usize, records: &[u8]) {
    if let Some(soon) = index.get(at + LOOK_AHEAD) {
        soon.prefetch(records);
    }
}

/// What goes into an entry for `key`.
#[inline(always)]
pub(super) fn prefix_of<P: KeyPolicy>(policy: &P, key: &[u8]) -> Result<u64> {
    match P::ORDER {
        Order::Arrival => Ok(0),
        Order::Bytes => Ok(column::at(policy.ordered_bytes(key), 0)),
        Order::Hash | Order::Custom => policy.prefix(key),
    }
}

/// Orders `index`, which has the newest entry first, by partition, key and arrival.
pub(super) fn sort<P: KeyPolicy>(policy: &P, records: &[u8], index: &mut [Entry]) -> Result<()> {
    if P::ORDER == Order::Arrival {
        group_by_partition(index);
        return Ok(());
    }
    sort_numbers(index);
    for ties in index.chunk_by_mut(Entry::ties_with).filter(|ties| ties.len() > 1) {
        match P::ORDER {
            Order::Arrival | Order::Hash => break,
            Order::Bytes => sort_by_later_columns(policy, records, ties),
            Order::Custom => sort_fallibly(ties, |a, b| {
                Ok(policy.compare(a.key(records), b.key(records))?.then(a.cmp(b)))
            })?,
        }
    }
    Ok(())
}

fn sort_numbers(index: &mut [Entry]) {
    index.sort_unstable();
}

/// A counting sort that needs no second array: each offset moves into its new entry's prefix.
fn group_by_partition(index: &mut [Entry]) {
    let partitions = index.iter().map(|entry| entry.partition() as usize + 1).max().unwrap_or(0);
    let mut ends = vec![0; partitions];
    index.iter().for_each(|entry| ends[entry.partition() as usize] += 1);
    (1..partitions).for_each(|partition| ends[partition] += ends[partition - 1]);
    for at in 0..index.len() {
        let (partition, offset) = (index[at].partition(), index[at].offset());
        let end = &mut ends[partition as usize];
        *end -= 1;
        index[*end] = index[*end].with_prefix(u64::from(partition) << 32 | u64::from(offset));
    }
    for entry in index {
        *entry = Entry::new((entry.prefix() >> 32) as u32, 0, entry.prefix() as u32);
    }
}

/// Sorts entries that tie on their first column.
///
/// Each round skips what all the keys share, loads the next column into the entries and sorts those
/// again. So a key is read once a round, and not once a comparison.
fn sort_by_later_columns(policy: &impl KeyPolicy, records: &[u8], ties: &mut [Entry]) {
    let key = |entry: Entry| policy.ordered_bytes(entry.key(records));
    let unsettled = |ties: &[Entry]| ties.len() > 1 && !column::is_last(ties[0].prefix());
    let mut rounds = Vec::new();
    let mut round = unsettled(ties).then_some((ties, column::WIDTH));
    while let Some((ties, mut depth)) = round {
        // Most rounds are over before looking ahead would start.
        ties.iter().take(LOOK_AHEAD + 1).for_each(|entry| entry.prefetch(records));
        let mut shared = &key(ties[0])[depth..];
        for at in 1..ties.len() {
            look_ahead(ties, at, records);
            shared = &shared[..common_prefix(shared, &key(ties[at])[depth..])];
            if shared.is_empty() {
                break;
            }
        }
        depth += shared.len();
        for at in 0..ties.len() {
            look_ahead(ties, at, records);
            ties[at] = ties[at].with_prefix(column::at(key(ties[at]), depth));
        }
        sort_numbers(ties);
        let deeper = ties.chunk_by_mut(Entry::ties_with).filter(|ties| unsettled(ties));
        rounds.extend(deeper.map(|ties| (ties, depth + column::WIDTH)));
        round = rounds.pop();
    }
}

/// Sorts by a comparison that may fail, and stops at its first error.
pub fn sort_fallibly<T>(
    items: &mut [T],
    mut compare: impl FnMut(&T, &T) -> Result<Ordering>,
) -> Result<()> {
    // The standard sort can only be left by unwinding.
    let mut failure = None;
    let sorted = catch_unwind(AssertUnwindSafe(|| {
        items.sort_unstable_by(|a, b| {
            compare(a, b).unwrap_or_else(|error| {
                failure = Some(error);
                resume_unwind(Box::new(()))
            })
        });
    }));
    sorted.map_err(|panic| failure.unwrap_or_else(|| resume_unwind(panic)))
}
