//! How a measure is spread over a stage's tasks.

use firesteel_events::units::{bytes, plural};
use maud::Markup;

use super::{Axis, BLUE, GREEN, Unit, chart, plot_width};

const HEIGHT: u32 = 150;
const BINS: u64 = 40;
/// The narrowest bar, in pixels.
const LEAST_BAR: u32 = 4;
/// A lone outlier must show beside a bin of thousands.
const LEAST_SHARE_OF_HEIGHT: f64 = 0.025;

/// How many tasks took how long.
pub fn histogram(width: u32, times: &[u64]) -> Markup {
    let step = times.iter().max().map_or(0, |most| most / BINS) + 1;
    let mut bins = [0; BINS as usize];
    for time in times {
        bins[(time / step) as usize] += 1;
    }
    let fullest = bins.into_iter().max().unwrap_or(0);
    let axes = (
        Axis::Numbers(Unit::Micros, 0..step.saturating_mul(BINS)),
        Axis::up_to(Unit::Count, fullest),
    );
    chart("Spread of task times", (width, HEIGHT), axes, |plot| {
        for (bin, tasks) in (0..).zip(bins).filter(|&(_, tasks)| tasks > 0) {
            let (from, to) = (bin * step, step.saturating_mul(bin + 1));
            let height = (tasks as f64).max(fullest as f64 * LEAST_SHARE_OF_HEIGHT);
            plot.fill(from as f64..to as f64, 0.0..height, 1, BLUE);
            let tip = format!(
                "{}\ntook {} to {}",
                plural(tasks, "task"),
                Unit::Micros.show(from),
                Unit::Micros.show(to)
            );
            plot.target(from as f64..to as f64, 0.0..fullest as f64, &tip, None);
        }
    })
}

/// The size of each partition. Where several share a bar, it shows the largest.
pub fn by_partition(width: u32, sizes: &[(u32, u64)]) -> Markup {
    let partitions =
        sizes.iter().map(|&(partition, _)| u64::from(partition) + 1).max().unwrap_or(1);
    let each = partitions.div_ceil((plot_width(width) / LEAST_BAR).into());
    let mut bars = vec![None; partitions.div_ceil(each) as usize];
    for &(partition, size) in sizes {
        let bar = &mut bars[(u64::from(partition) / each) as usize];
        *bar = Some((size, partition)).max(*bar);
    }
    let largest = sizes.iter().map(|&(_, size)| size).max().unwrap_or(0);
    let axes = (Axis::Slots(partitions), Axis::up_to(Unit::Bytes, largest));
    chart("Size of each partition", (width, HEIGHT), axes, |plot| {
        for (bar, (size, partition)) in (0..).zip(bars).filter_map(|(at, bar)| Some((at, bar?))) {
            let x = (bar * each) as f64..partitions.min((bar + 1) * each) as f64;
            if size > 0 {
                let height = (size as f64).max(largest as f64 * LEAST_SHARE_OF_HEIGHT / 2.0);
                plot.fill(x.clone(), 0.0..height, 1, GREEN);
            }
            let among =
                if each > 1 { format!(", the largest of these {each}") } else { String::new() };
            let tip = format!("Partition {partition}{among}\n{}", bytes(size));
            plot.target(x, 0.0..largest as f64, &tip, None);
        }
    })
}
