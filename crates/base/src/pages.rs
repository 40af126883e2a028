//! Large buffers straight from the system.

use std::ops::{Deref, DerefMut};
use std::ptr::{self, NonNull};

use bytemuck::Zeroable;
use memmap2::MmapMut;

use crate::{Error, ErrorKind, Result};

const SMALLEST_MAPPING: usize = 512 << 10;
const PAGE: usize = 4 << 10;
const HUGE_PAGE: usize = 2 << 20;

/// A boxed slice that bypasses the allocator when it is large.
///
/// Its memory then comes in huge pages, which are ten times quicker to touch, and goes back to the
/// system as soon as it is dropped, so that the process's size follows the budget.
pub struct Pages<T> {
    items: NonNull<[T]>,
    /// Owns the memory, unless that is a leaked `Box`.
    mapping: Option<MmapMut>,
}

// SAFETY: `Pages` owns its items, as a `Box` does.
unsafe impl<T: Send> Send for Pages<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Pages<T> {}

impl<T> Pages<T> {
    /// `len` zeroed items. A large slice takes no memory until it is touched.
    pub fn zeroed(len: usize) -> Result<Self>
    where
        T: Zeroable,
    {
        Ok(match map_for::<T>(len)? {
            // SAFETY: a new mapping is all zeros, which is a valid `T`.
            Some(mapping) => unsafe { Self::mapped(mapping, len) },
            None => Self::boxed(bytemuck::zeroed_slice_box(len)),
        })
    }

    /// `len` default items.
    pub fn defaults(len: usize) -> Result<Self>
    where
        T: Default,
    {
        let Some(mut mapping) = map_for::<T>(len)? else {
            return Ok(Self::boxed((0..len).map(|_| T::default()).collect()));
        };
        let first = mapping.as_mut_ptr().cast::<T>();
        // SAFETY: the mapping is aligned and has room for `len` items, which are all written.
        unsafe {
            (0..len).for_each(|at| first.add(at).write(T::default()));
            Ok(Self::mapped(mapping, len))
        }
    }

    /// The address of the first item, for owners that hand out disjoint parts.
    pub fn as_raw(&self) -> NonNull<T> {
        self.items.cast()
    }

    fn boxed(items: Box<[T]>) -> Self {
        Self { items: NonNull::from(Box::leak(items)), mapping: None }
    }

    /// # Safety
    /// `mapping` holds `len` valid items.
    unsafe fn mapped(mut mapping: MmapMut, len: usize) -> Self {
        let first = NonNull::from(&mut mapping[..]).cast();
        Self { items: NonNull::slice_from_raw_parts(first, len), mapping: Some(mapping) }
    }
}

/// A mapping for `len` items, if they are worth one.
fn map_for<T>(len: usize) -> Result<Option<MmapMut>> {
    let bytes = len.saturating_mul(size_of::<T>());
    if bytes < SMALLEST_MAPPING || align_of::<T>() > PAGE {
        return Ok(None);
    }
    // Linux aligns a mapping for huge pages only if its length is a multiple of them.
    let mapping = MmapMut::map_anon(bytes.div_ceil(HUGE_PAGE).saturating_mul(HUGE_PAGE))
        .map_err(|e| Error::new(ErrorKind::Io, format_args!("cannot get {bytes} bytes: {e}")))?;
    // Only advice: a kernel without huge pages refuses it.
    #[cfg(target_os = "linux")]
    let _ = mapping.advise_range(memmap2::Advice::HugePage, 0, bytes / HUGE_PAGE * HUGE_PAGE);
    Ok(Some(mapping))
}

impl<T> Default for Pages<T> {
    fn default() -> Self {
        Self::boxed(Box::default())
    }
}

impl<T> Deref for Pages<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: the items are valid and owned by `self`.
        unsafe { self.items.as_ref() }
    }
}

impl<T> DerefMut for Pages<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: the items are valid and owned by `self`.
        unsafe { self.items.as_mut() }
    }
}

impl<T> Drop for Pages<T> {
    fn drop(&mut self) {
        // SAFETY: the items are dropped once, and came from a `Box` if not from the mapping.
        unsafe {
            match self.mapping {
                Some(_) => ptr::drop_in_place(self.items.as_ptr()),
                None => drop(Box::from_raw(self.items.as_ptr())),
            }
        }
    }
}

/// Starts loading the cache line at `address`, which need not be valid.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and every x86-64 processor has the instruction.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}
