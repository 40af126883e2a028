//! Tests that a combiner leaves a job's result alone, however often it runs.

use std::collections::{BTreeMap, BTreeSet};

use firesteel_base::{Error, ErrorKind, Result, Workspace};
use firesteel_shuffle::{Collector, CollectorOptions, Groups, KeyPolicy, Merger, Records, Slice};

use crate::Combine;

/// How many input records a task maps for a sample.
pub const SAMPLED_RECORDS: u64 = 5_000;
const SAMPLED_TASKS: u32 = 4;
const MOST_SAMPLE_BYTES: usize = 4 << 20;
/// Fractions that are this close differ only by rounding. Awk prints six digits.
const TOLERANCE: f64 = 1e-5;
const VALUES_SHOWN: usize = 3;

/// A reducer's output, as keys and values that a person can read.
pub type Printed = Vec<(String, String)>;

/// Which of so many map tasks a sample is taken from.
pub fn sampled_tasks(tasks: u32) -> impl Iterator<Item = u32> {
    (0..tasks).step_by(tasks.div_ceil(SAMPLED_TASKS).max(1) as usize)
}

/// A sample of map output, which is reduced after no, one and several passes of the combiner.
pub struct Trial<'w, P> {
    order: P,
    sample: Collector<P>,
    bytes: usize,
    workspace: &'w Workspace,
}

impl<'w, P: KeyPolicy> Trial<'w, P> {
    /// An empty sample.
    pub fn new(order: P, workspace: &'w Workspace) -> Self {
        Self { sample: sorter(&order, workspace), order, bytes: 0, workspace }
    }

    /// Adds a record of map output, unless there are enough.
    pub fn add(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        if self.bytes > MOST_SAMPLE_BYTES {
            return Ok(());
        }
        self.bytes += 1 + key.len() + value.len();
        self.sample.collect(0, key, value)
    }

    /// Fails with a key whose result depends on the combiner, if there is one.
    pub fn judge(
        self,
        combiner: &mut impl Combine,
        mut reduce: impl FnMut(Vec<Slice>) -> Result<Printed>,
    ) -> Result<()> {
        let Self { order, sample, workspace, .. } = self;
        let mut combine = |slices: Vec<Slice>| {
            let mut combined = sorter(&order, workspace);
            if slices.iter().any(|slice| slice.size() > 0) {
                let mut records = Merger::open(order.clone(), slices, workspace)?;
                combiner.combine(&mut records, |_, key: &[u8], value: &[u8]| {
                    combined.collect(0, key, value)
                })?;
            }
            sorted(combined)
        };
        let sample = sorted(sample)?;
        let mut spills = Vec::new();
        for share in uneven_shares(&order, sample.clone(), workspace)? {
            spills.extend(combine(share)?);
        }
        let (once, often) = (combine(sample.clone())?, combine(spills)?);
        compare([by_key(reduce(sample)?), by_key(reduce(once)?), by_key(reduce(often)?)])
    }
}

fn sorter<P: KeyPolicy>(order: &P, workspace: &Workspace) -> Collector<P> {
    Collector::new(order.clone(), CollectorOptions::new(1), workspace)
}

fn sorted(sorter: Collector<impl KeyPolicy>) -> Result<Vec<Slice>> {
    Ok(sorter.finish()?.runs.iter().map(|run| run.partition(0)).collect())
}

/// Each key's first value, its next three, and the rest. Even shares would hide a mean of means.
fn uneven_shares<P: KeyPolicy>(
    order: &P,
    sample: Vec<Slice>,
    workspace: &Workspace,
) -> Result<Vec<Vec<Slice>>> {
    let mut shares = [(); 3].map(|()| sorter(order, workspace));
    let mut groups = Groups::open(order.clone(), sample, workspace)?;
    while groups.next_group()? {
        let mut share_of_each = [0, 1, 1, 1].into_iter();
        while groups.advance()? {
            let (key, value) = groups.record();
            shares[share_of_each.next().unwrap_or(2)].collect(0, key, value)?;
        }
    }
    shares.into_iter().map(sorted).collect()
}

fn by_key(records: Printed) -> BTreeMap<String, Vec<String>> {
    let mut keys = BTreeMap::<_, Vec<_>>::new();
    records.into_iter().for_each(|(key, value)| keys.entry(key).or_default().push(value));
    keys.values_mut().for_each(|values| values.sort());
    keys
}

fn compare(results: [BTreeMap<String, Vec<String>>; 3]) -> Result<()> {
    let same = |a: &[String], b: &[String]| {
        a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same_but_for_rounding(a, b))
    };
    for key in results.iter().flat_map(BTreeMap::keys).collect::<BTreeSet<_>>() {
        let values = results.each_ref().map(|result| result.get(key).map_or(&[][..], |v| v));
        if !same(values[0], values[1]) || !same(values[0], values[2]) {
            let [none, one, several] = values.map(shown);
            let cause = format_args!(
                "the combiner changes the result: on a sample, the key {key} gets {none} without \
                 it, {one} after one pass and {several} after several"
            );
            return Err(Error::new(ErrorKind::User, cause));
        }
    }
    Ok(())
}

fn same_but_for_rounding(a: &str, b: &str) -> bool {
    let separates = |letter: char| !letter.is_ascii_digit() && !".+-eE".contains(letter);
    let close = |(a, b): (&str, &str)| match (a.parse::<f64>(), b.parse::<f64>()) {
        (Ok(x), Ok(y)) if a != b && (a.contains('.') || b.contains('.')) => {
            (x - y).abs() <= TOLERANCE * x.abs().max(y.abs())
        }
        _ => a == b,
    };
    a.matches(separates).eq(b.matches(separates))
        && a.split(separates).zip(b.split(separates)).all(close)
}

fn shown(values: &[String]) -> String {
    match values.split_at_checked(VALUES_SHOWN) {
        Some((first, rest @ [_, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
        _ if values.is_empty() => "nothing".into(),
        _ => values.join(", "),
    }
}
