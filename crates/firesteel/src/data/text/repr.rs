//! How a [`Text`] fits in two words.
//!
//! ```text
//! byte      0 ........ 7  8 ........ 14  15
//! inline    the bytes, then zeros        0x80 + length
//! buffer    pointer       length         0x01
//! ```
//!
//! A text of up to 15 bytes is always inline, so comparing or hashing it takes two numbers.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::mem::ManuallyDrop;
use std::num::NonZeroU64;
use std::ptr;

use super::buffer;

#[cfg(not(all(target_pointer_width = "64", target_endian = "little")))]
compile_error!("Firesteel needs a 64-bit little-endian target");

const MAX_INLINE: usize = 15;
const INLINE: NonZeroU64 = NonZeroU64::new(0x80 << 56).unwrap();
const BUFFER: NonZeroU64 = NonZeroU64::new(0x01 << 56).unwrap();

/// For each inline length, the bits of that many bytes.
static KEEP: [u128; MAX_INLINE + 1] = {
    let mut masks = [0; MAX_INLINE + 1];
    let mut len = 1;
    while len <= MAX_INLINE {
        masks[len] = u128::MAX >> (128 - 8 * len);
        len += 1;
    }
    masks
};

/// A line, a word or a field: bytes that are usually UTF-8, and are kept as they are if not.
///
/// It owns its bytes like a `String`, but a job makes billions without allocating: up to 15 bytes
/// are stored inline, and longer texts reuse buffers. It is a `[u8]` by `Deref`, and sorts by bytes.
///
/// ```
/// use firesteel::Text;
///
/// let line = Text::from("flint,12");
/// let fields: Vec<Text> = line.fields(b',').collect();
/// assert_eq!(fields[0], "flint");
/// assert_eq!(fields[1].parse::<u32>()?, 12);
/// # Ok::<(), firesteel::Error>(())
/// ```
#[repr(C)]
pub struct Text {
    head: *mut u8,
    tail: NonZeroU64,
}

// SAFETY: a text owns its buffer alone, as a `Box` does.
unsafe impl Send for Text {}
// SAFETY: a text's bytes never change.
unsafe impl Sync for Text {}

impl Text {
    /// A copy of `bytes`.
    #[inline(always)]
    pub fn new(bytes: &[u8]) -> Self {
        let len = bytes.len();
        if len > MAX_INLINE {
            return Self::in_buffer(bytes);
        }
        // Two loads that overlap take any length without a loop.
        let bits = if let (Some(low), Some(high)) = (bytes.first_chunk(), bytes.last_chunk()) {
            let (low, high) = (u64::from_le_bytes(*low), u64::from_le_bytes(*high));
            u128::from(low) | u128::from(high) << (8 * (len - 8))
        } else if let (Some(low), Some(high)) = (bytes.first_chunk(), bytes.last_chunk()) {
            let (low, high) = (u32::from_le_bytes(*low), u32::from_le_bytes(*high));
            u128::from(u64::from(low) | u64::from(high) << (8 * (len - 4)))
        } else if len > 0 {
            let byte = |at: usize| u32::from(bytes[at]) << (8 * at);
            u128::from(byte(0) | byte(len / 2) | byte(len - 1))
        } else {
            0
        };
        Self::inline(bits, len)
    }

    /// The first `len` bytes of `padded`, which has at least 16.
    #[inline(always)]
    pub(super) fn from_padded(padded: &[u8], len: usize) -> Self {
        match (KEEP.get(len), padded.first_chunk()) {
            (Some(keep), Some(bytes)) => Self::inline(u128::from_le_bytes(*bytes) & keep, len),
            _ => Self::in_buffer(&padded[..len]),
        }
    }

    /// The 16 bytes from `start` on. Those past the end mean nothing.
    #[inline(always)]
    pub(super) fn window(&self, start: usize) -> u128 {
        let start = start.min(self.len());
        match self.inline_bits() {
            Some(bits) => bits >> (8 * start),
            // SAFETY: `start` is at most the length, and the buffer has 16 bytes of padding.
            None => unsafe { self.head.add(start).cast::<u128>().read_unaligned() },
        }
    }

    /// A copy of the bytes from `start` to `end`, which lie in the text.
    #[inline(always)]
    pub(super) fn part(&self, start: usize, end: usize) -> Self {
        match KEEP.get(end - start) {
            Some(keep) => Self::inline(self.window(start) & keep, end - start),
            None => Self::in_buffer(&self[start..end]),
        }
    }

