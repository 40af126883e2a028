//! Sends each shared value to a process once, and says when that process can drop it.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use firesteel_base::Result;
use serde::{Deserialize, Serialize};

use super::{Cargo, Packed, Parcel, forget, manifest, receive};

/// The sender's account of what another process holds.
#[derive(Default)]
pub struct Recipient(HashMap<u64, Weak<dyn Cargo>>);

/// What gives a recipient one value.
#[derive(Serialize, Deserialize)]
pub struct Delivery {
    root: u64,
    /// What it has yet to be sent, parts first.
    parcels: Vec<Arc<Parcel>>,
    /// What it was sent and can now drop.
    dropped: Vec<u64>,
}

impl Recipient {
    pub fn deliver(&mut self, root: Arc<dyn Cargo>) -> Result<Delivery> {
        let new = manifest(root.clone(), |cargo| !self.0.contains_key(&cargo.id()))?;
        let mut dropped = Vec::new();
        if !new.is_empty() {
            dropped.extend(self.0.extract_if(|_, it| it.strong_count() == 0).map(|(id, _)| id));
        }
        self.0.extend(new.iter().map(|cargo| (cargo.id(), Arc::downgrade(cargo))));
        let parcels = new.iter().map(|cargo| Ok(cargo.pack()?.parcel.clone()));
        Ok(Delivery { root: root.id(), parcels: parcels.collect::<Result<_>>()?, dropped })
    }
}

impl Delivery {
    /// Decodes the parcels on this thread, and gives the id of the value.
    pub fn unpack(self) -> u64 {
        self.dropped.into_iter().for_each(forget);
        self.parcels.iter().for_each(|parcel| receive(parcel));
        self.root
    }
}

/// A recipient that only passes values on, and so leaves them encoded.
#[derive(Default)]
pub struct Depot(HashMap<u64, Arc<dyn Cargo>>);

impl Depot {
    pub fn take_in(&mut self, delivery: Delivery) -> Arc<dyn Cargo> {
        // Wholes before their parts, or dropping a long chain would recurse.
        let mut dropped = delivery.dropped;
        dropped.sort_unstable_by(|a, b| b.cmp(a));
        dropped.iter().for_each(|id| drop(self.0.remove(id)));
        for parcel in delivery.parcels {
            let parts = parcel.parts.iter().map(|id| self.0[id].clone()).collect();
            self.0.insert(parcel.id, Arc::new(Packed { parcel, parts }));
        }
        self.0[&delivery.root].clone()
    }
}

impl Cargo for Packed {
    fn id(&self) -> u64 {
        self.parcel.id
    }

    fn pack(&self) -> Result<&Packed> {
        Ok(self)
    }
}
