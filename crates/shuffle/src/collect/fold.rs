//! The hash-fold mode: values are folded by key before they reach the collector.

use std::num::NonZeroU64;

use firesteel_base::meter::{self, Phase};
use firesteel_base::{Reservation, Result, Workspace};

use super::table::{Slot, Table};
use super::{Collector, MapOutput};
use crate::KeyPolicy;

/// Records wait in a batch while their slots are fetched from memory.
const BATCH: usize = 64;
/// A batch of large records ends early.
const BATCH_BYTES: usize = 64 << 10;
const FIRST_SLOTS: usize = 8 * BATCH;
/// Up to this size a table is cheap enough to keep even if it folds nothing.
const CHEAP_TABLE: usize = 64 << 20;

/// How a door folds its live values, and encodes the result.
pub trait Fold {
    /// What values are folded by.
    type Key;
    /// What is folded in.
    type Value;
    /// What has been folded so far.
    type State;

    /// Whether each record may become a state of its own when folding stops paying. A fold that
    /// starts from a zero value says no.
    fn may_bypass(&self) -> bool;

    /// Whether two keys with the same hash are one key.
    fn equal(&self, a: &Self::Key, b: &Self::Key) -> Result<bool>;

    /// The state for a key's first value.
    fn start(&self, value: Self::Value) -> Result<Self::State>;

    /// Folds in a further value.
    fn add(&self, state: Self::State, value: Self::Value) -> Result<Self::State>;

    /// An estimate of the bytes that a key owns elsewhere.
    fn key_heap(&self, key: &Self::Key) -> usize;

    /// The same for a state.
    fn state_heap(&self, state: &Self::State) -> usize;

    /// An estimate of how much folding in `value` can add to a state's heap.
    fn growth(&self, value: &Self::Value) -> usize;

    /// Appends the encoded key and state, and gives their partition.
    fn encode(
        &self,
        hash: NonZeroU64,
        folded: (&Self::Key, &Self::State),
        out: (&mut Vec<u8>, &mut Vec<u8>),
    ) -> Result<u32>;
}

/// A [`Collector`] behind a hash table, which is emptied into it whenever memory runs out.
///
/// Measuring every state after every record would cost too much. So the heap is over-estimated
/// from what goes in, and measured only when that estimate runs out of room.
pub struct FoldingCollector<F: Fold, P> {
    batch: Vec<(NonZeroU64, F::Key, F::Value)>,
    batch_bytes: usize,
    table: Table<F::Key, F::State>,
    keys: usize,
    /// Records folded since the table was last empty.
    records: usize,
    heap_estimate: usize,
    /// The estimate at which the heap is next measured.
    heap_allowance: usize,
    /// How many more records go past the table before it is tried again.
    bypass: usize,
    /// For the slots and the heap together.
    memory: Reservation,
    out: Encoder<F, P>,
}

struct Encoder<F, P> {
    fold: F,
    key: Vec<u8>,
    value: Vec<u8>,
    collector: Collector<P>,
}

impl<F: Fold, P: KeyPolicy> Encoder<F, P> {
    #[inline]
    fn emit(&mut self, Slot { hash, key, state }: Slot<F::Key, F::State>) -> Result<()> {
        self.key.clear();
        self.value.clear();
        let partition = self.fold.encode(hash, (&key, &state), (&mut self.key, &mut self.value))?;
        self.collector.collect(partition, &self.key, &self.value)
    }
}

impl<F: Fold, P: KeyPolicy> FoldingCollector<F, P> {
    /// Folds by `fold` into `collector`.
    pub fn new(fold: F, collector: Collector<P>, workspace: &Workspace) -> Result<Self> {
        let mut memory = workspace.working.reserve();
        memory.resize(memory.fair_share());
        Ok(Self {
            batch: Vec::with_capacity(BATCH),
            batch_bytes: 0,
            table: Table::with_slots(FIRST_SLOTS)?,
            keys: 0,
            records: 0,
            heap_estimate: 0,
            heap_allowance: 0,
            bypass: 0,
            memory,
            out: Encoder { fold, key: Vec::new(), value: Vec::new(), collector },
        })
    }

