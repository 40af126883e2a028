//! Cuts sorted runs into key ranges after they are written.
//!
//! Spark computes a sort's input twice: once to sample it, and once to partition it. Here the map
//! tasks write runs with one partition, and note evenly spaced keys, the *fences*. These are both
//! the sample, from which the bounds are chosen, and the index by which each reduce task finds its
//! range in each run.

use std::cmp::Ordering;

use firesteel_base::Result;
use serde::{Deserialize, Serialize};

use crate::collect::sort_fallibly;
use crate::{KeyPolicy, Records, RunCursor, Slice};

/// Fences may take this much, and one part in 64 of the run besides, however long the keys are.
const FENCE_ALLOWANCE: u64 = 16 << 10;

/// A record's key, and its offset in the run.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Fence {
    offset: u64,
    key: Box<[u8]>,
}

impl Fence {
    pub fn memory(&self) -> usize {
        size_of::<Self>() + self.key.len()
    }
}

/// The fences of a run that is being written.
pub(crate) struct Fences {
    fences: Vec<Fence>,
    key_bytes: usize,
    spacing: u64,
    next: u64,
}

impl Fences {
    pub fn none() -> Self {
        Self::spaced(0, 0)
    }

    pub fn spaced(run_size: u64, count: u32) -> Self {
        let (spacing, next) = run_size.checked_div(count.into()).map_or((0, u64::MAX), |s| (s, 0));
        Self { fences: Vec::new(), key_bytes: 0, spacing, next }
    }

    #[inline]
    pub fn offer(&mut self, offset: u64, key: &[u8]) {
        if offset >= self.next {
            self.add(offset, key);
        }
    }

    #[cold]
    fn add(&mut self, offset: u64, key: &[u8]) {
        if (self.key_bytes + key.len()) as u64 <= FENCE_ALLOWANCE + offset / 64 {
            self.fences.push(Fence { offset, key: key.into() });
            self.key_bytes += key.len();
            self.next = offset + self.spacing;
        }
    }

    /// Fences lie in a run's first partition.
    pub fn stop(&mut self) {
        self.next = u64::MAX;
    }

    pub fn into_vec(self) -> Vec<Fence> {
        self.fences
    }
}

/// A key, and the share of the data that it stands for.
#[derive(Clone, Debug)]
pub struct Sample {
    /// The encoded key.
    pub key: Vec<u8>,
    /// Its weight, in any unit.
    pub weight: u64,
}

impl Sample {
    /// At most about `limit` of the fences of whole runs, weighted by bytes.
    pub fn of_runs(slices: &[Slice], limit: usize) -> Vec<Self> {
        let fences: usize = slices.iter().map(|slice| slice.run.index.fences.len()).sum();
        let stride = fences.div_ceil(limit.max(1)).max(1);
        let mut samples = Vec::new();
        for (number, slice) in slices.iter().enumerate() {
            let fences = &slice.run.index.fences;
            let ends = fences.iter().skip(1).map(|next| next.offset).chain([slice.span.end]);
            // Each run starts at another fence, or similar runs would all give the same keys.
            let chosen = fences.iter().zip(ends).skip(number % stride).step_by(stride);
            samples.extend(
                chosen.map(|(f, end)| Self { key: f.key.to_vec(), weight: end - f.offset }),
            );
        }
        samples
    }
}

/// The keys that divide a sort's partitions. Equal keys are never divided.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RangeBounds {
    /// The least key of each partition but the first. Partitions beyond these are empty.
    pub starts: Vec<Vec<u8>>,
    /// Whether a key that equals one of those stays in the partition before.
    pub equal_goes_left: bool,
}

impl RangeBounds {
    /// Bounds that give each of `partitions` about the same weight.
    pub fn choose(
        policy: &impl KeyPolicy,
        mut samples: Vec<Sample>,
        partitions: u32,
    ) -> Result<Self> {
        sort_fallibly(&mut samples, |a, b| order(policy, &a.key, &b.key))?;
        let total: u128 = samples.iter().map(|sample| u128::from(sample.weight)).sum();
        let (mut starts, mut before) = (Vec::new(), 0);
        for Sample { key, weight } in samples {
            while before * u128::from(partitions) >= (starts.len() as u128 + 1) * total.max(1) {
                starts.push(key.clone());
            }
            before += u128::from(weight);
        }
        starts.truncate(partitions as usize - 1);
        Ok(Self { starts, equal_goes_left: false })
    }

    /// The part of a whole run that belongs to `partition`.
    pub fn cut(&self, policy: &impl KeyPolicy, run: Slice, partition: u32) -> Result<Slice> {
        let start_of = |partition: usize| match partition.checked_sub(1) {
            None => Ok(run.span.start),
            Some(bound) if bound >= self.starts.len() => Ok(run.span.end),
            Some(bound) => first_not_before(&run, |key| {
                let order = order(policy, key, &self.starts[bound])?;
                Ok(order.is_lt() || self.equal_goes_left && order.is_eq())
            }),
        };
        let span = start_of(partition as usize)?..start_of(partition as usize + 1)?;
        let mut slice = run;
        slice.span = span;
        Ok(slice)
    }
}

fn order(policy: &impl KeyPolicy, a: &[u8], b: &[u8]) -> Result<Ordering> {
    match policy.prefix(a)?.cmp(&policy.prefix(b)?) {
        Ordering::Equal => policy.compare(a, b),
        decided => Ok(decided),
    }
}

/// The offset of the first record whose key is not before a bound.
fn first_not_before(run: &Slice, is_before: impl Fn(&[u8]) -> Result<bool>) -> Result<u64> {
    let mut between = run.clone();
    let mut fences = &run.run.index.fences[..];
    while let (before, [middle, after @ ..]) = fences.split_at(fences.len() / 2) {
        if is_before(&middle.key)? {
            (between.span.start, fences) = (middle.offset, after);
        } else {
            (between.span.end, fences) = (middle.offset, before);
        }
    }
    let mut cursor = RunCursor::with_read_size(between, 4 * RunCursor::SMALLEST_READ);
    loop {
        let offset = cursor.next_offset();
        if !cursor.advance()? || !is_before(cursor.key())? {
            return Ok(offset);
        }
    }
}
