//! The document of the commands that write. Its fields are a promise too.

use std::borrow::Cow;

use serde::Serialize;

use super::document::{Error, SCHEMA_VERSION};
use crate::analysis::reset::Move;
use crate::render::{Cluster, Reset};
use crate::snapshot::Name;

#[derive(Serialize)]
pub struct Document<'a> {
    schema_version: u32,
    taken_at: String,
    cluster_id: Option<&'a str>,
    cluster: &'a Cluster,
    complete: bool,
    /// Whether anything may have been written.
    executed: bool,
    backup: Option<Cow<'a, str>>,
    undo: Option<&'a str>,
    groups: Vec<Group<'a>>,
    refusals: Vec<&'a String>,
    warnings: &'a [String],
    errors: Vec<Error<'a>>,
}

#[derive(Serialize)]
struct Group<'a> {
    group: Name,
    state: Option<&'static str>,
    last_commit_at: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    deleted: Option<Option<bool>>,
    partitions: Vec<Partition<'a>>,
}

#[derive(Serialize)]
struct Partition<'a> {
    topic: &'a str,
    partition: i32,
    old_offset: Option<i64>,
    new_offset: Option<i64>,
    log_start_offset: Option<i64>,
    log_end_offset: Option<i64>,
    old_lag: Option<i64>,
    new_lag: Option<i64>,
    skipped: Option<i64>,
    read_again: Option<i64>,
    clamped_from: Option<i64>,
    applied: Option<bool>,
}

pub fn document(reset: &Reset) -> Document<'_> {
    let (executed, plan) = (reset.is_executed(), &reset.plan);
    let group = |group: Name| Group {
        state: reset.states.get(&group).and_then(|state| state.name()),
        last_commit_at: super::past::at(plan.last_commits.get(&group).copied()),
        deleted: plan.deleted_groups.get(&group).copied(),
        partitions: plan.moves[plan.moves_of(&group)].iter().map(partition).collect(),
        group,
    };
    Document {
        schema_version: SCHEMA_VERSION,
        taken_at: format!("{:.3}", reset.plan.taken_at),
        cluster_id: reset.cluster.id.as_deref(),
        cluster: &reset.cluster,
        complete: reset.plan.problems.is_empty(),
        executed,
        backup: reset.backup.as_ref().map(|path| path.to_string_lossy()),
        undo: if executed { reset.undo.as_deref() } else { None },
        groups: plan.groups().into_iter().map(group).collect(),
        refusals: reset.all_refusals().collect(),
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
        log_start_offset: step.log.map(|log| log.start),
        log_end_offset: step.log.map(|log| log.high_watermark),
        old_lag,
        new_lag,
        skipped: step.skipped(),
        read_again: step.read_again(),
        clamped_from: step.clamped_from,
        applied: step.applied,
    }
}
