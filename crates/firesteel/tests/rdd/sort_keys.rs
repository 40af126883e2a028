//! Sort keys order as their values do.

use std::cmp::{Ordering, Reverse};
use std::time::Duration;

use firesteel::{SortKey, Text};

use crate::*;

fn bytes(value: &impl SortKey) -> Vec<u8> {
    let mut bytes = Vec::new();
    value.write_sort_key(&mut bytes);
    bytes
}

fn check_by<K: SortKey + Debug>(values: &[K], compare: impl Fn(&K, &K) -> Ordering) {
    let keys: Vec<_> = values.iter().map(|value| (value, bytes(value))).collect();
    for (a, key_a) in &keys {
        for (b, key_b) in &keys {
            assert_eq!(key_a.cmp(key_b), compare(a, b), "{a:?} and {b:?}");
            assert!(key_a == key_b || !key_a.starts_with(key_b), "{b:?} starts {a:?}");
        }
    }
}

fn check<K: SortKey + Ord + Debug>(mut any: impl FnMut(&mut Rng) -> K) {
    for_seeds(3, |rng| check_by(&Vec::from_iter((0..100).map(|_| any(rng))), Ord::cmp));
}

fn any_text(rng: &mut Rng) -> Text {
    Vec::from_iter((0..rng.u8(..4)).map(|_| pick(rng, [0, 0, 1, b'a', 0xfe, 0xff]))).into()
}

fn any_string(rng: &mut Rng) -> String {
    (0..rng.u8(..4)).map(|_| pick(rng, ['\0', '\u{1}', 'a', 'ÿ', char::MAX])).collect()
}

#[test]
fn scalars() {
    macro_rules! integers {
        ($($type:ident),*) => {$(
            check(|rng| rng.$type(..) >> rng.u32(..$type::BITS));
            check_by(&[$type::MIN, 0, 1, $type::MAX], Ord::cmp);
        )*};
    }
    integers!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);
    check(Rng::bool);
    check(|rng| rng.char(..));
    check(|rng| Duration::new(pick(rng, [0, 1, u64::MAX]), rng.u32(..1_000_000_000)));
}

#[test]
fn floats_order_as_total_cmp_does() {
    macro_rules! floats {
        ($($type:ident),*) => {$(
            let (infinity, nan) = ($type::INFINITY.to_bits(), $type::NAN.to_bits());
            let bits = [0, 1, infinity / 2, infinity - 1, infinity, infinity + 1, nan, nan + 1];
            let values = bits.map($type::from_bits).map(|value| [value, -value]);
            check_by(values.as_flattened(), $type::total_cmp);
        )*};
    }
    floats!(f32, f64);
}

#[test]
fn texts_and_compounds() {
    check(any_text);
    check(any_string);
    check(|rng| Reverse(any_text(rng)));
    check(|rng| (any_text(rng), any_text(rng)));
    check(|rng| (Reverse(any_string(rng)), rng.bool().then(|| rng.u8(254..)), rng.i8(-1..1)));
    check(|rng| [any_text(rng), any_text(rng)]);
    check(|rng| Vec::from_iter((0..rng.u8(..3)).map(|_| Reverse(any_text(rng)))));
    check(|rng| Reverse((vec![vec![rng.u8(..2); rng.usize(..3)]; rng.usize(..3)], rng.u8(..2))));
}

/// These are stored once, as their sort key, and restored from it.
#[test]
fn plain_texts_and_numbers_come_back_from_a_sort() {
    fn sorts<K: Data + SortKey + Ord + Debug>(any: fn(&mut Rng) -> K) {
        let mut rng = Rng::with_seed(0);
        let mut values: Vec<K> = (0..1500).map(|_| any(&mut rng)).collect();
        let fixture = Fixture::with_memory(4 * TINY);
        let rdd = fixture.rdd(&values, 3);
        values.sort();
        assert_same(&rdd.shuffle_into(3).sort().collect().unwrap(), &values);
    }
    sorts(any_text);
    sorts(any_string);
    sorts(|rng| rng.i64(..) >> rng.u8(..64));
}
