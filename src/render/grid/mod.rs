//! Aligned columns: whole and streamed into a pipe, fitted to the width of a terminal.

mod fitted;
mod plain;

use std::borrow::Borrow;
use std::io::{self, Write};

use super::Screen;
use crate::analysis::Status;
use crate::words::{printable, width_of};

pub use plain::write as stream;

const GAP: usize = 2;
pub const ROWS_AT_ONCE: usize = 2048;

/// What a column gives up when the terminal is too narrow.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    Keep,
    /// The value moves to a line above the rows that share it.
    Heading,
    /// The text loses its middle.
    Shorten,
    /// A list takes more lines.
    Wrap,
    /// A name that people copy is never cut. If it is too long, it stands on a line above its row.
    OwnLine,
    /// The column is left out before anything else gives way, the lowest rank first.
    Spare {
        rank: u8,
    },
    /// The column is left out, and a line under the table says so.
    Drop,
    /// Like `Drop`, but only once all else has given way.
    DropLast,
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
        cell.text.clear();
        cell.width = 0;
        (self.fill)(row, cell);
        if cell.width == 0 {
            cell.word("-");
        }
        &cell.text
    }
}

/// One buffer that serves every cell in turn. It is filled ten million times for a large table.
#[derive(Default)]
pub struct Cell {
    text: String,
    width: usize,
    /// Only the width is wanted.
    is_dry: bool,
}

impl Cell {
    pub fn text(&mut self, text: &str) {
        // Without an early exit, the test runs on many bytes at once.
        if text.bytes().fold(true, |plain, byte| plain & matches!(byte, b' '..=b'~')) {
            return self.word(text);
        }
        let text = printable(text);
        self.text.push_str(&text);
        self.width += width_of(&text);
    }

    /// For ASCII of our own, which needs no escaping.
    pub fn word(&mut self, word: &str) {
        if !self.is_dry {
            self.text.push_str(word);
        }
        self.width += word.len();
    }

    pub fn value(&mut self, word: Option<impl AsRef<str>>) {
        self.word(word.as_ref().map_or("", AsRef::as_ref));
    }

    pub fn number(&mut self, number: Option<impl itoa::Integer>) {
        if let Some(number) = number {
            self.word(itoa::Buffer::new().format(number));
        }
    }

    pub fn list<'a>(&mut self, words: impl Iterator<Item = &'a str>) {
        for word in words {
            self.word(if self.width == 0 { "" } else { "," });
            self.word(word);
        }
    }
}

pub fn write<R: Sync>(out: &mut impl Write, screen: Screen, columns: &[Column<R>], rows: &[R]) -> io::Result<()> {
    match screen.width {
        Some(width) => fitted::write(out, screen, width, columns, rows),
        None => stream(out, columns, rows, ROWS_AT_ONCE, Vec::from_iter),
    }
}

/// The widest cell of each column, headers aside.
fn content_widths<R>(columns: &[Column<R>], rows: &[impl Borrow<R>]) -> Vec<usize> {
    let (mut cell, mut widths) = (Cell { is_dry: true, ..Cell::default() }, vec![0; columns.len()]);
    for row in rows {
        for (column, width) in columns.iter().zip(&mut widths) {
            column.text_of(row.borrow(), &mut cell);
            *width = cell.width.max(*width);
        }
    }
    widths
}
