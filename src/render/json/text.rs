//! JSON escapes only ASCII controls. Terminals obey others too, so we escape those as well.

use std::io::{self, Write};

use serde_json::ser::Formatter;

use crate::words::is_unprintable;

#[derive(Default)]
pub struct Escaping {
    /// Keys are our own, and most of a document.
    in_key: bool,
}

impl Formatter for Escaping {
    fn begin_object_key<W: ?Sized + Write>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        self.in_key = true;
        if first { Ok(()) } else { out.write_all(b",") }
    }

    fn end_object_key<W: ?Sized + Write>(&mut self, _: &mut W) -> io::Result<()> {
        self.in_key = false;
        Ok(())
    }

    fn write_string_fragment<W: ?Sized + Write>(&mut self, out: &mut W, fragment: &str) -> io::Result<()> {
        if self.in_key || fragment.bytes().all(|byte| byte < 0x7f) {
            return out.write_all(fragment.as_bytes());
        }
        fragment.chars().try_for_each(|c| {
            if is_unprintable(c) { write!(out, "\\u{:04x}", u32::from(c)) } else { write!(out, "{c}") }
        })
    }
}

/// For finished JSON, in which such characters can stand only within strings.
pub fn write_lines(out: &mut impl Write, json: &str) -> io::Result<()> {
    for (number, line) in json.lines().enumerate() {
        if number > 0 {
            writeln!(out)?;
        }
        Escaping::default().write_string_fragment(out, line)?;
    }
    Ok(())
}
