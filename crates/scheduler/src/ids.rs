//! The names of things.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident($number:ty);)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize)]
        pub struct $name(pub $number);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}

ids! {
    /// Names a job. The driver picks it, and uses it once.
    JobId(u64);
    /// Names an RDD. The driver picks it.
    RddId(u64);
    /// Names a shuffle. The driver picks it.
    ShuffleId(u64);
    /// Names an executor. The driver picks it, and gives a replacement a new one.
    ExecutorId(u32);
    /// Names a node. The driver picks it.
    NodeId(u32);
    /// Names a stage, in the order of starting. A shuffle that is repaired gets a new stage.
    StageId(u64);
    /// Names an attempt, in the order of launching. It is unique in a scheduler.
    AttemptId(u64);
}
