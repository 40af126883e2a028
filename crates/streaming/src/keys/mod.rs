//! Records in the shuffle: their partition, their order and their bytes.
//!
//! Keys and values are stored as Hadoop serialises them. A key whose order is not that of its
//! content is stored behind its rank instead, so every job sorts plain bytes:
//!
//! ```text
//! | length of the rank: 4 bytes | rank | content |
//! ```
//!
//! The content settles ties, which keeps equal keys together under any comparator.

mod fields;
mod partition;
mod rank;

use firesteel_base::{Error, Result};
use firesteel_shuffle::{KeyPolicy, Order};
use serde::{Deserialize, Serialize};

use self::fields::Fields;
use self::partition::Partitioner;
use crate::record::{Kind, Kinds, Pair, scalar_rank};
use crate::settings::{Properties, library_class, unsupported_class};

/// How a job's map output is placed, ordered and stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Layout {
    pub kinds: Kinds,
    partitions: u32,
    partitioner: Partitioner,
    rank: Option<Rank>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Rank {
    Scalar,
    Fields(Fields),
}

/// A record as the shuffle holds it.
#[derive(Default)]
pub struct Stored {
    pub key: Vec<u8>,
    pub value: Vec<u8>,
}

impl Layout {
    pub fn new(properties: &Properties, kinds: Kinds, partitions: u32) -> Result<Self> {
        const COMPARATOR: &str = "mapreduce.job.output.key.comparator.class";
        let rank = match properties.get(COMPARATOR) {
            None => matches!(kinds[0], Kind::Scalar(_)).then_some(Rank::Scalar),
            Some(class) if library_class(&class) == "Text$Comparator" && kinds[0] == Kind::Text => {
                None
            }
            Some(class) if library_class(&class) != "KeyFieldBasedComparator" => {
                return Err(unsupported_class("comparator", &class));
            }
            Some(_) if kinds[0] != Kind::Text => {
                return Err(Error::invalid(format_args!(
                    "KeyFieldBasedComparator sorts text, but the mapper's keys are {}",
                    kinds[0].class_name()
                )));
            }
            Some(_) => {
                let options = "mapreduce.partition.keycomparator.options";
                let fields = Fields::from_options(properties, options)?;
                (!fields.ranges.is_empty()).then_some(Rank::Fields(fields))
            }
        };
        Ok(Self { kinds, partitions, partitioner: Partitioner::new(properties)?, rank })
    }

    pub fn order(&self) -> ByContent {
        ByContent(if self.rank.is_some() { Kind::Bytes } else { self.kinds[0] })
    }

    /// Replaces what `stored` holds with a record, and gives its partition.
    #[inline(always)]
    pub fn store(&self, (key, value): Pair, stored: &mut Stored) -> u32 {
        stored.key.clear();
        stored.value.clear();
        match &self.rank {
            None => self.kinds[0].serialize(key, &mut stored.key),
            Some(rank) => self.write_ranked(rank, key, &mut stored.key),
        }
        self.kinds[1].serialize(value, &mut stored.value);
        match self.partitions {
            1 => 0,
            partitions => self.partitioner.partition(self.kinds[0], key, partitions),
        }
    }

    /// The contents of a stored record.
    #[inline(always)]
    pub fn load<'r>(&self, (key, value): Pair<'r>) -> Pair<'r> {
        let key = match (&self.rank, key.split_first_chunk()) {
            (Some(_), Some((len, rest))) => &rest[u32::from_be_bytes(*len) as usize..],
            _ => self.kinds[0].content(key),
        };
        (key, self.kinds[1].content(value))
    }

    /// How many bytes Hadoop would have stored for the same record.
    #[inline(always)]
    pub fn serialized_len(&self, key: &[u8], stored: &Stored) -> usize {
        let key_len = match self.rank {
            None => stored.key.len(),
            Some(Rank::Scalar) => key.len(),
            Some(Rank::Fields(_)) => firesteel_base::vint::encode(key.len() as i64).1 + key.len(),
        };
        key_len + stored.value.len()
    }

    fn write_ranked(&self, rank: &Rank, key: &[u8], out: &mut Vec<u8>) {
        out.extend([0; 4]);
        match rank {
            Rank::Scalar => out.extend(scalar_rank(self.kinds[0].writable(key)).to_be_bytes()),
            Rank::Fields(fields) => rank::write_fields(fields, key, out),
        }
        let len = out.len() as u32 - 4;
        out[..4].copy_from_slice(&len.to_be_bytes());
        out.extend_from_slice(key);
    }
}

/// Orders keys by what follows their length.
#[derive(Clone, Copy)]
pub struct ByContent(Kind);

impl KeyPolicy for ByContent {
    const ORDER: Order = Order::Bytes;

    #[inline(always)]
    fn ordered_bytes<'k>(&self, key: &'k [u8]) -> &'k [u8] {
        self.0.content(key)
    }

    #[inline(always)]
    fn equal(&self, _: &[u8], _: &[u8]) -> Result<bool> {
        Ok(false)
    }
}
