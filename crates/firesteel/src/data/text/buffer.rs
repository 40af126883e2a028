//! Buffers for longer texts. Each thread reuses those that it drops, so a stream of lines makes no
//! allocation for each one.

use std::cell::RefCell;

/// Readable bytes that follow every text, so that it can be scanned in whole vectors.
pub const PADDING: usize = 16;

const SMALLEST: usize = 32;
const LARGEST_REUSED: usize = 4096;
const CLASSES: usize = (LARGEST_REUSED / SMALLEST).ilog2() as usize + 1;
/// Enough for the records that are under way in a batch or two.
const SPARES_IN_A_CLASS: usize = 128;

thread_local! {
    static SPARES: RefCell<[Vec<Box<[u8]>>; CLASSES]> =
        const { RefCell::new([const { Vec::new() }; CLASSES]) };
}

/// The size of the buffer for a text of `len` bytes.
#[inline(always)]
pub fn size_for(len: usize) -> usize {
    match len + PADDING {
        padded @ ..=LARGEST_REUSED => 1 << (((padded - 1) | (SMALLEST - 1)).ilog2() + 1),
        padded => padded,
    }
}

#[inline(always)]
fn with_spares<T>(size: usize, work: impl FnOnce(&mut Vec<Box<[u8]>>) -> Option<T>) -> Option<T> {
    let class = ((size - 1) / SMALLEST * 2 + 1).ilog2() as usize;
    // While a thread ends, its spares may be gone already.
    SPARES.try_with(|spares| work(spares.borrow_mut().get_mut(class)?)).ok().flatten()
}

/// A buffer of [`size_for`] that starts with `bytes`.
#[inline]
pub fn holding(bytes: &[u8]) -> Box<[u8]> {
    let size = size_for(bytes.len());
    let mut buffer = with_spares(size, Vec::pop).unwrap_or_else(|| vec![0; size].into());
    buffer[..bytes.len()].copy_from_slice(bytes);
    buffer
}

/// Takes back a buffer that came from [`holding`].
#[inline(never)]
pub fn recycle(buffer: Box<[u8]>) {
    with_spares(buffer.len(), |spares| {
        (spares.len() < SPARES_IN_A_CLASS).then(|| spares.push(buffer))
    });
}
