//! What a stream of output can show.

use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;

use crate::analysis::Status;
use crate::words::printable;

/// The default is a pipe or a file: no colour, and no limit to a line.
#[derive(Debug, Clone, Copy, Default)]
pub struct Screen {
    pub width: Option<usize>,
    pub height: Option<usize>,
    pub colour: bool,
}

impl Screen {
    pub fn of(stream: impl IsTerminal + AsFd) -> Self {
        if !stream.is_terminal() {
            return Self::default();
        }

        let size = terminal_size::terminal_size_of(stream);
        let (width, height) = size.map_or((80, 24), |(width, height)| (width.0.into(), height.0.into()));
        Self {
            width: Some(width),
            height: Some(height),
            colour: std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()) && !Self::is_dumb(),
        }
    }

    /// A screen without colour, and without a limit to its height.
    pub fn of_width(width: usize) -> Self {
        Self { width: Some(width), ..Self::default() }
    }

    pub fn is_dumb() -> bool {
        std::env::var_os("TERM").is_some_and(|name| name == "dumb")
    }

    /// The escape sequences that go before and after text of this status.
    pub fn ink(self, status: Status) -> (&'static str, &'static str) {
        let start = match status {
            _ if !self.colour => return ("", ""),
            Status::Abandoned => "\x1b[2m",
            Status::Ok => "\x1b[32m",
            Status::Warning => "\x1b[33m",
            Status::Unknown => "\x1b[35m",
            Status::Critical => "\x1b[1;31m",
        };
        (start, "\x1b[0m")
    }

    /// `LABEL: TEXT`, with a hanging indent on a terminal and as one line elsewhere.
    pub fn paragraph(self, out: &mut impl Write, label: &str, status: Option<Status>, text: &str) -> io::Result<()> {
        let (start, end) = status.map_or(("", ""), |status| self.ink(status));
        let line = format!("{start}{}{end}: {}", printable(label), printable(text));
        self.wrapped(out, "", "  ", &line)
    }

    /// Text that hangs after `lead`.
    pub fn item(self, out: &mut impl Write, lead: &str, text: &str) -> io::Result<()> {
        self.wrapped(out, lead, &" ".repeat(lead.len()), &printable(text))
    }

    /// `text` must be printable already.
    pub(super) fn wrapped(self, out: &mut impl Write, lead: &str, indent: &str, text: &str) -> io::Result<()> {
        let Some(width) = self.width else { return writeln!(out, "{lead}{text}") };
        // Long lines are hard to read, however wide the terminal.
        let options = textwrap::Options::new(width.clamp(20, 120)).initial_indent(lead).subsequent_indent(indent);
        let options = options.break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation);
        writeln!(out, "{}", textwrap::fill(text, options))
    }
}
