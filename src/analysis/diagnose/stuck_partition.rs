//! A commit stands still while the group's others move.

use std::time::Duration;

use super::evidence::{self, places};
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
        .seen([evidence::owners(case, rows)])
        .seen(evidence::last_commit(case, rows))
}

fn passed_over(case: &Case, rows: &[&Row]) -> Finding {
    let (places, seconds) = (places(rows), evidence::length_of_wait(rows));
    let summary = format!("The commit on {places} has not moved for {seconds}, while other partitions have moved.");
    let suspects = suspects(rows);
    let mut finding = start(case, rows, summary).because(
        "The consumer fails on one record again and again (a poison pill). Or it has paused the partition, buffers it, or awaits a retry delay.",
    );
    if rows.iter().any(|row| row.is_for(Code::StuckMember)) {
        finding = finding.because("A hung consumer looks the same; a thread dump tells.");
    }
    let finding = finding.may_be_a_quota(case).show(case, &suspects);
    let finding = if finding.severity == Severity::Critical { finding.offer_to_skip(case, &suspects) } else { finding };
    // A retry delay holds back a whole topic, and not one of its partitions.
    let is_passed_by = |row: &Row| {
        case.group.rows.iter().any(|other| other.topic == row.topic && !finding.covers(other) && other.moves() > 0)
    };
    if rows.iter().all(|row| is_passed_by(row)) {
        finding
    } else {
        finding.offer_a_limit(case, rows, "it waits on purpose")
    }
}

fn far_behind(case: &Case, rows: &[&Row]) -> Finding {
    let summary = format!("The consumer works through a backlog, but {} seems to get no turn.", places(rows));
    let finding = start(case, rows, summary)
        .seen(["The consumer's other partitions have had a whole round of turns meanwhile.".to_owned()])
        .because("The consumer has paused the partition, or keeps failing on a record. Or its turns are long, as with a large max.partition.fetch.bytes.")
        .may_be_a_quota(case)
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
        .because("A sink that commits only full files leaves a quiet partition waiting. A pause or a poison pill looks the same.")
        .say(FLUSH_BY_TIME)
        .keep_suspects(case, &suspects(rows))
        .offer_a_limit(case, rows, "they may wait")
}
