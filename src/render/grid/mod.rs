//! Aligned columns: whole and streamed into a pipe, fitted to the width of a terminal.

mod fitted;
mod plain;

use std::fmt::{Display, Write as _};
use std::io::{self, Write};

use super::Screen;
use crate::analysis::Status;
use crate::words::{printable, width_of};

const GAP: usize = 2;

/// What a column gives up when the terminal is too narrow.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    Keep,
    /// Its value moves to a line above the rows that share it.
    Heading,
    /// It loses the middle of its text.
    Shorten,
    Wrap,
    /// It is left out, and a line under the table says so.
    Drop,
}

pub struct Column<R> {
    header: &'static str,
    short_header: &'static str,
    right: bool,
    fit: Fit,
    fill: fn(&R, &mut Cell),
    status: Option<fn(&R) -> Status>,
}

impl<R> Column<R> {
    pub fn text(header: &'static str, fill: fn(&R, &mut Cell)) -> Self {
        Self { header, short_header: header, right: false, fit: Fit::Keep, fill, status: None }
    }

    pub fn number(header: &'static str, fill: fn(&R, &mut Cell)) -> Self {
        Self { right: true, ..Self::text(header, fill) }
    }

    pub fn short(self, short_header: &'static str) -> Self {
        Self { short_header, ..self }
    }

    pub fn fit(self, fit: Fit) -> Self {
        Self { fit, ..self }
    }

    pub fn coloured(self, status: fn(&R) -> Status) -> Self {
        Self { status: Some(status), ..self }
    }

    /// A cell that is left empty shows `-`, so that every line has the same number of fields.
    fn text_of<'c>(&self, row: &R, cell: &'c mut Cell) -> &'c str {
        cell.0.clear();
        (self.fill)(row, cell);
        if cell.0.is_empty() { "-" } else { &cell.0 }
    }
}

/// One buffer that serves every cell in turn.
#[derive(Default)]
pub struct Cell(String);

impl Cell {
    pub fn text(&mut self, text: &str) {
        self.0.push_str(&printable(text));
    }

    /// For numbers and words of our own, which need no escaping.
    pub fn value(&mut self, value: Option<impl Display>) {
        if let Some(value) = value {
            let _ = write!(self.0, "{value}");
        }
    }

    pub fn list<'a>(&mut self, items: impl Iterator<Item = &'a str>) {
        for item in items {
            if !self.0.is_empty() {
                self.0.push(',');
            }
            self.text(item);
        }
    }
}

pub fn write<R>(out: &mut impl Write, screen: Screen, columns: &[Column<R>], rows: &[R]) -> io::Result<()> {
    match screen.width {
        Some(width) => fitted::write(out, screen, width, columns, rows),
        None => plain::write(out, columns, rows),
    }
}

/// The widest cell of each column, headers aside.
fn content_widths<R>(columns: &[Column<R>], rows: &[R]) -> Vec<usize> {
    let mut cell = Cell::default();
    let mut widths = vec![0; columns.len()];
    for row in rows {
        for (column, width) in columns.iter().zip(&mut widths) {
            *width = width_of(column.text_of(row, &mut cell)).max(*width);
        }
    }
    widths
}
