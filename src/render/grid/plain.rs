//! A table for a pipe. It is streamed, since it may have half a million lines.

use std::io::{self, Write};

use super::{Cell, Column, GAP, content_widths, width_of};

pub fn write<R>(out: &mut impl Write, columns: &[Column<R>], rows: &[R]) -> io::Result<()> {
    let mut widths = content_widths(columns, rows);
    for (column, width) in columns.iter().zip(&mut widths) {
        *width = column.header.len().max(*width);
    }
    let mut cell = Cell::default();
    let mut line = Vec::new();
    for row in [None].into_iter().chain(rows.iter().map(Some)) {
        line.clear();
        // Spaces are written only before text, so that no line ends in them.
        let mut owed = 0;
        for (column, width) in columns.iter().zip(&widths) {
            let text = row.map_or(column.header, |row| column.text_of(row, &mut cell));
            let spare = width - width_of(text);
            let (before, after) = if column.right { (spare, 0) } else { (0, spare) };
            line.resize(line.len() + owed + before, b' ');
            line.extend_from_slice(text.as_bytes());
            owed = after + GAP;
        }
        line.push(b'\n');
        out.write_all(&line)?;
    }
    Ok(())
}
