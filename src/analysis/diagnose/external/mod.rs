//! The causes of the lag of a Spark job or a mirror. Neither has members, and a reset of a group would not reach it.

mod mirror;
mod spark;

use super::evidence::{self, places};
use super::{Case, Code, Finding, Step, severity};
use super::{damaged_batch, data_expired, negative_lag, offsets_rewound, offsets_skipped, under_capacity};
use crate::analysis::Row;
use crate::snapshot::ExternalKind;
use crate::words::duration;

/// A likely cause, and the next step.
type Words = [&'static str; 2];

/// The advice for one kind of reader, in place of the advice for a consumer group.
pub struct Advice {
    beyond_the_log: Words,
    expired: Words,
    too_slow: Words,
    never_begun: Words,
    leapt: Words,
    /// Some partitions have stopped, while others go on.
    left_behind: Words,
    /// Gives the finding for when all have stopped.
    stopped: fn(&Case, &[&Row]) -> Finding,
}

fn advice(case: &Case) -> Option<&'static Advice> {
    case.group.external.map(|it| match it.kind {
        ExternalKind::Spark => &spark::ADVICE,
        ExternalKind::Mirror => &mirror::ADVICE,
    })
}

fn reword(case: &Case, findings: Vec<Finding>, words: fn(&Advice) -> Words) -> Vec<Finding> {
    let Some([cause, step]) = advice(case).map(words) else { return findings };
    let reword = |finding| Finding { cause: cause.to_owned(), next_steps: vec![Step::Say(step.to_owned())], ..finding };
    findings.into_iter().map(reword).collect()
}

pub(super) fn beyond_the_log(case: &Case) -> Vec<Finding> {
    reword(case, negative_lag::find(case), |it| it.beyond_the_log)
}

pub(super) fn expired(case: &Case) -> Vec<Finding> {
    reword(case, data_expired::find(case), |it| it.expired)
}

pub(super) fn damaged(case: &Case) -> Vec<Finding> {
    const FOR_ALL: Words = [
        "The broker's disk has damaged the batch, and Java's consumer cannot pass it.",
        "Check the segment with kafka-dump-log. If another replica has a sound copy, make that one the leader.",
    ];
    reword(case, damaged_batch::find(case), |_| FOR_ALL)
}

pub(super) fn too_slow(case: &Case) -> Vec<Finding> {
    reword(case, under_capacity::find(case), |it| it.too_slow)
}

pub(super) fn never_begun(case: &Case) -> Vec<Finding> {
    let rows = case.rows_for(Code::NeverCommits);
    if rows.is_empty() {
        return Vec::new();
    }
    let summary = format!("No offset has been stored for {}, although records wait there.", places(&rows));
    reword(case, vec![start(case, Code::NeverCommits, &rows, summary)], |it| it.never_begun)
}

pub(super) fn leapt(case: &Case) -> Vec<Finding> {
    reword(case, [offsets_skipped::find(case), offsets_rewound::find(case)].concat(), |it| it.leapt)
}

pub(super) fn halted(case: &Case) -> Vec<Finding> {
    let silent = case.rows_for(Code::ConsumerStopped);
    let left_behind = case
        .rows(|row| case.calls_for(row, Code::StuckPartition) && row.is_stuck() && !row.is_for(Code::ConsumerStopped));
    let mut findings =
        Vec::from_iter(advice(case).filter(|_| !silent.is_empty()).map(|it| (it.stopped)(case, &silent)));
    if !left_behind.is_empty() {
        let (places, seconds) = (places(&left_behind), evidence::length_of_wait(&left_behind));
        let summary = format!("The offset on {places} has not moved for {seconds}, while others have.");
        findings
            .extend(reword(case, vec![start(case, Code::StuckPartition, &left_behind, summary)], |it| it.left_behind));
    }
    findings
}

fn start(case: &Case, code: Code, rows: &[&Row], summary: String) -> Finding {
    let last = case.group.latest_known_commit_at.map(|at| {
        format!("Its offsets were last stored at {at:.0}, {} ago.", duration(case.observed.seconds_since(at)))
    });
    let last = if code == Code::ConsumerStopped { last } else { None };
    Finding::new(code, severity(rows), rows, summary)
        .seen([evidence::waited(rows)])
        .seen(last)
        .seen(evidence::interval(rows))
}
