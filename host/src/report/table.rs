//! A titled table, for a terminal or for a page.

use std::fmt;

use maud::{Markup, Render, html};

use crate::{invisible::reveal, page};

pub(super) struct Table {
    title: String,
    head: &'static [&'static str],
    /// The first column of numbers. They run to the last.
    numbers: usize,
    rows: Vec<Vec<String>>,
    notes: Vec<String>,
}

impl Table {
    pub(super) fn new<const N: usize>(
        title: impl Into<String>,
        head: &'static [&'static str; N],
        numbers: usize,
        rows: impl IntoIterator<Item = [String; N]>,
    ) -> Self {
        let inert = |cell: String| reveal(&cell).replace('\n', " ");
        let rows = rows.into_iter().map(|row| row.map(inert).into()).collect();
        Self { title: title.into(), head, numbers, rows, notes: Vec::new() }
    }

    /// Adds sentences under the table.
    pub(super) fn noting(mut self, notes: impl IntoIterator<Item = String>) -> Self {
        self.notes.extend(notes);
        self
    }

    pub(super) fn is_empty(&self) -> bool {
        self.rows.is_empty() && self.notes.is_empty()
    }
}

/// It begins with a blank line, and its last line is left open.
impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n\n{}", self.title)?;
        let head: Vec<_> = self.head.iter().map(|name| name.to_uppercase()).collect();
        let lines = || (!self.rows.is_empty()).then_some(&head).into_iter().chain(&self.rows);
        let widest = |column: usize| lines().map(|line| line[column].chars().count()).max();
        let widths: Vec<_> = (0..head.len()).filter_map(widest).collect();
        for line in lines() {
            let cells = line.iter().zip(&widths).enumerate().map(|(column, (cell, &width))| {
                if column < self.numbers {
                    format!("  {cell:width$}")
                } else {
                    format!("  {cell:>width$}")
                }
            });
            write!(f, "\n{}", cells.collect::<String>().trim_end())?;
        }
        self.notes.iter().try_for_each(|note| write!(f, "\n  {note}"))
    }
}

impl Render for Table {
    fn render(&self) -> Markup {
        html! {
            section.card {
                h2 { (self.title) }
                @if !self.rows.is_empty() {
                    .wide { table {
                        tr { @for (column, name) in self.head.iter().enumerate() {
                            th.number[column >= self.numbers] { (name) }
                        } }
                        @for row in &self.rows { tr { @for (column, cell) in row.iter().enumerate() {
                            td.number[column >= self.numbers] {
                                @if self.head[column] == "Verdict" { (page::pill(cell)) } @else { (cell) }
                            }
                        } } }
                    } }
                }
                @for note in &self.notes { p.quiet { (note) } }
            }
        }
    }
}
