//! JSON escapes only ASCII controls. Terminals obey others too, so we escape those as well.

use std::io::{self, Write};

use serde_json::ser::Formatter;

use crate::words::is_unprintable;

pub struct Escaping;

impl Formatter for Escaping {
    /// In finished JSON, such characters can stand only within strings.
    fn write_raw_fragment<W: ?Sized + Write>(&mut self, out: &mut W, fragment: &str) -> io::Result<()> {
        self.write_string_fragment(out, fragment)
    }

    fn write_string_fragment<W: ?Sized + Write>(&mut self, out: &mut W, fragment: &str) -> io::Result<()> {
        // Without an early exit, the test runs on many bytes at once.
        if fragment.bytes().fold(0, u8::max) < 0x7f {
            return out.write_all(fragment.as_bytes());
        }
        fragment.chars().try_for_each(|c| {
            if is_unprintable(c) { write!(out, "\\u{:04x}", u32::from(c)) } else { write!(out, "{c}") }
        })
    }
}

/// It keeps the line breaks of indented JSON.
pub fn write_lines(out: &mut impl Write, json: &str) -> io::Result<()> {
    for (number, line) in json.lines().enumerate() {
        if number > 0 {
            writeln!(out)?;
        }
        Escaping.write_raw_fragment(out, line)?;
    }
    Ok(())
}
