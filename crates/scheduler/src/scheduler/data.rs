//! Map output and cached blocks: losing them, and rolling back what was made from changed ones.

use firesteel_base::{Error, ErrorKind};

use super::Scheduler;
use crate::shuffle::Version;
use crate::stage::{StageKey, TaskState};
use crate::{Action, AttemptId, JobId, NodeId, RddId, ShuffleId};

impl Scheduler {
    pub(super) fn cache(&mut self, attempt: AttemptId, rdd: RddId, partition: u32) {
        if let Some((cache, writer)) = self.caches.get_mut(&rdd).zip(self.attempts.get(&attempt))
            && attempt >= cache.first_writer
        {
            cache.blocks.insert((partition, writer.node));
        }
    }

    pub(super) fn evict(&mut self, node: NodeId, rdd: RddId, partition: u32) {
        self.caches.entry(rdd).and_modify(|cache| _ = cache.blocks.remove(&(partition, node)));
    }

    pub(super) fn revoke_cache(&mut self, rdd: RddId) {
        if let Some(cache) = self.caches.get_mut(&rdd) {
            cache.blocks.clear();
            cache.first_writer = self.next_attempt;
            self.emit(Action::CacheRevoked { rdd, first_writer: self.next_attempt });
        }
    }

    pub(super) fn drop_shuffle(&mut self, id: ShuffleId) {
        let Some(shuffle) = self.shuffles.get_mut(&id) else { return };
        shuffle.dropped = true;
        if shuffle.jobs == 0 {
            self.close(StageKey::Map(id));
            self.shuffles.remove(&id);
        }
    }

    /// Forgets a map output. A gang cannot re-run one task, so its outputs go together.
    pub(super) fn revoke(&mut self, shuffle: ShuffleId, map: u32) {
        match self.shuffle(shuffle).barrier {
            true => self.revoke_all(shuffle),
            false => self.revoke_one(shuffle, map),
        }
    }

    fn revoke_all(&mut self, shuffle: ShuffleId) {
        while let Some((&map, _)) = self.shuffle(shuffle).outputs().first_key_value() {
            self.revoke_one(shuffle, map);
        }
    }

    fn revoke_one(&mut self, shuffle: ShuffleId, map: u32) {
        let was_complete = self.shuffle(shuffle).is_complete();
        let Some(output) = self.shuffle(shuffle).revoke(map) else { return };
        self.emit(Action::MapOutputRevoked { shuffle, map, attempt: output.attempt });
        if let Some(stage) = self.stages.get_mut(&StageKey::Map(shuffle)) {
            stage.tasks.insert(map, TaskState::default());
            stage.unplanned.push(map);
            self.unsettled.insert(StageKey::Map(shuffle));
        }
        if was_complete {
            self.notify_readers(shuffle);
        }
    }

    pub(super) fn lose_store(&mut self, node: NodeId) {
        for cache in self.caches.values_mut() {
            cache.blocks.retain(|&(_, holder)| holder != node);
        }
        let outputs = self.shuffles.iter().flat_map(|(&id, shuffle)| {
            let lost = shuffle.outputs().iter().filter(|(_, output)| output.node == node);
            lost.map(move |(&map, _)| (id, map))
        });
        for (shuffle, map) in outputs.collect::<Vec<_>>() {
            self.revoke(shuffle, map);
        }
        let gangs = self.stages.iter().filter(|(_, stage)| {
            stage.gang.iter().flat_map(|gang| &gang.finished).any(|success| success.node == node)
        });
        for key in gangs.map(|(&key, _)| key).collect::<Vec<_>>() {
            self.restart(key);
        }
    }

    /// Throws away all in a job's lineage that was made from map output that has since changed.
    ///
    /// Each shuffle, cache and job remembers its *basis*: the newest version among the shuffles
    /// that it descends from. So what no active job names costs nothing until one does.
    pub(super) fn roll_back(&mut self, id: JobId) {
        if self.version == Version::default() {
            return;
        }
        let lineage = &self.jobs[&id].lineage;
        let bases = lineage.bases(|shuffle| self.shuffles[&shuffle].version);
        let shuffles: Vec<_> = lineage.shuffles().map(|(id, rdd)| (id, bases[&rdd.id])).collect();
        let basis = bases[&lineage.last().id];

        for (rdd, basis) in bases {
            if self.caches.get_mut(&rdd).is_some_and(|cache| advance(&mut cache.basis, basis)) {
                self.revoke_cache(rdd);
            }
        }
        for (shuffle, basis) in shuffles {
            if advance(&mut self.shuffle(shuffle).basis, basis) {
                self.shuffle(shuffle).unpublish();
                self.revoke_all(shuffle);
                if self.stages.contains_key(&StageKey::Map(shuffle)) {
                    self.restart(StageKey::Map(shuffle));
                }
            }
        }
        let job = self.jobs.get_mut(&id).expect("it is active");
        match advance(&mut job.basis, basis) {
            true if job.has_delivered => {
                self.end_job(id, Err(Error::new(ErrorKind::User, CHANGED)))
            }
            true => self.restart(StageKey::Result(id)),
            false => {}
        }
    }
}

const CHANGED: &str = "lost map output may have come out differently when computed again, and part \
    of the result was delivered already; make the keys deterministic, or checkpoint before the shuffle";

/// Says whether `basis` was out of date.
fn advance(basis: &mut Version, newest: Version) -> bool {
    std::mem::replace(basis, newest.max(*basis)) < newest
}
