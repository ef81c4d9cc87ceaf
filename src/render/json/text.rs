//! JSON as text. JSON escapes only ASCII controls, and terminals obey others too, so we escape those as well.

use std::io::{self, Write};

use serde::{Serialize, Serializer};
use serde_json::ser::Formatter;

use crate::words::is_unprintable;

pub fn compact(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    Ok(value.serialize(&mut serde_json::Serializer::with_formatter(out, Escaping::default()))?)
}

/// A value that has been turned into text beforehand, for `compact` alone. serde_json's `RawValue` would parse it again.
pub struct Finished(Vec<u8>);

impl Finished {
    pub fn of(value: &impl Serialize, capacity: usize) -> io::Result<Self> {
        let mut text = Vec::with_capacity(capacity);
        compact(&mut text, value).map(|()| Self(text))
    }
}

impl Serialize for Finished {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.0)
    }
}

#[derive(Default)]
struct Escaping {
    /// Keys are our own, and most of a document.
    in_key: bool,
}

impl Formatter for Escaping {
    /// Only `Finished` serializes as bytes.
    fn write_byte_array<W: ?Sized + Write>(&mut self, out: &mut W, text: &[u8]) -> io::Result<()> {
        out.write_all(text)
    }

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

/// It takes indented JSON, in which such characters can stand only within strings.
pub fn write_lines(out: &mut impl Write, json: &str) -> io::Result<()> {
    for (number, line) in json.lines().enumerate() {
        if number > 0 {
            writeln!(out)?;
        }
        Escaping::default().write_string_fragment(out, line)?;
    }
    Ok(())
}
