//! The findings in short, and a sentence for each flag that they do not explain.

mod flags;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

use super::{Invocation, Screen};
use crate::analysis::diagnose::{Action, Code, Finding};
use crate::analysis::{Flag, Flags, GroupReport, Report, Row, Status};
use crate::words::{self, count};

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
            let age =
                if row.flags.contains(Flag::Stale) { row.age_seconds().map(|seconds| seconds as u64) } else { None };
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
    let mut by_code = BTreeMap::<Code, Vec<(&GroupReport, &Finding)>>::new();
    for group in &report.groups {
        group.findings.iter().for_each(|finding| by_code.entry(finding.code).or_default().push((group, finding)));
    }
    let findings = by_code.into_values().filter_map(|all| in_short(&all, report, invocation));
    findings.chain(of_flags(report, invocation, |_| true)).chain(gap(report)).collect()
}

/// The worst finding of one code stands for the others.
fn in_short(all: &[(&GroupReport, &Finding)], report: &Report, invocation: &Invocation) -> Option<Explanation> {
    let (group, finding) = all.iter().min_by_key(|(group, finding)| (Reverse(finding.severity), group.urgency()))?;
    let mut text = finding.summary.clone();
    if report.groups.len() > 1 {
        text = format!("In {}: {text}", group.name);
    }
    let others = all.iter().filter(|(other, _)| other.name != group.name).map(|(other, _)| &other.name);
    let others = words::some_of(others.collect::<std::collections::BTreeSet<_>>());
    if !others.is_empty() {
        text += &format!(" The same goes for {others}.");
    }
    let command = Some(invocation.command(&group.name, &Action::Diagnose));
    Some(Explanation { label: finding.code.name(), status: finding.severity.status(), text, command })
}

/// These follow a diagnosis, so they do not suggest one.
pub fn without_findings(report: &Report, invocation: &Invocation) -> Vec<Explanation> {
    let mut all = of_flags(report, invocation, |row| row.status > Status::Ok);
    all.retain(|it| ![Flag::MarkersOnly.name(), Flag::Queued.name()].contains(&it.label));
    all.iter_mut().filter(|it| it.label == Flag::Stale.name()).for_each(|it| it.command = None);
    all
}

fn of_flags(report: &Report, invocation: &Invocation, is_wanted: impl Fn(&Row) -> bool) -> Vec<Explanation> {
    let raised: Flags = report.groups.iter().map(|group| group.totals.flags).collect();
    let explained = raised.iter().filter_map(|flag| {
        let is_told =
            |group: &GroupReport, row: &Row| group.findings.iter().any(|it| it.code.explains(flag) && it.covers(row));
        let case = Case::find(report, |group, row| row.flags.contains(flag) && is_wanted(row) && !is_told(group, row))?;
        let (text, action) = flags::sentence(flag, &case.place, case.group, case.row)?;
        let command = action.map(|action| invocation.command(&case.group.name, &action));
        Some(case.explained(flag.name(), text, command))
    });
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

/// A gap of one is the marker after a transaction, and not worth a word.
fn gap(report: &Report) -> Option<Explanation> {
    let case = Case::find(report, |_, row| row.record().is_some() && row.gap().is_some_and(|gap| gap > 1))?;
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
    let mut groups = report
        .groups
        .iter()
        .filter(|group| group.rows.is_empty() && !group.is_abandoned && !is_explained(group))
        .peekable();
    groups.peek()?;
    let text = format!(
        "No partitions are shown for {}. It has not committed yet, its topics or offsets were deleted, or the Describe right on its topics is missing, in which case Kafka hides them.",
        words::some_of(groups.map(|group| &group.name))
    );
    Some(Explanation { label: "no rows", status: Status::Unknown, text, command: None })
}
