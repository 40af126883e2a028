//! Each transformation beside a plain model of it. No closure here captures anything.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::convert::Infallible;
use std::iter::repeat;
use std::vec::IntoIter;

use firesteel::Rdd;

use self::Expected::{ByKey, InOrder, Partitions, SomeOf, Unordered};
use crate::Row;

/// What an operator promises about its output.
pub enum Expected {
    Partitions(Vec<Vec<Row>>),
    /// These rows, however they are cut into partitions.
    InOrder(Vec<Row>),
    /// Keys come in any order, but each in one partition, and with its rows in this order.
    ByKey(Vec<Row>),
    Unordered(Vec<Row>),
    SomeOf(Vec<Row>),
}

/// The partitions of two RDDs, and a small number.
pub struct Inputs {
    pub parts: Vec<Vec<Row>>,
    pub other_parts: Vec<Vec<Row>>,
    pub n: u32,
}

impl Inputs {
    fn rows(&self) -> impl Iterator<Item = Row> {
        self.parts.iter().flatten().cloned()
    }

    fn each<I: IntoIterator<Item = Row>>(&self, f: impl Fn(Row) -> I) -> Expected {
        self.each_part(|_, rows| rows.flat_map(&f))
    }

    fn each_part<I: Iterator<Item = Row>>(&self, f: impl Fn(u64, IntoIter<Row>) -> I) -> Expected {
        let parts = (0..).zip(self.parts.clone());
        Partitions(parts.map(|(index, rows)| f(index, rows.into_iter()).collect()).collect())
    }

    fn product_of_first(&self, count: usize) -> Expected {
        let product = |left: &[Row], right: &[Row]| {
            let with_each = |row: &Row| repeat(row.clone()).zip(right.to_vec()).map(paired);
            left.iter().take(count).flat_map(with_each).collect()
        };
        let row_of_parts = |left| self.other_parts.iter().map(move |right| product(left, right));
        Partitions(self.parts.iter().map(Vec::as_slice).flat_map(row_of_parts).collect())
    }

    fn cogrouped(&self) -> Expected {
        let row = |(key, [a, b]): (u64, [Vec<String>; 2])| (key, both(a.concat(), b.concat()));
        ByKey(self.cogroups().into_iter().map(row).collect())
    }

    fn sorted_by<K: Ord>(&self, key: impl Fn(&Row) -> K) -> Expected {
        let mut rows: Vec<Row> = self.rows().collect();
        rows.sort_by_key(key);
        InOrder(rows)
    }

    fn cogroups(&self) -> BTreeMap<u64, [Vec<String>; 2]> {
        let mut groups = BTreeMap::<_, [Vec<_>; 2]>::new();
        for (side, parts) in [&self.parts, &self.other_parts].into_iter().enumerate() {
            for (key, value) in parts.concat() {
                groups.entry(key).or_default()[side].push(value);
            }
        }
        groups
    }

    /// Each key with its values, joined by `separator`.
    fn folded(&self, separator: &str) -> Expected {
        let groups = self.cogroups().into_iter().filter(|(_, [own, _])| !own.is_empty());
        ByKey(groups.map(|(key, [own, _])| (key, own.join(separator))).collect())
    }

    fn joined(&self, keep_left: bool, keep_right: bool) -> Expected {
        let side = |values: Vec<String>, may_lack| match values.is_empty() && may_lack {
            true => vec![None],
            false => values.into_iter().map(Some).collect(),
        };
        let mut rows = Vec::new();
        for (key, [left, right]) in self.cogroups() {
            let right = side(right, keep_left);
            for left in side(left, keep_right) {
                rows.extend(right.iter().map(|right| (key, both(left.clone(), right.clone()))));
            }
        }
        ByKey(rows)
    }

    /// The rows that the other RDD has too, or those that it lacks.
    fn shared(&self, wanted: bool) -> impl Iterator<Item = Row> {
        let other: HashSet<Row> = self.other_parts.iter().flatten().cloned().collect();
        self.rows().filter(move |row| other.contains(row) == wanted)
    }
}

fn both(left: impl Into<Option<String>>, right: impl Into<Option<String>>) -> String {
    let [left, right] = [left.into(), right.into()].map(|value| value.unwrap_or("none".into()));
    format!("{left}&{right}")
}

fn paired((left, right): (Row, Row)) -> Row {
    (left.0.wrapping_mul(3).wrapping_add(right.0), both(left.1, right.1))
}

/// Associative, but not commutative.
fn chain(a: String, b: String) -> String {
    a + "+" + &b
}

fn rekey(n: u32, (key, value): Row) -> Row {
    (key / u64::from(n) + value.len() as u64, value)
}

fn keeps(n: u32, row: &Row) -> bool {
    !row.0.is_multiple_of(u64::from(n) + 1)
}

fn copies(n: u32, row: Row) -> Vec<Row> {
    vec![row.clone(); (row.0 as usize + n as usize) % 3]
}

fn pieces(value: String) -> Vec<String> {
    value.split_terminator("1;").take(3).map(String::from).collect()
}

fn pushed(mut list: Vec<String>, value: String) -> Vec<String> {
    list.push(value);
    list
}

fn ok<T>(value: T) -> Result<T, Infallible> {
    Ok(value)
}

fn once_each(rows: impl Iterator<Item = Row>) -> Expected {
    Unordered(Vec::from_iter(HashSet::<Row>::from_iter(rows)))
}

pub struct Operator {
    pub call: &'static str,
    pub apply: fn(&Rdd<Row>, &Rdd<Row>, u32) -> Rdd<Row>,
    pub model: fn(&Inputs) -> Expected,
}

