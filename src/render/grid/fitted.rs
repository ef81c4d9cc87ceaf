//! A table for a terminal. Where it is too wide it gives way in steps, and never cuts a number.

use std::io::{self, Write};

use tabled::builder::Builder;
use tabled::settings::object::Columns;
use tabled::settings::{Alignment, Color, Padding, Style};

use super::{Cell, Column, Fit, GAP, content_widths};
use crate::render::Screen;
use crate::words::{self, width_of};

const SHORTEST: usize = 10;
/// The longest flag or finding, and its comma.
const NARROWEST_WRAP: usize = 18;

struct Place<'a, R> {
    column: &'a Column<R>,
    header: &'static str,
    content: usize,
}

impl<R> Place<'_, R> {
    fn width(&self) -> usize {
        self.content.max(self.header.len())
    }
}

struct Layout<'a, R> {
    limit: usize,
    places: Vec<Place<'a, R>>,
    headings: Vec<&'a Column<R>>,
    dropped: Vec<&'static str>,
}

impl<'a, R: Sync> Layout<'a, R> {
    fn new(limit: usize, columns: &'a [Column<R>], rows: &[R]) -> Self {
        let place = |(column, content): (&'a Column<R>, usize)| Place { column, header: column.header, content };
        let places = columns.iter().zip(content_widths(columns, rows)).map(place).collect();
        let mut layout = Self { limit, places, headings: Vec::new(), dropped: Vec::new() };
        if layout.excess() > 0 {
            layout.places.iter_mut().for_each(|place| place.header = place.column.short_header);
        }
        layout.drop_spare_columns(rows);
        layout.narrow(Fit::Shorten, 2 * SHORTEST);
        while let Some(place) = layout.take(Fit::Heading) {
            layout.headings.push(place.column);
        }
        layout.narrow(Fit::Wrap, 2 * NARROWEST_WRAP);
        layout.narrow(Fit::OwnLine, 2 * NARROWEST_WRAP);
        layout.drop_columns(Fit::Drop);
        layout.narrow(Fit::Shorten, SHORTEST);
        layout.narrow(Fit::Wrap, NARROWEST_WRAP);
        layout.narrow(Fit::OwnLine, SHORTEST);
        layout.drop_columns(Fit::DropLast);
        layout.drop_columns(Fit::Shorten);
        layout
    }

    /// Makes room for each name that can then share a line with its row. A longer name costs no column.
    fn drop_spare_columns(&mut self, rows: &[R]) {
        let is_spare = |place: &Place<R>| matches!(place.column.fit, Fit::Spare { .. });
        if !self.places.iter().any(is_spare) {
            return;
        }
        let kept = self.places.iter().filter(|place| !is_spare(place) && place.column.fit != Fit::OwnLine);
        let room = self.limit.saturating_sub(kept.map(|place| place.width() + GAP).sum());
        let mut cell = Cell::default();
        for place in self.places.iter_mut().filter(|place| place.column.fit == Fit::OwnLine) {
            let widths = rows.iter().map(|row| width_of(place.column.text_of(row, &mut cell)));
            place.content = widths.filter(|width| *width <= room).max().unwrap_or(0);
        }
        for rank in 0..=u8::MAX {
            self.take(Fit::Spare { rank });
        }
    }

    fn drop_columns(&mut self, fit: Fit) {
        while let Some(place) = self.take(fit) {
            self.dropped.push(place.column.header);
        }
    }

    fn excess(&self) -> usize {
        self.places.iter().map(|place| place.width() + GAP).sum::<usize>().saturating_sub(self.limit + GAP)
    }

    fn take(&mut self, fit: Fit) -> Option<Place<'a, R>> {
        let index = self.places.iter().position(|place| place.column.fit == fit)?;
        (self.excess() > 0).then(|| self.places.remove(index))
    }

    /// Takes from the widest first.
    fn narrow(&mut self, fit: Fit, least: usize) {
        for _ in 0..self.excess() {
            let able = self
                .places
                .iter_mut()
                .filter(|place| place.column.fit == fit && place.content > least.max(place.header.len()));
            let Some(widest) = able.max_by_key(|place| place.content) else { return };
            widest.content -= 1;
        }
    }
}

pub fn write<R: Sync>(
    out: &mut impl Write,
    screen: Screen,
    width: usize,
    columns: &[Column<R>],
    rows: &[R],
) -> io::Result<()> {
    let Layout { places, headings, dropped, .. } = Layout::new(width, columns, rows);
    let mut cell = Cell::default();
    let mut builder = Builder::with_capacity(rows.len() + 1, places.len());
    builder.push_record(places.iter().map(|place| place.header));
    let mut heights = Vec::with_capacity(rows.len());
    for row in rows {
        let texts: Vec<_> = places.iter().map(|place| fit(place.column.text_of(row, &mut cell), place)).collect();
        heights.push(texts.iter().map(|text| text.lines().count()).max().unwrap_or(1));
        builder.push_record(texts);
    }
    let mut table = builder.build();
    table.with(Style::empty()).with(Padding::new(0, GAP, 0, 0));
    for (index, place) in places.iter().enumerate() {
        if place.column.right {
            table.modify(Columns::one(index), Alignment::right());
        }
        let (Some(status), true) = (place.column.status, screen.colour) else { continue };
        for (line, row) in (1..).zip(rows) {
            let (start, end) = screen.ink(status(row));
            table.modify((line, index), Color::new(start, end));
        }
    }

    let text = table.to_string();
    let mut lines = text.lines().map(str::trim_end);
    writeln!(out, "{}", lines.next().unwrap_or_default())?;
    let mut above = String::new();
    for (row, height) in rows.iter().zip(heights) {
        let heading: Vec<_> =
            headings.iter().map(|column| format!("{} {}", column.header, column.text_of(row, &mut cell))).collect();
        let one_line = heading.join("  ");
        let heading = if width_of(&one_line) <= width { one_line } else { heading.join("\n") };
        if heading != above {
            let (start, end) = if screen.colour { ("\x1b[1m", "\x1b[0m") } else { ("", "") };
            writeln!(out, "{start}{heading}{end}")?;
            above = heading;
        }
        for place in places.iter().filter(|place| place.column.fit == Fit::OwnLine) {
            let text = place.column.text_of(row, &mut cell);
            if width_of(text) > place.width() {
                writeln!(out, "{text}")?;
            }
        }
        lines.by_ref().take(height).try_for_each(|line| writeln!(out, "{line}"))?;
    }
    if !dropped.is_empty() {
        screen.item(
            out,
            "",
            &format!("(no room for {}: widen the terminal, or pipe to less -S)", words::some_of(dropped)),
        )?;
    }
    Ok(())
}

fn fit<R>(text: &str, place: &Place<R>) -> String {
    let width = place.width();
    match place.column.fit {
        _ if width_of(text) <= width => text.to_owned(),
        Fit::Shorten => words::shorten(text, width),
        Fit::OwnLine => String::new(),
        _ => {
            let parts: Vec<_> = text.split_inclusive([',', ';', ' ']).map(|part| words::shorten(part, width)).collect();
            let words: Vec<_> = parts.iter().map(|part| textwrap::core::Word::from(part)).collect();
            let lines = textwrap::wrap_algorithms::wrap_first_fit(&words, &[width as f64]);
            let line = |words: &&[textwrap::core::Word]| {
                words.iter().flat_map(|word| [word.word, word.whitespace]).collect::<String>().trim_end().to_owned()
            };
            lines.iter().map(line).collect::<Vec<_>>().join("\n")
        }
    }
}
