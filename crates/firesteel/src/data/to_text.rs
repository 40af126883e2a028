//! Records as lines of text.

use std::io::Write;

use super::{Data, Group, Text};

/// A record that can be saved as a line.
///
/// Texts are written as they are, and numbers in decimal. The parts of a tuple are separated by
/// tabs, those of a list by commas, and `None` is empty. Nothing is quoted or escaped.
#[diagnostic::on_unimplemented(note = "format the record first, as in `.map(|r| r.to_string())`")]
pub trait ToText {
    /// Appends the record, without a line end.
    fn write_text(&self, out: &mut Vec<u8>);
}

macro_rules! written_as {
    ($($($type:ty),+ => |$value:ident, $out:ident| $write:expr;)*) => {$($(
        impl ToText for $type {
            #[inline]
            fn write_text(&self, $out: &mut Vec<u8>) {
                let $value = self;
                $write;
            }
        }
    )+)*};
}

written_as! {
    Text, str, String => |text, out| out.extend_from_slice(text.as_bytes());
    u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize
        => |number, out| itoa::Buffer::new().format(*number).write_text(out);
    f32, f64, bool, char => |value, out| write!(out, "{value}").expect("a vector takes any bytes");
}

impl<T: ToText + ?Sized> ToText for &T {
    #[inline]
    fn write_text(&self, out: &mut Vec<u8>) {
        T::write_text(self, out);
    }
}

impl<T: ToText> ToText for Option<T> {
    fn write_text(&self, out: &mut Vec<u8>) {
        write_list(self, out);
    }
}

impl<T: ToText> ToText for Vec<T> {
    fn write_text(&self, out: &mut Vec<u8>) {
        write_list(self, out);
    }
}

impl<T: ToText, const N: usize> ToText for [T; N] {
    fn write_text(&self, out: &mut Vec<u8>) {
        write_list(self, out);
    }
}

impl<T: ToText + Data> ToText for Group<T> {
    fn write_text(&self, out: &mut Vec<u8>) {
        write_list(self.iter(), out);
    }
}

fn write_list(items: impl IntoIterator<Item: ToText>, out: &mut Vec<u8>) {
    for (at, item) in items.into_iter().enumerate() {
        if at > 0 {
            out.push(b',');
        }
        item.write_text(out);
    }
}

macro_rules! tuples {
    ($(($($part:ident $at:tt),*))*) => {$(
        impl<A: ToText, $($part: ToText),*> ToText for (A, $($part),*) {
            #[inline]
            fn write_text(&self, out: &mut Vec<u8>) {
                self.0.write_text(out);
                $(out.push(b'\t');
                self.$at.write_text(out);)*
            }
        }
    )*};
}

tuples!((B 1) (B 1, C 2) (B 1, C 2, D 3) (B 1, C 2, D 3, E 4) (B 1, C 2, D 3, E 4, F 5));