macro_rules! operators {
    (|$rdd:ident, $other:ident, $n:ident, $inputs:ident| $($apply:expr => $model:expr;)*) => {
        &[$(Operator {
            call: stringify!($apply),
            #[allow(unused_variables)]
            apply: |$rdd, $other, $n| $apply.boxed(),
            model: |$inputs| $model,
        }),*]
    };
}

pub const NARROW: &[Operator] = operators! { |rdd, other, n, i|
    rdd.map(|row| rekey(2, row)) => i.each(|row| [rekey(2, row)]);
    rdd.try_map(|row| ok(rekey(2, row))) => i.each(|row| [rekey(2, row)]);
    rdd.map_with(n, |&n, row| rekey(n, row)) => i.each(|row| [rekey(i.n, row)]);
    rdd.filter(|row| keeps(2, row)) => i.each(|row| keeps(2, &row).then_some(row));
    rdd.try_filter(|row| ok(keeps(2, row))) => i.each(|row| keeps(2, &row).then_some(row));
    rdd.filter_with(n, |&n, row| keeps(n, row)) => i.each(|row| keeps(i.n, &row).then_some(row));
    rdd.flat_map(|row| copies(2, row)) => i.each(|row| copies(2, row));
    rdd.try_flat_map(|row| ok(copies(2, row))) => i.each(|row| copies(2, row));
    rdd.flat_map_with(n, |&n, row| copies(n, row)) => i.each(|row| copies(i.n, row));
    rdd.map_values(|value| value + "!") => i.each(|(key, value)| [(key, value + "!")]);
    rdd.flat_map_values(pieces) => i.each(|(key, value)| repeat(key).zip(pieces(value)));
    rdd.values().key_by(|value| value.len() as u64) => i.each(|(_, v)| [(v.len() as u64, v)]);
    rdd.keys().map(|key| (key / 2, key.to_string())) => i.each(|(k, _)| [(k / 2, k.to_string())]);
    rdd.map_partitions(|rows| rows.skip(1).take(90))
        => i.each_part(|_, rows| rows.skip(1).take(90));
    rdd.map_partitions_with(n, |&n, rows| rows.skip(n as usize))
        => i.each_part(|_, rows| rows.skip(i.n as usize));
    rdd.map_partitions_with_index(|index, rows| rows.chain([(index.into(), "end".into())]))
        => i.each_part(|index, rows| rows.chain([(index, "end".into())]));
    rdd.sample(0.7, n.into()) => SomeOf(i.rows().collect());
    rdd.cache() => i.each(Some);
    rdd.union(other) => Partitions([&i.parts[..], &i.other_parts].concat());
    rdd.coalesce(n) => InOrder(i.rows().collect());
    rdd.zip(&rdd.map_with(n, |&n, row| rekey(n, row))).map(paired)
        => i.each(|row| [paired((row.clone(), rekey(i.n, row)))]);
    rdd.zip_with_index().map(|((_, value), index)| (index, value))
        => InOrder((0..).zip(i.rows()).map(|(index, (_, value))| (index, value)).collect());
    rdd.map_partitions(|rows| rows.take(2)).cartesian(other).map(paired) => i.product_of_first(2);
};

// Where a sort's partitions meet depends on its spills, so `coalesce` hides that.
pub const WIDE: &[Operator] = operators! { |rdd, other, n, i|
    rdd.repartition(n) => Unordered(i.rows().collect());
    rdd.partition_by(n) => ByKey(i.rows().collect());
    rdd.partition_by_fn(n, |key| key / 2) => {
        let part = |at| i.rows().filter(|row| row.0 / 2 % u64::from(i.n) == at).collect();
        Partitions((0..i.n.into()).map(part).collect())
    };
    rdd.distinct() => once_each(i.rows());
    rdd.subtract(other) => Unordered(i.shared(false).collect());
    rdd.intersection(other) => once_each(i.shared(true));
    rdd.reduce_by_key(chain) => i.folded("+");
    rdd.shuffle_into(n).try_reduce_by_key(|a, b| ok(chain(a, b))) => i.folded("+");
    rdd.fold_by_key(String::new(), |a, b| a + &b) => i.folded("");
    rdd.aggregate_by_key(Vec::new(), pushed, |a, b| [a, b].concat())
        .map_values(|list| list.join(",")) => i.folded(",");
    rdd.combine_by_key(|value| "[".to_owned() + &value, chain, |a, b| chain(a, b[1..].into()))
        .map_values(|state| state[1..].to_owned()) => i.folded("+");
    rdd.group_by_key().map_values(|group| group.to_vec().join(",")) => i.folded(",");
    rdd.cogroup(other).map_values(|(a, b)| both(String::from_iter(a), String::from_iter(b)))
        => i.cogrouped();
    rdd.join(other).map_values(|(a, b)| both(a, b)) => i.joined(false, false);
    rdd.left_outer_join(other).map_values(|(a, b)| both(a, b)) => i.joined(true, false);
    rdd.right_outer_join(other).map_values(|(a, b)| both(a, b)) => i.joined(false, true);
    rdd.shuffle_into(n).full_outer_join(other).map_values(|(a, b)| both(a, b))
        => i.joined(true, true);
    rdd.sort() => i.sorted_by(Row::clone);
    rdd.shuffle_into(n).sort_by_key().coalesce(1) => i.sorted_by(|row| row.0);
    rdd.shuffle_into(n).sort_by(|row| Reverse(row.1.clone())).coalesce(1)
        => i.sorted_by(|row| Reverse(row.1.clone()));
    rdd.shuffle_into(n).sort_with(|a, b| b.0.cmp(&a.0)).coalesce(1)
        => i.sorted_by(|row| Reverse(row.0));
};
