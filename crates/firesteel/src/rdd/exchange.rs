//! What all wide operators share: writing records for a shuffle, and finding them again.

use std::rc::Rc;

use firesteel_base::{Error, ErrorKind, Result, Site};
use firesteel_engine::{
    Dependency, Driver, Node, Plan, ResultTask, Shared, Shuffle, ShuffleRef, Task, Work,
};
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

/// Runs the map stages of `shuffles`, as the parents of one task that looks at their output.
pub(super) fn after_map_stages<R: 'static>(
    driver: &Driver,
    site: Site,
    shuffles: &[Dependency],
    look: Shared<dyn ResultTask>,
) -> Result<R> {
    let node = Node::new(driver, site, shuffles.to_vec(), |_, _| Ok(Plan::of(1u32)));
    Ok(driver.submit(site, &node, vec![0], look)?.results()?.remove(0))
}

/// The next record, counted as progress.
#[inline(always)]
pub(super) fn next_record<'r>(
    records: &'r mut impl Records,
    task: &Task,
) -> Result<Option<(&'r [u8], &'r [u8])>> {
    if !records.advance()? {
        return Ok(None);
    }
    let (key, value) = records.record();
    task.tick((2 + key.len() + value.len()) as u64).map(|()| Some((key, value)))
}

/// The cursor over records that are encoded whole as values.
pub(super) fn decode_values<T: Data>(
    mut records: impl Records + 'static,
    task: Rc<Task>,
) -> impl Cursor<Item = T> {
    cursor::from_fn(move || {
        next_record(&mut records, &task)?.map(|(_, value)| codec::decode(value)).transpose()
    })
}

#[inline(always)]
pub(crate) fn check_size(bytes: usize, task: &Task) -> Result<()> {
    #[cold]
    fn too_large(bytes: usize, limit: usize) -> Error {
        let cause =
            format_args!("a record of {bytes} bytes is over the limit of {limit} (max_record)");
        Error::new(ErrorKind::User, cause)
    }
    if bytes > task.max_record() { Err(too_large(bytes, task.max_record())) } else { Ok(()) }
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
            check_size(encoded.key.len() + encoded.value.len(), task)?;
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
