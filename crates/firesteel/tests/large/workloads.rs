//! Jobs that make their own records from numbers, and check every record of their answers.

use firesteel::{Context, Rdd, Result, Text};

/// So many records of so many bytes: a key of 8, and a value that starts with the record's number.
#[derive(Clone, Copy)]
pub struct Records {
    pub count: u64,
    pub size: usize,
}

type Job = fn(&Context, Records) -> Result<()>;

/// Each job's name, and what the size of the data is divided by for it.
pub const WORKLOADS: [(&str, u64, Job); 5] = [
    ("sort", 1, sort),
    ("group", 1, group),
    ("join", 1, join),
    ("distinct", 1, distinct),
    ("one key", 5, one_key),
];

static FILLER: [u8; 4096] = [b'.'; 4096];

/// A one-to-one function that destroys order.
fn scramble(n: u64) -> u64 {
    let mixed = n.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93)
}

fn value(n: u64, size: usize) -> Text {
    [&n.to_le_bytes(), &FILLER[8..size]].concat().into()
}

fn number(value: &Text) -> u64 {
    let (number, rest) = value.split_first_chunk().unwrap();
    assert!(*rest == FILLER[..rest.len()]);
    u64::from_le_bytes(*number)
}

/// The records with these numbers, which share `keys` keys in turn.
fn pairs(
    context: &Context,
    numbers: std::ops::Range<u64>,
    keys: u64,
    size: usize,
) -> Rdd<(u64, Text)> {
    context.range(numbers).map(move |n| (scramble(n % keys), value(n, size - 8))).boxed()
}

/// Checks that `numbers` are those below `count`, each once, by their count and a checksum.
fn check_all_below(count: u64, numbers: Rdd<u64>) -> Result<()> {
    let add = |(count, sum): (u64, u64), n| (count + 1, sum.wrapping_add(scramble(n)));
    let found = numbers.aggregate((0, 0), add, |a, b| (a.0 + b.0, a.1.wrapping_add(b.1)))?;
    assert_eq!(found, (0..count).fold((0, 0), add));
    Ok(())
}

fn sort(context: &Context, Records { count, size }: Records) -> Result<()> {
    let parts = pairs(context, 0..count, count, size).sort_by_key().map_partitions(|pairs| {
        let (mut ends, mut seen) = (None::<[u64; 2]>, 0u64);
        for (key, value) in pairs {
            assert!(key == scramble(number(&value)));
            assert!(ends.is_none_or(|[_, last]| last < key));
            ends = Some([ends.map_or(key, |[first, _]| first), key]);
            seen += 1;
        }
        ends.map(|ends| (ends, seen))
    });
    let (ends, seen): (Vec<_>, Vec<_>) = parts.collect()?.into_iter().unzip();
    assert!(ends.windows(2).all(|pair| pair[0][1] < pair[1][0]));
    assert_eq!(seen.iter().sum::<u64>(), count);
    Ok(())
}

fn group(context: &Context, records: Records) -> Result<()> {
    group_into(records.count / 10, context, records)
}

fn one_key(context: &Context, records: Records) -> Result<()> {
    group_into(1, context, records)
}

fn group_into(keys: u64, context: &Context, Records { count, size }: Records) -> Result<()> {
    let firsts = pairs(context, 0..count, keys, size).group_by_key().map(move |(key, values)| {
        let mut numbers = values.into_iter().map(|value| number(&value));
        let first = numbers.next().unwrap();
        assert!(key == scramble(first) && numbers.eq((first + keys..count).step_by(keys as usize)));
        first
    });
    check_all_below(keys, firsts.boxed())
}

fn join(context: &Context, Records { count, size }: Records) -> Result<()> {
    let half = count / 2;
    let joined = pairs(context, 0..half, half, size).join(&pairs(context, half..count, half, size));
    let lefts = joined.map(move |(key, (left, right))| {
        let left = number(&left);
        assert!(key == scramble(left) && number(&right) == left + half);
        left
    });
    check_all_below(half, lefts.boxed())
}

fn distinct(context: &Context, Records { count, size }: Records) -> Result<()> {
    let unique = count / 5 * 4;
    let values = context.range(0..count).map(move |n| value(n % unique, size));
    check_all_below(unique, values.distinct().map(|value| number(&value)).boxed())
}
