//! The JSON document. Its types are its own, so that no change elsewhere can alter the schema.

mod document;
mod partitions;
mod past;
mod replicas;
mod reset;
mod text;
mod topics;
mod verdicts;

use std::io::{self, Write};

use serde::Serialize;
use serde::ser::{Error, SerializeSeq};

use super::replicas::Shown;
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
    let past = (report.has_past || report.groups.iter().any(|group| group.covered_since.is_some()))
        .then_some(Depth::LastCommits);
    let convert = |group| Group::new(group, view, past, invocation);
    match screen.width {
        Some(_) => emit(out, screen, &Document::new(report, Vec::from_iter(groups.into_iter().map(convert)))),
        None => emit(out, screen, &Document::new(report, InParallel { groups, convert })),
    }
}

/// A list of groups that are turned into text on several cores, a few at a time.
struct InParallel<'a, F> {
    groups: Vec<&'a GroupReport>,
    convert: F,
}

impl<'a, F: Fn(&'a GroupReport) -> Group<'a> + Sync> Serialize for InParallel<'a, F> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let rows: usize = self.groups.iter().map(|group| group.rows.len()).sum();
        let texts = |groups: &[&'a GroupReport]| -> serde_json::Result<Vec<_>> {
            groups.iter().map(|group| serde_json::value::to_raw_value(&(self.convert)(group))).collect()
        };
        let mut list = serializer.serialize_seq(None)?;
        for texts in parallel::map_runs(&self.groups, ROWS_AT_ONCE * self.groups.len() / rows.max(1), texts) {
            texts.map_err(Error::custom)?.iter().try_for_each(|text| list.serialize_element(text))?;
        }
        list.end()
    }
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
    match screen.width {
        Some(_) => text::write_escaped(out, &serde_json::to_string_pretty(document)?)?,
        None => text::compact(out, document)?,
    }
    writeln!(out)
}
