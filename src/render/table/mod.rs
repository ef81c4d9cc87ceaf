//! The table, and the plain words under it.

mod columns;
mod groups;
mod reset;
mod topics;

use std::io::{self, Write};

use super::{Invocation, Screen, Sort, Subject, View, explain, grid};
use crate::analysis::{GroupReport, Report, Totals};
use crate::snapshot::Protocol;
use crate::words;

pub use columns::{age, assignment, conditions, listings, oldest, owner};
pub use groups::overview;
pub use reset::{reset, reset_outcome};
pub use topics::topics;

pub fn write(
    out: &mut impl Write,
    screen: Screen,
    report: &Report,
    view: View,
    invocation: &Invocation,
) -> io::Result<()> {
    let shape = columns::Shape {
        several_groups: report.groups.len() > 1,
        window: report.window_seconds.is_some(),
        last_commits: view.last_commits,
        last_writes: report.groups.iter().flat_map(|group| &group.last_writes).any(|it| !it.is_empty()),
    };
    let shown = match view.subject {
        Subject::Partitions if screen.width.is_none() && view.sort == Sort::Name => {
            stream_partitions(out, shape, report, view)?
        }
        Subject::Partitions => table(out, screen, &columns::partitions(shape), &view.partitions(report))?,
        Subject::Topics => table(out, screen, &columns::topics(shape), &view.topics(report))?,
        Subject::Members => table(out, screen, &columns::members(shape), &view.members(report))?,
        Subject::States => table(out, screen, &columns::states(), &view.groups(report))?,
        Subject::Groups => groups::list(out, screen, shape, report, view)?,
    };
    if matches!(view.subject, Subject::States | Subject::Groups) {
        return Ok(());
    }
    let groups: Vec<_> =
        report.groups.iter().filter(|group| !shape.several_groups || view.shows(&group.totals)).collect();
    if shown {
        writeln!(out)?;
    }
    for group in groups {
        screen.paragraph(out, &group.name, Some(group.totals.status), &summary(group))?;
    }
    explain::write(out, screen, explain::all(report, invocation))
}

/// Returns whether there was a row to show.
fn table<R: Sync>(out: &mut impl Write, screen: Screen, columns: &[grid::Column<R>], rows: &[R]) -> io::Result<bool> {
    if !rows.is_empty() {
        grid::write(out, screen, columns, rows)?;
    }
    Ok(!rows.is_empty())
}

/// Writes rows that need no sorting a few groups at a time, without a list of them all.
fn stream_partitions(out: &mut impl Write, shape: columns::Shape, report: &Report, view: View) -> io::Result<bool> {
    let is_shown = report.rows().any(|(_, row)| view.shows_row(row));
    if is_shown {
        let rows: usize = report.groups.iter().map(|group| group.rows.len()).sum();
        let size = grid::ROWS_AT_ONCE * report.groups.len() / rows;
        grid::stream(out, &columns::partitions(shape), &report.groups, size, |groups| view.rows_of(groups.iter()))?;
    }
    Ok(is_shown)
}

pub fn summary(group: &GroupReport) -> String {
    let members = match (group.state().name(), group.member_count()) {
        _ if let Some(external) = group.external => external.kind.title().to_owned(),
        (Some(state), Some(count)) => format!("State {state}, {}", words::count(count, "member")),
        (None, Some(count)) => format!("State unknown, {}", words::count(count, "member")),
        (_, None) => "State and members unknown".to_owned(),
    };
    let kind = match group.protocol() {
        Some(Protocol::Streams) => "Streams group. ",
        Some(Protocol::Share) => "Share group. ",
        _ => "",
    };
    format!("{}. {kind}{members}. {}", group.totals.status.name(), lag_summary(&group.totals))
}

pub fn lag_summary(totals: &Totals) -> String {
    let bound = if totals.complete { "" } else { "at least " };
    match (totals.total_lag, totals.max_lag) {
        (Some(total), Some(largest)) => format!("Total lag {bound}{total}, largest {bound}{largest}."),
        _ => "Lag unknown.".to_owned(),
    }
}
