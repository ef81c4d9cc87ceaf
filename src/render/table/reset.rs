//! The plan of a reset or a deletion, and what became of it.

use std::io::{self, Write};

use super::columns::ago;
use crate::analysis::Status;
use crate::analysis::reset::{Move, Operation};
use crate::render::grid::{self, Column, Fit};
use crate::render::{Cluster, Reset, Screen};
use crate::snapshot::Name;
use crate::words::count;

pub fn reset(out: &mut impl Write, screen: Screen, reset: &Reset, execute: bool) -> io::Result<()> {
    match reset.plan.operation {
        Operation::DeleteGroups => groups(out, screen, reset)?,
        _ => partitions(out, screen, reset)?,
    }
    reset_outcome(out, screen, reset, execute)
}

fn groups(out: &mut impl Write, screen: Screen, reset: &Reset) -> io::Result<()> {
    type C<'a> = Column<(&'a Name, &'a Reset)>;
    fn moves<'a>((group, reset): &(&Name, &'a Reset)) -> &'a [Move] {
        &reset.plan.moves[reset.plan.moves_of(group)]
    }
    let mut columns = vec![
        C::text("GROUP", |(group, _), cell| cell.text(group)).fit(Fit::OwnLine),
        C::text("STATE", |(group, reset), cell| cell.value(reset.states.get(*group).and_then(|state| state.name()))),
        C::number("LAST-COMMIT", |(group, reset), cell| cell.value(ago(reset.plan.last_commits.get(*group).copied()))),
        C::number("PARTITIONS", |it, cell| cell.number(Some(moves(it).len()))).short("PARTS"),
        C::number("TOTAL-LAG", |it, cell| {
            let lags = moves(it).iter().map(|step| Some(step.lags()[0]?.max(0)));
            cell.number(lags.reduce(|sum, lag| Some(sum?.saturating_add(lag?))).flatten());
        }),
    ];
    let deleted = C::text("DELETED", |(group, reset), cell| cell.text(outcome(reset.plan.deleted_groups[*group])));
    columns
        .extend(reset.has_begun.then_some(deleted.coloured(|(group, reset)| ink(reset.plan.deleted_groups[*group]))));
    let rows: Vec<_> = reset.plan.deleted_groups.keys().map(|group| (group, reset)).collect();
    if rows.is_empty() { Ok(()) } else { grid::write(out, screen, &columns, &rows).and_then(|()| writeln!(out)) }
}

fn outcome(is_done: Option<bool>) -> &'static str {
    is_done.map_or("unknown", |is_done| if is_done { "yes" } else { "no" })
}

fn ink(is_done: Option<bool>) -> Status {
    if is_done == Some(true) { Status::Ok } else { Status::Critical }
}

fn partitions(out: &mut impl Write, screen: Screen, reset: &Reset) -> io::Result<()> {
    type C = Column<Move>;
    let mut columns = vec![
        C::text("GROUP", |step, cell| cell.text(&step.place.0)).fit(Fit::Heading),
        C::text("TOPIC", |step, cell| cell.text(&step.place.1)).fit(Fit::Heading),
        C::number("PARTITION", |step, cell| cell.number(Some(step.place.2))).short("PART"),
        C::number("OLD-OFFSET", |step, cell| cell.number(step.old)).short("OLD"),
    ];
    let old_lag = C::number("OLD-LAG", |step, cell| cell.number(step.lags()[0]));
    columns.extend(match reset.plan.operation {
        Operation::Reset => vec![
            C::number("NEW-OFFSET", |step, cell| cell.number(step.new)).short("NEW"),
            old_lag.fit(Fit::Drop),
            C::number("NEW-LAG", |step, cell| cell.number(step.lags()[1])).fit(Fit::Drop),
            C::number("SKIPPED", |step, cell| cell.number(step.skipped())),
            C::number("READ-AGAIN", |step, cell| cell.number(step.read_again())).short("AGAIN"),
        ],
        _ => vec![old_lag],
    });
    let applied = C::text("APPLIED", |step, cell| cell.text(outcome(step.applied))).coloured(|step| ink(step.applied));
    columns.extend(reset.has_begun.then_some(applied));
    if !reset.plan.moves.is_empty() {
        grid::write(out, screen, &columns, &reset.plan.moves)?;
        writeln!(out)?;
    }
    Ok(())
}

