//! Tables that sort by any number and turn pages, so that none is ever long.

use std::cmp::Reverse;

use firesteel_events::units::count;
use maud::{Markup, Render, html};

use super::View;
use crate::chart::Unit;

const ROWS_IN_A_PAGE: usize = 25;
/// An exported table has only its first page, so that is longer.
const EXPORTED_ROWS: usize = 100;

pub struct Table<'a, T> {
    name: &'static str,
    rows: Vec<T>,
    columns: Vec<(&'static str, Cell<'a, T>)>,
    order: Option<&'static str>,
}

enum Cell<'a, T> {
    Text(Box<dyn Fn(&T) -> Markup + 'a>),
    /// Set like a number, and not sorted by.
    Figure(Box<dyn Fn(&T) -> String + 'a>),
    Number(Unit, Box<dyn Fn(&T) -> u64 + 'a>),
}

impl<'a, T> Table<'a, T> {
    /// `name` tells it from the view's other tables.
    pub fn new(name: &'static str, rows: impl IntoIterator<Item = T>) -> Self {
        Self { name, rows: Vec::from_iter(rows), columns: Vec::new(), order: None }
    }

    pub fn text<R: Render>(mut self, title: &'static str, cell: impl Fn(&T) -> R + 'a) -> Self {
        self.columns.push((title, Cell::Text(Box::new(move |row| cell(row).render()))));
        self
    }

    pub fn figure(mut self, title: &'static str, cell: impl Fn(&T) -> String + 'a) -> Self {
        self.columns.push((title, Cell::Figure(Box::new(cell))));
        self
    }

    /// Adds a column of numbers, unless they are all zero.
    pub fn number(
        mut self,
        title: &'static str,
        unit: Unit,
        cell: impl Fn(&T) -> u64 + 'a,
    ) -> Self {
        if self.rows.iter().any(|row| cell(row) > 0) {
            self.columns.push((title, Cell::Number(unit, Box::new(cell))));
        }
        self
    }

    /// Puts the largest of a column first, until the reader chooses another.
    pub fn by(self, title: &'static str) -> Self {
        Self { order: Some(title), ..self }
    }

    pub fn draw(self, view: &View) -> Markup {
        let Self { name, mut rows, columns, order } = self;
        let (by, page) = (format!("{name}-by"), format!("{name}-page"));
        let order = view.choice::<String>(&by).or(order.map(Into::into)).unwrap_or_default();
        if let Some((_, Cell::Number(_, number))) =
            columns.iter().find(|(title, _)| *title == order)
        {
            rows.sort_by_cached_key(|row| Reverse(number(row)));
        }
        let size = if view.choices.is_some() { ROWS_IN_A_PAGE } else { EXPORTED_ROWS };
        let last = rows.len().saturating_sub(1) / size;
        let at = view.choice(&page).unwrap_or(0).min(last);
        let shown = at * size..rows.len().min((at + 1) * size);
        let turns = [
            ("First", 0),
            ("Previous", at.saturating_sub(1)),
            ("Next", last.min(at + 1)),
            ("Last", last),
        ];
        html! {
            .scroll data-keep=(name) {
                table #(name) {
                    thead { tr { @for (title, cell) in &columns {
                        @if let Cell::Number(..) = cell {
                            th.number aria-sort=[(*title == order).then_some("descending")] {
                                @let sorted = [(&*by, Some(title.to_string())), (&page, None)];
                                a href=[view.link_with(&sorted)] { (title) }
                            }
                        } @else { th.number[matches!(cell, Cell::Figure(_))] { (title) } }
                    } } }
                    tbody { @for row in &rows[shown.clone()] { tr { @for (_, cell) in &columns {
                        @match cell {
                            Cell::Text(text) => td { (text(row)) },
                            Cell::Figure(figure) => td.number { (figure(row)) },
                            Cell::Number(unit, number) => @match number(row) {
                                0 => td.number.soft { "–" },
                                number => td.number { (unit.show(number)) },
                            },
                        }
                    } } } }
                }
            }
            @if last > 0 {
                .pager {
                    span {
                        (count(shown.start as u64 + 1)) " to " (count(shown.end as u64))
                        " of " (count(rows.len() as u64))
                    }
                    @for (word, to) in turns.into_iter().filter(|&(_, to)| to != at) {
                        @if let Some(link) = view.link_with(&[(&page, Some(to.to_string()))]) {
                            a href=(link) { (word) }
                        }
                    }
                }
            }
        }
    }
}
