//! What a gate found.

use std::io::{self, Write};

use super::{Invocation, Screen};
use crate::analysis::gate::{Value, Violation};
use crate::analysis::{Report, Status};
use crate::words::{count, duration};

pub fn write(out: &mut impl Write, screen: Screen, report: &Report, invocation: &Invocation) -> io::Result<()> {
    let violations = report.violations.as_deref().unwrap_or_default();
    for violation in violations {
        screen.paragraph(out, violation.condition, Some(Status::Critical), &line(violation, report))?;
    }
    let over = report.window_seconds.map_or(String::new(), |seconds| format!(" over {}", duration(seconds)));
    let extent =
        format!("{} of {}{over}", count(report.rows().count(), "partition"), count(report.groups.len(), "group"));
    match violations.first() {
        Some(first) => {
            screen.paragraph(
                out,
                "failed",
                Some(Status::Critical),
                &format!("{} in {extent}.", count(violations.len(), "violation")),
            )?;
            writeln!(out, "  $ {}", invocation.laglens("diagnose", &first.group, &[]))
        }
        None if report.is_complete() => screen.paragraph(out, "passed", Some(Status::Ok), &format!("{extent}.")),
        None => screen.paragraph(
            out,
            "unknown",
            Some(Status::Unknown),
            "no violation was seen, but not everything could be measured.",
        ),
    }
}

fn line(Violation { group, partition, value, limit, remark, .. }: &Violation, report: &Report) -> String {
    let place =
        partition.as_ref().map_or(group.to_string(), |(topic, partition)| format!("{topic}/{partition} of {group}"));
    let found = match value {
        Value::Word(word) if *word == Status::Critical.name() => {
            let rows = report.groups.iter().filter(|it| it.name == *group).flat_map(|it| &it.rows);
            let row = rows.filter(|row| {
                partition.as_ref().is_some_and(|(topic, number)| (topic, *number) == (&row.topic, row.partition))
            });
            format!("is {word} ({})", row.flat_map(|row| row.flags.names()).collect::<Vec<_>>().join(", "))
        }
        Value::Word(word) => format!("is {word}"),
        number => format!("is at {}", shown(*number)),
    };
    let limit = limit.map_or(String::new(), |limit| format!(", and the limit is {}", shown(limit)));
    format!("{place} {found}{limit}{}.", remark.map_or(String::new(), |remark| format!(" ({remark})")))
}

fn shown(value: Value) -> String {
    match value {
        Value::Count(count) => count.to_string(),
        Value::Seconds(seconds) => duration(seconds),
        Value::Word(word) => word.to_owned(),
    }
}
