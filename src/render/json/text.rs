//! JSON as text. JSON escapes only ASCII controls, and terminals obey others too, so we escape those as well.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::Formatter;

use crate::words::is_unprintable;

pub fn compact(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    Ok(value.serialize(&mut serde_json::Serializer::with_formatter(out, Escaping))?)
}

struct Escaping;

impl Formatter for Escaping {
    fn write_string_fragment<W: ?Sized + Write>(&mut self, out: &mut W, fragment: &str) -> io::Result<()> {
        write_escaped(out, fragment)
    }

    fn write_raw_fragment<W: ?Sized + Write>(&mut self, out: &mut W, json: &str) -> io::Result<()> {
        write_escaped(out, json)
    }
}

/// It takes any piece of JSON, since the characters that it escapes can stand only within strings.
pub fn write_escaped(out: &mut (impl Write + ?Sized), json: &str) -> io::Result<()> {
    const DELETE: char = '\u{7f}';
    if json.is_ascii() && !json.contains(DELETE) {
        return out.write_all(json.as_bytes());
    }
    let mut written = 0;
    for (index, c) in json.char_indices().filter(|(_, c)| *c >= DELETE && is_unprintable(*c)) {
        write!(out, "{}\\u{:04x}", &json[written..index], u32::from(c))?;
        written = index + c.len_utf8();
    }
    write!(out, "{}", &json[written..])
}
