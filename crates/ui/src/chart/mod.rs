//! Charts, as SVG. Their size depends on their pixels, and not on how many tasks they show.

mod axis;
pub mod bars;
pub mod graph;
pub mod lanes;

use std::ops::Range;

use maud::{Markup, PreEscaped, html};
use plotters::prelude::*;

pub use self::axis::{Axis, Unit};

pub const BLUE: RGBColor = RGBColor(0x4c, 0x8d, 0xe8);
pub const CYAN: RGBColor = RGBColor(0x62, 0xc6, 0xe0);
pub const GREEN: RGBColor = RGBColor(0x45, 0xb5, 0x88);
pub const YELLOW: RGBColor = RGBColor(0xe8, 0xc2, 0x4a);
pub const ORANGE: RGBColor = RGBColor(0xf0, 0x8c, 0x3a);
pub const PURPLE: RGBColor = RGBColor(0x9d, 0x7b, 0xe5);
pub const PINK: RGBColor = RGBColor(0xe0, 0x8f, 0xc4);
pub const RED: RGBColor = RGBColor(0xe0, 0x44, 0x4e);
pub const SLATE: RGBColor = RGBColor(0x6f, 0x84, 0xad);
pub const BROWN: RGBColor = RGBColor(0xa3, 0x80, 0x62);
pub const GREY: RGBColor = RGBColor(0x98, 0xa2, 0xb3);

/// The pixels beside and below the plot, for the axes' labels.
const LEFT: u32 = 76;
const RIGHT: u32 = 22;
const TOP: u32 = 8;
const BOTTOM: u32 = 24;

const LEAST_FOR_A_TITLE: i32 = 56;

const INFALLIBLE: &str = "drawing into a string cannot fail";

/// A kind of thing that has a colour of its own.
#[derive(Clone, Copy, PartialEq)]
pub struct Kind {
    pub name: &'static str,
    pub colour: RGBColor,
}

impl Kind {
    fn fill(&self) -> String {
        let RGBColor(red, green, blue) = self.colour;
        format!("#{red:02x}{green:02x}{blue:02x}")
    }
}

/// The area between the axes, to draw on in their units.
pub struct Plot<'a, 'b> {
    chart: ChartContext<'a, SVGBackend<'b>, Cartesian2d<Axis, Axis>>,
    /// What the pointer can meet. It lies over the drawing.
    targets: Vec<Markup>,
}

impl Plot<'_, '_> {
    /// Fills a box, less a gap at its right. It is always at least a pixel wide.
    pub fn fill(&mut self, x: Range<f64>, y: Range<f64>, gap: u32, colour: RGBColor) {
        let [left, top, width, height] = self.pixels(&x, &y);
        if height == 0 {
            return;
        }
        let corners = [(left, top), (left + (width - gap as i32).max(1), top + height)];
        let screen = self.chart.plotting_area().use_screen_coord();
        screen.draw(&Rectangle::new(corners, colour.filled())).expect(INFALLIBLE);
    }

    pub fn area(&mut self, points: impl IntoIterator<Item = (f64, f64)>, colour: RGBColor) {
        self.chart.draw_series(AreaSeries::new(points, 0.0, colour)).expect(INFALLIBLE);
    }

    /// A dashed line across the plot.
    pub fn level(&mut self, y: f64, colour: RGBColor) {
        let Range { start, end } = self.chart.x_range();
        let line = DashedLineSeries::new([(start, y), (end, y)], 6, 5, colour.stroke_width(2));
        self.chart.draw_series(line).expect(INFALLIBLE);
    }

    /// Gives a box a tooltip, and perhaps a link.
    pub fn target(&mut self, x: Range<f64>, y: Range<f64>, tip: &str, link: Option<&str>) {
        let [x, y, width, height] = self.pixels(&x, &y);
        let target = html! {
            rect.target x=(x) y=(y) width=(width.max(2)) height=(height) data-tip=(tip) {}
        };
        self.targets.push(match link {
            Some(link) => html! { a href=(link) tabindex="-1" { (target) } },
            None => target,
        });
    }

