//! Gives the keys of a small partition in the order in which they first arrived.
//!
//! That is PySpark's order until it spills, and programs that print a small result show it. Larger
//! partitions stay in the order of their hashes, which needs no memory.

use firesteel_base::{Result, Workspace, vint};
use firesteel_shuffle::{ByHash, Groups, Home, Records, RunWriter, Slice};
use pyo3::prelude::*;

use crate::error::PythonResult;
use crate::value::{codec, hash};

const SMALL_PARTITION: u64 = 256 << 10;
/// Only so many of a map task's records are numbered. The others cost one byte, and come last.
const NUMBERED: u64 = 1 << 16;

/// Starts each value of a keyed shuffle: which parent it is from, and when it came.
pub struct Header {
    pub side: usize,
    arrival: u64,
}

impl Header {
    /// Appends the header for record or key number `number` of the map task `map`.
    #[inline]
    pub fn write(side: usize, map: u32, number: u64, out: &mut Vec<u8>) {
        let arrival =
            if number < NUMBERED { (u64::from(map) * NUMBERED + number) as i64 } else { -1 };
        vint::write(side as i64, out);
        vint::write(arrival, out);
    }

    /// The header of `value`, and what follows it.
    #[inline]
    pub fn split(value: &[u8]) -> (Self, &[u8]) {
        let (side, first) = vint::read(value).expect("a value has a header");
        let (arrival, second) = vint::read(&value[first..]).expect("a value has a header");
        (Self { side: side as usize, arrival: arrival as u64 }, &value[first + second..])
    }
}

/// The groups of a partition. In each, records keep the order of `slices`.
pub fn open_groups(slices: Vec<Slice>, workspace: &Workspace) -> Result<Groups<ByHash>> {
    let size = slices.iter().map(Slice::size).sum();
    let mut groups = Groups::open(hash::policy(), slices, workspace)?;
    if size > SMALL_PARTITION {
        return Ok(groups.naming_keys(name_key));
    }
    let mut ranked = Vec::new();
    while groups.next_group()? {
        let (mut first, mut records) = ((usize::MAX, u64::MAX), Vec::new());
        while groups.advance()? {
            let (key, value) = groups.record();
            let (Header { side, arrival }, _) = Header::split(value);
            first = first.min((side, arrival));
            records.push(([key, value].concat(), key.len()));
        }
        ranked.push((first, records));
    }
    ranked.sort_by_key(|(first, _)| *first);

    // Each group's rank takes the place of its hash.
    let mut run = RunWriter::new(Home::MemoryIfRoom, size, workspace);
    for (rank, (_, records)) in (0u64..).zip(ranked) {
        for (mut record, key_len) in records {
            record[..8].copy_from_slice(&rank.to_be_bytes());
            run.append(&record[..key_len], &record[key_len..])?;
        }
    }
    let ranked = vec![run.finish_single()?.partition(0)];
    Ok(Groups::open(hash::policy(), ranked, workspace)?.naming_keys(name_key))
}

fn name_key((key, _): (&[u8], &[u8])) -> Result<String> {
    Python::attach(|py| Ok(codec::decode(py, ByHash::without_hash(key))?.repr()?.to_string()))
        .for_engine()
}
