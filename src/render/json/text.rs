//! JSON escapes only ASCII controls. Terminals obey others too, so we escape those as well.

use std::io::{self, Write};

use serde_json::ser::Formatter;

use crate::words::is_unprintable;

pub struct Escaping;

impl Formatter for Escaping {
    fn write_string_fragment<W: ?Sized + Write>(&mut self, out: &mut W, fragment: &str) -> io::Result<()> {
        if fragment.bytes().all(|byte| byte < 0x7f) {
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
        Escaping.write_string_fragment(out, line)?;
    }
    Ok(())
}
