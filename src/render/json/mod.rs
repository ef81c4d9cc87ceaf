//! The JSON document. Its types are its own, so that no change elsewhere can alter the schema.

mod document;
mod reset;
mod text;
mod topics;
mod verdicts;

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::Serializer;

use super::{Invocation, Reset, Screen, View};
use crate::analysis::{Report, TopicsReport};

pub fn write(
    out: &mut impl Write,
    screen: Screen,
    report: &Report,
    view: View,
    invocation: &Invocation,
) -> io::Result<()> {
    emit(out, screen, &document::Document::new(report, view, invocation))
}

pub fn write_topics(out: &mut impl Write, screen: Screen, report: &TopicsReport) -> io::Result<()> {
    emit(out, screen, &topics::document(report))
}

pub fn write_reset(out: &mut impl Write, screen: Screen, reset: &Reset) -> io::Result<()> {
    emit(out, screen, &reset::document(reset))
}

/// Indented on a terminal, and one line elsewhere.
fn emit(out: &mut impl Write, screen: Screen, document: &impl Serialize) -> io::Result<()> {
    match screen.width {
        Some(_) => {
            let pretty = serde_json::to_string_pretty(document)?;
            text::write_lines(out, &pretty)?;
        }
        None => document.serialize(&mut Serializer::with_formatter(&mut *out, text::Escaping))?,
    }
    writeln!(out)
}
