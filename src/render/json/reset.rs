//! The document of `reset-offsets`. Its fields are a promise too.

use std::borrow::Cow;

use serde::Serialize;

use super::document::{Error, SCHEMA_VERSION};
use crate::analysis::reset::Move;
use crate::render::Reset;

#[derive(Serialize)]
pub struct Document<'a> {
    schema_version: u32,
    taken_at: String,
    complete: bool,
    /// Whether anything may have been written.
    executed: bool,
    backup: Option<Cow<'a, str>>,
    undo: Option<&'a str>,
    groups: Vec<Group<'a>>,
    refusals: &'a [String],
    warnings: &'a [String],
    errors: Vec<Error<'a>>,
}

#[derive(Serialize)]
struct Group<'a> {
    group: &'a str,
    partitions: Vec<Partition<'a>>,
}

#[derive(Serialize)]
struct Partition<'a> {
    topic: &'a str,
    partition: i32,
    old_offset: Option<i64>,
    new_offset: Option<i64>,
    log_start_offset: i64,
    log_end_offset: i64,
    old_lag: Option<i64>,
    new_lag: Option<i64>,
    skipped: Option<i64>,
    read_again: Option<i64>,
    clamped_from: Option<i64>,
    applied: Option<bool>,
}

pub fn document(reset: &Reset) -> Document<'_> {
    let executed = reset.backup.is_some() && reset.refusals.is_empty();
    let groups = reset.plan.moves.chunk_by(|a, b| a.place.0 == b.place.0);
    Document {
        schema_version: SCHEMA_VERSION,
        taken_at: format!("{:.3}", reset.plan.taken_at),
        complete: reset.plan.problems.is_empty(),
        executed,
        backup: reset.backup.as_ref().map(|path| path.to_string_lossy()),
        undo: reset.undo.as_deref().filter(|_| executed),
        groups: groups
            .map(|moves| Group { group: &moves[0].place.0, partitions: moves.iter().map(partition).collect() })
            .collect(),
        refusals: &reset.refusals,
        warnings: &reset.warnings,
        errors: reset.plan.problems.iter().map(Error::new).collect(),
    }
}

fn partition(step: &Move) -> Partition<'_> {
    let [old_lag, new_lag] = step.lags();
    Partition {
        topic: &step.place.1,
        partition: step.place.2,
        old_offset: step.old,
        new_offset: step.new,
        log_start_offset: step.log.start,
        log_end_offset: step.log.high_watermark,
        old_lag,
        new_lag,
        skipped: step.skipped(),
        read_again: step.read_again(),
        clamped_from: step.clamped_from,
        applied: step.applied,
    }
}
