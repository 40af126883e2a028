//! The four joins. For each key the right side is held, and the left side streams past it.

use std::rc::Rc;

use firesteel_base::{Result, Site};
use firesteel_engine::Task;
use firesteel_shuffle::{ByHash, Groups, Records};

use super::Rdd;
use super::keyed::{decode_key, next_value};
use crate::data::{GroupBuilder, Place, codec};
use crate::pipeline::Cursor;
use crate::{Data, Group, Key, Pipeline};

/// The first byte of a value says which RDD it came from.
pub(super) const LEFT: u8 = 0;
pub(super) const RIGHT: u8 = 1;

/// A key, and a value from each side.
type Row<K, V, W> = (K, (V, W));
type OuterRow<K, V, W> = Row<K, Option<V>, Option<W>>;

impl<K: Key, V: Data, P: Pipeline<Item = (K, V)>> Rdd<(K, V), P> {
    /// Every pair of a value here and a value of `other` that have the same key.
    ///
    /// An RDD that is placed by key already, as after `reduce_by_key` or `partition_by`, is not
    /// shuffled again.
    #[track_caller]
    pub fn join<W: Data, Q: Pipeline<Item = (K, W)>>(
        &self,
        other: &Rdd<(K, W), Q>,
    ) -> Rdd<Row<K, V, W>, impl Pipeline<Item = Row<K, V, W>> + use<K, V, P, W, Q>> {
        let site = Site::here("join");
        self.outer_join(site, other).reshape_at(site, |(key, (v, w))| Some((key, (v?, w?))))
    }

    /// Like [`join`](Self::join), and each value here that has no match, with `None`.
    #[track_caller]
    pub fn left_outer_join<W: Data, Q: Pipeline<Item = (K, W)>>(
        &self,
        other: &Rdd<(K, W), Q>,
    ) -> Rdd<Row<K, V, Option<W>>, impl Pipeline<Item = Row<K, V, Option<W>>> + use<K, V, P, W, Q>>
    {
        let site = Site::here("left_outer_join");
        self.outer_join(site, other).reshape_at(site, |(key, (v, w))| Some((key, (v?, w))))
    }

    /// Like [`join`](Self::join), and each value of `other` that has no match, with `None`.
    #[track_caller]
    pub fn right_outer_join<W: Data, Q: Pipeline<Item = (K, W)>>(
        &self,
        other: &Rdd<(K, W), Q>,
    ) -> Rdd<Row<K, Option<V>, W>, impl Pipeline<Item = Row<K, Option<V>, W>> + use<K, V, P, W, Q>>
    {
        let site = Site::here("right_outer_join");
        self.outer_join(site, other).reshape_at(site, |(key, (v, w))| Some((key, (v, w?))))
    }

    /// Like [`join`](Self::join), and each value of either RDD that has no match, with `None`.
    #[track_caller]
    pub fn full_outer_join<W: Data, Q: Pipeline<Item = (K, W)>>(
        &self,
        other: &Rdd<(K, W), Q>,
    ) -> Rdd<OuterRow<K, V, W>, impl Pipeline<Item = OuterRow<K, V, W>> + use<K, V, P, W, Q>> {
        self.outer_join(Site::here("full_outer_join"), other)
    }

    fn outer_join<W: Data, Q: Pipeline<Item = (K, W)>>(
        &self,
        site: Site,
        other: &Rdd<(K, W), Q>,
    ) -> Rdd<OuterRow<K, V, W>, impl Pipeline<Item = OuterRow<K, V, W>> + use<K, V, P, W, Q>> {
        let sides = vec![other.pairs_side(site, Some(RIGHT)), self.pairs_side(site, Some(LEFT))];
        self.keyed::<K, _, _, _>(site, sides, (), OuterJoin::new)
    }
}

struct OuterJoin<K, V, W> {
    groups: Groups<ByHash>,
    /// Whether `groups` stands on a left record that is yet to be paired.
    at_left_record: bool,
    right: Group<W>,
    /// What is being paired with each value of `right`, and how far that has come.
    pairing: Option<(K, Option<V>, Place)>,
    task: Rc<Task>,
}

impl<K: Key, V: Data, W: Data> OuterJoin<K, V, W> {
    fn new((): &(), groups: Groups<ByHash>, task: Rc<Task>) -> Self {
        Self { groups, at_left_record: false, right: Group::default(), pairing: None, task }
    }

    fn read_right_side(&mut self) -> Result<()> {
        let mut right =
            GroupBuilder::reusing(std::mem::take(&mut self.right), self.task.workspace());
        self.at_left_record = loop {
            match next_value(&mut self.groups, &self.task)? {
                Some([RIGHT, value @ ..]) => right.push_encoded(value)?,
                other => break other.is_some(),
            }
        };
        self.right = right.finish()?;
        Ok(())
    }
}

impl<K: Key, V: Data, W: Data> Cursor for OuterJoin<K, V, W> {
    type Item = OuterRow<K, V, W>;

    #[inline]
    fn next(&mut self) -> Result<Option<Self::Item>> {
        loop {
            if let Some((key, left, mut place)) = self.pairing.take() {
                let right = self.right.next_from(&mut place)?;
                // The last row takes the key and the left value without a copy.
                if place.taken() < self.right.len() {
                    self.task.tick(0)?;
                    self.pairing = Some((key.clone(), left.clone(), place));
                }
                return Ok(Some((key, (left, right))));
            }
            if self.at_left_record {
                let (key, value) = self.groups.record();
                self.pairing =
                    Some((decode_key(key)?, Some(codec::decode(&value[1..])?), Place::default()));
                self.at_left_record = next_value(&mut self.groups, &self.task)?.is_some();
            } else if self.groups.next_group()? {
                self.read_right_side()?;
                if !self.at_left_record {
                    self.pairing = Some((decode_key(self.groups.key())?, None, Place::default()));
                }
            } else {
                return Ok(None);
            }
        }
    }
}
