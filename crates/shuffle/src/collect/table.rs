//! The fold's hash table: open addressing with linear probing.
//!
//! A slot holds the hash, the key and the state together, so a lookup touches one cache line, whose
//! address is known from the hash alone and can be prefetched. General-purpose tables offer neither
//! that nor an equality that can fail.

use std::num::NonZeroU64;

use firesteel_base::{Pages, Result, prefetch};

pub(super) struct Slot<K, S> {
    pub hash: NonZeroU64,
    pub key: K,
    pub state: S,
}

pub(super) struct Table<K, S> {
    /// A power of two, and never full.
    slots: Pages<Option<Slot<K, S>>>,
}

/// Uses the low bits: the high ones choose the partition, so a later stage sees few of them.
#[inline(always)]
fn home(hash: NonZeroU64, slots: usize) -> usize {
    (hash.get() >> 1) as usize & (slots - 1)
}

impl<K, S> Table<K, S> {
    pub const SLOT_SIZE: usize = size_of::<Option<Slot<K, S>>>();

    pub fn with_slots(slots: usize) -> Result<Self> {
        Ok(Self { slots: Pages::defaults(slots)? })
    }

    pub fn slots(&self) -> usize {
        self.slots.len()
    }

    #[inline(always)]
    pub fn prefetch(&self, hash: NonZeroU64) {
        let home = self.slots.as_ptr().wrapping_add(home(hash, self.slots.len()));
        prefetch(home);
        // A probe often goes on to the next slot.
        if Self::SLOT_SIZE > 32 {
            prefetch(home.wrapping_add(1));
        }
        prefetch(home.wrapping_add(2).cast::<u8>().wrapping_sub(1));
    }

    /// The slot that holds the key, or the empty one where it belongs.
    #[inline(always)]
    pub fn find(
        &mut self,
        hash: NonZeroU64,
        mut is_key: impl FnMut(&K) -> Result<bool>,
    ) -> Result<&mut Option<Slot<K, S>>> {
        let mut at = home(hash, self.slots.len());
        while let Some(slot) = &self.slots[at]
            && !(slot.hash == hash && is_key(&slot.key)?)
        {
            at = (at + 1) & (self.slots.len() - 1);
        }
        Ok(&mut self.slots[at])
    }

    pub fn grow(&mut self, slots: usize) -> Result<()> {
        let mut old = std::mem::replace(self, Self::with_slots(slots)?);
        for slot in old.drain() {
            let empty = self.find(slot.hash, |_| Ok(false))?;
            *empty = Some(slot);
        }
        Ok(())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Slot<K, S>> {
        self.slots.iter().flatten()
    }

    /// Empties the table. Slots with the same hash come in the order in which they were filled.
    pub fn drain(&mut self) -> impl Iterator<Item = Slot<K, S>> {
        // Those before the first empty slot may have wrapped around from the end.
        let wrapped = self.slots.iter().take_while(|slot| slot.is_some()).count();
        let (wrapped, rest) = self.slots.split_at_mut(wrapped);
        rest.iter_mut().chain(wrapped).filter_map(Option::take)
    }
}
