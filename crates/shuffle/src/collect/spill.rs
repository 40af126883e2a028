//! Turns sealed buffers into runs, and at the end runs into a map output.

use std::sync::Arc;

use firesteel_base::meter::{self, Phase};
use firesteel_base::{Result, Workspace};

use super::buffer::Sealed;
use super::sort::{self, Entry};
use super::{CollectorOptions, CollectorStats, MapOutput};
use crate::ifile::{Frame, TRAILER_LEN};
use crate::merge::{merge_in_passes, merge_memory, widest_merge};
use crate::run::chain;
use crate::{Home, KeyPolicy, Merger, Records, Run, RunWriter};

/// Each run keeps its index and fences in memory, so a long task merges some before it ends.
const MOST_RUNS_HELD: usize = 128;
/// A merge gets this much even while the buffer holds the task's memory.
const LEAST_MERGE_MEMORY: usize = 512 << 10;

/// Shrinks a partition's sorted records before they are written.
pub trait Combiner: Send + 'static {
    /// Reads `records`, of which there is at least one, and appends others in the same order.
    fn combine(&mut self, records: &mut impl Records, out: &mut RunWriter) -> Result<()>;

    /// The records that it could not append in order, which are asked for after each run.
    fn take_strays(&mut self) -> Result<Option<MapOutput>> {
        Ok(None)
    }
}

/// The combiner's type for a collector that has none.
pub enum NoCombiner {}

impl Combiner for NoCombiner {
    fn combine(&mut self, _: &mut impl Records, _: &mut RunWriter) -> Result<()> {
        match *self {}
    }
}

/// Everything that a spill needs. It moves to the spill thread and back.
pub(super) struct Spiller<P, C> {
    policy: P,
    combiner: Option<C>,
    options: CollectorOptions,
    workspace: Workspace,
    runs: Vec<Arc<Run>>,
    stats: CollectorStats,
    digest: u64,
}

impl<P: KeyPolicy, C: Combiner> Spiller<P, C> {
    pub fn new(
        policy: P,
        combiner: Option<C>,
        options: CollectorOptions,
        workspace: Workspace,
    ) -> Self {
        Self {
            policy,
            combiner,
            options,
            workspace,
            runs: Vec::new(),
            stats: Default::default(),
            digest: 0,
        }
    }

    /// Sorts the records and writes them as a run.
    pub fn spill(&mut self, mut sealed: Sealed) -> Result<()> {
        self.workspace.cancel.check()?;
        let (records, index) = sealed.contents();
        sort::sort(&self.policy, records, index)?;
        let mut out = self.new_run(self.options.home, records.len() as u64);
        let mut rest = &*index;
        for partition in 0..self.options.partitions {
            let index;
            (index, rest) = rest.split_at(rest.partition_point(|e| e.partition() == partition));
            if self.combiner.is_none() {
                for at in 0..index.len() {
                    sort::look_ahead(index, at, records);
                    let (frame, record) = index[at].record(records);
                    out.append_framed(frame, record)?;
                }
            } else if !index.is_empty() {
                self.write(&mut Buffered { records, index, next: 0 }, true, &mut out)?;
            }
            out.end_segment()?;
        }
        self.keep(out)
    }

    /// Writes a record that is larger than the buffer as a run of its own.
    pub fn spill_alone(&mut self, partition: u32, key: &[u8], value: &[u8]) -> Result<()> {
        let mut out = self.new_run(self.options.home, Frame::of(key, value).total() as u64);
        for segment in 0..self.options.partitions {
            if segment == partition {
                self.write(&mut Alone { record: (key, value), taken: false }, true, &mut out)?;
            }
            out.end_segment()?;
        }
        self.keep(out)
    }

    /// Merges the runs as far as the options ask, and publishes them.
    pub fn finish(mut self) -> Result<MapOutput> {
        let mut runs = std::mem::take(&mut self.runs);
        if runs.is_empty() && self.options.max_runs == 1 {
            runs.push(self.merge(Vec::new(), false)?);
        }
        if runs.len() > self.options.max_runs {
            let spills = runs.len().max(self.stats.spills as usize);
            let combine = spills >= self.options.min_spills_for_combine;
            let width = self.merge_width(&runs);
            let target = if self.options.max_runs == 1 { width } else { self.options.max_runs };
            self.merge_down(&mut runs, width, target)?;
            if self.options.max_runs == 1 {
                runs = vec![self.merge(runs, combine)?];
                runs.extend(self.take_strays()?);
                if runs.len() > 1 {
                    runs = vec![self.merge(runs, false)?];
                }
            }
        }
        for run in &mut runs {
            Arc::get_mut(run).expect("nothing reads the run yet").publish()?;
        }
        Ok(MapOutput { runs, stats: self.stats, digest: self.digest })
    }

