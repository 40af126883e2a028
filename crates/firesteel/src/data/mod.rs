//! Records: what they must be, and how they are encoded, hashed, ordered and printed.

mod broadcast;
pub(crate) mod codec;
mod group;
pub(crate) mod hash;
mod sort_key;
mod text;
mod to_text;
pub(crate) mod weight;

use std::hash::Hash;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::broadcast::Broadcast;
pub use self::group::{Group, GroupIter};
pub(crate) use self::group::{GroupBuilder, Place};
pub use self::sort_key::SortKey;
pub use self::text::{Text, Words};
pub use self::to_text::ToText;

/// A value that can leave its task: for a shuffle, the cache or the driver.
///
/// Derive `Clone`, `Serialize` and `Deserialize` to get it. The encoding has no field names, so
/// serde's `flatten`, `untagged`, `tag` and `skip_serializing_if` do not work.
pub trait Data: Serialize + DeserializeOwned + Clone + Send + Sync + 'static {}

impl<T: Serialize + DeserializeOwned + Clone + Send + Sync + 'static> Data for T {}

/// A value that records can be grouped by. Its own `Hash` and `Eq` decide which keys are one, and
/// the first to arrive stands for them all. It needs no order.
pub trait Key: Data + Hash + Eq {}

impl<T: Data + Hash + Eq> Key for T {}
