//! The plan of a reset, and what became of it.

use std::io::{self, Write};

use crate::analysis::Status;
use crate::analysis::reset::Move;
use crate::render::grid::{self, Column, Fit};
use crate::render::{Reset, Screen};
use crate::words::count;

pub fn reset(out: &mut impl Write, screen: Screen, reset: &Reset, execute: bool) -> io::Result<()> {
    type C = Column<Move>;
    let mut columns = vec![
        C::text("GROUP", |step, cell| cell.text(&step.place.0)).fit(Fit::Heading),
        C::text("TOPIC", |step, cell| cell.text(&step.place.1)).fit(Fit::Heading),
        C::number("PARTITION", |step, cell| cell.number(Some(step.place.2))).short("PART"),
        C::number("OLD-OFFSET", |step, cell| cell.number(step.old)).short("OLD"),
        C::number("NEW-OFFSET", |step, cell| cell.number(step.new)).short("NEW"),
        C::number("OLD-LAG", |step, cell| cell.number(step.lags()[0])),
        C::number("NEW-LAG", |step, cell| cell.number(step.lags()[1])),
        C::number("SKIPPED", |step, cell| cell.number(step.skipped())),
        C::number("READ-AGAIN", |step, cell| cell.number(step.read_again())).short("AGAIN"),
    ];
    let applied = C::text("APPLIED", |step, cell| {
        cell.text(step.applied.map_or("unknown", |took| if took { "yes" } else { "no" }))
    });
    let applied = applied.coloured(|step| if step.applied == Some(true) { Status::Ok } else { Status::Critical });
    columns.extend(reset.backup.is_some().then_some(applied));
    if !reset.plan.moves.is_empty() {
        grid::write(out, screen, &columns, &reset.plan.moves)?;
        writeln!(out)?;
    }
    reset_outcome(out, screen, reset, execute)
}

pub fn reset_outcome(out: &mut impl Write, screen: Screen, reset: &Reset, execute: bool) -> io::Result<()> {
    reset.warnings.iter().try_for_each(|text| screen.paragraph(out, "warning", Some(Status::Warning), text))?;
    let label = if execute { "refused" } else { "would be refused" };
    reset.refusals.iter().try_for_each(|text| screen.paragraph(out, label, Some(Status::Critical), text))?;
    let (moves, is_clear) = (&reset.plan.moves, reset.refusals.is_empty() && reset.plan.problems.is_empty());
    let took = moves.iter().filter(|step| step.applied == Some(true)).count();
    match reset.undo.as_ref().filter(|_| reset.refusals.is_empty()) {
        Some(undo) => {
            let unknown = moves.iter().filter(|step| step.applied.is_none()).count();
            let (label, status, rest) = match unknown {
                0 if took == moves.len() => ("applied", Status::Ok, String::new()),
                0 => ("applied in part", Status::Critical, String::new()),
                _ => ("uncertain", Status::Critical, format!(", and {unknown} may have changed or may still change")),
            };
            screen.paragraph(
                out,
                label,
                Some(status),
                &format!("{took} of {} read back as planned{rest}. To undo:", count(moves.len(), "partition")),
            )?;
            writeln!(out, "  $ {undo}")
        }
        None if is_clear && moves.is_empty() => writeln!(out, "No partition is in scope, so nothing was changed."),
        None if is_clear => writeln!(out, "Nothing was changed. Add --execute to apply this plan."),
        None => writeln!(out, "Nothing was changed."),
    }
}
