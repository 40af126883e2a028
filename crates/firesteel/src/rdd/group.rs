//! Operators that bring all values of a key together.

use std::rc::Rc;

use firesteel_base::Site;
use firesteel_engine::Task;
use firesteel_shuffle::{ByHash, Groups};

use super::Rdd;
use super::join::{LEFT, RIGHT};
use super::keyed::{decode_key, next_value};
use crate::data::GroupBuilder;
use crate::pipeline::{Cursor, cursor};
use crate::{Data, Group, Key, Pipeline};

/// The values of one key in each of two RDDs.
type Both<V, W> = (Group<V>, Group<W>);

impl<K: Key, V: Data, P: Pipeline<Item = (K, V)>> Rdd<(K, V), P> {
    /// The values of each key. To reduce them, [`reduce_by_key`](Self::reduce_by_key) is quicker.
    #[track_caller]
    pub fn group_by_key(
        &self,
    ) -> Rdd<(K, Group<V>), impl Pipeline<Item = (K, Group<V>)> + use<K, V, P>> {
        let site = Site::here("group_by_key");
        self.keyed::<K, _, _, _>(site, vec![self.pairs_side(site, None)], (), grouped::<K, V>)
    }

    /// For each key of either RDD, its values in this one and in `other`.
    #[track_caller]
    pub fn cogroup<W: Data, Q: Pipeline<Item = (K, W)>>(
        &self,
        other: &Rdd<(K, W), Q>,
    ) -> Rdd<(K, Both<V, W>), impl Pipeline<Item = (K, Both<V, W>)> + use<K, V, P, W, Q>> {
        self.cogroup_at(Site::here("cogroup"), other)
    }

    fn cogroup_at<W: Data, Q: Pipeline<Item = (K, W)>>(
        &self,
        site: Site,
        other: &Rdd<(K, W), Q>,
    ) -> Rdd<(K, Both<V, W>), impl Pipeline<Item = (K, Both<V, W>)> + use<K, V, P, W, Q>> {
        let sides = vec![self.pairs_side(site, Some(LEFT)), other.pairs_side(site, Some(RIGHT))];
        self.keyed::<K, _, _, _>(site, sides, (), cogrouped::<K, V, W>)
    }
}

fn grouped<K: Key, V: Data>(
    (): &(),
    mut groups: Groups<ByHash>,
    task: Rc<Task>,
) -> impl Cursor<Item = (K, Group<V>)> + use<K, V> {
    cursor::from_fn(move || {
        if !groups.next_group()? {
            return Ok(None);
        }
        let mut values = GroupBuilder::new(task.workspace());
        while let Some(value) = next_value(&mut groups, &task)? {
            values.push_encoded(value)?;
        }
        Ok(Some((decode_key(groups.key())?, values.finish()?)))
    })
}

fn cogrouped<K: Key, V: Data, W: Data>(
    (): &(),
    mut groups: Groups<ByHash>,
    task: Rc<Task>,
) -> impl Cursor<Item = (K, Both<V, W>)> + use<K, V, W> {
    cursor::from_fn(move || {
        if !groups.next_group()? {
            return Ok(None);
        }
        let (mut left, mut right) =
            (GroupBuilder::new(task.workspace()), GroupBuilder::new(task.workspace()));
        while let Some([side, value @ ..]) = next_value(&mut groups, &task)? {
            if *side == LEFT { left.push_encoded(value)? } else { right.push_encoded(value)? }
        }
        Ok(Some((decode_key(groups.key())?, (left.finish()?, right.finish()?))))
    })
}

impl<T: Key, P: Pipeline<Item = T>> Rdd<T, P> {
    /// The records that `other` does not have, each as often as it occurs here.
    #[track_caller]
    pub fn subtract<Q: Pipeline<Item = T>>(
        &self,
        other: &Rdd<T, Q>,
    ) -> Rdd<T, impl Pipeline<Item = T> + use<T, P, Q>> {
        let site = Site::here("subtract");
        self.as_keys(site).cogroup_at(site, &other.as_keys(site)).flat_map_at(
            site,
            (),
            |(), (record, (here, there))| {
                Ok(std::iter::repeat_n(record, if there.is_empty() { here.len() } else { 0 }))
            },
        )
    }

    /// The records that both RDDs have, each once.
    #[track_caller]
    pub fn intersection<Q: Pipeline<Item = T>>(
        &self,
        other: &Rdd<T, Q>,
    ) -> Rdd<T, impl Pipeline<Item = T> + use<T, P, Q>> {
        let site = Site::here("intersection");
        self.as_keys(site).cogroup_at(site, &other.as_keys(site)).filter_map_at(
            site,
            (),
            |(), (record, (here, there))| {
                Ok((!here.is_empty() && !there.is_empty()).then_some(record))
            },
        )
    }
}
