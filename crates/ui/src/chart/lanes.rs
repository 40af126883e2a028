//! Bars in rows along a time axis. Neighbours too narrow to see become one block.

use std::ops::Range;

use maud::Markup;

use super::{Axis, Kind, Plot, Unit, chart, plot_width};

/// About the most blocks in a chart, which keeps it quick to send and to paint.
const MOST_BLOCKS: u32 = 1200;
/// The least width of a block of several bars, in pixels.
const LEAST_BLOCK: u32 = 7;
/// What the rows share, unless that would make them too thin.
const USUAL_HEIGHT: u32 = 420;
const ROW_HEIGHTS: (u32, u32) = (2, 30);
const LABEL_HEIGHT: u32 = 14;
const BAND_HEIGHT: u32 = 22;
const MOST_LEVELS: usize = 4;
/// A block that was idle for most of its time must still show.
const LEAST_FILL: f64 = 0.2;

/// Something that took time, divided among `N` kinds.
pub trait Bar<const N: usize>: Sized {
    const KINDS: [Kind; N];

    fn span(&self) -> Range<u64>;

    fn parts(&self) -> [u64; N];

    /// The kind to mark a block with, if this bar must not be lost among others.
    fn alarm(&self) -> Option<Kind>;

    /// The tooltip and the link of a bar, or of several in a block.
    fn describe(bars: &[Self]) -> (String, Option<String>);

    fn sum<'a>(bars: impl IntoIterator<Item = &'a Self>) -> [(Kind, u64); N]
    where
        Self: 'a,
    {
        let mut sums = Self::KINDS.map(|kind| (kind, 0u64));
        for bar in bars {
            for ((_, sum), part) in sums.iter_mut().zip(bar.parts()) {
                *sum = sum.saturating_add(part);
            }
        }
        sums
    }
}

pub struct Lane<B> {
    pub label: Option<String>,
    /// In their order, without overlaps.
    pub bars: Vec<B>,
}

/// A named span above the lanes.
pub struct Band {
    pub span: Range<u64>,
    pub title: String,
    pub link: String,
}

/// `bands` come in the order of their starts.
pub fn lanes<const N: usize, B: Bar<N>>(
    width: u32,
    span: Range<u64>,
    bands: &[Band],
    lanes: &[Lane<B>],
) -> Markup {
    let rows = lanes.len().max(1) as u32;
    let row_height = (USUAL_HEIGHT / rows).clamp(ROW_HEIGHTS.0, ROW_HEIGHTS.1);
    let blocks = (MOST_BLOCKS / rows).clamp(4, plot_width(width) / LEAST_BLOCK);
    let least = (span.end - span.start) / u64::from(blocks);
    let pixel = (span.end - span.start) as f64 / f64::from(plot_width(width));
    let levels = stack(bands, &span, pixel);
    let above = (levels.len() as u32 * BAND_HEIGHT).div_ceil(row_height) as usize;
    let mut free_from = 0;
    let labels = (0..).zip(lanes).map(|(row, lane)| {
        let label = lane.label.clone().filter(|_| row >= free_from);
        label.inspect(|_| free_from = row + LABEL_HEIGHT.div_ceil(row_height))
    });
    let labels = std::iter::repeat_n(None, above).chain(labels).collect();
    let axes = (Axis::Numbers(Unit::Micros, span.clone()), Axis::Rows(labels));
    chart("Timeline of tasks", (width, (above as u32 + rows) * row_height), axes, |plot| {
        plot.zoom(&span);
        let height = f64::from(BAND_HEIGHT) / f64::from(row_height);
        for (level, bands) in levels.into_iter().enumerate() {
            for (x, band) in bands {
                let y = level as f64 * height..(level as f64 + 0.88) * height;
                plot.band(x, y, &band.title, &band.link);
            }
        }
        let margin = if row_height >= 8 { 0.13 } else { 0.0 };
        for (row, lane) in (above..).zip(lanes) {
            let y = row as f64 + margin..row as f64 + 1.0 - margin;
            let mut rest = &lane.bars[..];
            while let Some(first) = rest.first() {
                let limit = first.span().start.saturating_add(least);
                let block;
                (block, rest) =
                    rest.split_at(rest.partition_point(|bar| bar.span().end <= limit).max(1));
                draw_block(plot, block, y.clone(), pixel);
            }
        }
    })
}

/// Puts each band on the first level that has room. One too narrow to see is left out.
fn stack<'b>(bands: &'b [Band], span: &Range<u64>, pixel: f64) -> Vec<Vec<(Range<f64>, &'b Band)>> {
    let mut levels = vec![Vec::<(Range<f64>, _)>::new(); MOST_LEVELS];
    for band in bands {
        let x = band.span.start.max(span.start) as f64..band.span.end.min(span.end) as f64;
        let has_room = |level: &&mut Vec<(Range<f64>, _)>| {
            level.last().is_none_or(|(last, _)| last.end <= x.start)
        };
        if x.end - x.start >= 3.0 * pixel
            && let Some(level) = levels.iter_mut().find(has_room)
        {
            level.push((x, band));
        }
    }
    levels.retain(|level| !level.is_empty());
    levels
}

/// A bar has its parts side by side. A block has them stacked, as high as its lane was busy.
fn draw_block<const N: usize, B: Bar<N>>(plot: &mut Plot, bars: &[B], y: Range<f64>, pixel: f64) {
    let x = bars[0].span().start as f64..bars[bars.len() - 1].span().end as f64;
    let parts = B::sum(bars);
    let total = parts.iter().map(|&(_, part)| part as f64).sum::<f64>().max(1.0);
    let (length, height) = (x.end - x.start, y.end - y.start);
    if bars.len() > 1 {
        let filled = height * (total / length).clamp(LEAST_FILL, 1.0);
        let mut bottom = y.end;
        for (kind, part) in parts {
            let top = bottom - filled * part as f64 / total;
            plot.fill(x.clone(), top..bottom, 0, kind.colour);
            bottom = top;
        }
    } else {
        // The largest part lies behind the others, and shows where they are too thin to draw.
        let largest =
            parts.iter().max_by_key(|(_, part)| *part).map_or(B::KINDS[0], |(kind, _)| *kind);
        plot.fill(x.clone(), y.clone(), 1, largest.colour);
        let mut left = x.start;
        for (kind, part) in parts {
            let right = (left + length * part as f64 / total).min(x.end - pixel);
            if kind != largest && right - left >= pixel {
                plot.fill(left..right, y.clone(), 0, kind.colour);
            }
            left = right;
        }
    }
    if let Some(kind) = bars.iter().find_map(B::alarm) {
        plot.fill(x.start..x.end.max(x.start + 3.0 * pixel), y.clone(), 1, kind.colour);
    }
    let (tip, link) = B::describe(bars);
    plot.target(x, y, &tip, link.as_deref());
}
