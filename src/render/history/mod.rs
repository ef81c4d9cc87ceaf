//! A group's lag over time, what happened, and its state at the end.

mod chart;
mod curve;
mod entries;
pub mod html;

use std::io::{self, Write};

use super::{Invocation, Screen, table};
use crate::analysis::diagnose::Action;
use crate::analysis::timeline::{EventKind, HistoryReport, Points, Timeline};
use crate::analysis::{GroupReport, Status};
use crate::words::printable;
use curve::Axis;
use entries::Entry;

/// Of a longer timeline, so many entries of its start and of its end are shown.
const ENTRIES_AT_EACH_END: usize = 10;
const UNEVENTFUL: &str = "No stall, rewind, skip or rebalance was seen.";

pub fn write(out: &mut impl Write, screen: Screen, history: &HistoryReport, invocation: &Invocation) -> io::Result<()> {
    for (index, group) in history.report.groups.iter().enumerate() {
        if index > 0 {
            writeln!(out)?;
        }
        let mut label = group.name.to_string();
        if let Some((timeline, axis)) = drawn(history, group) {
            screen.paragraph(out, &group.name, None, &format!("total lag {}", axis.title()))?;
            writeln!(out)?;
            chart::write(out, screen, &timeline.points, axis)?;
            writeln!(out)?;
            write_entries(out, screen, &entries::entries(&timeline.events, axis), axis)?;
            if is_uneventful(history, timeline) {
                screen.item(out, "", UNEVENTFUL)?;
            }
            writeln!(out)?;
            label = end_label(history, axis);
        }
        screen.paragraph(out, &label, Some(group.totals.status), &table::summary(group))?;
        for finding in &group.findings {
            let label = format!("  {} ({})", finding.code.name(), finding.severity.name());
            screen.paragraph(out, &label, Some(finding.severity.status()), &finding.summary)?;
        }
        if !group.findings.is_empty() || group.totals.status > Status::Ok {
            writeln!(out, "  $ {}", invocation.command(&group.name, &Action::Diagnose))?;
        }
    }
    Ok(())
}

fn drawn<'a>(history: &'a HistoryReport, group: &GroupReport) -> Option<(&'a Timeline, Axis)> {
    let timeline = history.timeline(group)?;
    Some((timeline, Axis::of(&timeline.points)?))
}

fn end_label(history: &HistoryReport, axis: Axis) -> String {
    let time = axis.time(history.report.taken_at);
    if history.is_replay { format!("At the end of the recording, {time}") } else { format!("Now, {time}") }
}

fn caveat(points: &Points) -> Option<&'static str> {
    let is_bound = points.all().iter().any(|point| point.total_lag.is_some() && !point.is_complete);
    is_bound.then_some("At times the lag of some partitions is unknown, and the total is then a lower bound.")
}

/// Where something could not be read, no events are no news.
fn is_uneventful(history: &HistoryReport, timeline: &Timeline) -> bool {
    history.report.is_complete() && timeline.events.iter().all(|event| matches!(event.kind, EventKind::Peak { .. }))
}

fn write_entries(out: &mut impl Write, screen: Screen, entries: &[Entry], axis: Axis) -> io::Result<()> {
    let hidden = ENTRIES_AT_EACH_END..entries.len().saturating_sub(ENTRIES_AT_EACH_END);
    for (index, entry) in entries.iter().enumerate() {
        if hidden.len() > 1 && hidden.contains(&index) {
            if index == hidden.start {
                writeln!(out, "… {} more, which -o html and -o json list.", hidden.len())?;
            }
            continue;
        }
        let (time, (start, end)) = (axis.time(entry.at), entry.status.map_or(("", ""), |status| screen.ink(status)));
        let lead = format!("{time}  {start}{:10}{end}  ", entry.kind);
        screen.wrapped(out, &lead, &" ".repeat(time.len() + 14), &printable(&entry.text))?;
    }
    Ok(())
}
