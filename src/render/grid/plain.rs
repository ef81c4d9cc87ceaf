//! A table for a pipe. It is streamed, since it may have half a million lines. For so many, this takes a quarter of the
//! time and a fifth of the memory that `tabled` does.

use std::borrow::Borrow;
use std::io::{self, Write};

use super::{Cell, Column, GAP, content_widths};
use crate::parallel;

/// `rows_of` gives the rows of a run of `size` parts, so that all rows need never be held at once.
pub fn write<'p, P: Sync, R, B: Borrow<R>>(
    out: &mut impl Write,
    columns: &[Column<R>],
    parts: &'p [P],
    size: usize,
    rows_of: impl Fn(&'p [P]) -> Vec<B> + Sync,
) -> io::Result<()> {
    let mut widths: Vec<_> = columns.iter().map(|column| column.header.len()).collect();
    for run in parallel::map_runs(parts, size, |parts| content_widths(columns, &rows_of(parts))) {
        widths.iter_mut().zip(run).for_each(|(width, needed)| *width = needed.max(*width));
    }
    let lines = |rows: &mut dyn ExactSizeIterator<Item = Option<&R>>| {
        // Cells are copied onto spaces, which is quicker than to write the spaces between them.
        let mut text = vec![b' '; rows.len() * widths.iter().map(|it| it + GAP).sum::<usize>()];
        let (mut cell, mut end) = (Cell::default(), 0);
        for row in rows {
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
                let start = end + owed + before;
                (end, owed) = (start + content.len(), after + GAP);
                // Text that is not ASCII takes more bytes than columns.
                if end >= text.len() {
                    text.resize(2 * end, b' ');
                }
                text[start..end].copy_from_slice(content.as_bytes());
            }
            text[end] = b'\n';
            end += 1;
        }
        text.truncate(end);
        text
    };
    out.write_all(&lines(&mut [None].into_iter()))?;
    let text_of = |parts| lines(&mut rows_of(parts).iter().map(|row| Some(row.borrow())));
    parallel::map_runs(parts, size, text_of).try_for_each(|text| out.write_all(&text))
}
