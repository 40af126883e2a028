//! What all wide operators share: writing records for a shuffle, and finding them again.

use std::rc::Rc;

use firesteel_base::{Result, Site};
use firesteel_engine::{Dependency, Shared, Shuffle, ShuffleRef, Task, Work};
use firesteel_shuffle::{Collector, KeyPolicy, MapOutput, Records};

use super::Rdd;
use crate::data::codec;
use crate::pipeline::{Cursor, cursor};
use crate::{Data, Pipeline};

/// Less map output than this goes to one partition.
const SMALL_SHUFFLE: u64 = 256 << 10;
const PARTITION_SIZE: u64 = 64 << 20;
/// A task merges any amount of data in the same memory. More tasks only even out the load.
pub(super) const MOST_PARTITIONS_FOR_A_SLOT: u32 = 4;

/// How many partitions suit so much map output. It divides the most that there can be.
pub(super) fn partitions_for(bytes: u64, slots: u32) -> u32 {
    if bytes < SMALL_SHUFFLE {
        return 1;
    }
    let waves = bytes.div_ceil(PARTITION_SIZE * u64::from(slots)).next_power_of_two();
    slots * waves.min(MOST_PARTITIONS_FOR_A_SLOT.into()) as u32
}

/// The cursor over records that are encoded whole as values.
pub(super) fn decode_values<T: Data>(
    mut records: impl Records + 'static,
    task: Rc<Task>,
) -> impl Cursor<Item = T> {
    cursor::from_fn(move || {
        task.next_record(&mut records)?.map(|(_, value)| codec::decode(value)).transpose()
    })
}

/// Space to encode one record in.
#[derive(Default)]
pub(super) struct Encoded {
    pub key: Vec<u8>,
    pub value: Vec<u8>,
}

/// Collects all `records`. For each, `encode` fills the key and value and gives the partition.
#[inline(always)]
pub(super) fn collect_all<C: Cursor, K: KeyPolicy>(
    records: C,
    mut collector: Collector<K>,
    site: Site,
    task: &Task,
    mut encode: impl FnMut(C::Item, &mut Encoded) -> Result<u32>,
) -> Result<MapOutput> {
    let mut encoded = Encoded::default();
    records.drain(|record| {
        site.run(|| {
            encoded.key.clear();
            encoded.value.clear();
            let partition = encode(record, &mut encoded)?;
            task.check_size(encoded.key.len() + encoded.value.len())?;
            collector.collect(partition, &encoded.key, &encoded.value)
        })
    })?;
    site.run(|| collector.finish())
}

impl<T, P: Pipeline<Item = T>> Rdd<T, P> {
    pub(super) fn shuffle(
        &self,
        site: Site,
        map: impl Work<Output = MapOutput>,
    ) -> (Dependency, ShuffleRef) {
        let parent = self.node.clone().if_shippable(self.context.driver(), &map);
        let shuffle = Shuffle::new(site, parent, Shared::new(map));
        (Dependency::Shuffle(shuffle.clone()), shuffle.reference())
    }
}
