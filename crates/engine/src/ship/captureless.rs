//! Closures as data.

use std::ops::Deref;

use firesteel_base::{Error, Site};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::PACKING;

/// A function and where it was given. It can go to another process if it captures nothing, since
/// its type then says everything; any other fails the job that tries, with its source line.
#[derive(Clone, Copy)]
pub struct Captureless<F> {
    function: F,
    site: Site,
}

impl<F> Captureless<F> {
    /// Wraps `function`.
    pub fn new(site: Site, function: F) -> Self {
        Self { function, site }
    }

    /// Where the function was given.
    #[inline(always)]
    pub fn site(&self) -> &Site {
        &self.site
    }
}

impl<F> Deref for Captureless<F> {
    type Target = F;

    #[inline(always)]
    fn deref(&self) -> &F {
        &self.function
    }
}

impl<F> Serialize for Captureless<F> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        const WHY: &str = "a closure that captures variables cannot run in another process: \
            pass them as the value of map_with, or of another _with operator";
        if size_of::<F>() == 0 {
            return self.site.serialize(to);
        }
        PACKING.with_borrow_mut(|packing| {
            if let Some(packing) = packing {
                packing.refusal = Some(Error::invalid(WHY).in_operator(self.site));
            }
        });
        Err(ser::Error::custom(WHY))
    }
}

impl<'de, F> Deserialize<'de> for Captureless<F> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let site = Site::deserialize(from)?;
        if size_of::<F>() != 0 || !super::shared::is_unpacking() {
            return Err(de::Error::custom("a function can only come from the driver"));
        }
        // SAFETY: the type has no bytes, and the driver had a value of it.
        Ok(Self { function: unsafe { std::ptr::dangling::<F>().read() }, site })
    }
}
