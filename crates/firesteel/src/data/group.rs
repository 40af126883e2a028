//! The values of one key, which may be more than fit in memory.

use std::fmt::{self, Debug};
use std::sync::Arc;

use firesteel_base::{Result, Workspace, raise};
use firesteel_shuffle::{Home, Records, Run, RunCursor, RunWriter};
use serde::ser::SerializeSeq;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Data, codec, weight};

/// The values of one key, in the order of their partitions and then of their records.
///
/// A small group is a vector. A large one lives on disk, and is read again by each iteration.
#[derive(Clone)]
pub struct Group<V> {
    first: Vec<V>,
    /// What follows those, once they have taken their share of the task's memory.
    rest: Option<Arc<Run>>,
}

/// How far a group has been read.
#[derive(Default)]
pub(crate) struct Place {
    taken: usize,
    rest: Option<Box<RunCursor>>,
}

impl Place {
    #[inline]
    pub fn taken(&self) -> usize {
        self.taken
    }
}

impl<V: Data> Group<V> {
    /// How many values there are.
    pub fn len(&self) -> usize {
        self.first.len() + self.rest.as_ref().map_or(0, |run| run.records() as usize)
    }

    /// Whether there are none, as on the missing side of a `cogroup`.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Copies of the values.
    pub fn iter(&self) -> impl Iterator<Item = V> {
        let mut place = Place::default();
        std::iter::from_fn(move || self.next_from(&mut place).unwrap_or_else(|error| raise(error)))
    }

    /// All values in memory, outside the budget.
    pub fn to_vec(&self) -> Vec<V> {
        self.iter().collect()
    }

    #[inline]
    pub(crate) fn next_from(&self, place: &mut Place) -> Result<Option<V>> {
        place.taken += 1;
        match self.first.get(place.taken - 1) {
            Some(value) => Ok(Some(value.clone())),
            None => next_on_disk(self.rest.as_ref(), &mut place.rest),
        }
    }
}

#[inline]
fn next_on_disk<V: Data>(
    run: Option<&Arc<Run>>,
    cursor: &mut Option<Box<RunCursor>>,
) -> Result<Option<V>> {
    let Some(run) = run else { return Ok(None) };
    let cursor = cursor.get_or_insert_with(|| Box::new(RunCursor::new(run.partition(0))));
    cursor.advance()?.then(|| codec::decode(cursor.record().1)).transpose()
}

/// The values of a [`Group`], moved out of it.
pub struct GroupIter<V> {
    first: std::vec::IntoIter<V>,
    rest: Option<Arc<Run>>,
    cursor: Option<Box<RunCursor>>,
}

impl<V: Data> Iterator for GroupIter<V> {
    type Item = V;

    #[inline]
    fn next(&mut self) -> Option<V> {
        self.first.next().or_else(|| {
            next_on_disk(self.rest.as_ref(), &mut self.cursor).unwrap_or_else(|error| raise(error))
        })
    }
}

impl<V: Data> IntoIterator for Group<V> {
    type Item = V;
    type IntoIter = GroupIter<V>;

    fn into_iter(self) -> GroupIter<V> {
        GroupIter { first: self.first.into_iter(), rest: self.rest, cursor: None }
    }
}

impl<V> From<Vec<V>> for Group<V> {
    fn from(values: Vec<V>) -> Self {
        Self { first: values, rest: None }
    }
}

impl<V> Default for Group<V> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<V: Data + PartialEq> PartialEq for Group<V> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl<V: Data + Debug> Debug for Group<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

impl<V: Data> Serialize for Group<V> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut values = to.serialize_seq(Some(self.len()))?;
        self.first.iter().try_for_each(|value| values.serialize_element(value))?;
        let rest = Self { first: Vec::new(), rest: self.rest.clone() };
        rest.into_iter().try_for_each(|value| values.serialize_element(&value))?;
        values.end()
    }
}

impl<'de, V: Data> Deserialize<'de> for Group<V> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Vec::deserialize(from).map(Self::from)
    }
}

/// Gathers a [`Group`].
pub(crate) struct GroupBuilder<'w, V> {
    first: Vec<V>,
    room: usize,
    rest: Option<Box<RunWriter>>,
    workspace: &'w Workspace,
}

impl<'w, V: Data> GroupBuilder<'w, V> {
    #[inline]
    pub fn new(workspace: &'w Workspace) -> Self {
        Self::reusing(Group::default(), workspace)
    }

    /// Starts with the memory of a group that is done with.
    #[inline]
    pub fn reusing(Group { mut first, .. }: Group<V>, workspace: &'w Workspace) -> Self {
        first.clear();
        // A `cogroup` holds two, and a vector may have twice the room that it uses.
        Self { first, room: workspace.working.limit() / 16, rest: None, workspace }
    }

    #[inline]
    pub fn push_encoded(&mut self, encoded: &[u8]) -> Result<()> {
        if self.room == 0 {
            let new = || Box::new(RunWriter::new(Home::Disk, 0, self.workspace));
            return self.rest.get_or_insert_with(new).append(&[], encoded);
        }
        let value = codec::decode(encoded)?;
        self.room = self.room.saturating_sub(weight::total(&value));
        self.first.push(value);
        Ok(())
    }

    #[inline]
    pub fn finish(self) -> Result<Group<V>> {
        Ok(Group { first: self.first, rest: self.rest.map(|run| run.finish_single()).transpose()? })
    }
}
