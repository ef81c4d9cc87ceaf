//! One plain sentence for each kind of flag raised, and the command to run next.

mod flags;
mod share;

use std::cmp::Reverse;
use std::io::{self, Write};

use super::{Invocation, Screen};
use crate::analysis::diagnose::Action;
use crate::analysis::{Flag, Flags, GroupReport, Report, Row, Status, Trend};
use crate::words::{self, count, duration};
use flags::{flag_explained, why_halted};

/// What a row is called whose commit has stopped, but not for the whole window.
pub const HALTED: &str = "halted";
pub const DAMAGED: &str = "damaged";

pub struct Explanation {
    pub label: &'static str,
    pub status: Status,
    pub text: String,
    pub command: Option<String>,
}

/// The worst of the rows that share something, to stand for them all.
struct Case<'a> {
    group: &'a GroupReport,
    row: &'a Row,
    /// Names the row, and counts the others.
    place: String,
    others: String,
}

impl<'a> Case<'a> {
    fn find(report: &'a Report, test: impl Fn(&GroupReport, &Row) -> bool) -> Option<Self> {
        let mut found = 0_usize;
        let rows = report.rows().filter(|(group, row)| test(group, row)).inspect(|_| found += 1);
        let weight = |row: &Row| {
            let age = row.age_seconds().filter(|_| row.flags.has(Flag::Stale)).map(|seconds| seconds as u64);
            (row.status, age, row.lag().or(row.backlog()).map(i64::saturating_abs))
        };
        let (group, row) = rows.min_by_key(|(_, row)| Reverse(weight(row)))?;
        let of_group = if report.groups.len() > 1 { format!(" of {}", group.name) } else { String::new() };
        let others = match found - 1 {
            0 => String::new(),
            more => format!(" The same goes for {}.", count(more, "more partition")),
        };
        Some(Self { group, row, place: row.place() + &of_group, others })
    }

    fn explained(self, label: &'static str, text: String, command: Option<String>) -> Explanation {
        Explanation { label, status: self.row.status, text: text + &self.others, command }
    }
}

pub fn all(report: &Report, invocation: &Invocation) -> Vec<Explanation> {
    let mut all = of_flags(report, invocation, |_, _, _| true);
    all.extend(damaged(report, invocation));
    all.extend(halted(report, invocation));
    all.extend(growing(report, invocation));
    all.extend(gap(report));
    all
}

/// For what is not well, and has no finding to explain it.
pub fn without_findings(report: &Report, invocation: &Invocation) -> Vec<Explanation> {
    of_flags(report, invocation, |group, row, flag| {
        let is_told = group.findings.iter().any(|finding| finding.code.explains(flag) && finding.covers(row));
        row.status != Status::Ok && !matches!(flag, Flag::MarkersOnly | Flag::Queued) && !is_told
    })
}

fn of_flags(
    report: &Report,
    invocation: &Invocation,
    wanted: impl Fn(&GroupReport, &Row, Flag) -> bool,
) -> Vec<Explanation> {
    let raised: Flags = report.groups.iter().map(|group| group.totals.flags).collect();
    let case = |flag| Case::find(report, |group, row| row.flags.has(flag) && wanted(group, row, flag));
    let explained = raised.iter().filter_map(|flag| Some(flag_explained(flag, case(flag)?, report, invocation)));
    explained.chain(without_rows(report)).collect()
}

/// Worst first.
pub fn write(out: &mut impl Write, screen: Screen, mut explanations: Vec<Explanation>) -> io::Result<()> {
    explanations.sort_by_key(|explanation| Reverse(explanation.status));
    for explanation in explanations {
        writeln!(out)?;
        screen.paragraph(out, explanation.label, Some(explanation.status), &explanation.text)?;
        // Never wrapped by us, so that it can be pasted.
        if let Some(command) = explanation.command {
            writeln!(out, "  $ {command}")?;
        }
    }
    Ok(())
}

fn damaged(report: &Report, invocation: &Invocation) -> Option<Explanation> {
    let case = Case::find(report, |_, row| row.damage().is_some())?;
    let text = format!(
        "The next batch of records on {} fails its CRC check, and Java's consumer cannot get past it.",
        case.place
    );
    let command = invocation.command(&case.group.name, &Action::Diagnose);
    Some(case.explained(DAMAGED, text, Some(command)))
}

/// For a commit that stopped during the window, and so is not `frozen`.
fn halted(report: &Report, invocation: &Invocation) -> Option<Explanation> {
    report.window_seconds?;
    let case = Case::find(report, |_, row| row.halt().is_some() && !row.flags.has(Flag::Frozen))?;
    let (halt, command) = (case.row.halt()?, invocation.command(&case.group.name, &Action::Diagnose));
    let (place, ago) = (&case.place, duration(halt.seconds));
    let text = match case.row.is_share() {
        true => format!("Nothing has been acknowledged on {place} for {ago}."),
        false => format!("The commit on {place} stopped moving {ago} ago{}", why_halted(halt.kind)),
    };
    Some(case.explained(HALTED, text, Some(command)))
}

fn growing(report: &Report, invocation: &Invocation) -> Option<Explanation> {
    report.window_seconds?;
    let case = Case::find(report, |_, row| {
        row.trend() == Some(Trend::Growing) && !row.flags.has(Flag::Frozen) && row.halt().is_none()
    })?;
    let rates = match (case.row.produce_rate(), case.row.consume_rate()) {
        (Some(written), Some(read)) if written > read && !case.row.flags.has(Flag::Queued) => {
            format!(": {} a second are written, and {} consumed", words::rate(written), words::rate(read))
        }
        _ => String::new(),
    };
    let text = format!("Lag on {} is rising{rates}.", case.place);
    let command = invocation.command(&case.group.name, &Action::Diagnose);
    Some(case.explained(Trend::Growing.name(), text, Some(command)))
}

/// A gap of one is the marker after a transaction, and not worth a word.
fn gap(report: &Report) -> Option<Explanation> {
    let case = Case::find(report, |_, row| row.record().is_some() && row.gap() > Some(1))?;
    let text = format!(
        "The next record on {} is {} offsets past the commit. Compaction and transactions leave such gaps, so lag is an upper bound on records.",
        case.place,
        case.row.gap()?
    );
    Some(Explanation { status: Status::Ok, ..case.explained("gap", text, None) })
}

fn without_rows(report: &Report) -> Option<Explanation> {
    let is_explained = |group: &GroupReport| {
        report.problems.iter().any(|problem| problem.group.is_none() || problem.group.as_ref() == Some(&group.name))
    };
    let mut groups = report.groups.iter().filter(|group| group.rows.is_empty() && !is_explained(group)).peekable();
    groups.peek()?;
    let text = format!(
        "No partitions are shown for {}. It has not committed yet, its topics or offsets were deleted, or the Describe right on its topics is missing, in which case Kafka hides them.",
        words::some_of(groups.map(|group| &group.name))
    );
    Some(Explanation { label: "no rows", status: Status::Unknown, text, command: None })
}
