//! What a gate found.

use std::io::{self, Write};
use std::time::Duration;

use super::{Invocation, Screen, table};
use crate::analysis::diagnose::{Action, Severity};
use crate::analysis::gate::{Value, Violation};
use crate::analysis::{Report, Status};
use crate::words::{count, duration, some_of};

pub fn write(out: &mut impl Write, screen: Screen, report: &Report, invocation: &Invocation) -> io::Result<()> {
    let violations = report.violations.as_deref().unwrap_or_default();
    for violation in violations {
        screen.paragraph(out, violation.condition, Some(Status::Critical), &line(violation, report))?;
    }
    let over = report.window_seconds.map_or(String::new(), |seconds| format!(" over {}", duration(seconds)));
    let (judged, unjudged): (Vec<_>, Vec<_>) = report.groups.iter().partition(|group| !group.rows.is_empty());
    let mut extent = format!("{} of {}{over}", count(report.rows().count(), "partition"), count(judged.len(), "group"));
    if !unjudged.is_empty() {
        let names = some_of(unjudged.iter().map(|group| &group.name));
        extent += &format!(". Not judged: {} with no partition to be seen ({names})", count(unjudged.len(), "group"));
    }
    match violations.first() {
        Some(first) => {
            screen.paragraph(
                out,
                "failed",
                Some(Status::Critical),
                &format!("{} in {extent}.", count(violations.len(), "violation")),
            )?;
            let next =
                if report.is_outrun { Action::WaitUntilCurrent(Duration::from_mins(10)) } else { Action::Diagnose };
            if report.is_outrun {
                screen.paragraph(
                    out,
                    "hint",
                    None,
                    "what waited at the start has been read, but new records have come. To wait only for those that are there now:",
                )?;
            }
            writeln!(out, "  $ {}", invocation.command(&first.group, &next))
        }
        None if report.is_complete() => {
            // That the conditions hold does not make a group healthy.
            let findings = report.groups.iter().filter_map(|group| Some((group, group.findings.first()?)));
            let worst = findings.filter(|(_, it)| it.severity > Severity::Info).max_by_key(|(_, it)| it.severity);
            if let Some((group, finding)) = worst {
                let text = format!("{} has a finding that no condition covers. {}", group.name, finding.summary);
                screen.paragraph(out, finding.severity.name(), Some(finding.severity.status()), &text)?;
            }
            screen.paragraph(out, "passed", Some(Status::Ok), &format!("{extent}."))
        }
        None => screen.paragraph(
            out,
            "unknown",
            Some(Status::Unknown),
            "no violation was seen, but not everything could be measured.",
        ),
    }
}

fn line(Violation { condition, group, partition, value, limit, remark, .. }: &Violation, report: &Report) -> String {
    let place =
        partition.as_ref().map_or(group.to_string(), |(topic, partition)| format!("{topic}/{partition} of {group}"));
    let found = match value {
        Value::Word(word) if *word == Status::Critical.name() => {
            let group = report.groups.iter().find(|it| it.name == *group);
            let row = group.and_then(|group| group.rows.iter().find(|row| Some(row.partition_id()) == *partition));
            let findings =
                group.into_iter().flat_map(|group| &group.findings).filter(|it| row.is_some_and(|row| it.covers(row)));
            let cause = findings.map(|finding| finding.code.name()).take(1);
            format!(
                "is {word} ({})",
                cause.chain(row.into_iter().flat_map(table::conditions)).collect::<Vec<_>>().join(", ")
            )
        }
        Value::Word(word) => format!("is {word}"),
        Value::Count(lag) if *lag < 0 => format!("has a lag of {lag}"),
        Value::Count(members) if *condition == "min-members" => format!("has {}", count(*members, "member")),
        Value::Count(offsets) => format!("has {} left to read", count(*offsets, "offset")),
        Value::Seconds(seconds) if *condition == "max-age" => {
            format!("has a record that is {} old", duration(*seconds))
        }
        Value::Seconds(seconds) => format!("needs about {} to drain", duration(*seconds)),
    };
    let bound = if *condition == "min-members" { "minimum" } else { "limit" };
    let limit = limit.map_or(String::new(), |limit| format!(", and the {bound} is {}", shown(limit)));
    format!("{place} {found}{limit}{}.", remark.map_or(String::new(), |remark| format!(" ({remark})")))
}

fn shown(value: Value) -> String {
    match value {
        Value::Count(count) => count.to_string(),
        Value::Seconds(seconds) => duration(seconds),
        Value::Word(word) => word.to_owned(),
    }
}
