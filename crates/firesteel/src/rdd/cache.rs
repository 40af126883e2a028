//! Keeping partitions for later jobs.

use std::rc::Rc;
use std::sync::Arc;

use firesteel_base::{Result, Site};
use firesteel_engine::{Node, Task};
use firesteel_shuffle::{Home, Run, RunCursor, RunWriter};

use super::exchange::{check_size, decode_values};
use super::{Rdd, same_partitions};
use crate::data::codec;
use crate::pipeline::{Cursor, code};
use crate::{Data, Pipeline};

impl<T: Data, P: Pipeline<Item = T>> Rdd<T, P> {
    /// The same records, computed only once. Each partition is kept when a job first needs it: in
    /// memory if the budget has room, and otherwise on disk. It goes when the returned RDD, and all
    /// that were made from it, are dropped.
    #[track_caller]
    pub fn cache(&self) -> Rdd<T, impl Pipeline<Item = T> + use<T, P>> {
        let site = Site::here("cache");
        let node = Node::new(self.context.driver(), site, vec![self.as_parent()], same_partitions);
        let cached = code(
            (self.pipeline.clone(), node.id(), site),
            |&(ref parent, rdd, site), partition, task| {
                let block = match task.blocks().cached(rdd, partition) {
                    Some(block) => block,
                    None => task.blocks().cache(
                        rdd,
                        partition,
                        store(parent.open(partition, task)?, site, task)?,
                    ),
                };
                task.expect(block.size());
                Ok(decode_values::<T>(RunCursor::new(block), task.clone()))
            },
        );
        Rdd::new(&self.context, node, cached).placed(self.placement)
    }
}

/// Encodes all `records` as the values of a run.
pub(super) fn store(
    records: impl Cursor<Item: Data>,
    site: Site,
    task: &Rc<Task>,
) -> Result<Arc<Run>> {
    let (mut run, mut encoded) =
        (RunWriter::new(Home::MemoryIfRoom, 0, task.workspace()), Vec::new());
    records.drain(|record| {
        site.run(|| {
            encoded.clear();
            codec::encode(&record, &mut encoded)?;
            check_size(encoded.len(), task)
        })?;
        run.append(&[], &encoded)
    })?;
    run.finish_single()
}
