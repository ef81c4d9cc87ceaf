//! A table for a pipe. It is streamed, since it may have half a million lines.

use std::io::{self, Write};

use super::{Cell, Column, GAP, ROWS_AT_ONCE, content_widths};
use crate::parallel;

pub fn write<R: Sync>(out: &mut impl Write, columns: &[Column<R>], rows: &[R]) -> io::Result<()> {
    let mut widths = content_widths(columns, rows);
    for (column, width) in columns.iter().zip(&mut widths) {
        *width = column.header.len().max(*width);
    }
    let lines = |rows: &mut dyn ExactSizeIterator<Item = Option<&R>>| {
        let (mut cell, mut text) =
            (Cell::default(), Vec::with_capacity(rows.len() * widths.iter().map(|it| it + GAP).sum::<usize>()));
        for row in rows {
            // Spaces are written only before text, so that no line ends in them.
            let mut owed = 0;
            for (column, width) in columns.iter().zip(&widths) {
                let (content, spare) = match row {
                    Some(row) => {
                        column.text_of(row, &mut cell);
                        (cell.text.as_str(), width - cell.width)
                    }
                    None => (column.header, width - column.header.len()),
                };
                let (before, after) = if column.right { (spare, 0) } else { (0, spare) };
                text.resize(text.len() + owed + before, b' ');
                text.extend_from_slice(content.as_bytes());
                owed = after + GAP;
            }
            text.push(b'\n');
        }
        text
    };
    out.write_all(&lines(&mut [None].into_iter()))?;
    parallel::in_runs(rows, ROWS_AT_ONCE, |rows| lines(&mut rows.iter().map(Some)), |text| out.write_all(&text))
}
