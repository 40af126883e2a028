//! Values that are sent to each executor once, and referred to by id.

use std::any::{Any, type_name};
use std::cell::{Cell, RefCell};
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use firesteel_base::{Error, Result, catch, raise};
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};

use super::{Cargo, PACKING, Packed, Shippable};
use crate::lineage::next_id;

thread_local! {
    static UNPACKING: Cell<bool> = const { Cell::new(false) };
    /// While one value is being dropped, the values that it held wait here.
    static DROPPING: RefCell<Option<Vec<Box<dyn Any>>>> = const { RefCell::new(None) };
}

pub(super) fn is_unpacking() -> bool {
    UNPACKING.get()
}

/// Says that a `Shared<Self>` can be made from a `C`: a trait object from an implementation.
pub trait Erases<C>: Send + Sync + 'static {
    /// The coercion.
    fn erase(concrete: Arc<C>) -> Arc<Self>;
}

impl<T: Shippable> Erases<T> for T {
    fn erase(concrete: Arc<T>) -> Arc<T> {
        concrete
    }
}

/// An `Arc` that can be shipped, even if it holds a trait object. An executor is sent the value
/// once, however many stages use it, and keeps it until the driver has dropped it.
pub struct Shared<D: ?Sized + Send + Sync + 'static>(Arc<Inner<D>>);

struct Inner<D: ?Sized + Send + Sync + 'static> {
    id: u64,
    /// Taken only when this is dropped.
    contents: Option<Contents<D>>,
}

struct Contents<D: ?Sized> {
    value: Arc<D>,
    pack: Box<dyn Fn() -> Result<Packed> + Send + Sync>,
    packed: OnceLock<Result<Packed>>,
}

impl<D: ?Sized + Send + Sync + 'static> Shared<D> {
    /// Shares `value`.
    pub fn new<C: Shippable>(value: C) -> Self
    where
        D: Erases<C>,
    {
        Self::with_id(next_id(), value)
    }

    fn with_id<C: Shippable>(id: u64, value: C) -> Self
    where
        D: Erases<C>,
    {
        let concrete = Arc::new(value);
        let value = D::erase(concrete.clone());
        let pack = Box::new(move || super::pack(id, &*concrete, Self::unpack::<C>));
        Self(Arc::new(Inner {
            id,
            contents: Some(Contents { value, pack, packed: OnceLock::new() }),
        }))
    }

    fn unpack<C: Shippable>(id: u64, bytes: &[u8]) -> Result<Box<dyn Any>>
    where
        D: Erases<C>,
    {
        UNPACKING.set(true);
        let value = catch(|| Ok(postcard::from_bytes::<C>(bytes)));
        UNPACKING.set(false);
        let cannot = |why| format!("an executor cannot decode a {}: {why}", type_name::<D>());
        Ok(Box::new(Self::with_id(id, value?.map_err(|why| Error::invalid(cannot(why)))?)))
    }

    pub(crate) fn cargo(&self) -> Arc<dyn Cargo> {
        self.0.clone()
    }
}

impl<D: ?Sized + Send + Sync + 'static> Inner<D> {
    #[inline]
    fn contents(&self) -> &Contents<D> {
        self.contents.as_ref().expect("only dropping takes the contents")
    }
}

impl<D: ?Sized + Send + Sync + 'static> Cargo for Inner<D> {
    fn id(&self) -> u64 {
        self.id
    }

    fn pack(&self) -> Result<&Packed> {
        let Contents { pack, packed, .. } = self.contents();
        packed.get_or_init(pack).as_ref().map_err(Error::clone)
    }
}

impl<D: ?Sized + Send + Sync + 'static> Drop for Inner<D> {
    /// A loop can nest thousands of these. The outermost drops the others one by one.
    fn drop(&mut self) {
        let contents: Box<dyn Any> = Box::new(self.contents.take());
        let _ = DROPPING.try_with(|waiting| {
            if let Some(waiting) = &mut *waiting.borrow_mut() {
                return waiting.push(contents);
            }
            waiting.replace(Some(vec![contents]));
            while let Some(next) = { waiting.borrow_mut().as_mut().and_then(Vec::pop) } {
                drop(next);
            }
            waiting.replace(None);
        });
    }
}

impl<D: ?Sized + Send + Sync + 'static> Deref for Shared<D> {
    type Target = D;

    #[inline]
    fn deref(&self) -> &D {
        &self.0.contents().value
    }
}

impl<D: ?Sized + Send + Sync + 'static> Clone for Shared<D> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<D: ?Sized + Send + Sync + 'static> Serialize for Shared<D> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        PACKING
            .with_borrow_mut(|packing| packing.as_mut().map(|p| p.parts.push(self.cargo())))
            .ok_or_else(|| ser::Error::custom("a shared value cannot be part of a record"))?;
        self.0.id.serialize(to)
    }
}

impl<'de, D: ?Sized + Send + Sync + 'static> Deserialize<'de> for Shared<D> {
    fn deserialize<De: Deserializer<'de>>(from: De) -> Result<Self, De::Error> {
        // Postcard's errors have no room for a message.
        Ok(super::received(u64::deserialize(from)?).unwrap_or_else(|error| raise(error)))
    }
}
