//! Keeping partitions for later jobs.

use std::rc::Rc;
use std::sync::Arc;

use firesteel_base::{Error, Result, Site};
use firesteel_engine::{Node, Plan, StorageLevel, Task};
use firesteel_shuffle::{Home, Run, RunCursor, RunWriter, Slice};

use super::Rdd;
use super::exchange::decode_values;
use crate::data::codec;
use crate::pipeline::{Cursor, code};
use crate::{Boxed, Data, Pipeline};

impl<T: Data, P: Pipeline<Item = T>> Rdd<T, P> {
    /// The same records, computed only once: [`persist`](Self::persist) in memory and on disk.
    #[track_caller]
    pub fn cache(&self) -> Rdd<T, impl Pipeline<Item = T> + use<T, P>> {
        self.persist_at(Site::here("cache"), StorageLevel::MemoryAndDisk)
    }

    /// The same records, each partition of which is kept when a job first needs it.
    ///
    /// To make room in memory, the RDDs that were used longest ago move out. The partitions go when
    /// the returned RDD, and all that were made from it, are dropped.
    #[track_caller]
    pub fn persist(&self, level: StorageLevel) -> Rdd<T, impl Pipeline<Item = T> + use<T, P>> {
        self.persist_at(Site::here("persist"), level)
    }

    /// Drops the partitions of an RDD that `cache` or `persist` returned, and keeps no more.
    pub fn unpersist(&self) {
        self.node.unpersist();
    }

    fn persist_at(
        &self,
        site: Site,
        level: StorageLevel,
    ) -> Rdd<T, impl Pipeline<Item = T> + use<T, P>> {
        let node = Node::new(self.context.driver(), site, vec![self.as_parent()], |_, parents| {
            Ok(Plan::same(parents))
        });
        node.persist();
        let cached = code(
            (self.pipeline.clone(), node.id(), level, site),
            |&(ref parent, rdd, level, site), partition, task| {
                let home =
                    if level == StorageLevel::DiskOnly { Home::Disk } else { Home::MemoryIfRoom };
                let compute = || store(parent.open(partition, task)?, home, site, task);
                Ok(read::<T>(task.cached(rdd, partition, level, compute)?, task))
            },
        );
        self.child(node, cached).placed(self.placement)
    }

    /// Computes the RDD now, keeps it as [`cache`](Self::cache) does, and returns it without its
    /// lineage. So a loop's earlier shuffles can go; but a partition that is lost stays lost.
    #[track_caller]
    pub fn local_checkpoint(&self) -> Result<Rdd<T>> {
        const LEVEL: StorageLevel = StorageLevel::MemoryAndDisk;
        let site = Site::here("local_checkpoint");
        // While it is filled the scheduler must know it as a cache, to roll it back if need be.
        let filling = self.narrow(site, self.pipeline.clone());
        filling.node.persist();
        let keep = code(
            (self.pipeline.clone(), filling.node.id(), site),
            |&(ref parent, rdd, site), partition, task| {
                let compute =
                    || store(parent.open(partition, task)?, Home::MemoryIfRoom, site, task);
                task.cached(rdd, partition, LEVEL, compute).map(drop)
            },
        );
        filling.run(site, keep)?;
        let node = filling.node.heir(self.context.driver());
        let kept = code((node.id(), site), |&(rdd, site), partition, task| {
            let lost = || {
                Err(Error::invalid("a partition of a local checkpoint is lost").in_operator(site))
            };
            Ok(read::<T>(task.cached(rdd, partition, LEVEL, lost)?, task))
        });
        Ok(self.child(node, Boxed::new(kept)).placed(self.placement))
    }
}

fn read<T: Data>(block: Slice, task: &Rc<Task>) -> impl Cursor<Item = T> + use<T> {
    task.expect(block.size());
    decode_values(RunCursor::new(block), task.clone())
}

/// Encodes all `records` as the values of a run.
pub(super) fn store(
    records: impl Cursor<Item: Data>,
    home: Home,
    site: Site,
    task: &Task,
) -> Result<Arc<Run>> {
    let (mut run, mut encoded) = (RunWriter::new(home, 0, task.workspace()), Vec::new());
    records.drain(|record| {
        site.run(|| {
            encoded.clear();
            codec::encode(&record, &mut encoded)?;
            task.check_size(encoded.len())
        })?;
        run.append(&[], &encoded)
    })?;
    run.finish_single()
}
