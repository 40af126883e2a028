//! The edges of the lineage.

use std::sync::Arc;

use firesteel_base::Site;
use firesteel_scheduler::ShuffleId;
use serde::{Deserialize, Serialize};

use super::{Node, Planned, next_id};
use crate::driver::Message;
use crate::{MapTask, Shared};

/// How a node reads a parent.
#[derive(Clone)]
pub enum Dependency {
    /// Within the same task.
    Narrow(Arc<Node>),
    /// Through map output.
    Shuffle(Arc<Shuffle>),
}

impl Dependency {
    /// How many partitions the parent has, once it is planned.
    pub fn partitions(&self) -> u32 {
        *self.parent().partitions().get()
    }

    /// The node that is read.
    pub fn parent(&self) -> &Arc<Node> {
        match self {
            Self::Narrow(parent) => parent,
            Self::Shuffle(shuffle) => &shuffle.parent,
        }
    }
}

/// A map stage. Its output lives until it is dropped.
pub struct Shuffle {
    pub(crate) id: ShuffleId,
    pub(crate) site: Site,
    pub(super) parent: Arc<Node>,
    pub(crate) code: Shared<dyn MapTask>,
}

/// What a task needs in order to read a shuffle.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ShuffleRef {
    pub(crate) id: ShuffleId,
    pub(crate) maps: Planned<u32>,
}

impl Shuffle {
    /// The shuffle whose map tasks run `code` on the partitions of `parent`.
    pub fn new(site: Site, parent: Arc<Node>, code: Shared<dyn MapTask>) -> Arc<Self> {
        Arc::new(Self { id: ShuffleId(next_id()), site, parent, code })
    }

    /// A reference for tasks, which does not keep the lineage alive.
    pub fn reference(&self) -> ShuffleRef {
        ShuffleRef { id: self.id, maps: self.parent.partitions.clone() }
    }
}

impl Drop for Shuffle {
    fn drop(&mut self) {
        self.parent.mailbox.send(Message::ShuffleDropped(self.id));
    }
}
