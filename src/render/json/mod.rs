//! The JSON document. Its types are its own, so that no change elsewhere can alter the schema.

mod document;
mod partitions;
mod past;
mod replicas;
mod reset;
mod topics;
mod verdicts;

use std::io::{self, Write};

use serde::Serialize;

use super::replicas::Shown;
use super::{Invocation, Reset, Screen, Subject, View};
use crate::analysis::timeline::HistoryReport;
use crate::analysis::{Report, TopicsReport};
use crate::parallel;
use crate::words::is_unprintable;
use document::{Document, Group};
use past::Depth;

const ROWS_AT_ONCE: usize = 256;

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
    let past = (report.has_past || report.groups.iter().any(|group| group.covered_since.is_some()))
        .then_some(Depth::LastCommits);
    let convert = |group| Group::new(group, view, past, invocation);
    if screen.width.is_some() {
        return emit(out, screen, &Document::new(report, groups.into_iter().map(convert).collect()));
    }
    // There can be half a million rows, so groups are turned into text on several cores, and put into the document.
    let document = serde_json::to_string(&Document::new(report, Vec::new()))?;
    let (before, after) = document.rsplit_once(r#""groups":[]"#).expect("the document has an empty list of groups");
    let rows: usize = groups.iter().map(|group| group.rows.len()).sum();
    let runs = parallel::map_runs(&groups, ROWS_AT_ONCE * groups.len() / rows.max(1), |run| {
        serde_json::to_string(&Vec::from_iter(run.iter().copied().map(convert)))
    });
    write_escaped(out, &format!(r#"{before}"groups":["#))?;
    for (index, list) in runs.enumerate() {
        let list = list?;
        write!(out, "{}", if index == 0 { "" } else { "," })?;
        write_escaped(out, &list[1..list.len() - 1])?;
    }
    write_escaped(out, &format!("]{after}\n"))
}

pub fn write_history(
    out: &mut impl Write,
    screen: Screen,
    history: &HistoryReport,
    invocation: &Invocation,
) -> io::Result<()> {
    let past = |group| Some(Depth::Timeline(history.timeline(group)));
    let groups = history.report.groups.iter().map(|it| Group::new(it, View::default(), past(it), invocation));
    emit(out, screen, &Document::new(&history.report, Vec::from_iter(groups)))
}

pub fn write_topics(out: &mut impl Write, screen: Screen, report: &TopicsReport) -> io::Result<()> {
    emit(out, screen, &topics::document(report))
}

pub fn write_replicas(out: &mut impl Write, screen: Screen, shown: &Shown) -> io::Result<()> {
    emit(out, screen, &replicas::document(shown))
}

pub fn write_reset(out: &mut impl Write, screen: Screen, reset: &Reset) -> io::Result<()> {
    emit(out, screen, &reset::document(reset))
}

/// Indented on a terminal, and one line elsewhere.
fn emit(out: &mut impl Write, screen: Screen, document: &impl Serialize) -> io::Result<()> {
    let json = match screen.width {
        Some(_) => serde_json::to_string_pretty(document)?,
        None => serde_json::to_string(document)?,
    };
    write_escaped(out, &json)?;
    writeln!(out)
}

/// JSON escapes only ASCII controls, and terminals obey others too. Those can stand only within strings.
fn write_escaped(out: &mut impl Write, json: &str) -> io::Result<()> {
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
