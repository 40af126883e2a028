//! Byte ranges of files, each read by one task.

use std::collections::BTreeMap;
use std::io::BufReader;
use std::sync::Arc;

use firesteel_base::Result;
use serde::{Deserialize, Serialize};

use crate::{InputFile, SplitBytes};

/// A range of a file's stored bytes. Each format says which records belong to it, in such a way
/// that ranges that tile a file give every record exactly once.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Split {
    /// The file.
    pub file: Arc<InputFile>,
    /// The offset of the first byte.
    pub start: u64,
    /// The number of bytes.
    pub len: u64,
    /// Whether the range holds whole lines and counts decoded bytes, as those of
    /// [`cut_lines`](crate::cut_lines) do.
    pub exact: bool,
}

impl Split {
    /// The `len` bytes of `file` from `start`.
    pub fn new(file: impl Into<Arc<InputFile>>, start: u64, len: u64) -> Self {
        Self { file: file.into(), start, len, exact: false }
    }

    /// All of `file`.
    pub fn whole(file: impl Into<Arc<InputFile>>) -> Self {
        let file = file.into();
        Self { start: 0, len: file.len, exact: false, file }
    }

    /// The decoded bytes from the start of the split. They go on to the end of the file, so that a
    /// reader can finish its last record. A compressed file must be one split.
    pub fn bytes(&self) -> Result<BufReader<SplitBytes>> {
        Ok(BufReader::with_capacity(64 << 10, SplitBytes::open(self)?))
    }

    /// The offset just past the last byte.
    pub fn end(&self) -> u64 {
        self.start + self.len
    }
}

/// Cuts splits of `split_size` from a file while more than 1.1 times that size remains, as Hadoop
/// does. The rest is the last split. A file that is empty or not splittable is one split.
pub fn cut(file: impl Into<Arc<InputFile>>, split_size: u64) -> impl Iterator<Item = Split> {
    let file = file.into();
    let size = if file.is_splittable() { split_size.max(1) } else { u64::MAX };
    let mut next = Some(0);
    std::iter::from_fn(move || {
        let start = next?;
        let rest = file.len - start;
        let is_last = rest as f64 / size as f64 <= 1.1;
        next = (!is_last).then(|| start + size);
        Some(Split::new(Arc::clone(&file), start, if is_last { rest } else { size }))
    })
}

/// The names and addresses of the machines that hold the most of `splits`, which one task reads.
/// There are none but on HDFS.
pub fn preferred_hosts(splits: &[Split]) -> Vec<Arc<str>> {
    let mut held = BTreeMap::<&Arc<str>, u64>::new();
    for split in splits {
        let (blocks, mut start) = (&split.file.blocks, split.start);
        let first = blocks.partition_point(|block| block.end <= start);
        for block in &blocks[first..] {
            if start == split.end() {
                break;
            }
            let end = block.end.min(split.end());
            block.hosts.iter().for_each(|host| *held.entry(host).or_default() += end - start);
            start = end;
        }
    }
    let most = held.values().copied().max().unwrap_or(0);
    held.into_iter().filter(|&(_, bytes)| bytes > most / 2).map(|(host, _)| host.clone()).collect()
}
