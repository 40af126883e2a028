//! Hadoop's partitioners.

use firesteel_base::Result;
use serde::{Deserialize, Serialize};

use super::fields::Fields;
use crate::record::{Kind, java};
use crate::settings::{Properties, library_class, unsupported_class};

/// Chooses a key's reducer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Partitioner {
    Hash,
    KeyFields(Fields),
}

impl Partitioner {
    pub fn new(properties: &Properties) -> Result<Self> {
        let class = properties.text("mapred.partitioner.class", "HashPartitioner");
        let count = properties.checked("num.key.fields.for.partition", "a count", |_| true)?;
        Ok(match (library_class(&class), count) {
            ("HashPartitioner", _) => Self::Hash,
            ("KeyFieldBasedPartitioner", Some(count)) => {
                Self::KeyFields(Fields::first(properties, count)?)
            }
            ("KeyFieldBasedPartitioner", None) => {
                let options = "mapreduce.partition.keypartitioner.options";
                Self::KeyFields(Fields::from_options(properties, options)?)
            }
            _ => return Err(unsupported_class("partitioner", &class)),
        })
    }

    #[inline]
    pub fn partition(&self, kind: Kind, key: &[u8], partitions: u32) -> u32 {
        let hash = match self {
            Self::Hash => kind.hash(key),
            Self::KeyFields(fields) => hash_fields(fields, &kind.string(key)),
        };
        (hash & i32::MAX) as u32 % partitions
    }
}

fn hash_fields(fields: &Fields, key: &str) -> i32 {
    if fields.ranges.is_empty() {
        return java::hash(0, key.encode_utf16().map(i32::from));
    }
    let chosen = fields.ranges.iter().filter_map(|range| fields.select(range, key.as_bytes()));
    chosen.fold(0, java::hash_bytes)
}