pub fn reset_outcome(out: &mut impl Write, screen: Screen, reset: &Reset, execute: bool) -> io::Result<()> {
    screen.paragraph(out, "cluster", None, &cluster(&reset.cluster))?;
    reset.warnings.iter().try_for_each(|text| screen.paragraph(out, "warning", Some(Status::Warning), text))?;
    let label = if execute { "refused" } else { "would be refused" };
    reset.all_refusals().try_for_each(|text| screen.paragraph(out, label, Some(Status::Critical), text))?;
    if reset.is_executed() {
        return applied(out, screen, reset);
    }
    let (plan, is_clear) = (&reset.plan, reset.refusals.is_empty() && reset.plan.problems.is_empty());
    let what = match plan.operation {
        Operation::Reset => "apply this plan".to_owned(),
        Operation::DeleteOffsets => format!("delete {}", count(plan.moves.len(), "commit")),
        Operation::DeleteGroups => format!("delete {}", count(plan.deleted_groups.len(), "group")),
    };
    match plan.groups().is_empty() {
        true if is_clear && reset.left_out.is_empty() && plan.operation != Operation::DeleteGroups => {
            writeln!(out, "No partition is in scope, so nothing was changed.")
        }
        false if is_clear => writeln!(out, "Nothing was changed. Add --execute to {what}."),
        _ => writeln!(out, "Nothing was changed."),
    }
}

fn cluster(Cluster { id, bootstrap_server, profile }: &Cluster) -> String {
    let Some(addresses) = bootstrap_server else { return "the demo".to_owned() };
    let details = [("profile", profile.as_deref()), ("id", id.as_deref())];
    let details = details.into_iter().filter_map(|(name, value)| Some(format!(", {name} {}", value?)));
    addresses.clone() + &details.collect::<String>()
}

fn applied(out: &mut impl Write, screen: Screen, Reset { plan, undo, left_out, .. }: &Reset) -> io::Result<()> {
    let (outcomes, noun, done): (Vec<_>, _, _) = match plan.operation {
        Operation::DeleteGroups => (plan.deleted_groups.values().copied().collect(), "group", "deleted"),
        _ => (plan.moves.iter().map(|step| step.applied).collect(), "partition", "read back as planned"),
    };
    let how_many = |outcome| outcomes.iter().filter(|it| **it == outcome).count();
    let (took, unknown) = (how_many(Some(true)), how_many(None));
    let (label, status, rest) = match unknown {
        0 if took == outcomes.len() && left_out.is_empty() && plan.problems.is_empty() => {
            ("applied", Status::Ok, String::new())
        }
        0 => ("applied in part", Status::Critical, String::new()),
        _ => ("uncertain", Status::Critical, format!(", and {unknown} may have changed or may still change")),
    };
    let is_left_out = |group: &_| plan.operation == Operation::DeleteGroups && !plan.deleted_groups.contains_key(group);
    let tally = match !left_out.is_empty() || plan.problems.iter().filter_map(|it| it.group.as_ref()).any(is_left_out) {
        true => format!("{} {done}, out of more that were chosen", count(took, noun)),
        false => format!("{took} of {} {done}", count(outcomes.len(), noun)),
    };
    let lead = if undo.is_some() { " To undo:" } else { "" };
    screen.paragraph(out, label, Some(status), &format!("{tally}{rest}.{lead}"))?;
    undo.iter().try_for_each(|undo| writeln!(out, "  $ {undo}"))
}