    /// A faint box that links somewhere, with as much of `title` as there is room for.
    pub fn band(&mut self, x: Range<f64>, y: Range<f64>, title: &str, link: &str) {
        let [x, y, width, height] = self.pixels(&x, &y);
        self.targets.push(html! {
            foreignObject x=(x) y=(y) width=((width - 1).max(1)) height=(height) {
                a.band.clip href=(link) tabindex="-1" data-tip=(title) {
                    @if width >= LEAST_FOR_A_TITLE { (title) }
                }
            }
        });
    }

    /// Lets the reader drag across the plot to choose a part of `span`.
    pub fn zoom(&mut self, span: &Range<u64>) {
        let [x, y, width, height] = self.pixels(&self.chart.x_range(), &self.chart.y_range());
        self.targets.push(html! {
            rect.zoom x=(x) y=(y) width=(width) height=(height)
                data-from=(span.start) data-to=(span.end) {}
        });
    }

    /// Left, top, width and height.
    fn pixels(&self, x: &Range<f64>, y: &Range<f64>) -> [i32; 4] {
        let (x0, y0) = self.chart.backend_coord(&(x.start, y.start));
        let (x1, y1) = self.chart.backend_coord(&(x.end, y.end));
        [x0, y0.min(y1), x1 - x0, (y1 - y0).abs()]
    }
}

/// The width of the plot in a chart that is `width` wide.
pub fn plot_width(width: u32) -> u32 {
    width - LEFT - RIGHT
}

/// A chart that is `width` wide, around a plot that is `height` high.
pub fn chart(
    label: &str,
    (width, height): (u32, u32),
    (x, y): (Axis, Axis),
    draw: impl FnOnce(&mut Plot),
) -> Markup {
    let (mut drawing, size) = (String::new(), (width, TOP + height + BOTTOM));
    let targets = {
        let has_rows = matches!(y, Axis::Rows(_));
        let surface = SVGBackend::with_string(&mut drawing, size).into_drawing_area();
        let mut chart = (ChartBuilder::on(&surface).margin_top(TOP).margin_right(RIGHT))
            .x_label_area_size(BOTTOM)
            .y_label_area_size(LEFT)
            .build_cartesian_2d(x, y)
            .expect(INFALLIBLE);
        let mut mesh = chart.configure_mesh();
        if has_rows {
            mesh.disable_y_mesh()
        } else {
            mesh.disable_x_mesh()
        };
        mesh.x_labels(width as usize / 75).y_labels(6).max_light_lines(0);
        mesh.axis_style(TRANSPARENT).bold_line_style(GREY).draw().expect(INFALLIBLE);
        let mut plot = Plot { chart, targets: Vec::new() };
        draw(&mut plot);
        plot.targets
    };
    html! {
        svg.chart viewBox={"0 0 " (size.0) " " (size.1)} role="img" aria-label=(label) {
            // Plotters escapes the text that it is given.
            (PreEscaped(drawing))
            @for target in targets { (target) }
        }
    }
}

/// Names the colours, each with a remark such as its share.
pub fn legend(kinds: impl IntoIterator<Item = (Kind, String)>) -> Markup {
    html! {
        .legend {
            @for (kind, remark) in kinds {
                span {
                    svg width="10" height="10" {
                        rect width="10" height="10" rx="2" fill=(kind.fill()) {}
                    }
                    (kind.name) " " span.soft { (remark) }
                }
            }
        }
    }
}

/// One bar, divided among `parts`.
pub fn shares(parts: &[(Kind, u64)], tip: &str) -> Markup {
    let total = parts.iter().map(|&(_, part)| part as f64).sum::<f64>();
    let placed = parts.iter().filter(|(_, part)| *part > 0).scan(0.0, |left, &(kind, part)| {
        let width = 100.0 * part as f64 / total;
        Some((kind, std::mem::replace(left, *left + width), width))
    });
    html! {
        svg.shares data-tip=(tip) role="img" aria-label=(tip) {
            @for (kind, left, width) in placed {
                @let (left, width) = (format!("{left:.2}%"), format!("{width:.2}%"));
                rect x=(left) width=(width) height="100%" fill=(kind.fill()) {}
            }
        }
    }
}
