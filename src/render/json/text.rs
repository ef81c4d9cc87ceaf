//! JSON as text. JSON escapes only ASCII controls, and terminals obey others too, so we escape those as well.

use std::io::{self, Write};

use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};
use serde_json::ser::Formatter;

use crate::words::is_unprintable;

pub fn compact(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    Ok(value.serialize(&mut serde_json::Serializer::with_formatter(out, Escaping))?)
}

/// A value that has been turned into text beforehand, for `compact` alone. serde_json's `RawValue` would parse it again.
#[derive(Default)]
pub struct Finished(Vec<u8>);

impl Finished {
    pub fn of(value: &impl Serialize, capacity: usize) -> io::Result<Self> {
        let mut text = Vec::with_capacity(capacity);
        compact(&mut text, value).map(|()| Self(text))
    }

    /// Replaces the text by that of an object with at least one field.
    pub fn object(&mut self) -> Object<'_> {
        self.0.clear();
        Object(&mut self.0)
    }
}

/// It copies the keys, which are our own. serde_json would search each for characters to escape.
pub struct Object<'a>(&'a mut Vec<u8>);

impl SerializeStruct for Object<'_> {
    type Ok = ();
    type Error = serde_json::Error;

    /// Inlined, the key's length is a constant.
    #[inline(always)]
    fn serialize_field<T: ?Sized + Serialize>(&mut self, key: &'static str, value: &T) -> serde_json::Result<()> {
        self.0.extend_from_slice(if self.0.is_empty() { b"{\"" } else { b",\"" });
        self.0.extend_from_slice(key.as_bytes());
        self.0.extend_from_slice(b"\":");
        value.serialize(&mut serde_json::Serializer::with_formatter(&mut *self.0, Escaping))
    }

    fn end(self) -> serde_json::Result<()> {
        self.0.push(b'}');
        Ok(())
    }
}

impl Serialize for Finished {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.0)
    }
}

struct Escaping;

impl Formatter for Escaping {
    /// Only `Finished` serializes as bytes.
    fn write_byte_array<W: ?Sized + Write>(&mut self, out: &mut W, text: &[u8]) -> io::Result<()> {
        out.write_all(text)
    }

    fn write_string_fragment<W: ?Sized + Write>(&mut self, out: &mut W, fragment: &str) -> io::Result<()> {
        if fragment.bytes().all(|byte| byte < 0x7f) {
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
        Escaping.write_string_fragment(out, line)?;
    }
    Ok(())
}