    /// Adds a record. All bits of `hash` but the lowest must be well mixed. The error may be that
    /// of one of the few records before it.
    #[inline(always)]
    pub fn collect(&mut self, hash: NonZeroU64, key: F::Key, value: F::Value) -> Result<()> {
        self.table.prefetch(hash);
        // Weighed in place: taking their address earlier would push the record out of registers.
        let (_, key, value) = self.batch.push_mut((hash, key, value));
        let growth = self.out.fold.growth(value);
        self.heap_estimate += growth;
        self.batch_bytes += growth + self.out.fold.key_heap(key);
        if self.batch.len() == BATCH || self.batch_bytes > BATCH_BYTES {
            self.fold_batch()?;
        }
        Ok(())
    }

    /// Empties the table, and finishes the collector.
    pub fn finish(mut self) -> Result<MapOutput> {
        self.fold_batch()?;
        self.flush()?;
        drop((self.table, self.memory));
        self.out.collector.finish()
    }

    /// Folds the records that are waiting: for a value that its owner may change later.
    #[inline(never)]
    pub fn fold_batch(&mut self) -> Result<()> {
        self.out.collector.marker.set(Phase::Collect);
        let folded = self.fold_waiting();
        self.out.collector.marker.set(Phase::Map);
        folded
    }

    #[inline(always)]
    fn fold_waiting(&mut self) -> Result<()> {
        self.batch_bytes = 0;
        if self.bypass > 0 {
            return self.bypass_batch();
        }
        self.records += self.batch.len();

        let fold = &self.out.fold;
        for (hash, key, value) in self.batch.drain(..) {
            let place = self.table.find(hash, |held| fold.equal(held, &key))?;
            *place = Some(match place.take() {
                Some(slot) => Slot { state: fold.add(slot.state, value)?, ..slot },
                None => {
                    let state = fold.start(value)?;
                    self.keys += 1;
                    self.heap_estimate += fold.key_heap(&key) + fold.state_heap(&state);
                    Slot { hash, key, state }
                }
            });
        }
        if self.heap_estimate > self.heap_allowance {
            self.measure_heap()?;
        }
        if self.keys > self.table.slots() / 2 {
            self.grow_or_flush()?;
        }
        Ok(())
    }

    fn bypass_batch(&mut self) -> Result<()> {
        self.bypass = self.bypass.saturating_sub(self.batch.len());
        self.batch.drain(..).try_for_each(|(hash, key, value)| {
            let state = self.out.fold.start(value)?;
            self.out.emit(Slot { hash, key, state })
        })
    }

    fn table_bytes(&self) -> usize {
        self.table.slots() * Table::<F::Key, F::State>::SLOT_SIZE
    }

    #[cold]
    fn measure_heap(&mut self) -> Result<()> {
        let fold = &self.out.fold;
        let heaps = self.table.iter().map(|s| fold.key_heap(&s.key) + fold.state_heap(&s.state));
        self.heap_estimate = heaps.sum();
        let room = self.memory.bytes().saturating_sub(self.table_bytes());
        if self.heap_estimate > room / 4 * 3 {
            self.flush()?;
        }
        // In steps as large as the table, so that measuring stays a small part of the work.
        self.heap_allowance = room.min(2 * self.heap_estimate + self.table_bytes());
        Ok(())
    }

    #[cold]
    fn grow_or_flush(&mut self) -> Result<()> {
        let bytes = self.table_bytes();
        // The old table and the new one exist together for a moment.
        let fits = 3 * bytes + self.heap_allowance <= self.memory.bytes();
        if bytes >= CHEAP_TABLE && self.stopped_folding() {
            self.flush()
        } else if fits {
            self.table.grow(2 * self.table.slots())
        } else if self.keys > self.table.slots() / 4 * 3 {
            self.flush()
        } else {
            Ok(())
        }
    }

    fn stopped_folding(&self) -> bool {
        self.out.fold.may_bypass() && self.keys > self.records / 10 * 9
    }

    fn flush(&mut self) -> Result<()> {
        let _collecting = meter::time(Phase::Collect);
        if self.stopped_folding() {
            self.bypass = 16 * self.records;
        }
        (self.keys, self.records, self.heap_estimate) = (0, 0, 0);
        self.table.drain().try_for_each(|slot| self.out.emit(slot))
    }
}
