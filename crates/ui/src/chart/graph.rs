//! Boxes and arrows, laid out from left to right.

use std::fmt::Write;

use dagre::graph::{Graph, GraphOptions};
use dagre::{EdgeLabel, GraphLabel, LayoutOptions, NodeLabel, Point, RankDir};
use maud::{Markup, html};

const LABEL_WIDTH: f64 = 52.0;
/// How far an arrow keeps from the corners of a box.
const CORNER: f64 = 32.0;
/// A graph that would have to shrink further scrolls instead.
const LEAST_SCALE: f64 = 0.8;

pub struct Node {
    pub id: u64,
    pub size: (f64, f64),
    pub content: Markup,
}

pub struct Arrow {
    pub from: u64,
    pub to: u64,
    pub label: String,
}

/// Draws `nodes`, and those of `arrows` that join two of them. It shrinks a little to fit `room`.
pub fn graph(room: u32, nodes: &[Node], arrows: &[Arrow]) -> Markup {
    let mut graph =
        Graph::with_options(GraphOptions { directed: true, multigraph: true, compound: true });
    for &Node { id, size: (width, height), .. } in nodes {
        graph.set_node(id.to_string(), Some(NodeLabel { width, height, ..Default::default() }));
    }
    let arrows = Vec::from_iter(
        (arrows.iter().map(|arrow| (arrow.from.to_string(), arrow.to.to_string(), &arrow.label)))
            .filter(|(from, to, _)| graph.has_node(from) && graph.has_node(to)),
    );
    for (from, to, _) in &arrows {
        let label = EdgeLabel {
            width: LABEL_WIDTH,
            height: 14.0,
            labelpos: dagre::layout::types::LabelPos::Center,
            ..Default::default()
        };
        graph.set_edge(from, to, Some(label), None);
    }
    let spacing = LayoutOptions {
        nodesep: 18.0,
        ranksep: 16.0,
        marginx: 2.0,
        marginy: 8.0,
        ..Default::default()
    };
    dagre::layout(&mut graph, Some(LayoutOptions { rankdir: RankDir::LR, ..spacing }));
    let (width, height) =
        graph.graph_label::<GraphLabel>().map_or((0.0, 0.0), |all| (all.width, all.height));
    let scale = (f64::from(room) / width).clamp(LEAST_SCALE, 1.0);
    html! {
        svg viewBox={"0 0 " (width) " " (height)}
            width=((width * scale).floor()) height=((height * scale).ceil())
        {
            marker #head viewBox="0 0 8 8" refX="7" refY="4" orient="auto"
                markerWidth="6" markerHeight="6"
            {
                path d="M0 0L8 4L0 8z" {}
            }
            @for (from, to, label) in &arrows {
                @if let Some(it) = arrow(&graph, from, to, label) { (it) }
            }
            @for Node { id, size: (width, height), content } in nodes {
                @let placed = graph.node(&id.to_string());
                @if let Some(&NodeLabel { x: Some(x), y: Some(y), .. }) = placed {
                    @let (left, top) = ((x - width / 2.0).round(), (y - height / 2.0).round());
                    foreignObject x=(left) y=(top) width=(width) height=(height) { (content) }
                }
            }
        }
    }
}

fn arrow(graph: &Graph<NodeLabel, EdgeLabel>, from: &str, to: &str, label: &str) -> Option<Markup> {
    let edge = graph.edge(from, to, None)?;
    let [_, bends @ .., _] = &edge.points[..] else { return None };
    // The layout aims at the middles of boxes, and so meets them at their corners.
    let on_side = |node: &NodeLabel, side: f64, towards: &Point| {
        let reach = node.height / 2.0 - CORNER;
        let y = node.y? + (towards.y - node.y?).clamp(-reach, reach);
        Some(Point::new(node.x? + side * node.width / 2.0, y))
    };
    let start = on_side(graph.node(from)?, 1.0, bends.first()?)?;
    let end = on_side(graph.node(to)?, -1.0, bends.last()?)?;
    let (x, y) = (edge.x?, edge.y?);
    let is_in_a_dip = start.y.min(end.y) < y - 1.0;
    let points = [&[start], bends, &[end]].concat();
    Some(html! {
        path.arrow d=(curve(&points)) marker-end="url(#head)" {}
        text x=(x) y=(if is_in_a_dip { y + 15.0 } else { y - 7.0 }) { (label) }
    })
}

/// A path through `points` that leaves and meets each of them level.
fn curve(points: &[Point]) -> String {
    let mut path =
        points.first().map(|Point { x, y }| format!("M{x:.0} {y:.0}")).unwrap_or_default();
    for [from, Point { x, y }] in points.array_windows() {
        let middle = from.x.midpoint(*x);
        let _ = write!(path, "C{middle:.0} {:.0} {middle:.0} {y:.0} {x:.0} {y:.0}", from.y);
    }
    path
}
