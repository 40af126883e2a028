//! What an attempt reports of itself. It holds durations and no times, as clocks differ by machine.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::Micros;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A struct of sums and other fields. Its JSON leaves out all that is zero or empty.
macro_rules! sums {
    (
        $(#[$doc:meta])* $name:ident { $($(#[$sum_doc:meta])* $sum:ident: $sum_type:ty,)* }
        $($(#[$other_doc:meta])* $other:ident: $other_type:ty,)*
    ) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default)]
        pub struct $name {
            $($(#[$sum_doc])* #[serde(skip_serializing_if = "is_default")] pub $sum: $sum_type,)*
            $($(#[$other_doc])* #[serde(skip_serializing_if = "is_default")] pub $other: $other_type,)*
        }

        impl AddAssign<&Self> for $name {
            fn add_assign(&mut self, other: &Self) {
                $(Sum::add(&mut self.$sum, &other.$sum);)*
            }
        }
    };
}

trait Sum {
    fn add(&mut self, other: &Self);
}

impl Sum for u64 {
    fn add(&mut self, other: &Self) {
        *self = self.saturating_add(*other);
    }
}

impl Sum for Phases {
    fn add(&mut self, other: &Self) {
        *self += other;
    }
}

sums! {
    /// Where an attempt's time went. Phases take turns, so these are totals and not spans.
    #[derive(Copy)]
    Phases {
        /// Reading and decompressing input files.
        read: Micros,
        /// The user's functions and commands, and all that has no other phase.
        map: Micros,
        /// Folding records and putting them into the shuffle's buffer.
        collect: Micros,
        /// Sorting the buffer and writing it as a run, or waiting for that.
        spill: Micros,
        /// Merging runs.
        merge: Micros,
        /// Getting map output and cached partitions.
        fetch: Micros,
        /// Compressing and writing output files.
        write: Micros,
    }
}

impl Phases {
    /// Each phase's name and time.
    pub fn named(&self) -> [(&'static str, Micros); 7] {
        let Self { read, map, collect, spill, merge, fetch, write } = *self;
        [
            ("read", read),
            ("map", map),
            ("collect", collect),
            ("spill", spill),
            ("merge", merge),
            ("fetch", fetch),
            ("write", write),
        ]
    }

    /// The time of all phases.
    pub fn total(&self) -> Micros {
        self.named().iter().fold(0, |sum, (_, time)| sum.saturating_add(*time))
    }
}

sums! {
    /// What an attempt did, or several together. Adding leaves out the last four fields.
    Metrics {
        /// Where its time went.
        phases: Phases,
        /// Bytes read from files, after decompression.
        input_bytes: u64,
        /// Bytes written to output files, before compression.
        output_bytes: u64,
        /// Bytes of map output read: the size of a reduce task's partition.
        shuffle_read_bytes: u64,
        /// Bytes of map output made.
        shuffle_written_bytes: u64,
        /// Records of map output made.
        shuffle_written_records: u64,
        /// Bytes read from partitions that were in the cache.
        cache_read_bytes: u64,
        /// Bytes of partitions computed for the cache.
        cache_written_bytes: u64,
        /// Bytes returned to the driver. It is measured only in tasks that group by key.
        result_bytes: u64,
        /// Runs written to scratch files.
        spills: u64,
        /// Bytes written to scratch files.
        spilled_bytes: u64,
        /// Records that were grouped by key.
        grouped_records: u64,
        /// The keys that they had.
        groups: u64,
    }
    /// The first file that it read, and from which byte.
    input: Option<String>,
    /// The key with the most records, if it had many.
    heaviest_key: Option<HeaviestKey>,
    /// A file that had to be read whole, if it was most of the input.
    unsplit_file: Option<UnsplitFile>,
    /// The partitions that it put into the cache.
    cached: Vec<CachedBlock>,
}

impl Metrics {
    /// The size of the task's partition: all that it read, from anywhere.
    pub fn bytes_in(&self) -> u64 {
        self.input_bytes
            .saturating_add(self.shuffle_read_bytes)
            .saturating_add(self.cache_read_bytes)
    }
}

/// A key with many records.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HeaviestKey {
    /// The key as its door would print it, cut short if it is long.
    pub key: String,
    /// How many records it had.
    pub records: u64,
}

/// A file whose compression lets no reader start in its middle.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnsplitFile {
    /// Its name.
    pub file: String,
    /// Its stored size.
    pub bytes: u64,
}

/// A partition in the cache.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CachedBlock {
    /// The cached RDD.
    pub rdd: u64,
    /// The partition.
    pub partition: u32,
    /// Its size.
    pub bytes: u64,
    /// Whether it was made as a file. One that was not may have moved to disk since.
    pub on_disk: bool,
}
