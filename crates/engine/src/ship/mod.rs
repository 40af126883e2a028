//! How code and data reach an executor in another process.
//!
//! That process runs the same binary, so code need not travel. A value travels as its bytes and
//! the address, relative to the binary, of the function that decodes its type; and with the type
//! come its methods and closures. Nothing here is used while tasks run on the driver's threads.

mod captureless;
mod recipient;
mod shared;

use std::any::Any;
use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use firesteel_base::{Error, Result, catch};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

pub use self::captureless::Captureless;
pub(crate) use self::recipient::{Delivery, Depot, Recipient};
pub use self::shared::{Erases, Shared};

/// Data that can be sent to an executor.
pub trait Shippable: Serialize + DeserializeOwned + Send + Sync + 'static {}

impl<T: Serialize + DeserializeOwned + Send + Sync + 'static> Shippable for T {}

/// A [`Shared`] of any type.
pub(crate) trait Cargo: Send + Sync {
    fn id(&self) -> u64;

    /// Encodes the value, the first time.
    fn pack(&self) -> Result<&Packed>;
}

pub(crate) struct Packed {
    pub parcel: Arc<Parcel>,

    parts: Vec<Arc<dyn Cargo>>,
}

/// One shared value, encoded.
#[derive(Serialize, Deserialize)]
pub(crate) struct Parcel {
    id: u64,
    /// The ids of the shared values that the bytes refer to.
    parts: Vec<u64>,
    unpack: usize,
    bytes: ByteBuf,
}

type Unpack = fn(u64, &[u8]) -> Result<Box<dyn Any>>;

/// What serde cannot pass down to the values that it encodes.
#[derive(Default)]
struct Packing {
    parts: Vec<Arc<dyn Cargo>>,
    refusal: Option<Error>,
    /// The bytes are not wanted, so what is yet to be planned may be left out.
    rehearsal: bool,
}

thread_local! {
    static PACKING: RefCell<Option<Packing>> = const { RefCell::new(None) };
    /// The shared values that this executor has been sent. None comes twice, so failures stay too.
    static RECEIVED: RefCell<HashMap<u64, Result<Box<dyn Any>>>> = RefCell::default();
}

/// Each process loads the binary elsewhere, so addresses are counted from this one.
static ORIGIN: u8 = 0;

fn origin() -> usize {
    std::ptr::from_ref(&ORIGIN).addr()
}

/// Differs between builds: it covers the binary's size and the places of some of its code.
pub(crate) fn build_fingerprint(binary_len: u64) -> [u64; 3] {
    let place = |function: usize| function.wrapping_sub(origin()) as u64;
    [
        binary_len,
        place(receive as fn(_) -> _ as usize),
        place(crate::Driver::start as fn(_) -> _ as usize),
    ]
}

fn pack(id: u64, value: &impl Serialize, unpack: Unpack) -> Result<Packed> {
    let (bytes, parts) = encode(false, &|| postcard::to_stdvec(value))?;
    let unpack = (unpack as usize).wrapping_sub(origin());
    let parcel = Parcel { id, parts: parts.iter().map(|part| part.id()).collect(), unpack, bytes };
    Ok(Packed { parcel: parcel.into(), parts })
}

/// Fails as packing `value` would, but needs no plan, and does not look into shared values.
pub(crate) fn rehearse(value: &impl Serialize) -> Result<()> {
    encode(true, &|| postcard::to_stdvec(value)).map(drop)
}

pub(crate) fn is_rehearsal() -> bool {
    PACKING.with_borrow(|packing| packing.as_ref().is_some_and(|packing| packing.rehearsal))
}

fn encode(
    rehearsal: bool,
    to_bytes: &dyn Fn() -> postcard::Result<Vec<u8>>,
) -> Result<(ByteBuf, Vec<Arc<dyn Cargo>>)> {
    PACKING.set(Some(Packing { rehearsal, ..Packing::default() }));
    let bytes = catch(|| Ok(to_bytes()));
    let Packing { parts, refusal, .. } = PACKING.take().unwrap_or_default();
    let cannot = |why| Error::invalid(format_args!("cannot send a value to an executor: {why}"));
    Ok((bytes?.map_err(|why| refusal.unwrap_or_else(|| cannot(why)))?.into(), parts))
}

/// `root` and all that it refers to, parts first, as far as an executor `lacks` them.
pub(crate) fn manifest(
    root: Arc<dyn Cargo>,
    lacks: impl Fn(&dyn Cargo) -> bool,
) -> Result<Vec<Arc<dyn Cargo>>> {
    let (mut seen, mut ordered) = (HashSet::new(), Vec::new());
    let mut stack = vec![(root, false)];
    while let Some((cargo, parts_done)) = stack.pop() {
        if parts_done {
            ordered.push(cargo);
        } else if lacks(&*cargo) && seen.insert(cargo.id()) {
            stack.push((cargo.clone(), true));
            stack.extend(cargo.pack()?.parts.iter().map(|part| (part.clone(), false)));
        }
    }
    Ok(ordered)
}

/// Decodes a parcel, and keeps the value for this thread's later parcels and tasks.
///
/// Its parts must have been received. It must come from the same build, which is why parcels
/// are read only from a parent process, and reach that only from the driver itself or through Ray.
pub(crate) fn receive(parcel: &Parcel) {
    // SAFETY: the sender took this offset from an `Unpack` in the same binary.
    let unpack =
        unsafe { std::mem::transmute::<usize, Unpack>(origin().wrapping_add(parcel.unpack)) };
    let value = unpack(parcel.id, &parcel.bytes);
    RECEIVED.with_borrow_mut(|received| received.insert(parcel.id, value));
}

pub(crate) fn received<D: ?Sized + Send + Sync + 'static>(id: u64) -> Result<Shared<D>> {
    RECEIVED.with_borrow(|received| {
        let value = received.get(&id).map(Result::as_ref).transpose().map_err(Error::clone)?;
        let value = value.and_then(|value| value.downcast_ref().cloned());
        value.ok_or_else(|| Error::invalid("a shared value was not sent to this executor"))
    })
}

pub(crate) fn forget(id: u64) {
    drop(RECEIVED.with_borrow_mut(|received| received.remove(&id)));
}
