//! Cuts sorted runs into key ranges after they are written.
//!
//! Spark computes a sort's input twice: once to sample it, and once to partition it. Here the map
//! tasks write runs with one partition, and note evenly spaced keys, the *fences*. These are both
//! the sample, from which the bounds are chosen, and the index by which each reduce task finds its
//! range in each run.

use std::cmp::Ordering;
use std::ops::Range;

use firesteel_base::{Result, Workspace};
use serde::{Deserialize, Serialize};

use crate::collect::sort_fallibly;
use crate::run::gather;
use crate::{KeyPolicy, Records, RunCursor, Slice};

/// Fences may take this much, and one part in 64 of the run besides, however long the keys are.
const FENCE_ALLOWANCE: u64 = 16 << 10;

/// A record's key, and its offset in the run.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Fence {
    pub offset: u64,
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

    /// The keys of `partition`, for a `policy` that needs no code of the user's to compare them.
    /// With them, whoever holds a run can leave out most of what [`cut`](Self::cut) would.
    pub fn keys<P: KeyPolicy>(&self, _policy: &P, partition: u32) -> KeyRange {
        let bound = |number: Option<u32>| self.starts.get(number? as usize).cloned();
        match P::IS_BY_BYTES {
            true => {
                KeyRange { least: bound(partition.checked_sub(1)), most: bound(Some(partition)) }
            }
            false => KeyRange::default(),
        }
    }

    /// The part of each of `runs` that belongs to `partition`.
    pub fn cut(
        &self,
        policy: &impl KeyPolicy,
        mut runs: Vec<Slice>,
        partition: u32,
        workspace: &Workspace,
    ) -> Result<Vec<Slice>> {
        let partition = partition as usize;
        if partition > self.starts.len() {
            return Ok(Vec::new());
        }
        let is_before = |bound: usize| {
            move |key: &[u8]| {
                let order = order(policy, key, &self.starts[bound])?;
                Ok(order.is_lt() || self.equal_goes_left && order.is_eq())
            }
        };
        let start = partition.checked_sub(1).map(is_before);
        let end = (partition < self.starts.len()).then(|| is_before(partition));
        // First by the fences alone, so that remote runs can be gathered before any is read.
        for run in &mut runs {
            run.span = narrowed(run, start, end, between_fences)?;
        }
        gather(&mut runs, workspace)?;
        for run in &mut runs {
            run.span = narrowed(run, start, end, first_not_before)?;
        }
        Ok(runs)
    }
}

/// Keys in the order of their bytes, with both ends. By default all keys.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct KeyRange {
    least: Option<Vec<u8>>,
    most: Option<Vec<u8>>,
}

impl KeyRange {
    /// A part of `run` that has all of its keys in this range, and few others.
    pub fn narrow(&self, mut run: Slice) -> Slice {
        let start = self.least.as_deref().map(|least| move |key: &[u8]| Ok(key < least));
        let end = self.most.as_deref().map(|most| move |key: &[u8]| Ok(key <= most));
        if let Some(start) = start {
            run.span.start = between_fences(&run, start).expect("bytes compare").start;
        }
        if let Some(end) = end {
            run.span.end = between_fences(&run, end).expect("bytes compare").end;
        }
        run
    }
}

/// The span of `run` from where `find` puts one bound to where it puts another.
fn narrowed<B>(
    run: &Slice,
    start: Option<B>,
    end: Option<B>,
    find: impl Fn(&Slice, B) -> Result<Range<u64>>,
) -> Result<Range<u64>> {
    let start = start.map_or(Ok(run.span.start), |bound| find(run, bound).map(|at| at.start))?;
    Ok(start..end.map_or(Ok(run.span.end), |bound| find(run, bound).map(|at| at.end))?)
}

fn order(policy: &impl KeyPolicy, a: &[u8], b: &[u8]) -> Result<Ordering> {
    match policy.prefix(a)?.cmp(&policy.prefix(b)?) {
        Ordering::Equal => policy.compare(a, b),
        decided => Ok(decided),
    }
}

/// Where the first record whose key is not before a bound can start, as far as the fences tell.
fn between_fences(run: &Slice, is_before: impl Fn(&[u8]) -> Result<bool>) -> Result<Range<u64>> {
    let (mut span, mut fences) = (run.span.clone(), run.fences());
    while let (before, [middle, after @ ..]) = fences.split_at(fences.len() / 2) {
        if is_before(&middle.key)? {
            (span.start, fences) = (middle.offset, after);
        } else {
            (span.end, fences) = (middle.offset, before);
        }
    }
    Ok(span)
}

/// The same exactly, as an empty span.
fn first_not_before(run: &Slice, is_before: impl Fn(&[u8]) -> Result<bool>) -> Result<Range<u64>> {
    let mut between = run.clone();
    between.span = between_fences(run, &is_before)?;
    let mut cursor = RunCursor::with_read_size(between, 4 * RunCursor::SMALLEST_READ);
    loop {
        let offset = cursor.next_offset();
        if !cursor.advance()? || !is_before(cursor.key())? {
            return Ok(offset..offset);
        }
    }
}
