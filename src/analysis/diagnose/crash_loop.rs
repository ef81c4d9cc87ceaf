//! Members keep joining and soon leaving, and none gets past a commit.

use super::evidence::{self, places};
use super::suspect::suspects;
use super::{Case, Code, Finding, severity};
use crate::analysis::Row;
use crate::analysis::thresholds::IN_DOUBT;

pub(super) fn find(case: &Case) -> Vec<Finding> {
    if case.rows_for(Code::CrashLoop).is_empty() {
        return Vec::new();
    }
    // The member's other partitions change hands or stand still for the same reason.
    let rows = case.rows(|row| {
        row.is_stuck()
            && [Code::CrashLoop, Code::Rebalancing, Code::ConsumerStopped].iter().any(|code| case.calls_for(row, *code))
    });
    let (seconds, suspects) = (evidence::stuck_for(&rows), suspects(&rows));
    let summary = format!(
        "Consumers keep starting and dying, and for {} none has got further on {}.",
        evidence::length_of_wait(&rows),
        places(&rows)
    );
    let has_expired = rows.iter().filter_map(|row| row.facts()).any(|facts| facts.last_owner_expired);
    let expired = "The last one never left: its heartbeats stopped, as when it is killed.";
    let finding = Finding::new(Code::CrashLoop, severity(&rows), &rows, summary)
        .seen(evidence::turnover(case, seconds))
        .seen(has_expired.then(|| expired.to_owned()))
        .because("Each new consumer probably fails on the same record, which it should handle or send to a retry topic. Or it lacks a dependency, or memory.")
        .show(case, &suspects);
    // A crash loses the whole poll, so the bad record may be on any partition whose records are about as old.
    let is_alike =
        |row: &Row| row.committed().is_some() && row.has_backlog() && !row.is_younger_than(seconds - IN_DOUBT);
    vec![finding.offer_to_skip(case, &case.rows(|row| row.is_for(Code::CrashLoop) || is_alike(row)))]
}
