//! Axes whose ticks fall on round times and sizes.

use std::ops::Range;

use firesteel_events::units;
use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use plotters::coord::types::{RangedCoordf64, RangedCoordu64};

/// What a number measures.
#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    Count,
    Bytes,
    Micros,
}

impl Unit {
    pub fn show(self, value: u64) -> String {
        match self {
            Self::Count => units::count(value),
            Self::Bytes => units::bytes(value),
            // Tasks can be far shorter than anything that a terminal reports.
            Self::Micros if (1..1000).contains(&value) => format!("{value} µs"),
            Self::Micros if (1000..10_000).contains(&value) => {
                format!("{:.1} ms", value as f64 / 1e3)
            }
            Self::Micros => units::duration(value),
        }
    }

    /// Its multiples, ascending, with their suffixes.
    fn multiples(self) -> &'static [(u64, &'static str)] {
        match self {
            Self::Count => &[(1, ""), (1_000_000, " M"), (1_000_000_000, " G")],
            Self::Bytes => &[
                (1, " B"),
                (1 << 10, " KiB"),
                (1 << 20, " MiB"),
                (1 << 30, " GiB"),
                (1 << 40, " TiB"),
            ],
            Self::Micros => &[
                (1, " µs"),
                (1_000, " ms"),
                (1_000_000, " s"),
                (60_000_000, " min"),
                (3_600_000_000, " h"),
            ],
        }
    }
}

#[derive(Clone)]
pub enum Axis {
    Numbers(Unit, Range<u64>),
    /// So many numbered places side by side, with the ticks in their middles.
    Slots(u64),
    /// Rows from the top, of which some have a label.
    Rows(Vec<Option<String>>),
}

impl Axis {
    /// From zero to a little over `most`.
    pub fn up_to(unit: Unit, most: u64) -> Self {
        Self::Numbers(unit, 0..most.saturating_add(most / 12).max(1))
    }

    /// The largest multiple of which the axis spans several.
    fn multiple(unit: Unit, range: &Range<u64>) -> (u64, &'static str) {
        let span = range.end - range.start;
        *unit.multiples().iter().rfind(|(size, _)| span / size >= 4).unwrap_or(&unit.multiples()[0])
    }
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, pixels: (i32, i32)) -> i32 {
        RangedCoordf64::from(self.range()).map(value, pixels)
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        match self {
            _ if hint.max_num_points() == 0 => Vec::new(),
            Self::Numbers(unit, range) => {
                let (size, _) = Self::multiple(*unit, range);
                let multiples = RangedCoordu64::from(range.start.div_ceil(size)..range.end / size);
                multiples.key_points(hint).into_iter().map(|at| at as f64 * size as f64).collect()
            }
            Self::Slots(1) => vec![0.5],
            Self::Slots(slots) => {
                let ticks = RangedCoordu64::from(0..slots - 1).key_points(hint);
                ticks.into_iter().map(|slot| slot as f64 + 0.5).collect()
            }
            Self::Rows(labels) => (0..labels.len())
                .filter(|&row| labels[row].is_some())
                .map(|row| row as f64 + 0.5)
                .collect(),
        }
    }

    fn range(&self) -> Range<f64> {
        match self {
            Self::Numbers(_, range) => range.start as f64..range.end as f64,
            Self::Slots(slots) => 0.0..*slots as f64,
            Self::Rows(labels) => labels.len() as f64..0.0,
        }
    }
}

impl ValueFormatter<f64> for Axis {
    fn format_ext(&self, &value: &f64) -> String {
        match self {
            Self::Numbers(..) if value == 0.0 => "0".into(),
            Self::Numbers(unit, range) => {
                let (size, suffix) = Self::multiple(*unit, range);
                match (unit, size) {
                    (Unit::Micros, 1) if range.end >= 1000 => format!("{} ms", value / 1e3),
                    (Unit::Micros, 1000) if range.end >= 1_000_000 => format!("{} s", value / 1e6),
                    _ => units::count(value as u64 / size) + suffix,
                }
            }
            Self::Slots(_) => units::count(value as u64),
            Self::Rows(labels) => labels[value as usize].clone().unwrap_or_default(),
        }
    }
}
