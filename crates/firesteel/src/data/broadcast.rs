//! Large values that many stages read.

use std::ops::Deref;

use firesteel_engine::Shared;
use serde::{Deserialize, Serialize};

use super::Data;

/// A read-only value that each executor is sent once, however many jobs use it. Clones are cheap,
/// and the executors' copies go after the last one.
///
/// ```
/// use std::collections::HashMap;
///
/// # let context = firesteel::Context::new()?;
/// let names = firesteel::Broadcast::new(HashMap::from([(0, 'a'), (1, 'b')]));
/// let named = context.range(0..3).map_with(names.clone(), |names, n| names[&(n % 2)]);
/// assert_eq!(named.collect()?, ['a', 'b', 'a']);
/// # Ok::<(), firesteel::Error>(())
/// ```
#[derive(Clone, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Broadcast<T: Data>(Shared<T>);

impl<T: Data> Broadcast<T> {
    /// Wraps `value`.
    pub fn new(value: T) -> Self {
        Self(Shared::new(value))
    }
}

impl<T: Data> Deref for Broadcast<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0
    }
}
