//! Incidents, and then the findings of each group.

use std::io::{self, Write};

use super::{Invocation, Screen, explain, incidents, table};
use crate::analysis::diagnose::{Code, Finding, Severity, Step};
use crate::analysis::headroom::{CatchUp, Downtime, Headroom};
use crate::analysis::incidents::Incident;
use crate::analysis::{GroupReport, Report, Row};
use crate::words::{self, printable};

const SPARKLINES: usize = 3;
/// Of more groups, each gets a line first. Only those with a fault follow in full, and on a terminal only the worst.
const FEW_GROUPS: usize = 5;
pub const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub fn write(out: &mut impl Write, screen: Screen, report: &Report, invocation: &Invocation) -> io::Result<()> {
    let (mut groups, are_many) = (report.worst_first(), report.groups.len() > FEW_GROUPS);
    for incident in &report.incidents {
        incidents::in_full(out, screen, incident)?;
        writeln!(out)?;
    }
    let is_a_fault = |finding: &&Finding| finding.severity > Severity::Info;
    if are_many {
        // An incident has named its groups, so they get a line only for what it does not explain.
        let is_told = |group: &GroupReport| {
            report.incident_of(group).is_some() && group.findings.iter().filter(is_a_fault).all(|it| it.is_of_incident)
        };
        groups.retain(|group| !is_told(group));
        table::overview(out, screen, &groups, report)?;
        groups.retain(|group| group.findings.iter().any(|finding| is_a_fault(&finding)));
        let worst = groups.first().map(|group| group.totals.status);
        groups.retain(|group| screen.width.is_none() || Some(group.totals.status) == worst);
    }
    for (index, group) in groups.iter().enumerate() {
        if are_many || (index > 0 && !groups[index - 1].findings.is_empty()) {
            writeln!(out)?;
        }
        write_group(out, screen, group, report.incident_of(group), invocation)?;
    }
    explain::write(out, screen, explain::without_findings(report, invocation))
}

/// `told` is the incident that was shown before, and is not repeated.
pub fn write_group(
    out: &mut impl Write,
    screen: Screen,
    group: &GroupReport,
    told: Option<&Incident>,
    invocation: &Invocation,
) -> io::Result<()> {
    screen.paragraph(out, &group.name, Some(group.totals.status), &verdict(group))?;
    for finding in &group.findings {
        writeln!(out)?;
        write_finding(out, screen, group, finding, told, invocation)?;
    }
    let Some(room) = &group.headroom else { return Ok(()) };
    if !group.findings.is_empty() {
        writeln!(out)?;
    }
    screen.paragraph(out, "Headroom", None, &headroom(room))
}

fn verdict(group: &GroupReport) -> String {
    let findings = match group.findings.len() {
        0 => "No finding".to_owned(),
        count => words::count(count, "finding"),
    };
    format!("{}. {findings}. {}", group.totals.status.name(), table::lag_summary(&group.totals))
}

fn headroom(Headroom { downtime, catch_up }: &Headroom) -> String {
    let downtime = match downtime {
        Downtime::AtMost(seconds, topic) => {
            format!(
                "It could be down for about {} before retention on {topic} deletes unread records.",
                words::duration(*seconds)
            )
        }
        Downtime::Unlimited => "At the present input, retention would delete nothing while it is down.".to_owned(),
        Downtime::Unknown(topic) => format!("Unknown on {topic}. It takes the DescribeConfigs and Read rights there."),
    };
    let pace = catch_up.map(|CatchUp { best_pace, present_input }| {
        format!(
            " It has caught up at {} offsets a second, and {} are written now.",
            words::rate(best_pace),
            words::rate(present_input)
        )
    });
    downtime + &pace.unwrap_or_default()
}

fn write_finding(
    out: &mut impl Write,
    screen: Screen,
    group: &GroupReport,
    finding: &Finding,
    told: Option<&Incident>,
    invocation: &Invocation,
) -> io::Result<()> {
    let label = format!("{} ({})", finding.code.name(), finding.severity.name());
    screen.paragraph(out, &label, Some(finding.severity.status()), &finding.summary)?;
    let is_about_lag = finding.code != Code::InputSilent;
    let rows = lag_lines(&Vec::from_iter(group.rows.iter().filter(|row| is_about_lag && finding.covers(row))));
    let width = rows.iter().map(|(place, _)| printable(place).chars().count()).max().unwrap_or(0);
    for (place, line) in &rows {
        let text = format!("  {:width$}  {line}", printable(place));
        match screen.width {
            Some(columns) if words::width_of(&text) > columns => writeln!(out, "  {}\n    {line}", printable(place))?,
            _ => writeln!(out, "{text}")?,
        }
    }

    let mut evidence = finding.evidence.iter().filter(|line| told.is_none_or(|it| it.summary != **line));
    evidence.try_for_each(|line| screen.item(out, "  - ", line))?;
    if told.is_some_and(|it| it.cause == finding.cause) {
        return Ok(());
    }
    screen.item(out, "  Cause: ", &finding.cause)?;
    for (index, step) in finding.next_steps.iter().enumerate() {
        let (lead, text) = (if index == 0 { "  Next:  " } else { "         " }, invocation.step(&group.name, step));
        match step {
            Step::Say(_) => screen.item(out, lead, &text)?,
            // Never wrapped by us, so that it can be pasted.
            Step::Run(..) => writeln!(out, "{lead}$ {text}")?,
            Step::Declare(_) => text.lines().try_for_each(|line| writeln!(out, "{lead}  {line}"))?,
        }
    }
    Ok(())
}

/// Gives a name and a sparkline for each row, or one for their sum if they are many or have the same shape.
fn lag_lines(rows: &[&Row]) -> Vec<(String, String)> {
    let mut series: Vec<_> = rows.iter().filter_map(|row| Some((row.place(), row.motion()?.lags.clone()?))).collect();
    series.retain(|(_, lags)| !lags.is_empty());
    let is_alike = |one: &[i64], other: &[i64]| {
        one.len() == other.len() && levels(one).zip(levels(other)).all(|(one, other)| one.abs_diff(other) <= 2)
    };
    if let [(_, first), others @ ..] = &series[..]
        && !others.is_empty()
        && (series.len() > SPARKLINES || others.iter().all(|(_, other)| is_alike(first, other)))
    {
        // All series end at the latest look.
        let length = series.iter().map(|(_, lags)| lags.len()).min().unwrap_or(0);
        let sum = |back: usize| series.iter().map(|(_, lags)| lags[lags.len() - back]).fold(0, i64::saturating_add);
        series = vec![(format!("all {} together", series.len()), (1..=length).rev().map(sum).collect())];
    }
    let line = |lags: &[i64]| format!("{}  lag {} to {}", sparkline(lags), lags[0], lags[lags.len() - 1]);
    series.into_iter().map(|(name, lags)| (name, line(&lags))).collect()
}

pub fn sparkline(values: &[i64]) -> String {
    levels(values).map(|level| BARS[level]).collect()
}

/// From their own least to their own greatest, so that the shape shows however large the lag.
fn levels(values: &[i64]) -> impl Iterator<Item = usize> {
    let bound = |pick: fn(i64, i64) -> i64| values.iter().copied().reduce(pick).unwrap_or(0) as f64;
    let (least, greatest) = (bound(i64::min), bound(i64::max));
    let flat = if greatest > 0.0 { 3 } else { 0 };
    let level = move |value: i64| {
        if greatest > least { ((value as f64 - least) / (greatest - least) * 7.0).round() as usize } else { flat }
    };
    values.iter().map(move |value| level(*value).min(7))
}
