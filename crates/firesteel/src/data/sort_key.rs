//! Keys as bytes that sort as the keys do, so that sorting never calls back or decodes.

use std::cmp::Reverse;

use super::Text;

/// A value that records can be sorted by.
///
/// Numbers, texts, tuples, vectors, `Option` and [`Reverse`] have it. Floats sort as `total_cmp`
/// has them. For your own type, write its fields in the order in which they count:
///
/// ```
/// # use firesteel::SortKey;
/// struct Release { year: u16, title: String }
///
/// impl SortKey for Release {
///     fn write_sort_key(&self, out: &mut Vec<u8>) {
///         (self.year, &self.title).write_sort_key(out);
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    note = "sort by a tuple of fields with `sort_by`, or by `Ord` with `sort_with(Ord::cmp)`"
)]
pub trait SortKey {
    /// Appends bytes that sort as the value does, and that are not the start of another value's.
    fn write_sort_key(&self, out: &mut Vec<u8>);

    /// The same where nothing follows, so that no end needs marking. `scratch` is empty.
    #[doc(hidden)]
    #[inline]
    fn whole_sort_key<'k>(&'k self, scratch: &'k mut Vec<u8>) -> &'k [u8] {
        self.write_sort_key(scratch);
        scratch
    }

    /// Gets the value back from its whole sort key, so that it need not be stored twice.
    #[doc(hidden)]
    #[inline]
    fn restorer() -> Option<fn(&[u8]) -> Self>
    where
        Self: Sized,
    {
        None
    }
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl SortKey for $type {
            #[inline]
            fn write_sort_key(&self, out: &mut Vec<u8>) {
                // Flipping the sign bit puts negative numbers first.
                out.extend_from_slice(&(self ^ Self::MIN).to_be_bytes());
            }

            #[inline]
            fn restorer() -> Option<fn(&[u8]) -> Self> {
                Some(|key| Self::from_be_bytes(key.try_into().expect("a whole key")) ^ Self::MIN)
            }
        }
    )*};
}

integers!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);

macro_rules! as_another {
    ($($type:ty => |$value:ident| $key:expr;)*) => {$(
        impl SortKey for $type {
            #[inline]
            fn write_sort_key(&self, out: &mut Vec<u8>) {
                let $value = self;
                $key.write_sort_key(out);
            }
        }
    )*};
}

as_another! {
    bool => |value| u8::from(*value);
    char => |value| u32::from(*value);
    f32 => |value| value.to_bits() ^ if value.is_sign_negative() { u32::MAX } else { 1 << 31 };
    f64 => |value| value.to_bits() ^ if value.is_sign_negative() { u64::MAX } else { 1 << 63 };
    std::time::Duration => |value| value.as_nanos();
}

/// A zero byte becomes `00 ff`, and `00 00` marks the end.
fn write_escaped(bytes: &[u8], out: &mut Vec<u8>) {
    let mut start = 0;
    for zero in memchr::memchr_iter(0, bytes) {
        out.extend_from_slice(&bytes[start..=zero]);
        out.push(0xff);
        start = zero + 1;
    }
    out.extend_from_slice(&bytes[start..]);
    out.extend_from_slice(&[0, 0]);
}

macro_rules! texts {
    ($($type:ty $(=> $restore:expr)?;)*) => {$(
        impl SortKey for $type {
            #[inline]
            fn write_sort_key(&self, out: &mut Vec<u8>) {
                write_escaped(self.as_bytes(), out);
            }

            #[inline]
            fn whole_sort_key<'k>(&'k self, _: &'k mut Vec<u8>) -> &'k [u8] {
                self.as_bytes()
            }

            $(#[inline]
            fn restorer() -> Option<fn(&[u8]) -> Self> {
                Some($restore)
            })?
        }
    )*};
}

texts! {
    str;
    String => |key| String::from_utf8(key.into()).expect("the key was a string");
    Text => Text::new;
}

impl<K: SortKey + ?Sized> SortKey for &K {
    #[inline]
    fn write_sort_key(&self, out: &mut Vec<u8>) {
        K::write_sort_key(self, out);
    }
}

impl<K: SortKey> SortKey for Reverse<K> {
    #[inline]
    fn write_sort_key(&self, out: &mut Vec<u8>) {
        let start = out.len();
        self.0.write_sort_key(out);
        out[start..].iter_mut().for_each(|byte| *byte = !*byte);
    }
}

impl<K: SortKey> SortKey for Option<K> {
    #[inline]
    fn write_sort_key(&self, out: &mut Vec<u8>) {
        out.push(self.is_some().into());
        self.iter().for_each(|key| key.write_sort_key(out));
    }
}

impl<K: SortKey> SortKey for [K] {
    fn write_sort_key(&self, out: &mut Vec<u8>) {
        self.iter().map(Some).chain([None]).for_each(|key| key.write_sort_key(out));
    }
}

impl<K: SortKey> SortKey for Vec<K> {
    fn write_sort_key(&self, out: &mut Vec<u8>) {
        self[..].write_sort_key(out);
    }
}

impl<K: SortKey, const N: usize> SortKey for [K; N] {
    #[inline]
    fn write_sort_key(&self, out: &mut Vec<u8>) {
        self.iter().for_each(|key| key.write_sort_key(out));
    }
}

macro_rules! tuples {
    ($(($($part:ident $at:tt),*))*) => {$(
        impl<$($part: SortKey),*> SortKey for ($($part,)*) {
            #[inline]
            fn write_sort_key(&self, _out: &mut Vec<u8>) {
                $(self.$at.write_sort_key(_out);)*
            }
        }
    )*};
}

tuples! {
    () (A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}