    fn merge_width(&self, runs: &[Arc<Run>]) -> usize {
        let largest: Vec<_> = runs.iter().filter_map(|run| self.largest_slice(run)).collect();
        let room = merge_memory(&self.workspace).max(LEAST_MERGE_MEMORY);
        widest_merge(&largest, room).min(self.options.merge_factor).max(2)
    }

    fn merge_down(&mut self, runs: &mut Vec<Arc<Run>>, width: usize, target: usize) -> Result<()> {
        merge_in_passes(runs, width, target, |run| run.size(), |some| self.merge(some, false))
    }

    fn largest_slice(&self, run: &Arc<Run>) -> Option<crate::Slice> {
        (0..self.options.partitions).map(|p| run.partition(p)).max_by_key(|slice| slice.size())
    }

    fn merge(&mut self, runs: Vec<Arc<Run>>, combine: bool) -> Result<Arc<Run>> {
        let _merging = meter::time(Phase::Merge);
        let mut out = self.new_run(self.options.home, runs.iter().map(|run| run.size()).sum());
        for partition in 0..self.options.partitions {
            let slices = runs.iter().map(|run| run.partition(partition));
            let slices: Vec<_> = slices.filter(|slice| slice.size() > 0).collect();
            if !slices.is_empty() {
                let mut merged = Merger::open_all(self.policy.clone(), slices, &self.workspace);
                self.write(&mut merged, combine, &mut out)?;
            }
            out.end_segment()?;
        }
        self.stats.spilled_records += out.records();
        out.finish().map(Arc::new)
    }

    fn new_run(&self, home: Home, record_bytes: u64) -> RunWriter {
        let trailers = u64::from(self.options.partitions) * TRAILER_LEN as u64;
        RunWriter::new(home, record_bytes + trailers, &self.workspace)
            .with_fences(self.options.fences)
    }

    fn write(
        &mut self,
        records: &mut impl Records,
        combine: bool,
        out: &mut RunWriter,
    ) -> Result<()> {
        let Some(combiner) = self.combiner.as_mut().filter(|_| combine) else {
            return out.append_all(records);
        };
        let before = out.records();
        combiner.combine(&mut Counted { records, count: &mut self.stats.combine_input }, out)?;
        self.stats.combine_output += out.records() - before;
        Ok(())
    }

    fn keep(&mut self, spill: RunWriter) -> Result<()> {
        self.digest = chain(self.digest, spill.digest());
        self.stats.spills += 1;
        self.stats.spilled_records += spill.records();
        self.runs.push(Arc::new(spill.finish()?));
        let mut runs = std::mem::take(&mut self.runs);
        runs.extend(self.take_strays()?);
        if runs.len() > MOST_RUNS_HELD.max(self.options.max_runs) {
            let width = self.merge_width(&runs);
            self.merge_down(&mut runs, width, MOST_RUNS_HELD / 2)?;
        }
        self.runs = runs;
        Ok(())
    }

    fn take_strays(&mut self) -> Result<Vec<Arc<Run>>> {
        let strays = self.combiner.as_mut().map_or(Ok(None), Combiner::take_strays)?;
        let Some(MapOutput { runs, stats, digest }) = strays else { return Ok(Vec::new()) };
        self.digest = chain(self.digest, digest);
        self.stats.combine_output += runs.iter().map(|run| run.records()).sum::<u64>();
        self.stats.spilled_records += stats.spilled_records;
        Ok(runs)
    }
}

/// Sorted records that are still in the buffer.
struct Buffered<'b> {
    records: &'b [u8],
    index: &'b [Entry],
    next: usize,
}

impl Records for Buffered<'_> {
    #[inline]
    fn advance(&mut self) -> Result<bool> {
        sort::look_ahead(self.index, self.next, self.records);
        self.next += 1;
        Ok(self.next <= self.index.len())
    }

    #[inline]
    fn record(&self) -> (&[u8], &[u8]) {
        let (frame, record) = self.index[self.next - 1].record(self.records);
        frame.split(record)
    }
}

struct Alone<'r> {
    record: (&'r [u8], &'r [u8]),
    taken: bool,
}

impl Records for Alone<'_> {
    fn advance(&mut self) -> Result<bool> {
        Ok(!std::mem::replace(&mut self.taken, true))
    }

    fn record(&self) -> (&[u8], &[u8]) {
        self.record
    }
}

struct Counted<'r, R> {
    records: &'r mut R,
    count: &'r mut u64,
}

impl<R: Records> Records for Counted<'_, R> {
    #[inline]
    fn advance(&mut self) -> Result<bool> {
        self.records.advance().inspect(|&more| *self.count += u64::from(more))
    }

    #[inline]
    fn record(&self) -> (&[u8], &[u8]) {
        self.records.record()
    }
}