    /// The text as a `str`, if it is short and ASCII, which takes no loop to find out.
    #[inline(always)]
    pub(super) fn as_short_ascii(&self) -> Option<&str> {
        let high_bits = u128::from_ne_bytes([0x80; 16]) & KEEP[MAX_INLINE];
        // SAFETY: ASCII is UTF-8.
        (self.inline_bits()? & high_bits == 0).then(|| unsafe { str::from_utf8_unchecked(self) })
    }

    /// Both words as one number, if they hold the bytes.
    #[inline(always)]
    fn inline_bits(&self) -> Option<u128> {
        self.is_inline().then(|| u128::from(self.tail.get()) << 64 | self.head.addr() as u128)
    }

    #[inline(always)]
    fn inline(bits: u128, len: usize) -> Self {
        let head = ptr::without_provenance_mut(bits as usize);
        Self { head, tail: INLINE | ((len as u64) << 56 | (bits >> 64) as u64) }
    }

    #[inline(never)]
    fn in_buffer(bytes: &[u8]) -> Self {
        Self {
            head: Box::into_raw(buffer::holding(bytes)).cast(),
            tail: BUFFER | bytes.len() as u64,
        }
    }

    #[inline(always)]
    fn is_inline(&self) -> bool {
        self.tail >= INLINE
    }

    /// The bytes.
    #[inline(always)]
    pub fn as_bytes(&self) -> &[u8] {
        let (start, len) = if self.is_inline() {
            (ptr::from_ref(self).cast(), (self.tail.get() >> 56) as usize & MAX_INLINE)
        } else {
            (self.head.cast_const(), (self.tail.get() ^ BUFFER.get()) as usize)
        };
        // SAFETY: these are the first bytes either of `self` or of the buffer that it owns.
        unsafe { std::slice::from_raw_parts(start, len) }
    }

    /// The text in a padded buffer.
    #[inline(always)]
    pub(super) fn into_buffer(self) -> Box<[u8]> {
        if self.is_inline() {
            return buffer::holding(self.as_bytes());
        }
        let text = ManuallyDrop::new(self);
        // SAFETY: the text has a buffer, and is not dropped.
        unsafe { take_buffer(text.head, text.tail) }
    }

    /// The bytes that a text of `len` owns elsewhere.
    #[inline(always)]
    pub(crate) fn heap_for(len: usize) -> usize {
        if len <= MAX_INLINE { 0 } else { buffer::size_for(len) + 16 }
    }
}

/// # Safety
/// The arguments are those of a text that has a buffer, and that is not used again.
#[inline(always)]
unsafe fn take_buffer(head: *mut u8, tail: NonZeroU64) -> Box<[u8]> {
    let size = buffer::size_for((tail.get() ^ BUFFER.get()) as usize);
    // SAFETY: `in_buffer` leaked a box of this size.
    unsafe { Box::from_raw(ptr::slice_from_raw_parts_mut(head, size)) }
}

impl Drop for Text {
    #[inline(always)]
    fn drop(&mut self) {
        // Out of line and by value, so that an inline text can stay in registers.
        #[inline(never)]
        unsafe fn recycle(head: *mut u8, tail: NonZeroU64) {
            // SAFETY: as for `take_buffer`.
            buffer::recycle(unsafe { take_buffer(head, tail) });
        }
        if !self.is_inline() {
            // SAFETY: the text has a buffer, and is being dropped.
            unsafe { recycle(self.head, self.tail) }
        }
    }
}

impl Clone for Text {
    #[inline]
    fn clone(&self) -> Self {
        if self.is_inline() { Self { ..*self } } else { Self::in_buffer(self.as_bytes()) }
    }
}

impl PartialEq for Text {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.tail == other.tail
            && (self.head == other.head || !self.is_inline() && self.as_bytes() == other.as_bytes())
    }
}

impl Eq for Text {}

impl Ord for Text {
    #[inline(always)]
    fn cmp(&self, other: &Self) -> Ordering {
        match (self.inline_bits(), other.inline_bits()) {
            // The length comes last, and puts `a` before `a\0`.
            (Some(a), Some(b)) => a.swap_bytes().cmp(&b.swap_bytes()),
            _ => self.as_bytes().cmp(other),
        }
    }
}

impl Hash for Text {
    #[inline(always)]
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.inline_bits() {
            Some(bits) => state.write_u128(bits),
            None => self.as_bytes().hash(state),
        }
    }
}
