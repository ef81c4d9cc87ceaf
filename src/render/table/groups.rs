//! Tables with a line for each group, and the groups that are only counted under them.

use std::io::{self, Write};

use super::{columns, table};
use crate::analysis::{GroupReport, Report, Status};
use crate::render::{Screen, Sort, View, fold_abandoned};

/// The header, two lines that count folded groups, the hint with its commands, and the shell's prompt.
const LINES_AROUND: usize = 7;
const LINES_OF_AN_INCIDENT: usize = 3;

/// The table of `groups`. On a terminal, healthy groups make way so that the worst do not scroll out of sight.
pub fn list(
    out: &mut impl Write,
    screen: Screen,
    shape: columns::Shape,
    report: &Report,
    view: View,
) -> io::Result<bool> {
    let mut groups = view.groups(report);
    let abandoned = abandoned(screen, &mut groups, report);
    let around = LINES_AROUND + LINES_OF_AN_INCIDENT * report.incidents.len();
    let room = screen.height.filter(|_| !report.is_handpicked).map_or(usize::MAX, |it| it.saturating_sub(around));
    let mut healthy = 0;
    if groups.len() > room {
        let is_healthy = |group: &GroupReport| group.totals.status == Status::Ok;
        let others = groups.iter().filter(|group| !is_healthy(group)).count();
        // Whoever chose another order wants to see its first groups, healthy or not.
        let kept = if view.sort == Sort::Status { 0 } else { room.saturating_sub(others) };
        let mut seen = 0;
        groups.retain(|group| {
            seen += usize::from(is_healthy(group));
            !is_healthy(group) || seen <= kept
        });
        healthy = seen.saturating_sub(kept);
    }
    let is_shown = table(out, screen, &columns::groups(shape, screen), &groups)?;
    count_folded(out, screen, healthy, Status::Ok)?;
    count_folded(out, screen, abandoned, Status::Abandoned)?;
    Ok(is_shown)
}

/// The table of `diagnose` on many groups, which only counts the healthy ones.
pub fn overview(out: &mut impl Write, screen: Screen, groups: &[&GroupReport], report: &Report) -> io::Result<()> {
    let is_folded = |group: &&GroupReport| {
        !report.is_handpicked
            && group.totals.status == Status::Ok
            && group.findings.iter().all(|finding| finding.is_of_incident)
    };
    let (healthy, mut others): (Vec<_>, Vec<_>) = groups.iter().copied().partition(is_folded);
    let abandoned = abandoned(screen, &mut others, report);
    table(out, screen, &columns::overview(screen), &others)?;
    count_folded(out, screen, abandoned, Status::Abandoned)?;
    let other = if healthy.iter().all(|group| group.findings.is_empty()) { "" } else { "other " };
    match healthy.len() {
        0 => Ok(()),
        1 => screen.item(out, "", &format!("{} is ok, with no {other}finding.", healthy[0].name)),
        count => screen.item(out, "", &format!("{count} groups are ok, with no {other}finding.")),
    }
}

/// Takes the abandoned groups out of a table for a terminal, and counts them.
fn abandoned(screen: Screen, groups: &mut Vec<&GroupReport>, report: &Report) -> usize {
    if screen.width.is_some() { fold_abandoned(groups, report).len() } else { 0 }
}

fn count_folded(out: &mut impl Write, screen: Screen, count: usize, status: Status) -> io::Result<()> {
    let (kind, status) = (if status == Status::Ok { "healthy" } else { status.name() }, status.name());
    match count {
        0 => Ok(()),
        1 => screen.item(out, "", &format!("1 {kind} group is not shown. --status {status} lists it.")),
        _ => screen.item(out, "", &format!("{count} {kind} groups are not shown. --status {status} lists them.")),
    }
}
