//! What a gate found.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::time::Duration;

use super::{Invocation, Screen, table};
use crate::analysis::diagnose::{Action, Code, Severity};
use crate::analysis::gate::{Value, Violation};
use crate::analysis::{GroupReport, Report, Row, Status};
use crate::words::{count, duration, some_of};

pub fn write(out: &mut impl Write, screen: Screen, report: &Report, invocation: &Invocation) -> io::Result<()> {
    let violations = report.violations.as_deref().unwrap_or_default();
    let mut by_group = BTreeMap::<_, Vec<_>>::new();
    violations.iter().for_each(|violation| by_group.entry(&violation.group).or_default().push(violation));
    let failed: Vec<_> = report.worst_first().into_iter().filter(|group| by_group.contains_key(&group.name)).collect();
    for group in &failed {
        for (label, line) in lines(group, &by_group[&group.name]) {
            screen.paragraph(out, label, Some(Status::Critical), &line)?;
        }
    }
    for entry in report.missing_groups.iter().filter(|entry| by_group.contains_key(&entry.pattern)) {
        let (pattern, place) = (&entry.pattern, entry.place_of("match"));
        let text = format!("no group matches {pattern} ({place}). Start its consumers, or remove the entry.");
        screen.paragraph(out, "min-members", Some(Status::Critical), &text)?;
    }
    if let Some(waited) = report.waited
        && (report.is_violated() || !report.is_complete())
    {
        let why =
            failed.first().map_or("Not everything could be measured.".to_owned(), |it| why_not_drained(it, report));
        let text = format!("the {} of --for have run out. {why}", duration(waited.as_secs_f64()));
        screen.paragraph(out, "timed out", Some(Status::Critical), &text)?;
    }
    if !violations.is_empty() {
        let text = format!("{} in {}.", count(violations.len(), "violation"), extent(report));
        screen.paragraph(out, "failed", Some(Status::Critical), &text)?;
    }
    match failed.first() {
        Some(worst) => {
            let mut next = Action::Diagnose;
            if report.is_outrun {
                screen.paragraph(out, "hint", None, "to wait only for the records that are there now:")?;
                next = Action::WaitUntilCurrent(Duration::from_mins(10));
            }
            writeln!(out, "  $ {}", invocation.command(&worst.name, &next))
        }
        None if !violations.is_empty() => Ok(()),
        None if report.is_complete() => {
            // That the conditions hold does not make a group healthy.
            let findings = report.groups.iter().filter_map(|group| Some((group, group.findings.first()?)));
            let worst =
                findings.filter(|(_, it)| it.severity > Severity::Info).min_by_key(|(group, _)| group.urgency());
            if let Some((group, finding)) = worst {
                let text =
                    format!("{} has a problem that your conditions do not check. {}", group.name, finding.summary);
                screen.paragraph(out, finding.severity.name(), Some(finding.severity.status()), &text)?;
            }
            screen.paragraph(out, "passed", Some(Status::Ok), &format!("{}.", extent(report)))
        }
        None => screen.paragraph(
            out,
            "unknown",
            Some(Status::Unknown),
            "no violation was seen, but not everything could be measured.",
        ),
    }
}

/// Says what was judged, and what was not.
fn extent(report: &Report) -> String {
    let (excused, others): (Vec<_>, Vec<_>) = report.groups.iter().partition(|it| report.excused.contains(&it.name));
    let (judged, hidden): (Vec<_>, Vec<_>) = others.into_iter().partition(|group| !group.rows.is_empty());
    let rows: usize = judged.iter().map(|group| group.rows.len()).sum();
    let over = match report.window_seconds {
        Some(seconds) if report.is_sampled => format!(", watched for {}", duration(seconds)),
        Some(seconds) => format!(", with the last {} of commits", duration(seconds)),
        None => String::new(),
    };
    let mut text = format!("{} of {}{over}", count(rows, "partition"), count(judged.len(), "group"));
    for (groups, noun, reason) in [(hidden, "group", " with no partition to be seen"), (excused, "abandoned group", "")]
    {
        if !groups.is_empty() {
            let names = some_of(groups.iter().map(|group| &group.name));
            text += &format!(". Not judged: {}{reason} ({names})", count(groups.len(), noun));
        }
    }
    text
}

fn why_not_drained(group: &GroupReport, report: &Report) -> String {
    match (group.findings.first(), group.drain_seconds()) {
        _ if report.is_outrun => "What waited at the start has been read, but new records have come.".to_owned(),
        (Some(finding), _) => format!("In {}: {}", group.name, finding.summary),
        (None, Some(seconds)) if seconds > 0.0 => format!("{} needs about {} more.", group.name, duration(seconds)),
        (None, _) if group.rows.iter().any(|row| row.moves() > 0) => {
            format!("{} commits, but has not caught up.", group.name)
        }
        (None, _) => format!("No commit of {} moved meanwhile.", group.name),
    }
}

/// Gives a label and a line for each condition and cause. The worst partition stands for the others.
fn lines(group: &GroupReport, violations: &[&Violation]) -> Vec<(&'static str, String)> {
    let row = |violation: &Violation| {
        let (topic, number) = violation.partition.as_ref()?;
        let index = group.rows.binary_search_by(|row| (&row.topic, row.partition).cmp(&(topic, *number))).ok()?;
        Some(&group.rows[index])
    };
    let mut alike = BTreeMap::<_, Vec<&Violation>>::new();
    for violation in violations {
        let word = if let Value::Word(word) = violation.value { Some(word) } else { None };
        let cause = match row(violation) {
            Some(row) if word == Some(Status::Critical.name()) => cause(group, row),
            _ => None,
        };
        let limit = violation.limit.map(|limit| limit.to_string());
        alike.entry((violation.condition, limit, word, cause, violation.remark)).or_default().push(violation);
    }
    let lines = alike.into_iter().filter_map(|((condition, limit, word, cause, remark), all)| {
        let worst = all.iter().rev().max_by(|a, b| a.size().total_cmp(&b.size()))?;
        let mut line = match &worst.partition {
            Some((topic, number)) => format!("{topic}/{number} of {} {}", group.name, worst.what_was_found()),
            None => format!("{} {}", group.name, worst.what_was_found()),
        };
        let mut label = condition;
        if word == Some(Status::Critical.name()) {
            label = cause.or(group.findings.first().map(|it| it.code)).map_or(Status::Critical.name(), Code::name);
            let flags = Vec::from_iter(row(worst).into_iter().flat_map(table::conditions));
            line.extend((!flags.is_empty()).then(|| format!(" ({})", flags.join(", "))));
        } else if word == Some(Status::Abandoned.name()) {
            label = Status::Abandoned.name();
        }
        let bound = if condition == "min-members" { "minimum" } else { "limit" };
        line.extend(limit.map(|limit| format!(", and the {bound} is {limit}")));
        line.extend(remark.map(|remark| format!(" ({remark})")));
        line.extend((all.len() > 1).then(|| format!(". The same goes for {}", count(all.len() - 1, "more partition"))));
        Some((label, line + "."))
    });
    lines.collect()
}

fn cause(group: &GroupReport, row: &Row) -> Option<Code> {
    group.findings.iter().find(|finding| finding.covers(row)).map(|finding| finding.code)
}
