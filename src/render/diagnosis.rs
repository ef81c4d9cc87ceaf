//! Findings, worst first.

use std::cmp::Reverse;
use std::io::{self, Write};

use super::{Invocation, Screen, explain, table};
use crate::analysis::diagnose::{Finding, Step};
use crate::analysis::{GroupReport, Report, Row};
use crate::words::{self, printable};

const SPARKLINES: usize = 5;
pub const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub fn write(out: &mut impl Write, screen: Screen, report: &Report, invocation: &Invocation) -> io::Result<()> {
    let mut groups: Vec<_> = report.groups.iter().collect();
    groups.sort_by_key(|group| Reverse((group.findings.first().map(|it| it.severity), group.totals.status)));
    for (index, group) in groups.iter().enumerate() {
        if index > 0 && !groups[index - 1].findings.is_empty() {
            writeln!(out)?;
        }
        write_group(out, screen, group, invocation)?;
    }
    explain::write(out, screen, explain::without_findings(report, invocation))
}

pub fn write_group(
    out: &mut impl Write,
    screen: Screen,
    group: &GroupReport,
    invocation: &Invocation,
) -> io::Result<()> {
    screen.paragraph(out, &group.name, Some(group.totals.status), &verdict(group))?;
    for finding in &group.findings {
        writeln!(out)?;
        write_finding(out, screen, group, finding, invocation)?;
    }
    Ok(())
}

fn verdict(group: &GroupReport) -> String {
    let seen = group.window_seconds.map_or("in one look".to_owned(), |it| format!("over {}", words::duration(it)));
    let findings = match group.findings.len() {
        0 => "No finding".to_owned(),
        count => words::count(count, "finding"),
    };
    format!("{}. {findings} {seen}. {}", group.totals.status.name(), table::lag_summary(&group.totals))
}

fn write_finding(
    out: &mut impl Write,
    screen: Screen,
    group: &GroupReport,
    finding: &Finding,
    invocation: &Invocation,
) -> io::Result<()> {
    let label = format!("{} ({})", finding.code.name(), finding.severity.name());
    screen.paragraph(out, &label, Some(finding.severity.status()), &finding.summary)?;
    let rows: Vec<_> = group
        .rows
        .iter()
        .filter(|row| finding.covers(row))
        .filter_map(|row| Some((row.place(), lag_line(row)?)))
        .collect();
    let width = rows.iter().take(SPARKLINES).map(|(place, _)| printable(place).chars().count()).max().unwrap_or(0);
    for (place, line) in rows.iter().take(SPARKLINES) {
        writeln!(out, "  {:width$}  {line}", printable(place))?;
    }
    if rows.len() > SPARKLINES {
        writeln!(out, "  and {} more", rows.len() - SPARKLINES)?;
    }
    finding.evidence.iter().try_for_each(|line| screen.item(out, "  - ", line))?;
    screen.item(out, "  Cause: ", &finding.cause)?;
    for (index, step) in finding.next_steps.iter().enumerate() {
        let (lead, text) = (if index == 0 { "  Next:  " } else { "         " }, invocation.step(&group.name, step));
        match step {
            Step::Say(_) => screen.item(out, lead, &text)?,
            // Never wrapped by us, so that it can be pasted.
            Step::Run(..) => writeln!(out, "{lead}$ {text}")?,
        }
    }
    Ok(())
}

fn lag_line(row: &Row) -> Option<String> {
    let lags = &row.motion()?.lags;
    Some(format!("{}  lag {} to {}", sparkline(lags), lags.first()?, lags.last()?))
}

/// From its own least to its own greatest, so that the shape shows however large the lag.
pub fn sparkline(values: &[i64]) -> String {
    let bound = |pick: fn(i64, i64) -> i64| values.iter().copied().reduce(pick).unwrap_or(0) as f64;
    let (least, greatest) = (bound(i64::min), bound(i64::max));
    let flat = if greatest > 0.0 { 3 } else { 0 };
    let level = |value: i64| {
        if greatest > least { ((value as f64 - least) / (greatest - least) * 7.0).round() as usize } else { flat }
    };
    values.iter().map(|value| BARS[level(*value).min(7)]).collect()
}
