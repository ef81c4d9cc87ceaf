//! A commit stands still while the group's others move.

use std::time::Duration;

use super::evidence::{self, each, places};
use super::restoring_state::reconsider;
use super::suspect::suspects;
use super::{Action, Case, Code, Finding, Severity, severity};
use crate::analysis::{Flag, Row, Rule};

pub(super) fn find(case: &Case) -> Vec<Finding> {
    let rows = case.rows(|row| {
        case.calls_for(row, Code::StuckPartition) || (row.is_buffered() && row.flags.contains(Flag::Stale))
    });
    let (mut stuck, held_back): (Vec<_>, Vec<_>) = rows.into_iter().partition(|row| row.is_stuck());
    let without_a_turn: Vec<_> = stuck.extract_if(.., |row| row.rule() == Some(Rule::MissedItsTurn)).collect();
    let of = |rows: Vec<&Row>, finding: fn(&Case, &[&Row]) -> Finding| {
        (!rows.is_empty()).then(|| reconsider(case, finding(case, &rows), &rows))
    };
    [of(stuck, passed_over), of(without_a_turn, far_behind), of(held_back, may_be_buffered)]
        .into_iter()
        .flatten()
        .collect()
}

fn start(case: &Case, rows: &[&Row], summary: String) -> Finding {
    Finding::new(Code::StuckPartition, severity(rows), rows, summary)
        .seen(each(rows, |row| {
            let owner = row
                .owner
                .as_deref()
                .map_or("Its owner is unknown".to_owned(), |it| format!("Owned by {}", evidence::member(it)));
            Some(format!(
                "the commit has been {} for {}, with {} left to read. {owner}.",
                row.committed()?,
                evidence::length_of_wait(&[row]),
                row.backlog()?
            ))
        }))
        .seen(evidence::last_commit(case, rows))
}

fn passed_over(case: &Case, rows: &[&Row]) -> Finding {
    let (places, seconds) = (places(rows), evidence::length_of_wait(rows));
    let summary = format!("The commit on {places} has not moved for {seconds}, while other partitions have moved.");
    let suspects = suspects(rows);
    let mut finding = start(case, rows, summary).because(
        "The consumer may have paused the partition, be buffering its records for a file, or wait for the delay of a retry topic. Or it fails on one record again and again: a poison pill.",
    );
    if rows.iter().any(|row| row.is_for(Code::StuckMember)) {
        finding = finding.because(
            "Its owner commits on no other partition, so a hung consumer looks the same; a thread dump tells.",
        );
    }
    let finding = finding
        .may_be_a_quota(case)
        .say("Ask first whether the application holds this partition back on purpose.")
        .show(case, &suspects);
    let finding = if finding.severity == Severity::Critical { finding.offer_to_skip(case, &suspects) } else { finding };
    finding.offer_a_limit(case, rows, "it is held back on purpose")
}

fn far_behind(case: &Case, rows: &[&Row]) -> Finding {
    let summary = format!("The consumer works through a backlog, but {} seems to get no turn.", places(rows));
    let finding = start(case, rows, summary)
        .seen(["The consumer's other partitions have had a whole round of turns meanwhile.".to_owned()])
        .because("The consumer may have paused the partition, or keep failing on its next record. With a far larger max.partition.fetch.bytes, it may only be waiting for a long turn.")
        .may_be_a_quota(case)
        .say("Ask first whether the application holds this partition back on purpose.")
        .show(case, &suspects(rows));
    finding.say("To see whether its turn comes:").run(Action::DiagnoseFor(Duration::from_mins(10)))
}

const FLUSH_BY_TIME: &str = "If they must go out sooner, have the sink also flush by time. Connect's storage sinks have rotate.schedule.interval.ms.";

fn may_be_buffered(case: &Case, rows: &[&Row]) -> Finding {
    if rows.iter().all(|row| row.is_buffered()) {
        let summary = format!("Old records wait on {}, in a sink's buffer.", places(rows));
        return Finding { severity: Severity::Info, ..start(case, rows, summary) }
            .seen(["The consumer commits a fixed number of records at a time, and fewer wait there.".to_owned()])
            .because("A buffering sink commits a partition only when a file is full, so the last records of a quiet one wait until more come.")
            .say(FLUSH_BY_TIME);
    }
    let summary = format!("Old records wait on {}, perhaps in a sink's buffer.", places(rows));
    start(case, rows, summary)
    .seen(["Fewer records wait there than the consumer has lately committed at once.".to_owned()])
        .because("A buffering sink commits a partition only when a file is full, so the last records of a quiet one wait until more come. Then nothing is lost. But a pause or a poison pill looks the same.")
        .say(FLUSH_BY_TIME)
        .show(case, &suspects(rows))
        .offer_a_limit(case, rows, "they may wait")
}
