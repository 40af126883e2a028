//! Rust types as Hadoop's classes.

use firesteel_storage::{Writable as Value, WritableType as Class};
use serde::{Deserialize, Serialize};

use crate::{SortKey, Text};

/// A key or value of a SequenceFile: a type that stands for one of Hadoop's classes.
///
/// | Rust | Hadoop |
/// | --- | --- |
/// | [`Text`], `String` | `Text` |
/// | [`Bytes`], `Vec<u8>` | `BytesWritable` |
/// | `i8`, `i16`, `i32`, `i64` | `ByteWritable`, `ShortWritable`, `IntWritable`, `LongWritable` |
/// | [`VInt`], [`VLong`] | `VIntWritable`, `VLongWritable` |
/// | `f32`, `f64` | `FloatWritable`, `DoubleWritable` |
/// | `bool`, `()` | `BooleanWritable`, `NullWritable` |
///
/// Implement it for a type of yours to exchange files with a Java class of yours.
#[diagnostic::on_unimplemented(note = "Hadoop has no unsigned numbers: convert them to `i64`")]
pub trait Writable: Sized + 'static {
    /// The full name of the Java class.
    const CLASS: &str;

    /// Appends the bytes that the class's `write` gives.
    fn encode(&self, out: &mut Vec<u8>);

    /// The value in `bytes`, or `None` unless they are exactly one value.
    fn decode(bytes: &[u8]) -> Option<Self>;
}

macro_rules! newtypes {
    ($($(#[$doc:meta])* $name:ident($inner:ty);)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub $inner);

        impl SortKey for $name {
            #[inline]
            fn write_sort_key(&self, out: &mut Vec<u8>) {
                self.0.write_sort_key(out);
            }
        }
    )*};
}

newtypes! {
    /// A `BytesWritable`. Unlike a `Vec<u8>`, it needs no allocation for each record.
    Bytes(Text);
    /// A `VIntWritable`.
    VInt(i32);
    /// A `VLongWritable`.
    VLong(i64);
}

macro_rules! writables {
    ($($type:ty: $class:ident $(($value:ident))? => $decoded:expr, $this:pat => $($encoded:expr)?;)*) => {
        $(impl Writable for $type {
            const CLASS: &str = Class::$class.class_name();

            #[inline]
            fn encode(&self, out: &mut Vec<u8>) {
                let $this = self;
                Value::$class$(($encoded))?.encode(out);
            }

            #[inline]
            fn decode(bytes: &[u8]) -> Option<Self> {
                let Value::$class$(($value))? = Class::$class.decode(bytes)? else { return None };
                Some($decoded)
            }
        })*

        /// The first of our types that stands for `class`.
        pub(super) fn rust_type_for(class: &str) -> Option<&'static str> {
            let types = [$((<$type as Writable>::CLASS, stringify!($type))),*];
            types.into_iter().find_map(|(known, name)| (known == class).then_some(name))
        }
    };
}

writables! {
    Text: Text(bytes) => Text::new(bytes), text => text;
    String: Text(bytes) => str::from_utf8(bytes).ok()?.into(), text => text.as_bytes();
    Bytes: Bytes(bytes) => Bytes(Text::new(bytes)), Bytes(bytes) => bytes;
    Vec<u8>: Bytes(bytes) => bytes.into(), bytes => bytes;
    bool: Boolean(value) => value, &value => value;
    i8: Byte(number) => number, &number => number;
    i16: Short(number) => number, &number => number;
    i32: Int(number) => number, &number => number;
    i64: Long(number) => number, &number => number;
    VInt: VInt(number) => VInt(number), &VInt(number) => number;
    VLong: VLong(number) => VLong(number), &VLong(number) => number;
    f32: Float(number) => number, &number => number;
    f64: Double(number) => number, &number => number;
    (): Null => (), () => ;
}
