//! Errors, notes and hints, for stderr.

use std::collections::BTreeSet;
use std::io::{self, Write};

use super::{Invocation, Screen, Subject, View};
use crate::analysis::diagnose::Action;
use crate::analysis::{Report, Status};
use crate::snapshot::Problem;
use crate::words;

const LONGEST_ERROR: usize = 1000;

pub fn problems(out: &mut impl Write, screen: Screen, problems: &[Problem]) -> io::Result<()> {
    by_cause(problems).iter().try_for_each(|text| error(out, screen, text))
}

/// The log of a gate is read without its command line, so an error on partitions also names their groups.
pub fn problems_of_gate(out: &mut impl Write, screen: Screen, problems: &[Problem]) -> io::Result<()> {
    lines(problems, true).iter().try_for_each(|text| error(out, screen, text))
}

/// One line for each cause, however many rows it struck.
pub fn by_cause(problems: &[Problem]) -> Vec<String> {
    lines(problems, false)
}

fn lines(problems: &[Problem], names_groups: bool) -> Vec<String> {
    let mut lines = Vec::new();
    let mut sorted: Vec<_> = problems.iter().collect();
    sorted.sort_by_key(|problem| (problem.group.is_some(), &problem.fault.message));
    for same in sorted.chunk_by(|a, b| a.fault.message == b.fault.message && a.group.is_some() == b.group.is_some()) {
        let struck: BTreeSet<_> = same.iter().filter_map(|problem| subject(problem)).collect();
        let struck: Vec<_> = struck
            .into_iter()
            .map(|(kind, name, partition)| match partition {
                Some(partition) => format!("{name}/{partition}"),
                None => format!("{kind} {}", words::shell(name)),
            })
            .collect();
        let message = &same[0].fault.message;
        let of_rows = same.iter().filter(|problem| names_groups && problem.topic.is_some());
        let groups: BTreeSet<_> = of_rows.filter_map(|problem| problem.group.as_deref()).collect();
        let groups = words::some_of(groups.into_iter().map(words::shell));
        lines.push(match (words::some_of(struck), groups.is_empty()) {
            (struck, _) if struck.is_empty() => message.to_string(),
            (struck, true) => format!("{struck}: {message}"),
            (struck, false) => format!("{groups} on {struck}: {message}"),
        });
    }
    lines
}

fn subject(problem: &Problem) -> Option<(&'static str, &str, Option<i32>)> {
    match (&problem.topic, &problem.group) {
        (Some(topic), _) => Some(("topic", topic, problem.partition)),
        (None, group) => Some(("group", group.as_ref()?, None)),
    }
}

pub fn error(out: &mut impl Write, screen: Screen, text: &str) -> io::Result<()> {
    // Libraries quote their input whole. The cause and the next step stand at the two ends.
    screen.paragraph(out, "error", Some(Status::Critical), &words::shorten(&words::printable(text), LONGEST_ERROR))
}

pub fn note(out: &mut impl Write, screen: Screen, text: &str) -> io::Result<()> {
    screen.paragraph(out, "note", None, text)
}

/// What someone who reads the table may want next.
pub fn hints(
    out: &mut impl Write,
    screen: Screen,
    report: &Report,
    view: View,
    invocation: &Invocation,
) -> io::Result<()> {
    if !report.groups.is_empty() && !report.groups.iter().any(|group| view.shows(&group.totals)) {
        return screen.paragraph(out, "note", None, "nothing is lagging.");
    }
    let mut rows = report.groups.iter().flat_map(|group| &group.rows);
    if report.lacks_ages && rows.any(|row| row.lag().is_some_and(|lag| lag > 0)) {
        screen.paragraph(out, "note", None, "with --no-age, one look cannot tell frozen lag from moving lag.")?;
    }
    let troubled = report.groups.iter().filter(|group| group.totals.status > Status::Ok && !group.findings.is_empty());
    let Some(worst) = troubled.clone().min_by_key(|group| group.urgency()).filter(|_| view.subject == Subject::Groups)
    else {
        return Ok(());
    };
    // Any one of an incident's groups leads to the whole of it.
    let incident = report.incidents.first().filter(|it| !it.has(&worst.name));
    let of_incident = incident.and_then(|incident| troubled.clone().find(|group| incident.has(&group.name)));
    screen.paragraph(out, "hint", None, "to see why, and what to do:")?;
    let mut groups = [worst].into_iter().chain(of_incident);
    groups.try_for_each(|group| writeln!(out, "  $ {}", invocation.command(&group.name, &Action::Diagnose)))
}

/// For a diagnosis that found something, where the past can be read.
pub fn history_hint(out: &mut impl Write, screen: Screen, report: &Report, invocation: &Invocation) -> io::Result<()> {
    let troubled = report.groups.iter().filter(|it| it.covered_since.is_some() && it.totals.status > Status::Ok);
    let Some(group) = troubled.min_by_key(|group| group.urgency()) else { return Ok(()) };
    screen.paragraph(out, "hint", None, "to see when it began, and what came before:")?;
    writeln!(out, "  $ {}", invocation.command(&group.name, &Action::History))
}
