//! Which splits each task reads: small files together, and large ones in even shares.

use std::sync::Arc;

use firesteel_storage::cut;

use super::{Codec, Cuts, InputFile, InputFormat, Split};
use crate::Result;

// Work is counted in the time that a job takes for one plain byte.

/// Less work than this is not worth a task of its own.
const SMALLEST_TASK: u64 = 1 << 20;
/// Large tasks fold more before the shuffle, but cost more to run again.
const LARGEST_TASK: u64 = 256 << 20;
/// Opening a file.
const OPEN_COST: u64 = 4 << 10;

/// Decoding a stored byte, and working on what it holds.
fn cost_of_a_byte(codec: Option<Codec>) -> u64 {
    match codec {
        None => 1,
        Some(Codec::Snappy | Codec::Lz4) => 3,
        Some(Codec::Zstd | Codec::Gzip | Codec::Deflate) => 6,
        Some(Codec::Bzip2) => 48,
    }
}

/// Lays the files end to end, and cuts that into tasks of equal work that fill the slots evenly.
pub fn pack(
    files: Vec<InputFile>,
    format: &impl InputFormat,
    slots: u32,
    max_record: usize,
) -> Result<Vec<Vec<Split>>> {
    let costs: Vec<u64> = files.iter().map(|file| cost_of_a_byte(format.codec(file))).collect();
    let total: u64 = files.iter().zip(&costs).map(|(file, cost)| OPEN_COST + file.len * cost).sum();
    let count = total.div_ceil(LARGEST_TASK).next_multiple_of(slots.into());
    let target = total.div_ceil(count.max(1)).max(SMALLEST_TASK);

    let mut tasks = Tasks { splits: Vec::new(), target, room: 0 };
    for (file, cost) in files.into_iter().zip(costs) {
        let can_cut = match format.cuts(&file, max_record)? {
            Cuts::Nowhere => false,
            Cuts::Anywhere => file.codec().is_none(),
            Cuts::AsText => file.is_splittable(),
            Cuts::Into(splits) => {
                tasks.splits.extend(splits.into_iter().map(|split| vec![split]));
                tasks.room = 0;
                continue;
            }
        };
        match file.block_size().filter(|&size| can_cut && file.len > size) {
            Some(size) => cut(file, size).for_each(|block| tasks.add_block(block, cost)),
            None => tasks.add(Arc::new(file), cost, can_cut),
        }
    }
    Ok(tasks.splits)
}

struct Tasks {
    splits: Vec<Vec<Split>>,
    /// The work for each task.
    target: u64,
    /// The work that the last task still lacks.
    room: u64,
}

impl Tasks {
    /// A block of HDFS gets tasks of its own, so that they can run where it lies.
    fn add_block(&mut self, block: Split, cost: u64) {
        let size = block.len.div_ceil((block.len * cost).div_ceil(self.target + self.target / 16));
        let share =
            |start| vec![Split::new(block.file.clone(), start, size.min(block.end() - start))];
        self.splits.extend((block.start..block.end()).step_by(size as usize).map(share));
        self.room = 0;
    }

    fn add(&mut self, file: Arc<InputFile>, cost: u64, can_cut: bool) {
        let mut start = 0;
        loop {
            let mut len = file.len - start;
            // A file that cannot be cut starts a new task if most of it would not fit.
            if self.room == 0 || !can_cut && len * cost / 2 > self.room {
                self.splits.push(Vec::new());
                self.room = self.target;
            }
            if can_cut && len * cost > self.room + self.target / 16 {
                len = self.room.div_ceil(cost);
            }
            let task = self.splits.last_mut().expect("a task was started");
            task.push(Split::new(file.clone(), start, len));
            let work = len * cost + if start == 0 { OPEN_COST } else { 0 };
            self.room = self.room.saturating_sub(work);
            start += len;
            if start == file.len {
                return;
            }
        }
    }
}
