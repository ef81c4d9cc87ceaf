//! The JSON document. Its types are its own, so that no change elsewhere can alter the schema.

mod document;
mod past;
mod reset;
mod text;
mod topics;
mod verdicts;

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::Serializer;

use super::{Invocation, Reset, Screen, Subject, View};
use crate::analysis::timeline::HistoryReport;
use crate::analysis::{GroupReport, Report, TopicsReport};
use crate::parallel;
use document::{Document, Group};
use past::Depth;

const ROWS_AT_ONCE: usize = 1024;

pub fn write(
    out: &mut impl Write,
    screen: Screen,
    report: &Report,
    view: View,
    invocation: &Invocation,
) -> io::Result<()> {
    // `describe --lagging` hides rows, and keeps every group's totals.
    let groups: Vec<_> =
        report.groups.iter().filter(|group| view.subject != Subject::Groups || view.shows(&group.totals)).collect();
    let (mut document, past) = (Document::without_groups(report), report.has_past.then_some(Depth::LastCommits));
    if screen.width.is_some() {
        document.groups = groups.iter().map(|group| Group::new(group, view, past, invocation)).collect();
        return emit(out, screen, &document);
    }
    // The groups are written on several cores, into the first list of the document, which is theirs.
    let mut frame = Vec::new();
    emit(&mut frame, screen, &document)?;
    let (head, tail) = frame.split_at(frame.iter().position(|byte| *byte == b'[').map_or(0, |bracket| bracket + 1));
    let rows: usize = groups.iter().map(|group| group.rows.len()).sum();
    let run = |groups: &[&GroupReport]| {
        let mut text = Vec::with_capacity(groups.iter().map(|group| 400 * (group.rows.len() + 1)).sum());
        for group in groups {
            text.push(b',');
            compact(&mut text, &Group::new(group, view, past, invocation))?;
        }
        Ok::<_, io::Error>(text)
    };
    out.write_all(head)?;
    let mut comma = 1;
    parallel::in_runs(&groups, ROWS_AT_ONCE * groups.len() / rows.max(1), run, |text| {
        out.write_all(&text?[std::mem::take(&mut comma)..])
    })?;
    out.write_all(tail)
}

pub fn write_history(
    out: &mut impl Write,
    screen: Screen,
    history: &HistoryReport,
    invocation: &Invocation,
) -> io::Result<()> {
    let mut document = Document::without_groups(&history.report);
    for group in &history.report.groups {
        let past = Depth::Timeline(history.timeline(group));
        document.groups.push(Group::new(group, View::default(), Some(past), invocation));
    }
    emit(out, screen, &document)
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
        None => compact(out, document)?,
    }
    writeln!(out)
}

fn compact(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    Ok(value.serialize(&mut Serializer::with_formatter(out, text::Escaping::default()))?)
}
